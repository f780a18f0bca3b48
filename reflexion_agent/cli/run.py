"""`reflexion run`: one task, from the command line."""

import json
import sys
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Annotated

import typer
from smolagents import DuckDuckGoSearchTool, LogLevel

from reflexion_agent import ModelError, ReflexionAgent, ReflexionResult, choose_model, show_event, show_result
from reflexion_agent.cli import options
from reflexion_agent.settings import check_task
from reflexion_agent.text import as_text


def run(
    task: Annotated[str, typer.Argument(help="What the agent should do.")],
    criteria: Annotated[list[str] | None, typer.Option(help="What a good answer meets. Repeatable.")] = None,
    criteria_file: options.CriteriaFile = None,
    search: Annotated[bool, typer.Option("--search", help="Let the agent search the web.")] = False,
    model: options.ModelName = None,
    api_base: options.ApiBase = None,
    seed: options.Seed = None,
    strategy: Annotated[str, typer.Option(help="retry, feedback, reflect or revise.")] = "reflect",
    max_trials: Annotated[int, typer.Option(min=1)] = 5,
    max_steps: Annotated[int, typer.Option(min=1, help="Steps in each trial.")] = 6,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show every step.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Try a task until the answer meets the criteria. The model's code runs on this machine."""
    check_task(task)
    success_criteria = options.gather_criteria(criteria, criteria_file)
    agent = ReflexionAgent(
        tools=[DuckDuckGoSearchTool()] if search else [],
        model=choose_model(model, api_base=api_base, seed=seed),
        success_criteria=success_criteria,
        strategy=strategy,
        max_trials=max_trials,
        max_steps=max_steps,
        verbosity_level=LogLevel.INFO if verbose else LogLevel.OFF,
        on_event=None if verbose else show_event,
    )
    run_and_show(agent, task, as_json=as_json)


def run_and_show(agent: ReflexionAgent, task: str, *, as_json: bool, run_id: str | None = None) -> None:
    """Whatever ends the run, the work so far is shown."""
    try:
        with redirect_stdout(sys.stderr) if as_json else nullcontext(), suppress(KeyboardInterrupt):
            agent.run(task, run_id=run_id)
    except ModelError as error:
        if error.result and (as_json or error.result.trials):
            _show(error.result, as_json)
        raise
    result = agent.result
    if result:
        _show(result, as_json)
    if not (result and result.success):
        raise typer.Exit(1)


def _show(result: ReflexionResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_json_data(result), indent=2))
    else:
        show_result(result)


def as_json_data(result: ReflexionResult) -> dict[str, object]:
    history = [{**entry, "answer": _jsonable(entry["answer"])} for entry in result.history]
    return {**result, "output": _jsonable(result.output), "history": history}


def _jsonable(answer: object) -> object:
    try:
        json.dumps(answer, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return as_text(answer)
    return answer
