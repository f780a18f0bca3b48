import json
import sys
from pathlib import Path

import pytest
from mcp import StdioServerParameters
from smolagents import CodeAgent, MCPClient, ToolCallingAgent

from reflexion_agent import Reflexion
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred, once, reused
from tests.helpers import make_agent, never


@pytest.fixture(scope="module", params=[False, True], ids=["text", "structured"])
def tools(request):
    server = StdioServerParameters(command=sys.executable, args=[str(Path(__file__).with_name("mcp_server.py"))])
    patience = {"connect_timeout": 600, "client_session_timeout_seconds": 600.0}
    with MCPClient(server, adapter_kwargs=patience, structured_output=request.param) as offered:
        yield {each.name: each for each in offered}


def bare(tool):
    return tool


def calls_of(tool, source):
    return make_agent(code(source), answer("x"), tools=[tool]).run("Go.").history[0]["tool_calls"]


@pytest.mark.parametrize("wrap", [bare, once, reused])
def test_an_error_is_an_error(tools, wrap):
    (call,) = calls_of(wrap(tools["fail"]), "fail()")
    assert call["result"] is None and "The mailbox is full." in call["error"]


def test_a_deferred_error_is_no_success(tools):
    result = make_agent(code("fail()"), answer("x"), tools=[deferred(tools["fail"])]).run("Go.")
    assert result.stop_reason == "effect_failed" and "The mailbox is full." in result.error


def test_an_empty_result_is_a_result(tools):
    assert [call["error"] for call in calls_of(once(tools["quiet"]), "quiet(); quiet()")] == ["", ""]
    assert int(tools["count"](name="quiet")) == 1


def test_every_item_arrives_in_any_agent(tools):
    agent = CodeAgent([tools["three"]], ScriptedModel(code("final_answer(three())")), verbosity_level=-1)
    assert Reflexion(agent).run("Go.").output == "one\ntwo\nthree"


@pytest.mark.parametrize("wrap", [bare, once])
@pytest.mark.parametrize("source", ["greet(name='Ann')", "greet('Ann', None)"])
def test_an_optional_argument_may_be_left_out(tools, wrap, source):
    assert "Hello, Ann" in str(calls_of(wrap(tools["greet"]), source)[0]["result"])


def test_a_tool_calling_agent_may_leave_out_one_and_give_another(tools):
    calls = [("greet", {"name": "Ann", "times": 2}), ("final_answer", {"answer": "x"})]
    model = ScriptedModel(*(json.dumps({"name": name, "arguments": arguments}) for name, arguments in calls))
    result = Reflexion(ToolCallingAgent([tools["greet"]], model, verbosity_level=-1)).run("Go.")
    assert "Hello, Ann Hello, Ann" in str(result.effects[0]["result"])


def test_only_a_tool_with_the_read_only_hint_is_never_held(tools):
    replies = [code("count('x')"), code("three()"), answer("x")] * 2
    agent = make_agent(*replies, tools=tools.values(), evaluators=[never], max_trials=2)
    assert [bool(call["error"]) for call in agent.run("Go.").history[1]["tool_calls"]] == [False, True]
