"""An experiment's figures as tables of text, for the HTML report, Markdown and the terminal."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from reflexion_agent.core.text import as_money, cut
from reflexion_agent.core.usage import ROLES
from reflexion_agent.experiments.analysis.agents import AgentComparison
from reflexion_agent.experiments.analysis.statistics import Estimate
from reflexion_agent.experiments.analysis.summary import ArmSummary, Cost, Summary
from reflexion_agent.report.pages import safe_text


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def tables_of(summary: Summary | AgentComparison) -> list[Table]:
    if isinstance(summary, AgentComparison):
        return [table for table in (_agents(summary), _against_baseline(summary), _settings(summary)) if table.rows]
    builders = (
        _arms,
        _against_plain,
        _against_retry,
        _successes,
        _by_trial,
        _evaluator,
        _cost,
        _failures,
        _endings,
        _settings,
    )
    return [table for build in builders if (table := build(summary)).rows]


def headline(summary: Summary | AgentComparison) -> str:
    """The pass rates and the differences, in columns."""
    if isinstance(summary, AgentComparison):
        tables = _agents(summary), _against_baseline(summary)
    else:
        tables = _arms(summary), _against_retry(summary)
    return "\n\n".join(_in_columns(table) for table in tables if table.rows)


def _in_columns(table: Table) -> str:
    rows = [table.headings, *table.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join([table.title, *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)])


def results_markdown(
    title: str, notices: Sequence[str], tables: Sequence[Table], charts: Mapping[str, str], conclusion: str
) -> str:
    """`charts` gives each file's description."""
    blocks = [f"# {_escaped(title)}", *(f"**{_escaped(notice)}**" for notice in notices)]
    for table in tables:
        rows = [_row(table.headings), "|" + "---|" * len(table.headings), *map(_row, table.rows)]
        blocks += [f"## {_escaped(table.title)}", _escaped(table.note), "\n".join(rows)]
    blocks += [f"![{description}]({file})" for file, description in charts.items()]
    blocks += ["## Conclusion", _escaped(conclusion)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _escaped(text: str) -> str:
    escaped = re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", safe_text(text))
    return escaped.replace("\n", "<br>")


def _how_graded(summary: Summary | AgentComparison) -> str:
    hidden, tasks = summary.tasks_with_hidden_answer, summary.tasks
    note = {0: "Graded by the loop's own verdicts.", tasks: "Graded on the hidden answers."}.get(
        hidden, f"{hidden} of {tasks} tasks are graded on a hidden answer, and the others by the loop's own verdict."
    )
    if summary.settings.get("oracle"):
        note += " Oracle: runs stopped on the hidden answer, as no real run can."
    if summary.settings.get("runs_to_do"):
        note += " Unfinished: only the tasks with every run done are counted, and those tend to be the easy ones."
    return note


def _agents(comparison: AgentComparison) -> Table:
    note = _how_graded(comparison)
    if comparison.tasks_with_hidden_answer < comparison.tasks:
        note += " An agent with looser checks or a kinder judge passes more, so give all of them the same."
    rows = [
        (each.arm, each.agent, _rate(each.pass_rate), f"{each.cost.calls:.1f}", _spent([each.cost]), f"{each.runs:,}")
        for each in comparison.standings
    ]
    headings = ("arm", "agent", "passed (95% interval)", "calls a run", "tokens a run", "runs")
    return Table("Pass rates and cost", note, headings, rows)


def _against_baseline(comparison: AgentComparison) -> Table:
    note = "Paired differences in pass rate, whatever each agent spent."
    rows = [
        (each.arm, each.agent, _points(each.estimate), f"{each.better_on:,}", f"{each.worse_on:,}", f"{each.tasks:,}")
        for each in comparison.differences
    ]
    headings = ("arm", "agent", "points (95% interval)", "better on", "worse on", "of tasks")
    return Table(f"Against {comparison.settings['agents'][0]}", note, headings, rows)


def _arms(summary: Summary) -> Table:
    note = _how_graded(summary)
    if unjudged := [f"{arm.unjudged:,} in {arm.arm}" for arm in summary.arms if arm.unjudged]:
        note += f" Runs that stopped because a check could not decide: {', '.join(unjudged)}."
    rows = [
        (arm.arm, _rate(arm.pass_rate), f"{arm.mean_trials:.2f}", _spent(arm.cost.values()), f"{arm.runs:,}")
        for arm in summary.arms
    ]
    return Table("Pass rates", note, ("arm", "passed (95% interval)", "mean trials", "tokens a run", "runs"), rows)


def _against_plain(summary: Summary) -> Table:
    note = "Paired differences in points, with 95% intervals, from one direct call to the same model with no agent."
    rows = [(arm.arm, _points(arm.lead_over_plain)) for arm in summary.arms if arm.lead_over_plain]
    return Table("Against plain", note, ("arm", "lead over plain"), rows)


def _successes(summary: Summary) -> Table:
    note = (
        "The runs that the loop passed, and those of them that the hidden answer shows to be wrong, with 95% "
        "intervals. A run that lacks votes is no success, but its commonest answer may be right."
    )
    rows = [
        (arm.arm, _rate(arm.success_rate), _rate(arm.wrong_successes) if arm.wrong_successes else "")
        for arm in summary.arms
        if summary.tasks_with_hidden_answer
    ]
    return Table("Can a success be believed?", note, ("arm", "called a success", "of those, wrong"), rows)


def _against_retry(summary: Summary) -> Table:
    note = (
        "Paired differences in points, with 95% intervals. At equal tokens, the costlier arm is stopped early enough "
        "to spend what the cheaper one did. To beat retry, a lead must also allow for the number of arms compared."
    )
    rows = [
        (
            each.arm,
            _points(each.at_equal_trials),
            _points(each.at_equal_tokens),
            f"{each.tokens:,.0f}",
            f"{each.tasks:,}",
        )
        for each in summary.comparisons
    ]
    return Table("Against retry", note, ("arm", "at equal trials", "at equal tokens", "those tokens", "tasks"), rows)


def _by_trial(summary: Summary) -> Table:
    graded, trials = summary.tasks_with_hidden_answer > 0, summary.settings["trials"]

    def cells(arm: ArmSummary) -> list[str]:
        own = [f" ({each.own_pass_rate:.0%})" if graded else "" for each in arm.by_trial]
        filled = [f"{each.pass_rate.value:.0%}{aside}" for each, aside in zip(arm.by_trial, own, strict=True)]
        return filled + [""] * (trials - len(filled))

    note = "The hidden pass rate, and in brackets the loop's own." if graded else "The loop's own pass rate."
    headings = ("arm", *(f"trial {number}" for number in range(1, trials + 1)))
    return Table("After each trial", note, headings, [(arm.arm, *cells(arm)) for arm in summary.arms])


def _evaluator(summary: Summary) -> Table:
    rows = [
        (arm.arm, _share(seen.false_accepts, seen.wrong_answers), _share(seen.false_rejects, seen.right_answers))
        for arm in summary.arms
        if (seen := arm.evaluator).wrong_answers or seen.right_answers
    ]
    note = "The loop's verdict on each answer, against its hidden grade."
    return Table("The evaluator's errors", note, ("arm", "wrong answers accepted", "right answers rejected"), rows)


def _cost(summary: Summary) -> Table:
    rows = [(arm.arm, *(_spent([arm.cost[role]]) for role in ROLES)) for arm in summary.arms]
    note = "Mean tokens a run. The shared first attempt counts in every arm, though it was made once."
    return Table("Cost by role", note, ("arm", *ROLES), rows)


def _failures(summary: Summary) -> Table:
    rows = [(arm.arm, _tally(arm.errors), _tally(arm.worst_criteria)) for arm in summary.arms if arm.errors]
    return Table("What failed", "Counted in trials.", ("arm", "error categories", "criteria that fail most"), rows)


def _endings(summary: Summary) -> Table:
    endings = ("finished", "refused", "timed_out", "crashed", "outage")
    rows = [(arm, *(f"{counts.get(each, 0):,}" for each in endings)) for arm, counts in summary.endings.items()]
    note = (
        "A run that timed out, crashed or had a prompt refused is scored on its trials so far. "
        "After an outage, that repeat of that task is left out of every figure, in every arm."
    )
    return Table("How runs ended", note, ("arm", *(each.replace("_", " ") for each in endings)), rows)


def _settings(summary: Summary | AgentComparison) -> Table:
    settings = {name: value for name, value in summary.settings.items() if value not in (None, [])}
    rows = [
        (name if ": " in name else name.replace("_", " "), _setting(name, value)) for name, value in settings.items()
    ]
    return Table("Settings", "", ("setting", "value"), rows)


def _setting(name: str, value: object) -> str:
    separator = " " if name == "notes" else ", "  # Notes are whole sentences.
    return separator.join(map(str, value)) if isinstance(value, list) else str(value)


def _rate(rate: Estimate) -> str:
    return f"{rate.value:.1%} ({rate.low:.0%} to {rate.high:.0%})"


def _points(difference: Estimate | None) -> str:
    if difference is None:
        return "no token counts"
    value, low, high = (100 * each for each in (difference.value, difference.low, difference.high))
    return f"{value:+z.1f} ({low:+z.1f} to {high:+z.1f})"


def _share(count: int, of: int) -> str:
    return f"{count:,} of {of:,}" + (f" ({count / of:.0%})" if of else "")


def _spent(costs: Iterable[Cost]) -> str:
    costs = list(costs)
    dollars = sum(cost.dollars or 0 for cost in costs)
    priced = dollars and all(cost.dollars is not None for cost in costs)
    return f"{sum(cost.tokens for cost in costs):,.0f}" + (f" ({as_money(dollars)})" if priced else "")


def _tally(counts: Mapping[str, int]) -> str:
    return "\n".join(f"{count:,} × {cut(' '.join(name.split()), 120)}" for name, count in counts.items())
