import asyncio
import json
import signal
from functools import partial
from subprocess import CompletedProcess

import numpy as np
import pytest

from reflexion_agent import Context, ModelError, Verdict
from reflexion_agent.evaluators import Check, Panel, Schema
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
        (1.0, True, 1),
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


@pytest.mark.parametrize("candidate", ["It is short.", lambda: True, lambda a, b, c: True, Check])
def test_what_cannot_be_an_evaluator_is_refused_at_construction(candidate):
    with pytest.raises(TypeError, match="evaluator"):
        make_agent("unused", evaluators=[candidate])


def test_a_description_holds_no_address():
    class Custom:
        def evaluate(self, answer, context):
            return Verdict(True)

    assert describe(Custom()) == "Custom"


def with_a_typo(answer):
    return len(rowz) > 0  # noqa: F821


async def async_with_a_typo(answer):
    return answer.lenght > 0


class WithATypo:
    def evaluate(self, answer, context):
        return Verdict(json.loads("{'limit': 1}"))


@pytest.mark.parametrize(
    ("evaluator", "line"),
    [
        (with_a_typo, "len(rowz)"),
        (async_with_a_typo, "answer.lenght"),
        (WithATypo(), "json.loads"),
        (Panel([bool, with_a_typo]), "len(rowz)"),
        (Schema({"type": "string"}, rules=[with_a_typo]), "len(rowz)"),
    ],
)
def test_an_evaluators_own_mistake_is_shown_once_in_each_run(evaluator, line, caplog):
    agent = make_agent(answer("x"), evaluators=[evaluator], max_trials=3, strategy="retry")
    for runs in (1, 2):
        assert agent.run("Go.").trials == 3
        assert len(caplog.messages) == runs
    assert all(part in caplog.messages[0] for part in ("Traceback", line, __file__))


def asserts(answer):
    assert answer == "right"


def raises(answer):
    raise ValueError("It has no total.")


async def async_raises(answer):
    raises(answer)


@pytest.mark.parametrize("function", [asserts, raises, async_raises])
def test_an_error_raised_on_purpose_is_no_mistake(function, caplog):
    assert verdict_of(function).passed is False
    assert not caplog.messages


def test_an_evaluator_that_only_asserts_is_told_to_return_true():
    with pytest.raises(TypeError, match="return True"):
        make_agent(answer("right"), evaluators=[asserts]).run("Go.")


@pytest.mark.parametrize(
    "status",
    [1, 0, 2, np.int64(1), np.array(1), (1, "output"), signal.SIGHUP, CompletedProcess([], 1), CompletedProcess([], 0)],
)
def test_an_integer_or_a_process_is_refused(status):
    with pytest.raises(TypeError, match=r"status == 0.*Command"):
        make_agent(answer("x"), evaluators=[lambda _: status]).run("Go.")


@pytest.mark.parametrize("returned", [True, 1.0, np.True_])
def test_a_bool_or_a_float_gets_no_warning(returned, caplog):
    assert verdict_of(lambda _: returned).passed
    assert not caplog.messages


async def says_no(answer):
    await asyncio.sleep(0)
    return False, "why"


class CalledAsync:
    async def __call__(self, answer):
        return await says_no(answer)


class EvaluatesAsync:
    async def evaluate(self, answer, context):
        return Verdict(*await says_no(answer))


@pytest.mark.parametrize(
    "evaluator",
    [says_no, partial(says_no), lambda text: says_no(text), CalledAsync(), EvaluatesAsync(), Panel([bool, says_no])],
)
def test_an_awaitable_is_awaited_in_the_way_that_the_context_gives(evaluator):
    waited = []

    def wait(awaitable):
        waited.append(awaitable)
        return asyncio.run(awaitable)

    for context in (Context(), Context(wait=wait)):
        (verdict,) = check(as_evaluator(evaluator), "text", context)
        assert verdict.passed is False
        assert "why" in verdict.reason
    assert len(waited) == 1


def test_an_evaluator_that_is_cancelled_decides_nothing():
    async def cancelled(answer):
        raise asyncio.CancelledError

    assert verdict_of(cancelled).passed is None
