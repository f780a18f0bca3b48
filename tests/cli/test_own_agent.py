import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from reflexion_agent.experiments.outcomes import MISHAPS
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

SHOP = '''
from pathlib import Path

from smolagents import tool

from reflexion_agent import Reflexion, ReflexionAgent, Verdict
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred

print("Importing.")
made, heard = [], []


def note(file, line):
    with open(file, "a") as log:
        print(line, file=log)


@tool
def send(text: str) -> str:
    """Sends a mail.

    Args:
        text: What it says.
    """
    note("outbox", text)
    return "Sent."


def approved(answer):
    return Verdict(True) if Path(f"approved {answer}").exists() else Verdict(None, "Nobody has approved it yet.")


def draft(prompt):
    note("calls", "call")
    text = "Dear Ann" if "Be formal." in prompt else "Hi"
    return code(f"send({text!r})\\nfinal_answer({text!r})")


def mailer():
    return ReflexionAgent([deferred(send)], ScriptedModel(draft), evaluators=[approved], strategy="feedback")


def counter():
    model = ScriptedModel(answer("one two three"))
    settings = {"success_criteria": "At most 2 words.", "strategy": "retry", "max_trials": 2, "max_steps": 9}
    made.append(ReflexionAgent([], model, on_event=heard.append, **settings))
    return made[-1]


def act(task, guidance):
    if guidance.count("words") > 1 and Path("ctrl-c").exists():
        raise KeyboardInterrupt
    return "one two three"


def loop():
    return Reflexion(act, strategy="feedback", store="own.db")


def for_task(task):
    return Reflexion(lambda *_: task.task.split()[-1], strategy="feedback")


def broken():
    return missing


def leaves():
    raise SystemExit(0)


def nothing():
    pass


ready = mailer()
'''


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "shop.py").write_text(SHOP)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each])
    yield
    sys.modules.pop("shop", None)


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


def in_a_process(*args):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    command = [sys.executable, "-P", "-m", "reflexion_agent", *args, "--agent", "shop:mailer", "--json"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)["stop_reason"], lines("outbox"), len(lines("calls"))


def test_a_person_rejects_then_approves_across_processes_and_one_mail_goes(reflexion):
    assert in_a_process("run", "Mail Ann.", "--run-id", "a") == (1, "unjudged", [], 1)
    assert in_a_process("runs", "reopen", "a", "--feedback", "Be formal.") == (1, "unjudged", [], 2)
    Path("approved Dear Ann").touch()
    assert in_a_process("runs", "reopen", "a") == (0, "passed", ["Dear Ann"], 2)
    assert (reflexion("runs", "reopen", "a", "--agent", "shop:mailer")[0], lines("outbox")) == (0, ["Dear Ann"])


def test_the_agent_keeps_its_settings_and_its_listener(reflexion):
    status, out, _ = reflexion("run", "Count.", "--agent", "shop:counter", "--json")
    shop = sys.modules["shop"]
    assert (status, json.loads(out)["trials"]) == (1, 2)
    assert (shop.made[0].strategy, shop.made[0].max_steps) == ("retry", 9)
    assert shop.heard[0].criteria == ("At most 2 words.",)


def test_given_flags_win_even_at_their_usual_values_and_hold_when_reopened(reflexion, monkeypatch):
    model = ScriptedModel(answer("one two three four"))
    for command in ("run", "runs"):
        monkeypatch.setattr(f"reflexion_agent.cli.{command}.choose_model", lambda *args, **kwargs: model)
    flags = "--agent shop:counter --model a/b --strategy reflect --max-trials 5 --max-steps 6 --search --run-id a"
    reflexion("run", "Count.", "--criteria", "At most 3 words.", *flags.split())
    _, out, _ = reflexion("runs", "reopen", "a", "--agent", "shop:counter", "--more-trials", 1, "--json")
    assert json.loads(out)["trials"] == 6
    first, second = sys.modules["shop"].made
    for agent in (first, second):
        assert (agent.model, agent.strategy, agent.max_trials, agent.max_steps) == (model, "reflect", 5, 6)
        assert agent.success_criteria == ["At most 3 words."] and "web_search" in agent.tools


