"""What earlier versions stored. If one of these fails, change the code or add a migration, never the files."""

import json
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from smolagents import LiteLLMModel

from reflexion_agent import CachedModel, Strategy
from reflexion_agent.store import LessonStore, RunStore
from tests.experiments.fixture import make, make_2
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process")
same_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a function is known for one Python version")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(make.__file__).with_name("version-1"), tmp_path / "old")


@pytest.fixture
def second(tmp_path):
    return shutil.copytree(Path(make.__file__).with_name("version-2"), tmp_path / "second")


def grades(result):
    return {each.run_id: (each.ending, [trial.hidden for trial in each.trials]) for each in result.outcomes}


def reported(result):
    return json.loads((result.folder / "results.json").read_text(encoding="utf-8"))


def test_arms_that_no_longer_exist_are_still_reported(second):
    result = make_2.drinks(second / "finished", make_2.LASTING_ARMS)

    rates = {arm["arm"]: arm["pass_rate"]["value"] for arm in reported(result)["arms"]}
    assert rates == {"single": 0, "retry": 0, "nudge": 1, "nag": 1, "repair": 1, "tidy": 1, "flagged": 0}
    assert (result.remaining, len(list((result.folder / "runs").iterdir()))) == (0, 21)
    assert RunStore(result.folder / "experiment.db").events("t1-r1-repair")[-1].stop_reason == "passed"


def test_the_arms_that_still_exist_go_on_beside_those_that_do_not(second, tmp_path):
    with patch.object(make.ScriptedModel, "generate", autospec=True, side_effect=make.ScriptedModel.generate) as calls:
        resumed = make_2.drinks(second / "half-done", make_2.LASTING_ARMS)
    passed, failed = ("finished", [False, True]), ("finished", [False, False])

    assert calls.call_count == 2 + 4
    assert grades(resumed) == grades(make_2.drinks(tmp_path / "new", make_2.LASTING_ARMS)) | {
        "t1-r1-repair": passed,
        "t1-r1-tidy": passed,
        "t1-r1-flagged": failed,
    }
    assert {arm["arm"]: arm["tasks"] for arm in reported(resumed)["arms"]} == dict.fromkeys(
        ["single", "retry", "nudge", "nag"], 3
    )


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        ({"arms": [Strategy("flagged")]}, "arm flagged was"),
        ({"arms": [Strategy("repair")]}, "arm repair was"),
    ],
)
def test_old_results_are_not_given_for_another_arm(second, changed, named):
    with pytest.raises(ValueError, match=named):
        make_2.drinks(second / "finished", **changed)


def test_old_results_are_kept_beside_those_of_another_agent(second):
    folder = second / "finished"
    other = make_2.drinks(folder, "retry", make.make_agent)

    assert (other.replayed, other.is_verified, len(other.outcomes)) == (0, True, 6)
    assert len(json.loads((folder / "agents/1/results.json").read_text(encoding="utf-8"))["outcomes"]) == 21
    assert make_2.drinks(folder, "retry").replayed == 3


def test_results_of_other_built_in_prompts_say_so_every_time(second):
    for _ in range(2):
        result = make_2.drinks(second / "finished", make_2.LASTING_ARMS)

        assert not result.is_verified
        assert [notice.partition(":")[0] for notice in result.notices] == ["REPLAY", "OLD RESULTS"]
        assert "OLD RESULTS" in (result.folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("no_report")
def test_an_experiment_with_lambdas_goes_on_and_says_what_it_cannot_compare(second, tmp_path, caplog):
    resumed = make_2.lambdas(second / "lambdas")
    fresh = make_2.lambdas(tmp_path / "new")

    assert (grades(resumed), resumed.spent.calls) == (grades(fresh), fresh.spent.calls)
    assert caplog.text.count("an earlier release began") == 1


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("name", "run", "done"), [("own", make.own_tasks, 5), ("suites", make.suite_tasks, 1)])
def test_a_half_done_experiment_goes_on_and_repeats_no_call(old, tmp_path, name, run, done):
    def summary(result):
        runs = [(each.run_id, each.ending, [trial.hidden for trial in each.trials]) for each in result.outcomes]
        return runs, result.spent.calls, result.remaining

    as_stored = run(old / name, budget={"calls": done})
    assert as_stored.outcomes and as_stored.remaining
    with patch.object(make.ScriptedModel, "generate", autospec=True, side_effect=make.ScriptedModel.generate) as calls:
        resumed = run(old / name)
    assert calls.call_count == resumed.spent.calls - done
    assert summary(resumed) == summary(run(tmp_path / "new"))


def test_a_providers_cached_reply_is_given(old):
    with patch.object(LiteLLMModel, "generate", side_effect=AssertionError):
        assert CachedModel(make.hosted_model(), old / "store.db").generate(make.QUESTION).content == "From a provider."


@same_python
def test_a_functions_cached_reply_is_given(old):
    model = CachedModel(make.function_model("From a function."), old / "store.db")
    with patch.object(type(model.wrapped), "generate", side_effect=AssertionError):
        assert model.generate(make.QUESTION).content == "From a function."


@same_python
def test_a_run_that_a_lambda_judged_is_replayed(old):
    agent = make.agent_with_a_lambda(old / "store.db")
    assert (agent.run("Count.", run_id="lambda").output, agent.model.calls) == (2, [])


def test_lessons_are_found_by_todays_stems_and_can_be_forgotten(old):
    lessons = LessonStore(old / "store.db")
    (lesson,) = lessons.lessons()
    assert lessons.recall("Which discount was applied?") == [lesson.text]
    assert lessons.search("applies generous") == lessons.search("politeness") == [lesson]
    lessons.forget(lesson.id)
    assert lessons.recall(make.DISCOUNTS) == []
