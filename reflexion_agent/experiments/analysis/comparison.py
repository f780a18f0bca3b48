"""An arm against the control, task by task."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from reflexion_agent.experiments.analysis.curves import Point, curve
from reflexion_agent.experiments.analysis.statistics import Estimate, paired_difference
from reflexion_agent.experiments.outcomes import Outcome

CONTROL = "retry"


@dataclass(frozen=True)
class Comparison:
    """The arm's pass rate less the control's."""

    arm: str
    tasks: int
    at_equal_trials: Estimate
    at_equal_tokens: Estimate | None
    """None if the model reported no token counts."""
    tokens: float
    """The mean tokens a task at which the two were compared: all that the cheaper one used."""


def compare(arm: Sequence[Outcome], control: Sequence[Outcome], trials: int, alpha: float) -> Comparison:
    """Both must have runs of the same tasks and repeats."""
    ours, theirs = curve(arm, trials), curve(control, trials)
    tokens = min(fmean(ours[-1].tokens), fmean(theirs[-1].tokens))
    return Comparison(
        arm=arm[0].arm,
        tasks=len(ours[-1].passed),
        at_equal_trials=paired_difference(_minus(ours[-1].passed, theirs[-1].passed), alpha),
        at_equal_tokens=paired_difference(_at_equal_tokens(ours, theirs), alpha) if tokens else None,
        tokens=tokens,
    )


def lead_over(arm: Sequence[Outcome], control: Sequence[Outcome], trials: int) -> Estimate:
    """Whatever each spent."""
    return paired_difference(_minus(curve(arm, trials)[-1].passed, curve(control, trials)[-1].passed))


def _at_equal_tokens(ours: list[Point], theirs: list[Point]) -> list[float]:
    if fmean(ours[-1].tokens) >= fmean(theirs[-1].tokens):
        return _minus(_held_to(ours, theirs[-1].tokens), theirs[-1].passed)
    return _minus(ours[-1].passed, _held_to(theirs, ours[-1].tokens))


def _held_to(dearer: list[Point], allowance: list[float]) -> list[float]:
    """The dearer arm's passes on the cheaper one's tokens: a share of its runs is stopped one trial before the rest."""
    mean_allowance = fmean(allowance)
    below, above = next(pair for pair in pairwise(dearer) if fmean(pair[1].tokens) >= mean_allowance)
    extra_tokens = fmean(above.tokens) - fmean(below.tokens)
    share = (mean_allowance - fmean(below.tokens)) / extra_tokens
    passes, tokens = _blend(below.passed, above.passed, share), _blend(below.tokens, above.tokens, share)
    # The share is itself an estimate. This term sums to zero, and carries its error into the interval (delta method).
    passes_per_token = (fmean(above.passed) - fmean(below.passed)) / extra_tokens
    return [
        passed + passes_per_token * unspent for passed, unspent in zip(passes, _minus(allowance, tokens), strict=True)
    ]


def _blend(first: list[float], second: list[float], share: float) -> list[float]:
    return [one + share * (other - one) for one, other in zip(first, second, strict=True)]


def _minus(first: list[float], second: list[float]) -> list[float]:
    return [one - other for one, other in zip(first, second, strict=True)]
