"""An experiment's one plain sentence."""

from collections.abc import Mapping, Sequence
from typing import Any

from reflexion_agent.experiments.analysis.comparison import Comparison
from reflexion_agent.experiments.analysis.statistics import Estimate
from reflexion_agent.experiments.outcomes import Outcome

NEGLIGIBLE = 0.05


def conclude(comparisons: Sequence[Comparison], runs: Sequence[Outcome], settings: Mapping[str, Any]) -> str:
    """`comparisons` have intervals widened for their number, so that trying more arms finds no more false winners."""
    ungraded = sum(not run.gradable for run in runs)
    unjudged = sum(run.stop_reason == "unjudged" for run in runs)
    caveats = {
        "with an oracle that stops on the hidden answer": settings.get("oracle"),
        f"{'partly ' if ungraded < len(runs) else ''}on the loop's own verdicts": ungraded,
        "on the runs finished so far": settings.get("runs_to_do"),
        f"with {unjudged:,} of {len(runs):,} runs left unjudged": unjudged,
    }
    arms_differed = bool(settings.get("lessons")) or any(len(run.trials) > 1 for run in runs)
    finding = _finding(comparisons, arms_differed)
    sentence = ", ".join([*(caveat for caveat, applies in caveats.items() if applies), finding])
    return f"{sentence[0].upper()}{sentence[1:]}."


def _finding(comparisons: Sequence[Comparison], arms_differed: bool) -> str:
    if not comparisons:
        return "there is nothing to compare: that takes runs of retry and of another arm that tries again"
    if not arms_differed:
        return "there are too few tasks to tell: arms differ only from the second trial on, and no run had one"
    by_trials = {each.arm: each.at_equal_trials for each in comparisons}
    by_tokens = {each.arm: each.at_equal_tokens for each in comparisons if each.at_equal_tokens}
    measure, differences = ("tokens", by_tokens) if len(by_tokens) == len(by_trials) else ("trials", by_trials)

    if winner := _winner(differences):
        return f"at equal {measure}, {winner} beats plain retry by {_points(differences[winner].value)}"
    if winner := _winner(by_trials):
        gain = f"at equal trials, {winner} beats plain retry by {_points(by_trials[winner].value)}"
        return f"{gain}, but at equal tokens {_without_a_winner({winner: differences[winner]})}"
    return f"at equal {measure}, {_without_a_winner(differences)}"


def _winner(differences: dict[str, Estimate]) -> str | None:
    winners = [arm for arm, difference in differences.items() if difference.low > 0]
    return max(winners, key=lambda arm: differences[arm].value, default=None)


def _without_a_winner(differences: dict[str, Estimate]) -> str:
    losers = [arm for arm, difference in differences.items() if difference.high < 0]
    level = [arm for arm, each in differences.items() if arm not in losers and max(-each.low, each.high) <= NEGLIGIBLE]
    unclear = [arm for arm in differences if arm not in losers + level]
    clauses = []
    if losers:
        clauses.append(
            "plain retry beats " + _listed([f"{arm} by {_points(-differences[arm].value)}" for arm in losers])
        )
    if level:
        clauses.append(f"plain retry is within {_points(NEGLIGIBLE)} of {_listed(level)}")
    if unclear:
        clauses.append(f"there are too few tasks to tell whether {_listed(unclear, 'or')} beats plain retry")
    return ", and ".join(clauses)


def _listed(names: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _points(difference: float) -> str:
    return f"{100 * difference:.1f} points".replace(".0 ", " ")
