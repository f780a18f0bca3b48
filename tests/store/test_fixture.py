"""Stores written by earlier versions. If one of these fails, change the code or add a migration, never the file."""

import json
import shutil
from pathlib import Path

import pytest

from reflexion_agent import CachedModel
from reflexion_agent.store import LessonStore
from reflexion_agent.testing import ScriptedModel, answer
from tests.store.fixture import make

FOLDER = Path(__file__).parent / "fixture"


@pytest.fixture(params=["version-1", "version-2"])
def old(request, tmp_path):
    expected = json.loads((FOLDER / f"{request.param}.json").read_text())
    return shutil.copy(FOLDER / f"{request.param}.db", tmp_path), expected


def without_new_fields(found, expected):
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: without_new_fields(found[key], expected[key]) for key in expected if key in found}
    if isinstance(found, list) and isinstance(expected, list) and len(found) == len(expected):
        return [without_new_fields(*pair) for pair in zip(found, expected, strict=True)]
    return found


def test_every_run_and_lesson_is_read_whole(old):
    path, expected = old
    assert without_new_fields(make.contents(path), expected) == expected
    assert [expected["runs"][name]["summary"]["status"] for name in make.RUNS] == list(make.RUNS)


@pytest.mark.parametrize("name", make.RUNS)
def test_each_run_replays_or_resumes(old, name):
    agent = make.agent_for(old[0], answer("Lima"))
    result = agent.run(make.TASK, run_id=name, **make.INPUTS.get(name, {}))
    resumed = name in ("interrupted", "model_error", "cut_off")
    assert (result.stop_reason, len(agent.model.calls)) == (("passed", 1) if resumed else (name, 0))


@pytest.mark.parametrize("old", ["version-2"], indirect=True)
def test_its_effects_hold_and_its_queued_call_is_made(old):
    effects = []
    loop = make.billing(old[0], effects, approved=True)
    assert loop.reopen("billing").success and effects == ["Dear Ann, here is receipt 1."]
    loop.reopen("billing", "Again.")
    assert 40 not in effects


def test_its_lessons_are_recalled(old):
    path, _ = old
    embedded = []
    by_meaning = LessonStore(path, lambda texts: embedded.extend(texts) or make.embed(texts))
    assert "Reflection 1." in LessonStore(path).recall("Which city is the capital of Peru?")
    assert "Reflection 1." in by_meaning.recall("The Andes")
    assert make.TASK not in embedded
    assert LessonStore(path).recall("Sum the primes.") == []


@pytest.fixture
def repaired(tmp_path):
    return shutil.copy(FOLDER / "version-2-repair.db", tmp_path)


def test_runs_of_repair_and_of_flags_are_read_and_shown_whole(repaired, reflexion, tmp_path):
    expected = json.loads((FOLDER / "version-2-repair.json").read_text())
    assert without_new_fields(make.contents(repaired), expected) == expected
    for run_id in ("edited", "flags"):
        reflexion("report", run_id, "--store", repaired, "--out", page := tmp_path / "page.html")
        for shown in (reflexion("runs", "show", run_id, "--store", repaired)[1], page.read_text()):
            assert "Took out the exclamation marks." in shown and "Edited the answer of trial 1." in shown
    assert CachedModel(ScriptedModel("Bought again."), repaired).generate(make.QUESTION).content == "From the cache."


@pytest.mark.parametrize("command", [("resume", "stopped"), ("reopen", "edited", "--feedback", "Say more.")])
def test_a_run_of_repair_goes_on_as_feedback_and_says_so(repaired, reflexion, monkeypatch, caplog, command):
    model = ScriptedModel(answer("Lima is old."))
    monkeypatch.setattr("reflexion_agent.cli.runs.choose_model", lambda *_, **__: model)
    status, out, _ = reflexion("runs", *command, "--store", repaired, "--json")
    assert (status, json.loads(out)["output"], len(model.calls)) == (0, "Lima is old.", 1)
    assert '"feedback" takes its place' in caplog.text


def test_its_cached_replies_are_given(old):
    assert CachedModel(ScriptedModel("Bought again."), old[0]).generate(make.QUESTION).content == "From the cache."
