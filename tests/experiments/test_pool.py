"""Real worker processes, with tasks that hang, freeze or crash them, and a coordinator that is killed."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from smolagents import tool

from reflexion_agent import ModelError, ReflexionAgent
from reflexion_agent.core.usage import total
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = [
    pytest.mark.usefixtures("no_report"),
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and the C library"),
]


def freeze():
    """Sleeps in compiled code that keeps the interpreter's lock."""
    ctypes.PyDLL(None).sleep(600)


def saboteur(folder, trouble):
    """The task `bad` meets trouble in its second trial, while `good` is in the middle of its own."""

    def make_agent(task):
        @tool
        def work() -> str:
            """Does the work."""
            rig.note_call(folder, f"{task.id}-working")
            if task.id == "bad":
                rig.wait_until(lambda: "good-working" in dict(rig.noted_calls(folder)))
                rig.note_call(folder, "trouble")
                trouble()
            rig.wait_until(lambda: "trouble" in dict(rig.noted_calls(folder)))
            threading.Event().wait(0.1)
            return "please"

        def respond(prompt):
            if "manners" in prompt:
                return code("final_answer(work())")
            rig.note_call(folder, f"{task.id}-first")
            return answer("now")

        return ReflexionAgent([work], ScriptedModel(respond), evaluators=[rig.polite])

    return make_agent


@pytest.mark.parametrize(
    ("trouble", "ending"),
    [(lambda: threading.Event().wait(), "timed_out"), (freeze, "timed_out"), (lambda: os._exit(7), "crashed")],
    ids=["hang", "freeze", "crash"],
)
def test_only_the_task_at_fault_is_blamed(tmp_path, monkeypatch, trouble, ending):
    monkeypatch.setattr("reflexion_agent.experiments.workers.process.PING_SECONDS", 0.5)
    monkeypatch.setattr("reflexion_agent.experiments.workers.pool.SOLITARY_PROCESSES", 1)
    before = set(psutil.Process().children())
    pair = [Task("bad", "Ask.", expected="please"), Task("good", "Ask again.", expected="please")]

    result = run_experiment(pair, saboteur(tmp_path, trouble), tmp_path / "out", arms="feedback", time_limit=1.5)

    bad, good = result.outcomes
    assert (bad.ending, [trial.hidden for trial in bad.trials]) == (ending, [False])
    assert total(bad.usage).calls == 2
    assert (good.ending, [trial.hidden for trial in good.trials]) == ("finished", [False, True])
    assert sorted(label for label, _ in rig.noted_calls(tmp_path) if "first" in label) == ["bad-first", "good-first"]
    assert set(psutil.Process().children()) <= before


def test_a_provider_that_never_answers_is_an_outage(tmp_path):
    def make_agent(task):
        return ReflexionAgent([], ScriptedModel(lambda prompt: threading.Event().wait()))

    with pytest.raises(ModelError, match="no reply"):
        run_experiment(rig.tasks(1), make_agent, tmp_path, time_limit=1.5)


def stalling(folder):
    """While the file `stall` exists, the second task's second trial starts a process and freezes."""

    def make_agent(task):
        def respond(prompt):
            if task.id == "n2" and rig.REFLECTION in prompt and Path(folder, "stall").exists():
                subprocess.Popen(["sleep", "600"])
                rig.note_call(folder, "stalled")
                freeze()
            rig.note_call(folder, "answered")
            return rig.learns_by_reflecting(prompt)

        return ReflexionAgent([], ScriptedModel(respond), evaluators=[rig.polite])

    return make_agent


def stalling_experiment(folder):
    return run_experiment(rig.tasks(2), stalling(folder), Path(folder, "out"), arms="reflect", concurrency=1)


def test_a_killed_coordinator_leaves_no_process_and_loses_no_event(tmp_path, request):
    (tmp_path / "stall").touch()
    script = f"from {__name__} import stalling_experiment; stalling_experiment({str(tmp_path)!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parents[2]) as coordinator:
        try:
            rig.wait_until(lambda: "stalled" in dict(rig.noted_calls(tmp_path)))
            family = psutil.Process(coordinator.pid).children(recursive=True)
        finally:
            coordinator.kill()
    assert len(family) == 3
    rig.wait_until(lambda: all(map(rig.is_gone, family)))

    (tmp_path / "stall").unlink()
    request.getfixturevalue("in_this_process")
    result = stalling_experiment(str(tmp_path))

    assert [outcome.stop_reason for outcome in result.outcomes] == ["passed", "passed"]
    assert [label for label, _ in rig.noted_calls(tmp_path)].count("answered") == 6


def test_ctrl_c_writes_the_results_so_far(tmp_path, monkeypatch, request, no_report):  # noqa: F811
    def press_ctrl_c():
        rig.wait_until(lambda: "stalled" in dict(rig.noted_calls(tmp_path)))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A job in the background inherits a handler that ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("reflexion_agent.experiments.coordination.coordinator.GRACE_SECONDS", 0.1)
    (tmp_path / "stall").touch()
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        stalling_experiment(tmp_path)

    assert no_report[0]["runs_to_do"] == 1
    assert not psutil.pid_exists(int(dict(rig.noted_calls(tmp_path))["stalled"]))
