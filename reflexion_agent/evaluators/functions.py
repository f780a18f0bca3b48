"""Plain functions as evaluators, and calling any evaluator safely."""

import inspect
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from reflexion_agent.core.attempts import snapshot
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.verdicts import PASS_MARK, Verdict
from reflexion_agent.evaluators.mistakes import BadVerdictError, warn_of_crash
from reflexion_agent.evaluators.protocol import Context, Evaluator

EvaluatorLike = Evaluator | Callable[..., Any]


NOT_ASKED = "fail_fast"
"""The decider of a check that was left out."""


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
        self.name = name or name_of(getattr(function, "func", function))
        self.requirement = requirement
        self._call = _caller(function, self.name)

    def __repr__(self) -> str:
        return f"Check({self.name}, threshold={self.threshold})"

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        returned = _awaited(self._call(answer, context), context)
        if isinstance(returned, Verdict):
            return returned
        outcome, reason = returned if isinstance(returned, tuple) and len(returned) == 2 else (returned, "")
        reason = "" if reason is None else str(reason)
        if getattr(outcome, "shape", None) == ():
            outcome = outcome.item()  # NumPy's scalars
        if isinstance(outcome, bool):
            return Verdict(outcome, reason)
        if isinstance(outcome, Integral) or hasattr(outcome, "returncode"):
            raise BadVerdictError(
                f"The evaluator {self.name} returned {returned!r}, which may be an exit status, a count or a score. "
                "Return a bool, such as `status == 0`, or a float for a score. evaluators.Command runs a program."
            )
        if isinstance(outcome, Real) and 0 <= (score := float(outcome)) <= 1:
            return Verdict(score >= self.threshold, reason or f"Scored {score:g}; {self.threshold:g} passes.", score)
        advice = "Return a bool, a score from 0 to 1, either with a reason as a pair, or a Verdict."
        if returned is None:
            advice = f"If it only asserts, end it with `return True`. {advice}"
        raise BadVerdictError(f"The evaluator {self.name} returned {returned!r}. {advice}")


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
    name = name_of(evaluator)
    try:
        returned = _awaited(evaluator.evaluate(answer, context), context)
    except BadVerdictError:
        raise
    except (ModelError, RunStopped) as error:
        returned = Verdict(None, str(error))
    except CancelledError:
        returned = Verdict(None, "It was cancelled.")
    except Exception as error:
        warn_of_crash(name, error, context)
        is_bare = isinstance(error, KeyError) or not str(error)  # Its text alone would say nothing.
        returned = Verdict(False, f"{type(error).__name__} {error}".strip() if is_bare else str(error))
    verdicts = list(returned) if isinstance(returned, Sequence) else [returned]
    if not verdicts or not all(isinstance(verdict, Verdict) for verdict in verdicts):
        hint = " If it only asserts, end it with `return Verdict(True)`." if returned is None else ""
        raise BadVerdictError(
            f"{name}.evaluate returned {returned!r}. Return a Verdict, or a list of at least one.{hint}"
        )
    decider = "function" if isinstance(evaluator, Check) else name
    return [replace(each, criterion=each.criterion or name, decider=each.decider or decider) for each in verdicts]


def check_again(evaluator: Evaluator, answer: Any, context: Context, earlier: Sequence[Verdict]) -> list[Verdict]:
    """As `check`, on a copy of the answer, except that what the evaluator has decided about it stands."""
    if earlier and all(verdict.passed is not None for verdict in earlier):
        return list(earlier)
    verdicts = check(evaluator, snapshot(answer), replace(context, earlier=tuple(earlier)))
    if [each.criterion for each in verdicts] != [each.criterion for each in earlier]:
        return verdicts
    return [new if old.passed is None else old for old, new in zip(earlier, verdicts, strict=True)]


def not_asked(criterion: str) -> Verdict:
    return Verdict(None, "Not asked, since the answer had already failed.", criterion=criterion, decider=NOT_ASKED)


def describe(evaluator: Evaluator) -> str:
    """A description that is the same in every process, by which a stored run recognises its evaluators."""
    description = repr(evaluator)
    return name_of(evaluator) if " at 0x" in description else description


def name_of(thing: object) -> str:
    return str(getattr(thing, "name", None) or getattr(thing, "__name__", type(thing).__name__))


def _awaited(returned: Any, context: Context) -> Any:
    while inspect.isawaitable(returned):
        returned = context.wait(returned)
    return returned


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
