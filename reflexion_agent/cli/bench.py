"""`reflexion bench`: does reflection pay on these tasks?"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from reflexion_agent.cli import options
from reflexion_agent.cli.own_agent import OwnAgents
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.text import as_money, printable
from reflexion_agent.experiments import ExperimentResult, run_experiment, runner
from reflexion_agent.experiments.arms import AGREE, ARMS, as_arms
from reflexion_agent.experiments.factory import PlainAgents
from reflexion_agent.experiments.outcomes import MISHAPS
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.selection import select_tasks
from reflexion_agent.experiments.tasks import TaskSet

INTERRUPTED = 130
_ARMS = ",".join(runner.DEFAULT_ARMS)
_TEMPERATURES = ",".join(map(str, runner.DEFAULT_TEMPERATURES))


def _about(text: str, *names: str, least: int | None = None) -> Any:
    return typer.Option(*names, help=text, min=least)


def bench(
    tasks: Annotated[str, typer.Argument(help="A file of tasks, or the name of a built-in suite.")],
    out: Annotated[Path | None, _about("The folder for the results. Default: results/ and the tasks' name.")] = None,
    arms: Annotated[str, _about(f"Any of {', '.join(ARMS)}, joined by commas.")] = _ARMS,
    agent: options.AgentFactory = None,
    model: options.ModelName = None,
    api_base: options.ApiBase = None,
    trials: Annotated[int, _about("The most trials in a run.", least=1)] = 3,
    agree: Annotated[int | None, _about("Add the arm agree, and have it need this many votes, not 3.", least=2)] = None,
    repeats: Annotated[int, _about("How often each task is run in each arm.", least=1)] = 1,
    seed: Annotated[int, _about("Each task, repeat and trial derives its own from it.", least=0)] = 0,
    only: Annotated[str, _about("Take the tasks whose ids match these patterns, such as 'a-*,b-*'.")] = "",
    skip: Annotated[str, _about("Leave out the tasks whose ids match these patterns.")] = "",
    start: Annotated[int, _about("How many tasks to skip.", least=0)] = 0,
    limit: Annotated[int | None, _about("The most tasks to run.", least=1)] = None,
    max_steps: Annotated[int | None, _about("Steps in each trial. Default: the suite's, else 6.", least=1)] = None,
    temperatures: Annotated[str, _about("For trial 1, 2 and so on, in every arm; or 'none'.")] = _TEMPERATURES,
    time_limit: Annotated[float, _about("Seconds for a first attempt, and for a run.")] = runner.DEFAULT_TIME_LIMIT,
    lessons: Annotated[bool, _about("Carry lessons from task to task, within each arm.", "--lessons")] = False,
    self_tests: Annotated[int, _about("How many tests the model writes for a coding task.", least=0)] = 0,
    oracle: Annotated[bool, _about("Stop on the hidden answer, as no real run can.", "--oracle")] = False,
    concurrency: Annotated[
        int, _about("Tasks at a time. The embedded model takes one for each of its slots.", least=1)
    ] = 4,
    budget_tokens: Annotated[int | None, _about("For the whole experiment, reruns included.", least=1)] = None,
    budget_calls: Annotated[int | None, _about("Likewise.", least=1)] = None,
    budget_seconds: Annotated[float | None, _about("Likewise.")] = None,
    budget_dollars: Annotated[float | None, _about("Likewise.")] = None,
    requests_per_minute: Annotated[float | None, _about("For all workers together.")] = None,
    cache: Annotated[Path | None, _about("A file of replies, which experiments can share.")] = None,
    cluster: Annotated[str | None, _about("A Dask scheduler's address, or 'local'.")] = None,
    dry_run: Annotated[bool, _about("Print the tasks as read, and run nothing.", "--dry-run")] = False,
) -> None:
    """Compare strategies with plain retry on a set of tasks. Run it again to resume. The model's code is run."""
    task_set, chosen_arms = select_tasks(tasks, start, limit, only, skip), as_arms(arms)
    if agree and AGREE not in chosen_arms:
        chosen_arms += (AGREE,)
    for note in task_set.notes:
        _say(note, err=True)
    if dry_run:
        _show_tasks(task_set)
        return
    folder = out or Path("results", task_set.name)
    settings = model, api_base, max_steps
    try:
        result = run_experiment(
            task_set,
            PlainAgents.choose(*settings) if agent is None else OwnAgents.choose(agent, *settings),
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
        _say(f"Interrupted. The work so far is in {folder}; the same command resumes it.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    _show_result(result)
    if result.stopped:
        raise typer.Exit(1)


def _numbers(temperatures: str) -> list[float]:
    try:
        return [] if temperatures.strip().lower() == "none" else [float(each) for each in temperatures.split(",")]
    except ValueError:
        raise ValueError(f"--temperatures takes numbers joined by commas, or 'none', not {temperatures!r}.") from None


def _show_tasks(task_set: TaskSet) -> None:
    for task in task_set.tasks:
        lines = [("id", task.id), ("task", task.task), *(("criterion", each) for each in task.criteria)]
        if task.expected is not None:
            lines.append(("expected", json.dumps(task.expected, ensure_ascii=False, default=str)))
        for label, text in lines:
            _say(f"{label + ':':<11}" + text.replace("\n", "\n" + " " * 11))
        _say("")
    hidden = sum(task.gradable for task in task_set.tasks)
    _say(f"Tasks: {len(task_set.tasks):,}. With a hidden answer: {hidden:,}.")


def _show_result(result: ExperimentResult) -> None:
    spent = result.spent
    price = "" if spent.unpriced_calls else f", {as_money(spent.dollars)}"
    _say(f"Spent: {spent.calls:,} calls, {spent.tokens:,} tokens{price}.")
    if result.outcomes:
        _say(f"Results: {result.folder / 'report.html'}, with results.md and results.json beside it.")
    for mishap, words in [*MISHAPS.items(), ("unjudged", "unjudged")]:
        if runs := [outcome for outcome in result.outcomes if mishap in (outcome.ending, outcome.stop_reason)]:
            _say(f"{words.capitalize()}: {len(runs):,}. The first, in the task {runs[0].task_id!r}: {runs[0].error}")
    if result.remaining:
        cause = result.stopped or "The model had outages."
        remedy = "Change the budget" if result.stopped else "Wait"
        _say(f"Runs still to do: {result.remaining:,}. {cause} {remedy}, then run the command again.")
    _say(result.conclusion)


def _say(text: str, *, err: bool = False) -> None:
    typer.echo(printable(text), err=err)
