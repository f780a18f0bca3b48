"""A check of correctness that needs no expected answer: independent trials seldom make the same mistake."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from reflexion_agent.core.attempts import snapshot
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.state import Trial
from reflexion_agent.core.text import as_text
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import name_of
from reflexion_agent.evaluators.mistakes import BadVerdictError
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import render

DECIDER = "Agreement"
MAX_SHORT_WORDS = 12


class _Unjudged(Exception):
    pass


class Agreement:
    """Passes once `needed` trials that passed every other check give the same answer.

    `key(answer)` says what must be the same, such as a query's rows. Without it, short answers are compared by value,
    and the judge compares the conclusions of long ones.
    """

    def __init__(self, needed: int = 3, key: Callable[[Any], object] | None = None) -> None:
        if isinstance(needed, bool) or not isinstance(needed, int) or needed < 2:
            raise ValueError(f"Agreement needs a whole number of at least 2 trials, not {needed!r}.")
        if key is not None and not callable(key):
            raise TypeError(f"key must be a function of the answer, not {key!r}.")
        self.needed, self.key = needed, key
        self.name = f"{needed} trials agree."

    def __repr__(self) -> str:
        return f"Agreement({self.needed}, key={self.key and name_of(self.key)})"

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        raise BadVerdictError("Agreement counts a run's trials. List it in the run's own evaluators, not in another.")

    def vote(self, answer: Any, camps: Sequence[Sequence[Trial]], context: Context) -> Verdict:
        """The verdict on a new answer. `camps` are the earlier trials that have a vote, by their answer."""
        verdict = Verdict(None, criterion=self.name, decider=DECIDER)
        try:
            if (ours := self._compared(answer, context)) is None:
                return replace(verdict, passed=False, reason="It gives nothing that could be compared.")
            camp = next((camp for camp in camps if self._agrees(ours, camp[0].attempt.answer, context)), ())
        except (_Unjudged, ModelError, RunStopped) as problem:
            return replace(verdict, reason=str(problem))
        except Exception as error:  # The user's key, on an answer that it cannot read.
            return replace(verdict, passed=False, reason=f"{type(error).__name__}: {error}")
        count = len(camp) + 1
        return replace(
            verdict,
            passed=count >= self.needed or None,
            reason=f"This answer has {count} of the {self.needed} votes that it needs.",
            score=min(count / self.needed, 1),
            vote=camp[0].vote if camp else context.trial,
        )

    def _compared(self, answer: Any, context: Context) -> Any:
        value = self.key(snapshot(answer)) if self.key else answer
        value = context.wait(value) if inspect.isawaitable(value) else value
        return list(value) if isinstance(value, Iterator) else value

    def _agrees(self, ours: Any, other_answer: Any, context: Context) -> bool:
        from reflexion_agent.evaluators.matching import matches  # It loads pydantic.

        theirs = self._compared(other_answer, context)
        if self.key and not isinstance(ours, float):  # A float has the noise of binary arithmetic.
            return as_text(ours) == as_text(theirs) if hasattr(ours, "shape") else bool(ours == theirs)
        if matches(ours, theirs) or matches(theirs, ours):
            return True
        return any(map(_is_long, (ours, theirs))) and _conclude_alike(as_text(ours), as_text(theirs), context)


def _is_long(answer: Any) -> bool:
    return isinstance(answer, str) and len(answer.split()) > MAX_SHORT_WORDS


def _conclude_alike(one: str, other: str, context: Context) -> bool:
    from reflexion_agent.evaluators.judge import judge_items

    bare = Context(context.task, context.trial, memo=context.memo, judge=context.judge)
    both = render("agreement.answers", one=one, other=other)
    (verdict,) = judge_items([render("agreement.criterion")], both, bare)
    if verdict.passed is None and not verdict.unsure:
        raise _Unjudged(verdict.reason)
    return verdict.passed is True
