"""The files that an experiment leaves in its folder."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from reflexion_agent.core.events import Event
from reflexion_agent.core.state import Progress
from reflexion_agent.experiments.analysis.curves import passed
from reflexion_agent.experiments.analysis.summary import Summary
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.reporting.charts import by_tokens, by_trial
from reflexion_agent.experiments.reporting.tables import results_markdown, tables_of
from reflexion_agent.report.pages import render_page, run_page
from reflexion_agent.support.files import write_whole

RESULTS_FORMAT = 1


@dataclass(frozen=True, slots=True)
class _Cell:
    """One run in the grid of tasks by arm."""

    label: str
    trials: int
    error: str
    page: str | None


def write_experiment(
    folder: Path, summary: Summary, outcomes: Sequence[Outcome], events_of: Callable[[str], list[Event]]
) -> None:
    _write_json(folder / "results.json", summary, outcomes)
    title = f"Does reflection pay on {summary.settings['tasks']}?"
    tables, charts = tables_of(summary), _write_charts(folder, summary)
    write_whole(folder / "results.md", results_markdown(title, tables, charts, summary.conclusion))

    grid: defaultdict[str, defaultdict[str, list[_Cell]]] = defaultdict(lambda: defaultdict(list))
    (folder / "runs").mkdir(mode=0o700, exist_ok=True)
    for outcome in outcomes:
        grid[outcome.task_id][outcome.arm].append(_write_run(folder, outcome, events_of(outcome.run_id)))
    page = render_page("experiment.html", title=title, summary=summary, tables=tables, charts=charts, grid=grid)
    write_whole(folder / "report.html", page)


def _write_json(path: Path, summary: Summary, outcomes: Sequence[Outcome]) -> None:
    """An outcome a line, which keeps a large file small and two files comparable."""
    head = json.dumps({"format": RESULTS_FORMAT, **asdict(summary)}, indent=1).removesuffix("\n}")
    lines = ",\n".join(f"  {json.dumps(asdict(outcome))}" for outcome in outcomes)
    write_whole(path, f'{head},\n "outcomes": [\n{lines}\n ]\n}}\n')


def _write_charts(folder: Path, summary: Summary) -> dict[str, str]:
    if not summary.arms:
        return {}
    write_whole(folder / "pass-by-trial.svg", by_trial(summary.arms))
    write_whole(folder / "pass-by-tokens.svg", by_tokens(summary.arms))
    return {"pass-by-trial.svg": "Pass rate by trial", "pass-by-tokens.svg": "Pass rate by tokens"}


def _write_run(folder: Path, outcome: Outcome, events: list[Event]) -> _Cell:
    page = None
    if events:
        # A task's id may hold anything, so it cannot name a file.
        page = f"runs/{hashlib.sha256(outcome.run_id.encode(errors='replace')).hexdigest()[:16]}.html"
        grades = [trial.hidden for trial in outcome.trials]
        write_whole(folder / page, run_page(Progress(events), hidden=grades, back="../report.html"))
    return _Cell(_label(outcome), len(outcome.trials), outcome.error or "", page)


def _label(outcome: Outcome) -> str:
    if passed(outcome) and outcome.ending != "outage":
        return "pass"
    if outcome.ending != "finished":
        return outcome.ending
    return "unjudged" if outcome.stop_reason == "unjudged" and not outcome.gradable else "fail"
