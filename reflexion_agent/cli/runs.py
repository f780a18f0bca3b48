"""`reflexion runs`: list, show, resume, reopen, export and delete stored runs.

Whatever loads smolagents or pydantic is imported where it is used, so that listing runs and --help start quickly.
"""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.table import Column, Table

from reflexion_agent.cli import options
from reflexion_agent.core.reopening import Reopening
from reflexion_agent.core.results import result_of
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.report.terminal import plain, show_event
from reflexion_agent.support.files import write_whole
from reflexion_agent.support.redaction import REDACTED, remember_address

if TYPE_CHECKING:
    from smolagents import Model

    from reflexion_agent.cli.own_agent import Agent, Overrides
    from reflexion_agent.cli.setup import Setup
    from reflexion_agent.store import RunStore, RunSummary

EXPORT_FORMAT = 1

Flags = TypeVar("Flags", "Setup", "Overrides")

app = typer.Typer(help="List, show, resume, reopen, export and delete stored runs.", rich_markup_mode=None)

RunId = Annotated[str, typer.Argument(help="The run's id, as `reflexion runs` lists it.")]


@app.command("list")
def list_runs(store: options.StoreFile = None, limit: options.Limit = 20, as_json: options.AsJson = False) -> None:
    """List the newest runs."""
    runs = [] if options.nothing_stored_yet(store) else _open(store).runs(limit)
    if as_json:
        print(json.dumps([_as_data(run) for run in runs], indent=2))
        return
    console = Console()
    if runs:
        console.print(_table(runs))
    console.print(plain(f"{'Stored' if runs else 'No runs'} in {options.store_path(store)}."), soft_wrap=True)


@app.callback(invoke_without_command=True)
def list_by_default(
    context: typer.Context, store: options.StoreFile = None, limit: options.Limit = 20, as_json: options.AsJson = False
) -> None:
    if not options.goes_to_subcommand(context):
        list_runs(store, limit, as_json)


@app.command()
def show(run_id: RunId, store: options.StoreFile = None, as_json: options.AsJson = False) -> None:
    """Show a run's verdicts, reflections, answer and cost."""
    runs = _open(store)
    _show(runs.summary(run_id), Progress(runs.events(run_id)), as_json)


