"""`reflexion report`: stored runs as one HTML page."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from reflexion_agent.cli import options
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import printable
from reflexion_agent.report.pages import overview_page, run_page
from reflexion_agent.store import RunStore
from reflexion_agent.store.run_tables import Overview
from reflexion_agent.support.files import write_whole


def report(
    run_ids: Annotated[list[str] | None, typer.Argument(help="Runs' ids. Default: the whole store.")] = None,
    store: options.StoreFile = None,
    out: Annotated[Path | None, typer.Option(help="The page to write. Default: named after the run.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="For the whole store, how many runs to show in full.")] = 20,
) -> None:
    """Write a self-contained page about one run, or across several."""
    runs, chosen = RunStore(options.existing_store(store)), list(dict.fromkeys(run_ids or ()))
    shown = [Progress(runs.events(run_id)) for run_id in chosen or [run.run_id for run in runs.runs(limit)]]
    if len(chosen) == 1:
        page, name = run_page(shown[0]), "run-" + re.sub(r"[^\w-]", "_", chosen[0])[:100]
    else:
        page, name = overview_page(_overview(runs, chosen) if chosen else runs.overview(), shown), "runs"
    path = out or Path(f"{name}.html")
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{path} exists and is not a page. Name a file that ends in .html.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page)
    print(printable(f"Wrote {path}"))


def _overview(runs: RunStore, run_ids: list[str]) -> Overview:
    summaries = [runs.summary(run_id) for run_id in run_ids]
    trials_needed = Counter(run.trials for run in summaries if run.status == "passed")
    return Overview(dict(Counter(str(run.status) for run in summaries)), dict(trials_needed))
