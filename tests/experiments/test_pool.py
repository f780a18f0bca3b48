"""Real worker processes, with tasks that hang, freeze or crash them, and a coordinator that is killed."""

import ctypes
import itertools
import os
import pickle
import shlex
import signal
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from smolagents import tool

from reflexion_agent import ModelError, Reflexion, ReflexionAgent
from reflexion_agent.core.usage import total
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.experiments.workers import pool
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import read_only
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = [
    pytest.mark.usefixtures("no_report"),
    pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals and the C library"),
]


def hang(folder):
    rig.note_call(folder, "trouble")
    threading.Event().wait()


def freeze(folder):
    """Waits in compiled code that keeps the interpreter's lock. A child makes the note, so it comes only then."""
    ctypes.PyDLL(None).system(f"echo trouble $PPID >> {shlex.quote(str(folder))}/calls; exec sleep 600".encode())


def crash(folder):
    rig.note_call(folder, "trouble")
    os._exit(7)


@pytest.fixture
def time_runs_out_at_trouble(tmp_path, monkeypatch):
    """In place of a clock: the task `bad` is out of time once its process has noted trouble, and no other ever is."""
    mine, run = threading.local(), pool._Worker.run

    def watched(worker, job, time_limit, ask):
        mine.last_note = ("trouble", str(worker._process.pid)) if pickle.loads(job).task.id == "bad" else None
        return run(worker, job, time_limit, ask)

    def is_heard_from(connection, seconds):
        rig.wait_until(lambda: connection.poll(0.02) or mine.last_note in rig.noted_calls(tmp_path))
        return connection.poll()

    monkeypatch.setattr(pool._Worker, "run", watched)
    monkeypatch.setattr(pool, "_is_heard_from", is_heard_from)


def saboteur(folder, trouble):
    """The task `bad` meets trouble in its second trial, while `good` is in the middle of its own."""

    def make_agent(task):
        @tool
        def work() -> str:
            """Does the work."""
            rig.note_call(folder, f"{task.id}-working")
            if task.id == "bad":
                rig.wait_until(lambda: "good-working" in dict(rig.noted_calls(folder)))
                trouble(folder)
            rig.wait_until(lambda: "trouble" in dict(rig.noted_calls(folder)))
            return "please"

        def respond(prompt):
            if "manners" in prompt:
                return code("final_answer(work())")
            rig.note_call(folder, f"{task.id}-first")
            return answer("now")

        return ReflexionAgent([read_only(work)], ScriptedModel(respond), evaluators=[rig.polite])

    return make_agent


@pytest.mark.parametrize(("trouble", "ending"), [(hang, "timed_out"), (freeze, "timed_out"), (crash, "crashed")])
def test_only_the_task_at_fault_is_blamed(tmp_path, monkeypatch, request, trouble, ending):
    if trouble is not crash:
        request.getfixturevalue("time_runs_out_at_trouble")
    monkeypatch.setattr(pool, "PING_SECONDS", 0.1 if trouble is freeze else 300)
    monkeypatch.setattr(pool, "SOLITARY_PROCESSES", 1)
    before = set(psutil.Process().children())
    pair = [Task("bad", "Ask.", expected="please"), Task("good", "Ask again.", expected="please")]

    result = run_experiment(pair, saboteur(tmp_path, trouble), tmp_path / "out", arms="feedback")

    bad, good = result.outcomes
    assert (bad.ending, [trial.hidden for trial in bad.trials]) == (ending, [False])
    assert total(bad.usage).calls == 2
    assert (good.ending, [trial.hidden for trial in good.trials]) == ("finished", [False, True])
    assert sorted(label for label, _ in rig.noted_calls(tmp_path) if "first" in label) == ["bad-first", "good-first"]
    assert set(psutil.Process().children()) <= before


def test_a_run_that_never_ends_is_given_up_at_its_time_limit(tmp_path):
    def make_agent(task):
        return Reflexion(lambda *_: threading.Event().wait(), strategy="retry")

    result = run_experiment(rig.tasks(1), make_agent, tmp_path, arms="single", time_limit=0.2, concurrency=1)

    assert [each.error for each in result.outcomes] == ["The run was stopped at its time limit of 0.2 s."]


@pytest.mark.usefixtures("time_runs_out_at_trouble")
def test_a_provider_that_never_answers_is_an_outage(tmp_path, monkeypatch):
    def make_agent(task):
        return ReflexionAgent([], ScriptedModel(lambda prompt: hang(tmp_path)))

    hours = SimpleNamespace(monotonic=itertools.count(3600, 3600).__next__)
    monkeypatch.setattr("reflexion_agent.experiments.coordination.tracker.time", hours)
    with pytest.raises(ModelError, match="no reply"):
        run_experiment([Task("bad", "Ask.")], make_agent, tmp_path / "out", concurrency=1)


def test_a_worker_that_cannot_start_is_not_blamed_on_the_task(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    with pytest.raises(ChildProcessError, match="could not start"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path / "out")


def stalling(folder):
    """While the file `stall` exists, the second task's second trial starts a process and freezes."""

    def make_agent(task):
        def respond(prompt):
            if task.id == "n2" and rig.REFLECTION in prompt and Path(folder, "stall").exists():
                freeze(folder)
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
            rig.wait_until(lambda: "trouble" in dict(rig.noted_calls(tmp_path)))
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
        rig.wait_until(lambda: "trouble" in dict(rig.noted_calls(tmp_path)))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A job in the background inherits a handler that ignores the signal.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    monkeypatch.setattr("reflexion_agent.experiments.coordination.dispatcher.GRACE_SECONDS", 0.1)
    (tmp_path / "stall").touch()
    threading.Thread(target=press_ctrl_c, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        stalling_experiment(tmp_path)

    assert no_report[0]["runs_to_do"] == 1
    assert not psutil.pid_exists(int(dict(rig.noted_calls(tmp_path))["trouble"]))
