import json
from itertools import count

import pytest
from smolagents import ToolCallingAgent

from reflexion_agent import Reflexion, ReflexionAgent
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import make_agent, search

numbers = count()
STUCK = {
    "the same code": code("print(total)"),
    "the same error": lambda _: code(f"print(total + {next(numbers)})"),
    "an error that names a new id": code("fail()"),
    "no code": "I would rather not.",
}


def fail():
    raise ConnectionError(f"Request {next(numbers)} was refused.")


@pytest.mark.parametrize("reply", STUCK.values(), ids=STUCK)
def test_one_repeated_error_costs_at_most_25_calls(reply):
    model = ScriptedModel(reply)
    agent = ReflexionAgent([], model, success_criteria="It is kind.", verbosity_level=-1)
    result = agent.run("Add up.", additional_args={"fail": fail})
    assert (result.success, result.trials, len(result.reflections)) == (False, 5, 3)
    assert len(model.calls) <= 25 and "criteria_not_met" not in result.metrics["errors"]


def test_a_tool_calling_agent_is_stopped_too():
    model = ScriptedModel(json.dumps({"name": "search", "arguments": {"query": "x"}}))
    result = Reflexion(ToolCallingAgent([search], model, verbosity_level=-1)).run("Search.")
    assert len(model.calls) <= 25 and result.metrics["errors"] == {"tool_error": 5}


def test_different_errors_and_progress_between_them_are_not_being_stuck():
    steps = "a", "b", "c", "print(a)", "print(1)", "a + 1", "a + 2"
    assert make_agent(*map(code, steps), answer("Done.")).run("Go.").trials == 1


def test_a_step_that_works_does_not_hide_one_that_keeps_failing():
    result = make_agent(*[code("a"), code("print(1)")] * 10, max_trials=1).run("Go.")
    assert result.metrics["trials"][0]["steps"] == 5
