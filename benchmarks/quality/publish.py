"""Works out the tables and the chart of docs/results.md from the kept outcomes.

Run from the project's folder: python -m benchmarks.quality.publish
"""

import re
from collections import Counter
from pathlib import Path

from benchmarks.quality.keep import kept, max_trials
from reflexion_agent.core.usage import total
from reflexion_agent.experiments.analysis.statistics import Estimate
from reflexion_agent.experiments.analysis.summary import ArmSummary, Summary, summarise
from reflexion_agent.experiments.reporting import charts

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "results.md"
CHARTED = "gsm8k"
OVER_RETRY = "Leads over `retry`:"

_TABLE = re.compile(rf"(<!-- outcomes: ([\w-]+) -->\n)(?:\|.*\n)*(?:\n{OVER_RETRY}.*\n)?")


def with_tables(page: str) -> str:
    """The page, with a fresh table under each `<!-- outcomes: NAME -->`."""
    return _TABLE.sub(lambda mark: mark[1] + _published(mark[2]), page)


def _summary(name: str) -> Summary:
    return summarise(kept(name), settings={"trials": max_trials(name), "oracle": False})


def _published(name: str) -> str:
    summary = _summary(name)
    reflections = Counter(run.arm for run in kept(name) for trial in run.trials if total(trial.reflection_usage).tokens)
    headings = [f"{summary.tasks} tasks", "right", "lead over `plain`", "called a success", "of those, wrong"]
    headings += ["mean trials", "mean tokens", "reflections"]
    return _table(headings, [_row(arm, reflections[arm.arm]) for arm in summary.arms]) + _over_retry(summary)


def _row(arm: ArmSummary, reflections: int) -> list[str]:
    return [
        f"`{arm.arm}`",
        _rate(arm.pass_rate),
        _lead(arm.lead_over_plain) if arm.lead_over_plain else "",
        _rate(arm.success_rate),
        _rate(arm.wrong_successes) if arm.wrong_successes else "",
        f"{arm.mean_trials:.1f}",
        f"{arm.by_trial[-1].tokens:,.0f}",
        str(reflections),
    ]


def _over_retry(summary: Summary) -> str:
    leads = [
        f"`{each.arm}` {_lead(each.at_equal_trials)} at equal trials and {_lead(each.at_equal_tokens)} at equal tokens"
        for each in summary.comparisons
        if each.arm in ("feedback", "reflect")
    ]
    return f"\n{OVER_RETRY} {'; '.join(leads)}.\n" if leads else ""


def _rate(rate: Estimate) -> str:
    return f"{rate.value:.0%} ({100 * rate.low:.0f} to {100 * rate.high:.0f})"


def _lead(lead: Estimate) -> str:
    return f"{100 * lead.value:+.1f} ({100 * lead.low:+.1f} to {100 * lead.high:+.1f})"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    heading, *body = (f"| {' | '.join(row)} |\n" for row in [headings, *rows])
    return "".join([heading, "|---" * len(headings) + "|\n", *body])


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
    (DOCS / "results.svg").write_text(charts.by_tokens(_summary(CHARTED).arms), encoding="utf-8")