@app.command()
def resume(
    run_id: RunId,
    agent: options.AgentFactory = None,
    store: options.StoreFile = None,
    api_base: options.ApiBase = None,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Continue an interrupted run with its original options. A finished run is shown again, at no cost."""
    from reflexion_agent.cli.run import run_and_show

    own, runs = _agent_and_store(agent, store)
    progress = Progress(runs.events(run_id))
    if progress.finished:
        _show(runs.summary(run_id), progress, as_json)
        raise typer.Exit(0 if result_of(progress).success else 1)
    loop = _as_it_began(own, runs, progress, api_base, verbose)
    run_and_show(loop, lambda: loop.reopen(run_id), as_json=as_json)


@app.command()
def reopen(
    run_id: RunId,
    feedback: Annotated[str | None, typer.Option(help="Reject the answer, and say what to change.")] = None,
    more_trials: Annotated[int, typer.Option(min=0, help="Allow this many more trials.")] = 0,
    agent: options.AgentFactory = None,
    store: options.StoreFile = None,
    api_base: options.ApiBase = None,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Continue a run that has ended: repeat its unjudged checks, reject its answer, or allow more trials."""
    from reflexion_agent.cli.run import run_and_show

    own, runs = _agent_and_store(agent, store)
    progress = Progress(runs.events(run_id))
    loop = _as_it_began(own, runs, progress, api_base, verbose)
    if feedback is None and progress.finished and not Reopening("", more_trials).event_for(progress, loop.max_trials):
        advice = "It has passed; --feedback rejects its answer" if progress.passed else "Give it --more-trials"
        print(f"This run has nothing left to do. {advice}.", file=sys.stderr)
    run_and_show(loop, lambda: loop.reopen(run_id, feedback, more_trials), as_json=as_json)


@app.command()
def export(
    run_id: RunId,
    store: options.StoreFile = None,
    output: Annotated[Path | None, typer.Option(help="A new file to write. Default: standard output.")] = None,
) -> None:
    """Write a run as JSON: its summary, settings, result and every event."""
    from reflexion_agent.cli.run import as_json_data

    runs = _open(store)
    document = {
        "format": EXPORT_FORMAT,
        "run": _as_data(runs.summary(run_id)),
        "settings": runs.settings(run_id),
        "result": as_json_data(result_of(Progress(runs.events(run_id)))),
        "events": runs.export(run_id),
    }
    if output is None:
        print(json.dumps(document, indent=2))
        return
    if output.exists():
        raise ValueError(f"{output} exists already. Name a new file.")
    write_whole(output, json.dumps(document, indent=2) + "\n")


@app.command()
def delete(
    run_ids: Annotated[list[str], typer.Argument(help="The ids of the runs to delete.")],
    store: options.StoreFile = None,
) -> None:
    """Delete runs, with the lessons and worked examples that came from those runs alone."""
    runs = _open(store)
    # Looked up first, so that a mistyped id deletes nothing.
    for run in [runs.summary(run_id) for run_id in dict.fromkeys(run_ids)]:
        runs.delete(run.run_id)
        Console().print(plain(f"Deleted {run.run_id}."))


def _open(store: Path | None) -> RunStore:
    from reflexion_agent.store import RunStore

    return RunStore(options.existing_store(store))


def _agent_and_store(factory: str | None, store: Path | None) -> tuple[Agent | None, RunStore]:
    from reflexion_agent.cli.own_agent import build_agent, store_for

    if factory is None:
        return None, _open(store)
    agent = build_agent(factory)
    return agent, _open(store_for(agent, store))


def _as_it_began(own: Agent | None, runs: RunStore, progress: Progress, api_base: str | None, verbose: bool) -> Agent:
    """The user's own agent or the command's, with the flags that were stored."""
    from reflexion_agent.cli.own_agent import OWN_SETTINGS_KEY, Overrides
    from reflexion_agent.cli.setup import SETTINGS_KEY, Setup

    run_id = progress.started.run_id
    settings = runs.settings(run_id) or {}
    if own is None and OWN_SETTINGS_KEY in settings:
        raise ValueError(
            f"The run {run_id!r} began with --agent {settings[OWN_SETTINGS_KEY].get('agent')}. "
            "Pass that option again, from the same folder. A stored run never imports code by itself."
        )
    if own is None and SETTINGS_KEY not in settings:
        raise ValueError(
            f"The run {run_id!r} was started from Python, and its model, tools and evaluators cannot be rebuilt here. "
            f"Name them with --agent module:factory, or continue it from Python, "
            f"with agent.run(task, run_id={run_id!r}) or agent.reopen({run_id!r})."
        )
    if own is None:
        setup = _flags(Setup, settings[SETTINGS_KEY], run_id, api_base)
        model = choose_model(setup.model, api_base=setup.api_base, seed=setup.seed)
        return setup.agent(model, _stronger_model(setup), runs.path, verbose=verbose)
    flags = _flags(Overrides, settings.get(OWN_SETTINGS_KEY, {"agent": ""}), run_id, api_base)
    other = choose_model(flags.model, api_base=flags.api_base, seed=flags.seed) if flags.model else None
    flags.apply_to(own, other, _stronger_model(flags))
    flags.connect(own, runs.path, verbose=verbose)
    return own


def choose_model(name: str, *, api_base: str | None = None, seed: int | None = None) -> Model:
    from reflexion_agent import choosing

    return choosing.choose_model(name, api_base=api_base, seed=seed)


def _stronger_model(flags: Setup | Overrides) -> Model | None:
    return choose_model(flags.escalate_to, seed=flags.seed) if flags.escalate_to else None


def _flags(kind: type[Flags], stored: dict[str, Any], run_id: str, api_base: str | None) -> Flags:
    from reflexion_agent.saving.strategies import current_name

    if api_base:
        remember_address(api_base)
        stored = stored | {"api_base": api_base}
    if stored.get("strategy"):
        stored = stored | {"strategy": current_name(stored["strategy"])}
    try:
        flags = kind(**stored)
    except TypeError:
        raise ValueError(f"The run {run_id!r} has options that this version lacks. Upgrade the package.") from None
    if REDACTED in (flags.api_base or ""):
        raise ValueError("The model's address held a key, which was not stored. Give it again with --api-base.")
    return flags


def _show(run: RunSummary, progress: Progress, as_json: bool) -> None:
    from reflexion_agent.cli.run import show_outcome

    if not as_json:
        console = Console()
        console.print(plain(f"Run {run.run_id} ({run.status}), {_when(run)}, {run.model}, {run.strategy}", "bold"))
        console.print(plain(cut(progress.started.task, 2_000)))
        for event in progress.events:
            show_event(event, console)
    show_outcome(result_of(progress), as_json)


def _table(runs: list[RunSummary]) -> Table:
    figures = (Column(name, justify="right") for name in ("trials", "tokens"))
    table = Table(Column("id", overflow="fold", min_width=12), "started", "status", *figures, "task", box=None)
    for run in runs:
        task = plain(" ".join(run.task.split()))
        task.truncate(60, overflow="ellipsis")
        table.add_row(plain(run.run_id), _when(run), run.status, str(run.trials), f"{run.tokens:,}", task)
    return table


def _when(run: RunSummary) -> str:
    return f"{run.started_at.astimezone():%Y-%m-%d %H:%M}"


def _as_data(run: RunSummary) -> dict[str, Any]:
    return asdict(run) | {"started_at": run.started_at.isoformat(timespec="seconds")}
