"""`reflexion report`: stored runs as one HTML page."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from reflexion_agent.cli import options
from reflexion_agent.core.events import RunStarted
from reflexion_agent.core.state import Progress
from reflexion_agent.report.failures import NAME_KEY, TEMPLATES_KEY, Failures
from reflexion_agent.report.terminal import plain, show_failures
from reflexion_agent.support.database import StoreError
from reflexion_agent.support.files import write_whole

if TYPE_CHECKING:
    from reflexion_agent.store import RunStore, RunSummary


def report(
    run_ids: Annotated[list[str] | None, typer.Argument(help="The ids of the runs. Default: every stored run.")] = None,
    store: options.StoreFile = None,
    out: Annotated[Path | None, typer.Option(help="The page to write. Default: runs.html, or run-ID.html.")] = None,
    limit: Annotated[
        int, typer.Option(min=1, help="How many runs to show in full. Every failed run is listed in any case.")
    ] = 20,
) -> None:
    """Show what failed in stored runs and why, and write it as an HTML page. One id gives the page of that run."""
    from reflexion_agent.report.pages import failures_page, run_page  # These are slow to load, and --help needs none.
    from reflexion_agent.store import RunStore

    runs, chosen = RunStore(options.existing_store(store)), list(dict.fromkeys(run_ids or ()))
    name = "run-" + re.sub(r"[^\w-]", "_", chosen[0])[:100] if len(chosen) == 1 else "runs"
    path = out or Path(f"{name}.html")
    if path.exists() and path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{path} exists and is not a page. Name a file that ends in .html.")

    failures = Failures(max_listed=None, max_in_full=max(limit, len(chosen)))
    for run in [runs.summary(run_id) for run_id in chosen] or runs.runs(limit=None):
        _add(failures, runs, run)
    page = run_page(Progress(runs.events(chosen[0]))) if len(chosen) == 1 else failures_page(failures)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, page)
    show_failures(failures, console := Console(), rest="The page lists them all.")
    console.print(plain(f"Wrote {path}"), soft_wrap=True)


def _add(failures: Failures, runs: RunStore, run: RunSummary) -> None:
    """A run that cannot be read is listed as an error, so that it does not cost the report on all the others."""
    try:
        progress, settings = Progress(runs.events(run.run_id)), runs.settings(run.run_id) or {}
    except StoreError as error:
        failures.add(Progress([RunStarted(run.run_id, run.task)]), error=f"StoreError: {error}")
        return
    failures.add(progress, name=settings.get(NAME_KEY, ""), templates=settings.get(TEMPLATES_KEY))
