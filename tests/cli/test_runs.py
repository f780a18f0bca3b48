import json
import os
from pathlib import Path

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.cli.setup import name_to_choose_again
from reflexion_agent.evaluators import Agreement
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer
from tests.store.helpers import KEY, BadKey, bytes_in, run_events

COUNT = ("run", "Count.", "--criteria", "At most 2 words.")


@pytest.fixture
def path():
    return Path(os.environ["REFLEXION_DATA_DIR"], "store.db")


@pytest.fixture
def script(monkeypatch):
    def use(*replies):
        def choose(name, **settings):
            model.chosen_by = {"name": name, **settings}
            return model

        model = ScriptedModel(*replies)
        for command in ("run", "runs"):
            monkeypatch.setattr(f"reflexion_agent.cli.{command}.choose_model", choose)
        return model

    return use


def test_a_run_is_stored_by_default_and_says_where(reflexion, script, path):
    script(answer("one"))
    _, first, err = reflexion(*COUNT, "--json")
    (run,) = json.loads(reflexion("runs", "--json")[1])
    assert f"Run: {run['run_id']} (store: {path})" in err
    assert reflexion("runs", "show", run["run_id"], "--json") == (0, first, "")


def test_the_store_can_be_moved_or_done_without(reflexion, script, path, tmp_path):
    script(answer("one"))
    assert reflexion(*COUNT, "--no-store")[0] == 0
    assert reflexion(*COUNT, "--store", tmp_path / "mine.db", "--run-id", "mine")[0] == 0
    assert "mine " in reflexion("runs", "list", "--store", tmp_path / "mine.db")[1]
    assert "No runs" in reflexion("runs")[1]
    assert not path.parent.exists()


def test_resume_rebuilds_the_run(reflexion, script, path, monkeypatch):
    script(answer("one two three"), "Use fewer.", BadKey("no"))
    options = "--model a/b --api-base http://127.0.0.1:1 --seed 7 --strategy revise --max-trials 2 --search --run-id a"
    assert reflexion(*COUNT, *options.split())[0] == 3

    monkeypatch.setenv("REFLEXION_MODEL", "another/model")
    model = script(answer("still too long"))
    status, out, _ = reflexion("runs", "resume", "a", "--json")
    assert (status, json.loads(out)["trials"], json.loads(out)["stop_reason"]) == (1, 2, "max_trials")
    assert model.chosen_by == {"name": "a/b", "api_base": "http://127.0.0.1:1", "seed": 7}
    (prompt,) = model.prompts
    assert all(part in prompt for part in ("At most 2 words.", "Use fewer.", "previous-answer", "web_search"))
    assert reflexion("runs", "resume", "a", "--json")[:2] == (1, out)
    assert len(model.calls) == 1


def test_the_model_is_named_so_that_any_folder_and_environment_find_it(monkeypatch, tmp_path):
    model = ScriptedModel("", model_id="gemini/x")
    assert name_to_choose_again(None, model) == "gemini/x"
    monkeypatch.chdir(tmp_path)
    Path("tiny.gguf").touch()
    monkeypatch.setenv("REFLEXION_MODEL", "local:tiny.gguf")
    assert name_to_choose_again(None, model) == f"local:{tmp_path / 'tiny.gguf'}"
    assert name_to_choose_again("local:owner/model", model) == "local:owner/model"


def test_a_key_is_not_stored_and_only_an_address_with_one_is_asked_for_again(reflexion, script, path):
    script(BadKey("no"))
    address = f"http://me:{KEY}@127.0.0.1:1"
    reflexion(*COUNT, "--api-base", address, "--run-id", "address")
    reflexion("run", f"Use {KEY}.", "--run-id", "task")
    assert KEY.encode() not in bytes_in(path.parent)

    script(answer("one"))
    assert "with --api-base" in reflexion("runs", "resume", "address")[2]
    assert reflexion("runs", "resume", "task")[0] == 0
    assert reflexion("runs", "resume", "address", "--api-base", address)[0] == 0
    assert reflexion("run", f"Use {KEY}.", "--run-id", "task")[0] == 0


def test_stored_text_cannot_drive_the_terminal(reflexion, path):
    RunStore(path).save(run_events("[/a]", "[/b] \x1b[2J", notes=["[red]\x1b[2J"]))
    for command in (["runs"], ["runs", "show", "[/a]"]):
        status, out, _ = reflexion(*command)
        assert (status, "\x1b" in out, r"[/b] \x1b[2J" in out) == (0, False, True)


