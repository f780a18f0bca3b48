"""`reflexion batch`: one run for each row of a table."""

import json
import re
import tempfile
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console

from reflexion_agent.batches.batch import Batch, Tally, cost_of
from reflexion_agent.batches.output import Output
from reflexion_agent.batches.table import Table
from reflexion_agent.cli import options
from reflexion_agent.cli.factories import FlaggedAgents, announced_name
from reflexion_agent.cli.own_agent import OWN_SETTINGS_KEY, Overrides
from reflexion_agent.cli.run import StrategyName
from reflexion_agent.cli.setup import SETTINGS_KEY
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.text import printable
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.plan import check_positive
from reflexion_agent.report.terminal import show_failures
from reflexion_agent.strategies.built_in import as_strategy
from reflexion_agent.support.redaction import remember_address

INTERRUPTED = 130


def batch(
    file: Annotated[Path, typer.Argument(help="A table (CSV, TSV, JSON Lines, JSON or YAML), or a task file.")],
    task: Annotated[
        str | None, typer.Option(help="What to do for each row, with {column} for a cell. Default: the column 'task'.")
    ] = None,
    criteria: Annotated[
        list[str] | None, typer.Option(help="What a good answer meets, with {column} for a cell. Repeatable.")
    ] = None,
    criteria_file: options.CriteriaFile = None,
    out: Annotated[
        Path | None, typer.Option(help="The .csv, .tsv or .jsonl file to write. Default: NAME.answers.csv.")
    ] = None,
    fail_under: options.FailUnder = None,
    agent: options.AgentFactory = None,
    search: options.Search = False,
    model: options.ModelName = None,
    api_base: options.ApiBase = None,
    seed: options.Seed = None,
    strategy: StrategyName = None,
    max_trials: options.MaxTrials = None,
    max_steps: options.MaxSteps = None,
    agree: options.Agree = None,
    escalate_to: options.EscalateTo = None,
    escalate_after: options.EscalateAfter = None,
    store: options.StoreFile = None,
    no_store: Annotated[bool, typer.Option("--no-store", help="Keep no runs, so that a rerun starts anew.")] = False,
    run_id: Annotated[str, typer.Option(help="Name the batch. Under a new name, every row is run anew.")] = "batch",
    repeat_effects: Annotated[
        bool, typer.Option("--repeat-effects", help="After a change, run again even the rows whose tools had effects.")
    ] = False,
    lessons: options.Lessons = False,
    concurrency: options.Concurrency = 4,
    budget_tokens: options.BudgetTokens = None,
    budget_calls: options.BudgetCalls = None,
    budget_seconds: options.BudgetSeconds = None,
    budget_dollars: options.BudgetDollars = None,
    requests_per_minute: options.RequestsPerMinute = None,
    cluster: options.Cluster = None,
    time_limit: Annotated[float, typer.Option(help="The most seconds for one row.")] = 1800,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print each row's task and criteria, and stop.")] = False,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Run a task for each row of a table, and write the answers. The model's code runs on this machine.

    Run it again, and only the rows that are new, changed or unfinished are paid for.
    """
    remember_address(api_base or "")
    templates = options.gather_criteria(criteria, criteria_file)
    table = Table(file.expanduser(), task, templates)
    for note in table.notes:
        _tell(note)
    if dry_run:
        _show_rows(table)
        return
    if no_store and store:
        raise ValueError("--no-store cannot go with --store.")
    if not re.fullmatch(r"[\w.-]{1,40}", run_id):
        raise ValueError(f"--run-id takes up to 40 letters, digits or any of . - _, unlike {run_id!r}.")
    if strategy is not None:
        as_strategy(strategy)
    check_positive("--time-limit", time_limit)
    budget = Budget(tokens=budget_tokens, calls=budget_calls, seconds=budget_seconds, dollars=budget_dollars)
    resources = Resources(concurrency, budget, requests_per_minute, cluster, progress=True)
    output = Output((out or Path(f"{Path(file.name.removesuffix('.gz')).stem}.answers.csv")).expanduser(), table)
    for note in output.notes:
        _tell(note)
    flags = Overrides(
        agent=agent or "",
        model=None if agent and model is None else announced_name(model, api_base),
        api_base=api_base,
        seed=seed,
        criteria=templates,
        strategy=strategy,
        max_trials=max_trials,
        max_steps=max_steps,
        search=search,
        lessons=lessons,
        agree=agree,
        escalate_to=None if escalate_to is None else announced_name(escalate_to, None),
        escalate_after=escalate_after,
    )
    with ExitStack() as stack:
        kept = Path(stack.enter_context(tempfile.TemporaryDirectory()), "runs.db") if no_store else store
        work = Batch(
            table=table,
            output=output,
            make_agent=FlaggedAgents(flags, lessons_file=options.store_path(store)),
            name=run_id,
            store=lambda agents_own: options.store_path(kept or agents_own),
            settings={OWN_SETTINGS_KEY: asdict(flags)} if agent else {SETTINGS_KEY: asdict(flags.as_setup())},
            resources=resources,
            time_limit=time_limit,
            repeats_effects=repeat_effects,
            verbose=verbose,
            tell=_tell,
        )
        try:
            tally = work.run()
        except KeyboardInterrupt:
            _tell("Interrupted." if no_store else "Interrupted. The same command goes on from here.")
            raise typer.Exit(INTERRUPTED) from None
    (_show_json if as_json else _show_summary)(work, tally)
    options.gate(tally.failures.passed, len(table), fail_under)
    if tally.stopped:
        raise typer.Exit(1)


def _show_rows(table: Table) -> None:
    for row in table:
        for label, text in [("task", row.task), *(("criterion", each) for each in row.criteria)]:
            _say(f"{label + ':':<11}" + text.replace("\n", "\n" + " " * 11))
        _say("")
    _say(f"Rows: {len(table):,}.")


def _show_summary(work: Batch, tally: Tally) -> None:
    rows, spent = len(work.table), tally.spent
    show_failures(tally.failures, Console(), rest=f"{work.output.page} lists them all.")
    if tally.replayed:
        _say(f"{tally.replayed:,} of {rows:,} rows were replayed from earlier runs. A new --run-id runs them anew.")
    if tally.unfinished:
        cause = f" {tally.stopped}" if tally.stopped else ""
        _say(f"{tally.unfinished:,} of {rows:,} rows are unfinished.{cause} Run the command again to go on.")
    _say(f"Spent now: {spent.calls:,} model call{'s' * (spent.calls != 1)}, {cost_of(spent)}.")
    _say(f"Wrote {work.output.path} and {work.output.page}.")


def _show_json(work: Batch, tally: Tally) -> None:
    spent = tally.spent
    summary = {
        "rows": len(work.table),
        "passed": tally.failures.passed,
        "replayed": tally.replayed,
        "unfinished": tally.unfinished,
        "stopped": tally.stopped,
        "calls": spent.calls,
        "tokens": spent.tokens,
        "dollars": None if spent.unpriced_calls else spent.dollars,
        "out": str(work.output.path),
        "report": str(work.output.page),
    }
    print(json.dumps(summary, indent=2))


def _say(text: str) -> None:
    typer.echo(printable(text))


def _tell(text: str) -> None:
    typer.echo(printable(text), err=True)
