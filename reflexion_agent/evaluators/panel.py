"""A panel: several evaluators that look at an answer at once, and vote."""

import hashlib
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any, Literal, get_args

from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import NOT_ASKED, EvaluatorLike, as_evaluator, check_again, describe
from reflexion_agent.evaluators.inspection import needs_judge
from reflexion_agent.evaluators.protocol import Context

Combine = Literal["all_must_approve", "consensus", "weighted"]


class Panel:
    """Runs its members in parallel and gives one verdict. Only a member whose checks all pass is in favour.

    Args:
        members: Evaluators and functions, of any kind.
        combine: `consensus` needs more than half of the members, and `weighted` more than half of the weight.
        weights: For `weighted`: a positive number for each member.
    """

    def __init__(
        self,
        members: Sequence[EvaluatorLike],
        *,
        combine: Combine = "all_must_approve",
        weights: Sequence[float] | None = None,
        name: str = "Panel",
    ) -> None:
        if isinstance(members, str) or not isinstance(members, Sequence) or not members:
            raise ValueError("members must be a list of at least one evaluator or function.")
        if combine not in get_args(Combine):
            raise ValueError(f"combine must be one of {', '.join(get_args(Combine))}, not {combine!r}.")
        if (weights is not None) != (combine == "weighted"):
            raise ValueError('weights and combine="weighted" go together. Give both or neither.')
        self.members = tuple(as_evaluator(member) for member in members)
        self.weights = (1.0,) * len(members) if weights is None else tuple(weights)
        if len(self.weights) != len(members) or not all(map(_is_weight, self.weights)):
            raise ValueError(f"weights must hold a positive number for each of the {len(members)} members.")
        self.combine = combine
        self.name = name

    def __repr__(self) -> str:
        members = ", ".join(describe(member) for member in self.members)
        return f"Panel([{members}], combine={self.combine!r}, weights={list(self.weights)}, name={self.name!r})"

    @property
    def requirement(self) -> str:
        return "\n".join(filter(None, (getattr(member, "requirement", "") for member in self.members)))

    @property
    def needs_judge(self) -> bool:
        return needs_judge(self.members)

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        with ThreadPoolExecutor(len(self.members), thread_name_prefix="reflexion-panel") as pool:
            futures = [
                pool.submit(copy_context().run, check_again, member, answer, context, earlier)
                for member, earlier in zip(self.members, self._earlier_ballots(context), strict=True)
            ]
            ballots = [future.result() for future in futures]
        verdict = self._counted(ballots)
        if verdict.passed is None:
            self._keep(ballots, verdict, context)
        return verdict

    def _keep(self, ballots: list[list[Verdict]], verdict: Verdict, context: Context) -> None:
        """Remembers the votes, so that only the members who could not decide are asked again."""
        # A parsed value would not come back from the memo as it was, so its member is asked again too.
        kept = [
            [asdict(each) for each in ballot] if all(each.value is None for each in ballot) else []
            for ballot in ballots
        ]
        key = self._key(verdict, context)
        # Two panels may look alike and yet vote differently. Neither can then tell which votes were its own.
        context.memo[key] = kept if context.memo.get(key, kept) == kept else None

    def _earlier_ballots(self, context: Context) -> list[list[Verdict]]:
        kept = context.memo.get(self._key(context.earlier[0], context)) if context.earlier else None
        return [list(map(_restored, ballot)) for ballot in kept or [[]] * len(self.members)]

    def _key(self, verdict: Verdict, context: Context) -> str:
        digest = hashlib.sha256(ascii((repr(self), verdict.reason)).encode()).hexdigest()[:12]
        return f"votes of panel {digest} in trial {context.trial}"

    def _counted(self, ballots: list[list[Verdict]]) -> Verdict:
        votes = [outcome_of(ballot) for ballot in ballots]
        verdicts = [verdict for ballot in ballots for verdict in ballot]
        passed = self._outcome(votes)

        objections = [verdict for verdict in verdicts if not verdict.passed and verdict.decider != NOT_ASKED]
        findings = [
            replace(finding, where=f"{verdict.criterion}, {finding.where}")
            for verdict in objections
            for finding in verdict.findings
        ]
        tally = f"{votes.count(True)} of {len(votes)} in favour ({self.combine})."
        return Verdict(
            passed,
            reason="\n".join([tally, *(f"{each.criterion} ({each.label}): {each.reason}" for each in objections)]),
            score=min(fmean([_points(ballot) for ballot in ballots], self.weights), 1.0),
            findings=() if passed else tuple(findings),
            criterion=self.name,
            decider="panel",
            value=next((each.value for each in verdicts if each.passed and each.value is not None), None),
            unsure=passed is None and self._carries([_is_within_reach(ballot) for ballot in ballots]),
        )

    def _outcome(self, votes: list[bool | None]) -> bool | None:
        """Unjudged where the members who could not decide might have turned the vote."""
        if self._carries([vote is True for vote in votes]):
            return True
        return None if self._carries([vote is not False for vote in votes]) else False

    def _carries(self, in_favour: list[bool]) -> bool:
        if self.combine == "all_must_approve":
            return all(in_favour)
        share = fmean(in_favour, self.weights)
        # Weights of 0.1 and 0.2 against 0.3 are a tie, whatever floating point makes of them.
        return share > 0.5 and not math.isclose(share, 0.5)


def outcome_of(verdicts: Sequence[Verdict]) -> bool | None:
    """What several verdicts on one answer come to: a failure outweighs an unjudged check, and that a pass."""
    outcomes = {verdict.passed for verdict in verdicts}
    if False in outcomes:
        return False
    return None if None in outcomes else True


def _is_within_reach(ballot: list[Verdict]) -> bool:
    """Whether the member is in favour, or would be but for a judge's doubt about this answer."""
    return all(verdict.passed or verdict.unsure for verdict in ballot)


def _restored(kept: dict[str, Any]) -> Verdict:
    return replace(Verdict(**kept), findings=tuple(Finding(**finding) for finding in kept["findings"]))


def _points(ballot: list[Verdict]) -> float:
    return fmean(0.0 if verdict.passed is None else verdict.points for verdict in ballot)


def _is_weight(weight: object) -> bool:
    return isinstance(weight, int | float) and 0 < weight < math.inf
