"""Plain functions as evaluators, and calling any evaluator safely."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.verdicts import PASS_MARK, Verdict
from reflexion_agent.evaluators.protocol import Context, Evaluator

EvaluatorLike = Evaluator | Callable[..., Any]


class BadVerdictError(TypeError):
    """An evaluator returned something that is no verdict. That is its author's mistake, not the answer's."""


class Check:
    """A function as an evaluator. Wrap one yourself to name it, set its pass mark or tell the actor about it."""

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        threshold: float = PASS_MARK,
        name: str | None = None,
        requirement: str = "",
    ) -> None:
        if not 0 <= threshold <= 1:
            raise ValueError(f"threshold must be from 0 to 1, not {threshold!r}.")
        self.function = function
        self.threshold = threshold
        self.name = name or _name_of(getattr(function, "func", function))
        self.requirement = requirement
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"The evaluator {self.name} is async. Make it a plain function.")
        self._call = _caller(function, self.name)

    def __repr__(self) -> str:
        return f"Check({self.name}, threshold={self.threshold})"

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        returned = self._call(answer, context)
        if isinstance(returned, Verdict):
            return returned
        outcome, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
        reason = "" if reason is None else str(reason)
        if getattr(outcome, "shape", None) == ():
            outcome = outcome.item()  # NumPy's scalars
        if isinstance(outcome, bool):
            return Verdict(outcome, reason)
        if isinstance(outcome, Real) and 0 <= (score := float(outcome)) <= 1:
            return Verdict(score >= self.threshold, reason or f"Scored {score:g}; {self.threshold:g} passes.", score)
        raise BadVerdictError(
            f"The evaluator {self.name} returned {returned!r}. "
            "Return a bool, a score from 0 to 1, either with a reason as a pair, or a Verdict."
        )


def as_evaluator(candidate: EvaluatorLike) -> Evaluator:
    if isinstance(candidate, type) and hasattr(candidate, "evaluate"):
        raise TypeError(f"Pass an evaluator object, not its class: {candidate.__name__}(...).")
    if isinstance(candidate, Evaluator):
        return candidate
    if callable(candidate):
        return Check(candidate)
    raise TypeError(
        f"An evaluator is a function or has an evaluate method, unlike {candidate!r}. "
        "Plain English goes in success_criteria."
    )


def check(evaluator: Evaluator, answer: Any, context: Context) -> list[Verdict]:
    """The evaluator's verdicts, each with a name. An exception fails the check; a missing model decides nothing."""
    name = _name_of(evaluator)
    try:
        returned = evaluator.evaluate(answer, context)
    except BadVerdictError:
        raise
    except (ModelError, RunStopped) as error:
        returned = Verdict(None, str(error))
    except Exception as error:
        returned = Verdict(False, str(error) or type(error).__name__)
    verdicts = list(returned) if isinstance(returned, Sequence) else [returned]
    if not verdicts or not all(isinstance(verdict, Verdict) for verdict in verdicts):
        raise BadVerdictError(f"{name}.evaluate returned {returned!r}. Return a Verdict, or a list of at least one.")
    decider = "function" if isinstance(evaluator, Check) else name
    return [replace(each, criterion=each.criterion or name, decider=each.decider or decider) for each in verdicts]


def describe(evaluator: Evaluator) -> str:
    """A description that is the same in every process, by which a stored run recognises its evaluators."""
    description = repr(evaluator)
    return _name_of(evaluator) if " at 0x" in description else description


def _name_of(thing: object) -> str:
    return str(getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__))


def _caller(function: Callable[..., Any], name: str) -> Callable[[Any, Context], Any]:
    """Calls the function with the context if it asks for one: by that name, or by a second required parameter."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        return lambda answer, _: function(answer)
    for keyword in ("context", "ctx"):
        if keyword in signature.parameters and _accepts(signature, None, **{keyword: None}):
            return lambda answer, context: function(answer, **{keyword: context})
    if _accepts(signature, None):
        return lambda answer, _: function(answer)
    if _accepts(signature, None, None):
        return function
    raise TypeError(f"The evaluator {name}{signature} must take (answer) or (answer, context).")


def _accepts(signature: inspect.Signature, *args: Any, **kwargs: Any) -> bool:
    try:
        signature.bind(*args, **kwargs)
    except TypeError:
        return False
    return True
