from functools import partial

import numpy as np
import pytest

from reflexion_agent import Context, ModelError, Verdict
from reflexion_agent.evaluators import Check
from reflexion_agent.evaluators.functions import as_evaluator, check, describe
from reflexion_agent.testing import answer
from tests.helpers import make_agent


def verdict_of(function):
    (verdict,) = check(as_evaluator(function), "text", Context(task="the task"))
    return verdict


@pytest.mark.parametrize(
    ("returned", "passed", "score"),
    [
        (True, True, 1),
        (False, False, 0),
        (0.9, True, 0.9),
        (0.89, False, 0.89),
        (1, True, 1),
        ((False, "why"), False, 0),
        ((0.95, "why"), True, 0.95),
        (np.True_, True, 1),
        (np.float32(0.5), False, 0.5),
        (Verdict(None), None, 0),
    ],
)
def test_what_a_function_may_return(returned, passed, score):
    verdict = verdict_of(lambda _: returned)
    assert (verdict.passed, verdict.points) == (passed, score)


@pytest.mark.parametrize("returned", [None, "looks fine", 7, -0.1, float("nan"), ("yes", "why"), [True], (None, "why")])
def test_anything_else_is_the_callers_mistake(returned):
    agent = make_agent(answer("x"), evaluators=[lambda _: returned])
    with pytest.raises(TypeError, match="Return a bool"):
        agent.run("Go.")
    assert agent.result.output == "x"


@pytest.mark.parametrize(("error", "passed"), [(TypeError("no total"), False), (ModelError("no total"), None)])
def test_an_exception_is_the_reason(error, passed):
    def broken(answer):
        raise error

    verdict = verdict_of(broken)
    assert (verdict.passed, verdict.reason, verdict.criterion) == (passed, "no total", "broken")


@pytest.mark.parametrize(
    "function",
    [
        lambda answer, anything: anything.task == "the task",
        lambda answer, context=None: context.task == "the task",
        lambda answer, *, context: context.task == "the task",
        lambda answer, limit=4: len(answer) == limit,
        partial(lambda limit, answer: len(answer) == limit, 4),
        str.islower,
    ],
)
def test_the_context_goes_only_to_functions_that_ask_for_it(function):
    assert verdict_of(function).passed


def test_a_check_sets_the_pass_mark_and_tells_the_actor():
    agent = make_agent(answer("x"), evaluators=[Check(lambda _: 0.6, threshold=0.5, requirement="It rhymes.")])
    assert agent.run("Go.").success
    assert "It rhymes." in agent.model.prompts[0]


async def waits(answer):
    return True


@pytest.mark.parametrize("candidate", ["It is short.", lambda: True, lambda a, b, c: True, waits, Check])
def test_what_cannot_be_an_evaluator_is_refused_at_construction(candidate):
    with pytest.raises(TypeError, match="evaluator"):
        make_agent("unused", evaluators=[candidate])


def test_a_description_holds_no_address():
    class Custom:
        def evaluate(self, answer, context):
            return Verdict(True)

    assert describe(Custom()) == "Custom"
