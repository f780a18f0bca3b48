"""smolagents' `final_answer_checks`, in every kind of agent that a run may hold."""

import json
import re
from inspect import getsource
from textwrap import dedent
from typing import Any

import pytest
from smolagents import CodeAgent, MultiStepAgent, ToolCallingAgent

from reflexion_agent import Finding, Reflexion, ReflexionAgent, Verdict
from reflexion_agent.testing import ScriptedModel, answer, code


async def later(outcome):
    return outcome


def tool_call(value):
    return json.dumps({"name": "final_answer", "arguments": {"answer": value}})


def run(kind, check):
    model = ScriptedModel(*map(tool_call if kind == "tool calling" else answer, (1, 9)))
    options = {"final_answer_checks": [check], "verbosity_level": -1}
    if kind == "own":
        return ReflexionAgent([], model, **options).run("Go.").output, model
    agent = (ToolCallingAgent if kind == "tool calling" else CodeAgent)(
        [], model, name="w", description="W.", **options
    )
    if kind == "managed":
        manager = ScriptedModel(code("final_answer(int(w('Go.')[-1]))"))
        agent = CodeAgent([], manager, managed_agents=[agent], verbosity_level=-1)
    return Reflexion(agent).run("Go.").output, model


every_kind = pytest.mark.parametrize("kind", ["own", "code", "tool calling", "managed"])


@every_kind
@pytest.mark.parametrize(
    "say",
    [
        lambda passed: (passed, "too small"),
        lambda passed: [passed, "too small"],
        lambda passed: (int(passed), "too small"),
        lambda passed: (0.95 if passed else 0.2, "too small"),
        lambda passed: Verdict(passed, "too small"),
        lambda passed: later((passed, "too small")),
    ],
)
def test_a_no_with_a_reason_is_a_no_and_the_model_is_told_why(kind, say):
    output, model = run(kind, lambda value, memory, agent: say(value > 5))
    assert output == 9
    assert "too small" in model.prompts[1]


@every_kind
@pytest.mark.parametrize(
    "yes", [True, 3, 0.95, [True, True], {"passed": True}, (True, ""), "fine", ["a link"], re.match("a", "a")]
)
def test_any_other_true_value_is_a_yes(kind, yes):
    assert run(kind, lambda value, memory, agent: yes)[0] == 1


def test_the_answer_after_the_last_step_is_held_to_them_too():
    options = {"final_answer_checks": [lambda *_, **__: (False, "too small")], "max_steps": 1, "max_trials": 1}
    agent = ReflexionAgent([], ScriptedModel(answer(1)), evaluators=[lambda _: True], verbosity_level=-1, **options)
    result = agent.run("Go.")
    assert not result.success and "too small" in result.error


@pytest.mark.parametrize(
    "no",
    [
        [Verdict(False)],
        [Verdict(True), Verdict(False)],
        [True, False],
        [(True, "short"), (False, "rude")],
        {"passed": False},
        {"verdict": "fail"},
        0.1,
        Finding("answer", "9", "1", "Add 8."),
        [Finding("answer", "9", "1", "Add 8.")],
        object(),
    ],
)
def test_what_cannot_be_read_as_a_yes_is_a_no(no):
    assert run("own", lambda value, memory, agent: value > 5 or no)[0] == 9


def test_they_hold_when_python_leaves_out_assertions(monkeypatch):
    """smolagents' method is compiled as under `python -O`, which spares compiling every library again."""
    namespace = {}
    exec(
        compile(dedent(getsource(MultiStepAgent._validate_final_answer)), "", "exec", optimize=1),
        {"Any": Any},
        namespace,
    )
    monkeypatch.setattr(MultiStepAgent, "_validate_final_answer", namespace["_validate_final_answer"])
    kinds = ["own", "code", "tool calling", "managed"]
    assert [run(kind, lambda value, memory, agent: value > 5)[0] for kind in kinds] == [9] * 4
