"""The files that an experiment leaves in its folder."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from reflexion_agent.core.events import Event
from reflexion_agent.core.state import Progress
from reflexion_agent.experiments.analysis.agents import AgentComparison
from reflexion_agent.experiments.analysis.curves import passed
from reflexion_agent.experiments.analysis.summary import Summary
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.reporting.charts import by_tokens, by_trial
from reflexion_agent.experiments.reporting.tables import results_markdown, tables_of
from reflexion_agent.report.pages import render_page, run_page
from reflexion_agent.support.files import write_whole

RESULTS_FORMAT = 1
_CHARTS = {
    "pass-by-trial.svg": (by_trial, "Pass rate by trial"),
    "pass-by-tokens.svg": (by_tokens, "Pass rate by tokens"),
}


@dataclass(frozen=True, slots=True)
class _Cell:
    """One run in the grid of tasks by arm."""

    label: str
    trials: int
    error: str
    page: str | None


_Grid = defaultdict[str, defaultdict[str, list[_Cell]]]
"""The runs by task, and then by column."""


def write_experiment(
    folder: Path,
    summary: Summary,
    outcomes: Sequence[Outcome],
    events_of: Callable[[str], list[Event]],
    notices: Sequence[str] = (),
) -> None:
    """One agent's report, with a page for each run."""
    (folder / "runs").mkdir(mode=0o700, parents=True, exist_ok=True)
    grid = _new_grid()
    for outcome in outcomes:
        page = None
        if events := events_of(outcome.run_id):
            page, grades = _page_of(outcome), [trial.hidden for trial in outcome.trials]
            write_whole(folder / page, run_page(Progress(events), hidden=grades, back="../report.html"))
        grid[outcome.task_id][outcome.arm].append(_cell(outcome, page))
    title = f"Does reflection pay on {summary.settings['tasks']}?"
    _write_json(folder, asdict(summary) | {"notices": notices}, outcomes)
    _write_pages(folder, title, summary, notices, _write_charts(folder, summary), grid, columns=list(summary.endings))


def write_comparison(
    folder: Path,
    comparison: AgentComparison,
    outcomes: Sequence[Outcome],
    reports: Mapping[str, str],
    notices: Sequence[str],
) -> None:
    """`reports` gives the subfolder that holds each agent's own report, which must be written first."""
    arms = comparison.settings["arms"]
    grid = _new_grid()
    for outcome in (each for each in outcomes if each.arm in arms):
        page = f"{reports[str(outcome.agent)]}/{_page_of(outcome)}"
        cell = _cell(outcome, page if (folder / page).exists() else None)
        grid[outcome.task_id][f"{outcome.arm}, {outcome.agent}"].append(cell)
    columns = [f"{arm}, {agent}" for arm in arms for agent in reports]
    written = {agent: place for agent, place in reports.items() if any(each.agent == agent for each in outcomes)}
    title = f"Which agent does better on {comparison.settings['tasks']}?"
    _write_json(folder, asdict(comparison) | {"notices": notices, "reports": written}, outcomes)
    _write_pages(folder, title, comparison, notices, {}, grid, columns=columns, reports=written)


def remove_report(folder: Path) -> None:
    for name in ("results.json", "results.md", "report.html", *_CHARTS):
        (folder / name).unlink(missing_ok=True)


def _write_json(folder: Path, figures: dict[str, Any], outcomes: Sequence[Outcome]) -> None:
    """An outcome a line, which keeps a large file small and two files comparable."""
    head = json.dumps({"format": RESULTS_FORMAT, **figures}, indent=1).removesuffix("\n}")
    lines = ",\n".join(f"  {json.dumps(asdict(outcome))}" for outcome in outcomes)
    write_whole(folder / "results.json", f'{head},\n "outcomes": [\n{lines}\n ]\n}}\n')


def _write_pages(
    folder: Path,
    title: str,
    summary: Summary | AgentComparison,
    notices: Sequence[str],
    charts: Mapping[str, str],
    grid: _Grid,
    *,
    columns: Sequence[str],
    reports: Mapping[str, str] | None = None,
) -> None:
    tables = tables_of(summary)
    write_whole(folder / "results.md", results_markdown(title, notices, tables, charts, summary.conclusion))
    page = render_page(
        "experiment.html",
        title=title,
        notices=notices,
        conclusion=summary.conclusion,
        charts=charts,
        reports=reports or {},
        tables=tables,
        columns=columns,
        grid=grid,
    )
    write_whole(folder / "report.html", page)


def _write_charts(folder: Path, summary: Summary) -> dict[str, str]:
    """Gives each file's description."""
    if not summary.arms:
        return {}
    for name, (draw, _) in _CHARTS.items():
        write_whole(folder / name, draw(summary.arms))
    return {name: description for name, (_, description) in _CHARTS.items()}


def _new_grid() -> _Grid:
    return defaultdict(lambda: defaultdict(list))


def _page_of(outcome: Outcome) -> str:
    # A task's id may hold anything, so it cannot name a file.
    return f"runs/{hashlib.sha256(outcome.run_id.encode(errors='replace')).hexdigest()[:16]}.html"


def _cell(outcome: Outcome, page: str | None) -> _Cell:
    return _Cell(_label(outcome), len(outcome.trials), outcome.error or "", page)


def _label(outcome: Outcome) -> str:
    if passed(outcome) and outcome.ending != "outage":
        return "pass"
    if outcome.ending != "finished":
        return outcome.ending
    return "unjudged" if outcome.stop_reason == "unjudged" and not outcome.gradable else "fail"