def test_export_holds_the_result_and_every_event(reflexion, path, tmp_path):
    RunStore(path).save(events := run_events("a", notes=["Think."]))
    file = tmp_path / "a.json"
    assert [reflexion("runs", "export", "a", "--output", file)[0] for _ in range(2)] == [0, 2]
    exported = json.loads(file.read_text())
    assert exported == json.loads(reflexion("runs", "export", "a")[1])
    assert (exported["result"]["output"], len(exported["events"])) == ("answer 2", len(events))


def test_delete_with_a_mistyped_id_deletes_nothing(reflexion, path):
    store = RunStore(path)
    for run_id in "abc":
        store.save(run_events(run_id))
    assert reflexion("runs", "delete", "a", "typo")[0] == 2
    assert reflexion("runs", "delete", "b", "c")[0] == 0
    assert [run.run_id for run in store.runs()] == ["a"]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("runs resume python", "started from Python"),
        ("runs show typo", "no run 'typo'"),
        ("runs --store missing.db", "no store at"),
        ("runs --store other.db delete python", "after `delete`"),
        ("run Count. --no-store --run-id a", "cannot go with"),
        ("run Count. --run-id python", "another task"),
    ],
)
def test_bad_input_is_named(reflexion, script, path, command, named):
    script(answer("one"))
    RunStore(path).save(run_events("python", ending=None))
    status, _, err = reflexion(*command.split())
    assert (status, named in err) == (2, True)


def test_a_damaged_store_stops_the_commands_but_not_a_run(reflexion, script, path, caplog):
    path.parent.mkdir()
    path.write_text("My notes.")
    commands = ("runs", "runs show a", "runs resume a", "runs export a", "runs delete a", "lessons", "lessons forget 1")
    for command in commands:
        status, _, err = reflexion(*command.split())
        assert (status, "damaged" in err) == (2, True)
    script(answer("one"))
    assert reflexion(*COUNT)[0] == 0
    assert ("damaged" in caplog.text, path.read_text()) == (True, "My notes.")


@pytest.fixture
def two_models(monkeypatch):
    def choose(name, **settings):
        models[name].chosen_by = settings
        return models[name]

    models = {}
    for command in ("run", "runs"):
        monkeypatch.setattr(f"reflexion_agent.cli.{command}.choose_model", choose)
    return models


@pytest.mark.parametrize("own", [[], ["--agent", "tests.cli.test_runs:voter"]])
def test_agreement_and_escalation_outlast_the_command(reflexion, two_models, own):
    two_models["cheap"] = ScriptedModel(answer("one two three"), model_id="cheap")
    two_models["strong"] = ScriptedModel(answer("one"), BadKey(), model_id="strong")
    flags = ["--model", "cheap", "--api-base", "http://127.0.0.1:1", "--escalate-to", "strong", "--escalate-after", 2]
    assert reflexion(*COUNT, *own, *flags, "--agree", 2, "--strategy", "retry", "--run-id", "a")[0] == 3
    assert "api_base" not in two_models["strong"].chosen_by

    two_models["strong"] = ScriptedModel(answer("one"), model_id="strong")
    status, out, _ = reflexion("runs", "resume", "a", *own, "--json")

    result = json.loads(out)
    assert (status, result["votes"]) == (0, [{"answer": "one", "count": 2}])
    assert [entry["model"] for entry in result["history"]] == ["cheap", "cheap", "strong", "strong"]
    assert list(result["metrics"]["models"]) == ["cheap", "strong"]
    assert "api_base" not in two_models["strong"].chosen_by


def voter():
    return ReflexionAgent([], ScriptedModel(answer("one"), answer("two")), evaluators=[Agreement(4, key=len)])


def test_agree_keeps_the_key_of_an_agents_own_agreement(reflexion):
    status, out, _ = reflexion("run", "Count.", "--agent", "tests.cli.test_runs:voter", "--agree", 2, "--json")
    assert (status, json.loads(out)["trials"]) == (0, 2)


@pytest.mark.parametrize(
    ("flags", "complaint"), [(["--escalate-after", 2], "needs --escalate-to"), (["--agree", 6], "at least 6")]
)
def test_flags_that_could_have_no_effect_are_refused(reflexion, script, flags, complaint):
    model = script(answer("one"))
    status, _, err = reflexion(*COUNT, *flags)
    assert (status, model.calls) == (2, []) and complaint in err
