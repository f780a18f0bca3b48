"""Works out the tables and the chart of docs/results.md from the kept outcomes.

Run from the project's folder: python -m benchmarks.quality.publish
"""

import re
from collections import Counter
from pathlib import Path

from benchmarks.quality.keep import kept, max_trials
from reflexion_agent.core.usage import total
from reflexion_agent.experiments.analysis.curves import passed
from reflexion_agent.experiments.analysis.statistics import Estimate, paired_difference, pass_rate
from reflexion_agent.experiments.analysis.summary import ArmSummary, Summary, summarise
from reflexion_agent.experiments.reporting import charts

DOCS = Path(__file__).parents[2] / "docs"
PAGE = DOCS / "results.md"
CHARTED = "gsm8k"
LESSON_ARMS = ("single", "reflect")
OVER_RETRY = "Leads over `retry`:"

_TABLE = re.compile(rf"(<!-- outcomes: ([\w-]+) -->\n)(?:\|.*\n)*(?:\n{OVER_RETRY}.*\n)?")


def with_tables(page: str) -> str:
    """The page, with a fresh table under each `<!-- outcomes: NAME -->`."""
    return _TABLE.sub(lambda mark: mark[1] + _published(mark[2]), page)


def _summary(name: str) -> Summary:
    return summarise(kept(name), settings={"trials": max_trials(name), "oracle": False})


def _published(name: str) -> str:
    if not any(run.arm == "plain" for run in kept(name)):
        return _lessons() if name == "lessons" else _arms(name)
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


def _arms(name: str) -> str:
    summary = _summary(name)
    leads = {each.arm: [_lead(each.at_equal_trials), _lead(each.at_equal_tokens)] for each in summary.comparisons}
    reflections = Counter(run.arm for run in kept(name) for trial in run.trials if total(trial.reflection_usage).tokens)
    has_hidden = summary.tasks_with_hidden_answer > 0
    rates = ["own checks, by trial", "hidden, by trial"] if has_hidden else ["by trial"]

    def row(arm: ArmSummary) -> list[str]:
        own = _by_trial([each.own_pass_rate for each in arm.by_trial])
        hidden = [_by_trial([each.pass_rate.value for each in arm.by_trial])] if has_hidden else []
        tokens = f"{arm.by_trial[-1].tokens:,.0f}"
        costs = tokens, str(reflections[arm.arm])
        return [f"`{arm.arm}`", own, *hidden, _rate(arm.pass_rate), *costs, *leads.get(arm.arm, ["", ""])]

    headings = [f"{summary.tasks} tasks", *rates, "passed", "tokens", "reflections"]
    headings += ["lead at equal trials", "at equal tokens"]
    return _table(headings, [row(arm) for arm in summary.arms])


def _lessons() -> str:
    runs = kept("lessons")
    without, given = ([float(passed(run, 1)) for run in runs if run.arm == arm] for arm in LESSON_ARMS)
    lead = paired_difference([one - other for one, other in zip(given, without, strict=True)])
    rows = [
        ["without lessons", _rate(pass_rate(without, len(without))), ""],
        ["with lessons", _rate(pass_rate(given, len(given))), _lead(lead)],
    ]
    return _table([f"{len(given)} tasks", "passed in trial 1", "lead"], rows)


def _by_trial(rates: list[float]) -> str:
    return ", ".join(f"{100 * rate:.0f}" for rate in rates)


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
