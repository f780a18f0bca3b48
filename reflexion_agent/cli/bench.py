"""`reflexion bench`: does reflection pay on these tasks?"""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reflexion_agent.cli import options
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.text import as_money, printable

if TYPE_CHECKING:  # Experiments are imported only to run one, so that --help is quick.
    from reflexion_agent.experiments import ExperimentResult
    from reflexion_agent.experiments.tasks import TaskSet

INTERRUPTED = 130
_ARMS_HELP = (
    "The ways of trying again to compare, joined by commas: any strategy, or plain, single, generic or agree. "
    "The last one counts for --fail-under, and decides between agents."
)
_AGENT_HELP = "Your own agent: a function that returns a ReflexionAgent or a Reflexion. Repeat it to compare agents."
_MODEL_HELP = "A LiteLLM id, 'local' or 'local:GGUF'. Repeat it to compare models. The default is that of `run`."
_API_BASE_HELP = "The address of the server of --model. With several providers, give one for each model."


def _about(text: str, *names: str, least: int | None = None) -> Any:
    return typer.Option(*names, help=text, min=least)


def bench(
    tasks: Annotated[str, typer.Argument(help="A file of tasks, or the name of a built-in suite.")],
    out: Annotated[Path | None, _about("The folder for the results. Default: results/ and the tasks' name.")] = None,
    arms: Annotated[str, _about(_ARMS_HELP)] = "single,retry,reflect",
    agent: Annotated[list[str] | None, typer.Option(metavar="MODULE:FACTORY", help=_AGENT_HELP)] = None,
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=_MODEL_HELP)] = None,
    api_base: Annotated[list[str] | None, typer.Option(metavar="URL", help=_API_BASE_HELP)] = None,
    fail_under: options.FailUnder = None,
    trials: Annotated[int, _about("The most trials in a run.", least=1)] = 3,
    agree: Annotated[int | None, _about("Add the arm agree, which needs this many equal answers.", least=2)] = None,
    repeats: Annotated[int, _about("How often each task is run in each arm.", least=1)] = 1,
    seed: Annotated[int, _about("The number from which the seed of every trial is derived.", least=0)] = 0,
    only: Annotated[str, _about("Take the tasks whose ids match these patterns, such as 'a-*,b-*'.")] = "",
    skip: Annotated[str, _about("Leave out the tasks whose ids match these patterns.")] = "",
    start: Annotated[int, _about("How many tasks to skip at the start.", least=0)] = 0,
    limit: Annotated[int | None, _about("The most tasks to run.", least=1)] = None,
    max_steps: Annotated[int | None, _about("Steps in each trial. Default: the suite's, else 6.", least=1)] = None,
    temperatures: Annotated[str, _about("Those of trial 1, 2 and so on. 'none' keeps the model's.")] = "0.2,0.55,0.9",
    time_limit: Annotated[float, _about("Seconds for the first trial, and again for the rest of a run.")] = 1800.0,
    lessons: Annotated[bool, _about("Carry lessons from task to task, within each arm.", "--lessons")] = False,
    self_tests: Annotated[int, _about("How many tests the model writes for a coding task.", least=0)] = 0,
    oracle: Annotated[bool, _about("Check against the hidden answer, which no real run can do.", "--oracle")] = False,
    concurrency: options.Concurrency = 4,
    budget_tokens: options.BudgetTokens = None,
    budget_calls: options.BudgetCalls = None,
    budget_seconds: options.BudgetSeconds = None,
    budget_dollars: options.BudgetDollars = None,
    requests_per_minute: options.RequestsPerMinute = None,
    cache: Annotated[Path | None, _about("A file of cached replies, which experiments can share.")] = None,
    cluster: options.Cluster = None,
    dry_run: Annotated[bool, _about("Print the tasks as they were read, and run nothing.", "--dry-run")] = False,
) -> None:
    """Find out whether reflection beats plain retry on a set of tasks, or which of two agents or models does better.

    Run the same command again to resume. The budgets cover everything that has been spent in the results' folder.
    For --fail-under, every run must be done, and every agent must reach the rate in the last arm.
    The code that the model writes runs on this machine.
    """
    from reflexion_agent.cli.bench_agents import choose_agents
    from reflexion_agent.experiments import run_experiment
    from reflexion_agent.experiments.arms import AGREE, as_arms
    from reflexion_agent.experiments.plan import Plan
    from reflexion_agent.experiments.selection import select_tasks

    task_set, chosen_arms = select_tasks(tasks, start, limit, only, skip), as_arms(arms)
    if agree and AGREE not in chosen_arms:
        chosen_arms += (AGREE,)
    for note in task_set.notes:
        _say(note, err=True)
    if dry_run:
        _show_tasks(task_set)
        return
    folder = out or Path("results", task_set.name)
    try:
        with _muting(run_experiment.__module__):  # Its notices are printed beside the conclusion instead.
            result = run_experiment(
                task_set,
                choose_agents(agent or (), model or (), api_base or (), max_steps, task_set.tasks),
                folder,
                arms=chosen_arms,
                trials=trials,
                repeats=repeats,
                seed=seed,
                temperatures=_numbers(temperatures),
                time_limit=time_limit,
                lessons=lessons,
                self_tests=self_tests,
                oracle=oracle,
                agree=agree or Plan.agree,
                concurrency=concurrency,
                budget=Budget(tokens=budget_tokens, calls=budget_calls, seconds=budget_seconds, dollars=budget_dollars),
                requests_per_minute=requests_per_minute,
                cache=cache,
                cluster=cluster,
            )
    except KeyboardInterrupt:
        _say(f"Interrupted. The work so far is in {folder}, and the same command resumes it.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    _show_result(result)
    if fail_under is not None:
        _gate(result, fail_under)
    if result.stopped:
        raise typer.Exit(1)


@contextmanager
def _muting(name: str) -> Iterator[None]:
    logger = logging.getLogger(name)
    logger.disabled = True
    try:
        yield
    finally:
        logger.disabled = False


def _gate(result: "ExperimentResult", fail_under: float) -> None:
    if result.remaining or not result.is_verified:
        cause = "some runs are still to do" if result.remaining else "an earlier release made these results"
        _say(f"The gate fails, because {cause}.", err=True)
        raise typer.Exit(1)
    lowest = min(result.tallies, key=lambda tally: tally.rate)
    whose = f" of {lowest.agent}, the agent that passed least" if lowest.agent else ""
    _say(f"The gate counts the arm {lowest.arm}{whose}: {lowest.passed:,} of {lowest.runs:,} runs.", err=True)
    options.gate(lowest.passed, lowest.runs, fail_under)


def _numbers(temperatures: str) -> list[float]:
    try:
        return [] if temperatures.strip().lower() == "none" else [float(each) for each in temperatures.split(",")]
    except ValueError:
        raise ValueError(f"--temperatures takes numbers joined by commas, or 'none', not {temperatures!r}.") from None


def _show_tasks(task_set: "TaskSet") -> None:
    for task in task_set.tasks:
        lines = [("id", task.id), ("task", task.task), *(("criterion", each) for each in task.criteria)]
        if task.expected is not None:
            lines.append(("expected", json.dumps(task.expected, ensure_ascii=False, default=str)))
        for label, text in lines:
            _say(f"{label + ':':<11}" + text.replace("\n", "\n" + " " * 11))
        _say("")
    hidden = sum(task.gradable for task in task_set.tasks)
    _say(f"Tasks: {len(task_set.tasks):,}. With a hidden answer: {hidden:,}.")


def _show_result(result: "ExperimentResult") -> None:
    from reflexion_agent.experiments.outcomes import MISHAPS

    if result.table:
        _say(f"{result.table}\n")
    spent = result.spent
    price = "" if spent.unpriced_calls else f", {as_money(spent.dollars)}"
    earlier = f" Earlier commands made {result.earlier_calls:,} of those calls." if result.earlier_calls else ""
    _say(f"Spent: {spent.calls:,} calls, {spent.tokens:,} tokens{price}.{earlier}")
    if result.outcomes:
        _say(f"Results: {result.folder / 'report.html'}, with results.md and results.json beside it.")
    for mishap, words in [*MISHAPS.items(), ("unjudged", "unjudged")]:
        if runs := [outcome for outcome in result.outcomes if mishap in (outcome.ending, outcome.stop_reason)]:
            where = f"in the task {runs[0].task_id!r}" + (f" of {runs[0].agent}" if runs[0].agent else "")
            _say(f"{words.capitalize()}: {len(runs):,}. The first, {where}: {runs[0].error}")
    if result.remaining:
        cause = result.stopped or "The model had outages."
        remedy = "Change the budget" if result.stopped else "Wait"
        _say(f"Runs still to do: {result.remaining:,}. {cause} {remedy}, then run the command again.")
    for notice in result.notices:
        typer.secho(printable(notice), bold=True)
    _say(result.conclusion)


def _say(text: str, *, err: bool = False) -> None:
    typer.echo(printable(text), err=err)
