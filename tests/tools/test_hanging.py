"""A tool here hangs until the test is over, so a run that returns at all has left it behind."""

import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from smolagents import CodeAgent, ToolCallingAgent, tool

from reflexion_agent import Budget, Reflexion
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import once
from tests.helpers import is_right, make_agent

HANG = code("hang()")


@pytest.fixture
def hang():
    @tool
    def hang() -> str:
        """Never returns."""
        state.threads.append(threading.current_thread())
        state.on_call()
        state.over.wait()
        return "late"

    state = hang
    state.over, state.on_call, state.threads = threading.Event(), lambda: None, []
    yield hang
    state.over.set()


@pytest.fixture
def use_up_time(monkeypatch):
    """Ends any budget of seconds, so that no test depends on how fast the machine is."""
    return lambda: monkeypatch.setattr(Budget, "used_up_by", lambda *_: "1,000 seconds")


def test_a_step_that_times_out_is_left_behind_and_does_nothing_more(hang, step_clock):
    later, hang.on_call = [], lambda: setattr(step_clock, "now", 1)
    agent = make_agent(code("hang()\nnote(1)"), tools=[hang], executor_kwargs={"timeout_seconds": 0.05}, max_steps=1)
    agent.max_trials = 1
    result = agent.run("Go.", additional_args={"note": later.append})
    assert result.metrics["trials"][0]["step_errors"] == ["timeout_error"]
    assert agent.python_executor.timeout_seconds == 0.05
    hang.over.set()
    for thread in hang.threads:
        thread.join()
    assert later == []


@pytest.mark.parametrize("timeout", [1_000, None])
def test_the_budget_of_seconds_holds(hang, use_up_time, timeout):
    hang.on_call = use_up_time
    limits = {"budget": Budget(seconds=1_000), "executor_kwargs": {"timeout_seconds": timeout}}
    result = make_agent(answer("wrong"), HANG, tools=[hang], evaluators=[is_right], **limits).run("Go.")
    assert (result.stop_reason, result.output) == ("budget", "wrong")


def test_an_interrupt_holds_and_leaves_the_call_in_doubt(hang, tmp_path):
    replies = answer("wrong"), HANG, HANG, answer("right")
    agent = make_agent(*replies, tools=[once(hang)], evaluators=[is_right], store=tmp_path / "runs.db")
    hang.on_call = agent.interrupt
    result = agent.run("Go.", run_id="r")
    assert (result.stop_reason, result.output) == ("interrupted", "wrong")
    assert "nobody knows" in agent.run("Go.", run_id="r").history[1]["tool_calls"][0]["error"]
    assert len(hang.threads) == 1


def test_a_hung_function_is_left_behind(hang, use_up_time):
    hang.on_call = use_up_time
    loop = Reflexion(lambda _, guidance: hang() if guidance else "wrong", evaluators=[is_right], strategy="feedback")
    loop.budget = Budget(seconds=1_000)
    result = loop.run("Go.")
    assert (result.stop_reason, result.output) == ("budget", "wrong")


def test_a_tool_calling_agents_hung_tool_is_left_behind(hang):
    agent = ToolCallingAgent([hang], ScriptedModel('{"name": "hang", "arguments": {}}'), verbosity_level=-1)
    loop = Reflexion(agent)
    hang.on_call = loop.interrupt
    assert loop.run("Go.").stop_reason == "interrupted"


def test_with_no_time_limit_tools_stay_in_the_callers_thread(hang):
    hang.over.set()
    make_agent(HANG, answer(1), tools=[hang], executor_kwargs={"timeout_seconds": None}).run("Go.")
    assert hang.threads == [threading.current_thread()]


PROGRAM = """
import signal, threading
from reflexion_agent import ReflexionAgent
from reflexion_agent.testing import ScriptedModel, code

signal.signal(signal.SIGINT, signal.default_int_handler)

def hang():
    print("hanging", flush=True)
    threading.Event().wait()

agent = ReflexionAgent([], ScriptedModel(code("hang()")), verbosity_level=-1, executor_kwargs={"timeout_seconds": 999})
try:
    agent.run("Go.", additional_args={"hang": hang})
except KeyboardInterrupt:
    print(agent.result.stop_reason)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_one_ctrl_c_ends_the_process():
    with subprocess.Popen([sys.executable, "-c", PROGRAM], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "hanging\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "interrupted\n"
        finally:
            process.kill()


def test_a_ctrl_c_while_the_steps_thread_is_starting_is_not_lost(monkeypatch):
    monkeypatch.setattr("reflexion_agent.support.supervision.in_background", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        make_agent(answer(1)).run("Go.")


def test_a_managed_agent_may_be_called_from_a_thread_of_the_programs_own():
    clerk = CodeAgent([], ScriptedModel(answer("filed")), name="clerk", description="Files.", verbosity_level=-1)
    agent = make_agent(code("final_answer(pool.submit(clerk, 'File.').result())"), managed_agents=[clerk])
    with ThreadPoolExecutor(1) as pool:
        assert agent.run("Go.", additional_args={"pool": pool}).success
    assert len(clerk.model.calls) == 1


def test_a_managed_agent_that_was_left_behind_does_not_act_on_a_late_reply(hang, use_up_time, refund, done):
    hang.on_call = use_up_time
    late = ScriptedModel(lambda _: hang() and '{"name": "refund", "arguments": {"order": 7}}')
    clerk = ToolCallingAgent([refund], late, name="clerk", description="Refunds.", verbosity_level=-1)
    result = make_agent(code("clerk('Go.')"), managed_agents=[clerk], budget=Budget(seconds=1_000)).run("Refund.")
    hang.over.set()
    hang.threads[0].join()
    assert (result.stop_reason, done) == ("budget", [])
