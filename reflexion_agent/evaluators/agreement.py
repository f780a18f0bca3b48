"""A check of correctness that needs no expected answer: independent trials seldom make the same mistake."""

import inspect
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from sqlite3 import Row
from typing import Any

from reflexion_agent.core.attempts import snapshot
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.state import Trial
from reflexion_agent.core.text import as_text, is_json, is_partial
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import name_of
from reflexion_agent.evaluators.mistakes import BadVerdictError
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import render
from reflexion_agent.support.equality import key_of
from reflexion_agent.support.identity import digest_of_text

DECIDER = "Agreement"
MAX_SHORT_WORDS = 12
MAX_SHORT_CHARS = 80

_BALLOTS = "what each trial voted for"
# Trials that give up do so alike.
_GIVES_UP = re.compile(
    r"\W*(?:(?:I(?: am|['’]m) )?sorry\W+(?:but )?|unfortunately\W+)?"
    r"I(?: (?:can|could|do|did)(?: ?not|n?['’]t)|(?: am|['’]m| was) (?:unable|not able))"
    r"(?: to)? (?:know|find|answer|determine|tell|say|help|access)\b",
    re.IGNORECASE,
)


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
        raise BadVerdictError(
            "Agreement compares the trials of a run, so it cannot be used alone or inside another evaluator. "
            "Put it directly in evaluators=[...]."
        )

    def vote(self, answer: Any, earlier: Sequence[Trial], context: Context) -> Verdict:
        """The verdict on a new answer, given the trials before it."""
        verdict = Verdict(None, criterion=self.name, decider=DECIDER)
        # Kept as each trial votes: by the next, its files have been put back, and a store may not keep its answer.
        ballots: dict[str, str] = context.memo.setdefault(_BALLOTS, {})
        try:
            ballots[str(context.trial)] = ballot = self._ballot(answer, context)
        except Exception as error:  # The user's key, on an answer that it cannot read.
            return replace(verdict, passed=False, reason=f"{type(error).__name__}: {error}")

        def is_same(trial: Trial) -> bool:
            return ballots.get(str(trial.number)) == ballot or (not self.key and _match(answer, trial.attempt.answer))

        if not self.key and any(trial.rejected and is_same(trial) for trial in earlier):
            return replace(verdict, passed=False, reason="A person has rejected this answer.")
        voters = [trial for trial in earlier if trial.vote]
        try:
            ally = next(filter(is_same, voters), None) or self._judged_ally(answer, voters, context)
        except (_Unjudged, ModelError, RunStopped) as problem:
            return replace(verdict, reason=str(problem))
        vote = ally.vote if ally else context.trial
        count = 1 + sum(trial.vote == vote for trial in voters)
        reason = f"This answer has {count} of the {self.needed} votes that it needs."
        passed = count >= self.needed or None
        return replace(verdict, passed=passed, reason=reason, score=min(count / self.needed, 1), vote=vote)

    def _ballot(self, answer: Any, context: Context) -> str:
        """A digest of what must be the same."""
        value = self.key(snapshot(answer)) if self.key else answer
        value = context.wait(value) if inspect.isawaitable(value) else value
        is_missing = value is None or (isinstance(value, float) and math.isnan(value))
        if is_missing or (isinstance(value, str) and not (self.key or value.strip())):
            raise ValueError("It gives nothing that could be compared.")
        if not self.key and isinstance(value, str) and _GIVES_UP.match(value):
            raise ValueError("It only says that there is no answer. Find one.")
        if digest := key_of(_rounded(list(value) if isinstance(value, Iterator) else value)):
            return digest
        if " at 0x" in (text := as_text(value)) or is_partial(text):
            raise TypeError(
                f"A {type(value).__name__} cannot be compared. Give Agreement a key that returns plain data."
            )
        return digest_of_text(ascii(text))

    def _judged_ally(self, answer: Any, voters: Sequence[Trial], context: Context) -> Trial | None:
        firsts = [] if self.key else [trial for trial in voters if trial.vote == trial.number]
        pairs = ((trial, (answer, trial.attempt.answer)) for trial in firsts)
        alike = (trial for trial, both in pairs if any(map(_is_long, both)) and _conclude_alike(*both, context))
        return next(alike, None)


def _rounded(value: Any) -> Any:
    """Less the noise of binary arithmetic, by which sums differ with their order."""
    if isinstance(value, dict):
        return {name: _rounded(each) for name, each in value.items()}
    if isinstance(value, list | tuple | Row):
        return list(map(_rounded, value))
    return float(f"{value:.12g}") if isinstance(value, float) else value


def _match(one: Any, other: Any) -> bool:
    """For short answers, whose spelling is forgiven."""
    from reflexion_agent.evaluators.matching import matches  # It loads pydantic.

    are_short = all(is_json(each) and not _is_long(each) for each in (one, other))
    return are_short and (matches(one, other) or matches(other, one))


def _is_long(answer: Any) -> bool:
    """A text that is no JSON, and is more than a phrase on one line."""
    if not isinstance(answer, str) or answer.lstrip().startswith(("{", "[")):
        return False
    return len(answer.split()) > MAX_SHORT_WORDS or len(answer) > MAX_SHORT_CHARS or "\n" in answer.strip()


def _conclude_alike(one: Any, other: Any, context: Context) -> bool:
    from reflexion_agent.evaluators.judge import judge_items

    bare = Context(context.task, context.trial, memo=context.memo, judge=context.judge)
    both = render("agreement.answers", one=as_text(one), other=as_text(other))
    (verdict,) = judge_items([render("agreement.criterion")], both, bare)
    if verdict.passed is None and not verdict.unsure:
        raise _Unjudged(verdict.reason)
    return verdict.passed is True
