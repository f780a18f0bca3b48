"""An experiment's one plain sentence."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from reflexion_agent.experiments.analysis.comparison import Comparison
from reflexion_agent.experiments.analysis.statistics import Estimate
from reflexion_agent.experiments.outcomes import Outcome

NEGLIGIBLE = 0.05


class _Lead(NamedTuple):
    arm: str
    shown: Estimate
    widened: Estimate


def conclude(
    shown: Sequence[Comparison], widened: Sequence[Comparison], runs: Sequence[Outcome], settings: Mapping[str, Any]
) -> str:
    """`shown` are the table's rows. `widened` allow for their number, so that more arms find no more false winners."""
    arms_differed = bool(settings.get("lessons")) or any(len(run.trials) > 1 for run in runs)
    return with_caveats(_finding(shown, widened, arms_differed), runs, settings)


def with_caveats(finding: str, runs: Sequence[Outcome], settings: Mapping[str, Any], judge: str = "the loop's") -> str:
    ungraded = sum(not run.gradable for run in runs)
    unjudged = sum(run.stop_reason == "unjudged" for run in runs)
    caveats = {
        "with an oracle that stops on the hidden answer": settings.get("oracle"),
        f"{'partly ' if ungraded < len(runs) else ''}on {judge} own verdicts": ungraded,
        "on the runs finished so far": settings.get("runs_to_do"),
        f"with {unjudged:,} of {len(runs):,} runs left unjudged": unjudged,
    }
    sentence = ", ".join([*(caveat for caveat, applies in caveats.items() if applies), finding])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _finding(shown: Sequence[Comparison], widened: Sequence[Comparison], arms_differed: bool) -> str:
    if not shown:
        return "there is nothing to compare with retry: that takes runs of it and of another arm that tries again"
    if not arms_differed:
        return "there are too few tasks to tell: arms differ only from the second trial on, and no run had one"
    pairs = list(zip(shown, widened, strict=True))
    by_trials = [_Lead(row.arm, row.at_equal_trials, wide.at_equal_trials) for row, wide in pairs]
    by_tokens = [
        _Lead(row.arm, row.at_equal_tokens, wide.at_equal_tokens)
        for row, wide in pairs
        if row.at_equal_tokens and wide.at_equal_tokens
    ]
    if len(by_tokens) < len(by_trials):
        return f"at equal trials, {_standings(by_trials)}"
    both = zip(by_trials, by_tokens, strict=True)
    apart = [trials for trials, tokens in both if side(trials.shown) not in (0, side(tokens.shown))]
    if apart and not any(side(lead.widened) > 0 for lead in by_tokens):
        return f"at equal trials, {_standings(apart)}, but at equal tokens {_standings(by_tokens)}"
    return f"at equal tokens, {_standings(by_tokens)}"


def _standings(leads: list[_Lead]) -> str:
    """The best winner, or else every arm. There are never too few tasks for one whose row excludes zero."""
    if winners := [lead for lead in leads if side(lead.widened) > 0]:
        best = max(winners, key=lambda lead: lead.shown.value)
        return f"{best.arm} beats plain retry by {points(best.shown.value)}"
    losers, doubtful, level, unclear = [], [], [], []
    for arm, shown, widened in leads:
        gap = points(abs(shown.value))
        if side(widened):
            losers.append(f"{arm} by {gap}")
        elif side(shown):
            doubtful.append(f"{arm} {'leads' if shown.value > 0 else 'trails'} plain retry by {gap}")
        elif max(-widened.low, widened.high) <= NEGLIGIBLE:
            level.append(arm)
        else:
            unclear.append(arm)
    clauses = [
        losers and f"plain retry beats {_listed(losers)}",
        doubtful and f"{_listed(doubtful)}, which with several arms compared may be chance",
        level and f"plain retry is within {points(NEGLIGIBLE)} of {_listed(level)}",
        unclear and f"there are too few tasks to tell whether {_listed(unclear, 'or')} beats plain retry",
    ]
    return ", and ".join(str(clause) for clause in clauses if clause)


def side(difference: Estimate) -> int:
    """1 if the whole interval is above zero, -1 if it is below, and otherwise 0."""
    return (difference.low > 0) - (difference.high < 0)


def _listed(names: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def points(difference: float) -> str:
    return f"{100 * difference:.1f} points".replace(".0 ", " ")