def test_a_reflexion_is_shown_at_ctrl_c_and_resumed_from_its_own_store(reflexion):
    Path("ctrl-c").touch()
    flags = ("--agent", "shop:loop", "--json")
    status, out, _ = reflexion("run", "Count.", "--criteria", "At most 2 words.", "--run-id", "a", *flags)
    assert (status, json.loads(out)["output"], json.loads(out)["stop_reason"]) == (1, "one two three", "interrupted")
    assert "a" in RunStore("own.db")
    Path("ctrl-c").unlink()
    assert json.loads(reflexion("runs", "resume", "a", *flags)[1])["trials"] == 5


@pytest.mark.parametrize("command", ["resume", "reopen"])
def test_a_store_never_imports_the_agent_but_names_it(reflexion, command):
    Path("ctrl-c").touch()
    reflexion("run", "Count.", "--criteria", "At most 2 words.", "--run-id", "a", "--agent", "shop:loop")
    del sys.modules["shop"]
    status, _, err = reflexion("runs", command, "a", "--store", "own.db")
    assert status == 2 and "began with --agent shop:loop" in err
    assert "shop" not in sys.modules


def test_a_run_from_python_is_reopened_with_its_factory(reflexion, capsys):
    sys.path.insert(0, str(Path.cwd()))
    __import__("shop").loop().run("Count.", success_criteria="At most 2 words.", run_id="a")
    capsys.readouterr()
    _, out, _ = reflexion("runs", "reopen", "a", "--agent", "shop:loop", "--more-trials", 2, "--json")
    assert json.loads(out)["trials"] == 7


def test_a_plain_run_is_reopened_and_says_when_nothing_is_left(reflexion, monkeypatch):
    model = ScriptedModel(answer("one two three"), answer("one"))
    for command in ("run", "runs"):
        monkeypatch.setattr(f"reflexion_agent.cli.{command}.choose_model", lambda *args, **kwargs: model)
    reflexion("run", "Go.", "--criteria", "At most 2 words.", "--max-trials", 1, "--strategy", "retry", "--run-id", "a")
    status, _, err = reflexion("runs", "reopen", "a")
    assert (status, len(model.calls)) == (1, 1) and "--more-trials" in err
    assert reflexion("runs", "reopen", "a", "--feedback", " ")[0] == 2
    assert (reflexion("runs", "reopen", "a", "--more-trials", 1)[0], len(model.calls)) == (0, 2)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("shop", "takes module:factory"),
        ("shop.py:loop", "takes module:factory"),
        ("shoe:loop", "No module named 'shoe'"),
        ("shop:lop", "no attribute 'lop'"),
        ("shop:broken", f"line {SHOP.splitlines().index('    return missing') + 1} of shop. NameError"),
        ("shop:nothing", "not NoneType"),
        ("shop:leaves", "SystemExit"),
        ("shop:ready", "must be a function"),
        ("shop:for_task", "must take no arguments"),
        ("shop:loop --max-steps 2", "--max-steps is for a smolagents agent"),
        ("shop:loop --seed 2", "need --model"),
    ],
)
def test_bad_input_names_its_cause(reflexion, flags, cause):
    status, out, err = reflexion("run", "Count.", "--agent", *flags.split())
    assert (status, out) == (2, "") and cause in err


def test_the_help_lists_every_strategy(reflexion):
    assert "retry, feedback, reflect, revise, continue" in " ".join(reflexion("run", "--help")[1].split())


@pytest.mark.usefixtures("no_report")
def test_bench_workers_find_a_factory_that_takes_the_task(reflexion):
    Path("tasks.csv").write_text("task,expected\nSay tea,tea\nSay jam,jam\n")
    status, out, err = reflexion("bench", "tasks.csv", "--agent", "shop:for_task", "--arms", "retry,feedback")
    assert status == 0, err
    assert "4 outcomes." in out and not any(mishap.capitalize() in out for mishap in MISHAPS.values())


@pytest.mark.usefixtures("in_this_process", "no_report")
def test_bench_resumes_only_with_the_same_factory(reflexion):
    Path("tasks.csv").write_text("task\nCount.\n")
    command = ("bench", "tasks.csv", "--agent", "shop:counter", "--max-steps", 2)
    assert [reflexion(*command)[0] for _ in range(2)] == [0, 0]
    assert sys.modules["shop"].made[0].max_steps == 2
    Path("shop.py").write_text(SHOP.replace('answer("one two three")', 'answer("one")'))
    del sys.modules["shop"]
    status, out, _ = reflexion(*command)
    assert status == 0 and "REPLAY" not in out and "Earlier commands made" in out
