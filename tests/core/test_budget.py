from types import SimpleNamespace

import pytest
from smolagents import ChatMessage

from reflexion_agent import Budget, ReflexionAgent
from reflexion_agent.core.events import LimitReached
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import make_agent, never


@pytest.mark.parametrize("calls", range(1, 9))
def test_a_call_budget_is_never_exceeded(calls):
    events, judge = [], ScriptedModel("No")
    agent = make_agent(
        answer("x"), success_criteria="It is kind.", judge_model=judge, budget={"calls": calls}, on_event=events.append
    )
    result = agent.run("Go.")
    assert len(agent.model.calls) + len(judge.calls) + len(agent.reflection_model.calls) == calls
    assert (result.stop_reason, result.output, result.success) == ("budget", "x", False)
    assert isinstance(events[-2], LimitReached)
    assert len(agent.reflection_model.calls) < len(agent.model.calls), "every reflection was read"


def test_a_token_budget_stops_in_the_middle_of_a_trial_and_counts_it():
    agent = make_agent(answer("x"), code("print(1)"), evaluators=[never], strategy="retry", budget=Budget(tokens=6000))
    result = agent.run("Go.")
    assert (result.stop_reason, result.trials, result.output) == ("budget", 1, "x")
    assert result.metrics["usage"]["actor"]["calls"] == len(agent.model.calls) == 3


def test_a_time_budget(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("reflexion_agent.core.budget.time", SimpleNamespace(monotonic=lambda: now[0]))

    def slow(_):
        now[0] += 40
        return False

    result = make_agent(answer("x"), evaluators=[slow], strategy="retry", budget=Budget(seconds=60)).run("Go.")
    assert (result.stop_reason, result.trials) == ("budget", 2)
    assert "60 seconds" in result.error


def test_a_dollar_budget():
    priced = ChatMessage("assistant", answer("x"), raw={"usage": {"cost": 0.5}})
    result = make_agent(priced, evaluators=[never], strategy="retry", budget=Budget(dollars=1)).run("Go.")
    assert (result.stop_reason, result.trials, result.metrics["dollars"]) == ("budget", 2, 1.0)


def test_a_pass_on_the_last_affordable_call_is_a_pass():
    assert make_agent(answer("x"), budget=Budget(calls=1), reflect_on_success=True).run("Go.").success


@pytest.mark.parametrize(("budget", "unknown"), [({"dollars": 1}, "price"), ({"tokens": 5}, "token count")])
def test_a_limit_that_cannot_be_counted_stops_the_run(budget, unknown):
    result = ReflexionAgent([], lambda _: answer("x"), evaluators=[never], budget=budget, verbosity_level=-1).run("Go.")
    assert (result.stop_reason, result.output, result.metrics["usage"]["actor"]["calls"]) == ("budget", "x", 1)
    assert f"the {unknown} of a call is unknown" in result.error


@pytest.mark.parametrize("limit", [0, -1, "5", True, float("nan")])
def test_a_limit_must_be_a_positive_number(limit):
    with pytest.raises(ValueError, match="above 0"):
        Budget(calls=limit)


def test_a_budget_covers_every_role_of_a_managed_agent():
    judge = ScriptedModel("No")
    worker = make_agent(answer("x"), success_criteria="It is kind.", judge_model=judge, name="w", description="Works.")
    agent = make_agent(code("print(w('Work.'))"), managed_agents=[worker], budget=Budget(calls=7))
    assert agent.run("Go.").stop_reason == "budget"
    assert sum(len(model.calls) for model in (agent.model, worker.model, judge, worker.reflection_model)) == 7
