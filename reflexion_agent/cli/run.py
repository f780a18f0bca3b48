"""`reflexion run`: one task, from the command line."""

import json
import sys
import uuid
from contextlib import nullcontext, redirect_stdout, suppress
from typing import Annotated

import typer

from reflexion_agent import ModelError, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.arguments import check_task
from reflexion_agent.cli import options
from reflexion_agent.cli.setup import Setup, name_to_choose_again
from reflexion_agent.core.text import as_text, is_json, printable
from reflexion_agent.support.redaction import redact


def run(
    task: Annotated[str, typer.Argument(help="What the agent should do.")],
    criteria: Annotated[list[str] | None, typer.Option(help="What a good answer meets. Repeatable.")] = None,
    criteria_file: options.CriteriaFile = None,
    search: Annotated[bool, typer.Option("--search", help="Let the agent search the web.")] = False,
    model: options.ModelName = None,
    api_base: options.ApiBase = None,
    seed: options.Seed = None,
    strategy: Annotated[str, typer.Option(help="retry, feedback, reflect, revise or repair.")] = "reflect",
    max_trials: Annotated[int, typer.Option(min=1)] = 5,
    max_steps: Annotated[int, typer.Option(min=1, help="Steps in each trial.")] = 6,
    store: options.StoreFile = None,
    no_store: Annotated[bool, typer.Option("--no-store", help="Do not keep this run.")] = False,
    run_id: Annotated[str | None, typer.Option(help="Name the run. A stored one is resumed or replayed.")] = None,
    lessons: Annotated[bool, typer.Option("--lessons", help="Use and keep lessons across tasks.")] = False,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Try a task until the answer meets the criteria. The model's code runs on this machine."""
    check_task(task)
    if no_store and (store or run_id is not None):
        raise ValueError("--no-store cannot go with --store or --run-id.")
    success_criteria = options.gather_criteria(criteria, criteria_file)
    chosen = choose_model(model, api_base=api_base, seed=seed)
    setup = Setup(
        model=name_to_choose_again(model, chosen),
        api_base=api_base,
        seed=seed,
        criteria=success_criteria,
        strategy=strategy,
        max_trials=max_trials,
        max_steps=max_steps,
        search=search,
        lessons=lessons,
    )
    path = options.store_path(store)
    agent = setup.agent(chosen, path, stores_runs=not no_store, verbose=verbose)
    if not no_store:
        run_id = uuid.uuid4().hex[:12] if run_id is None else run_id
        print(printable(redact(f"Run: {run_id} (store: {path}).")), file=sys.stderr)
    run_and_show(agent, task, as_json=as_json, run_id=run_id)


def run_and_show(agent: ReflexionAgent, task: str, *, as_json: bool, run_id: str | None = None) -> None:
    """Whatever ends the run, the work so far is shown."""
    try:
        with redirect_stdout(sys.stderr) if as_json else nullcontext(), suppress(KeyboardInterrupt):
            agent.run(task, run_id=run_id)
    except Exception as error:
        if (partial := agent.result) and (partial.trials or (as_json and isinstance(error, ModelError))):
            show_outcome(partial, as_json)
        raise
    result = agent.result
    if result:
        show_outcome(result, as_json)
    if not (result and result.success):
        raise typer.Exit(1)


def show_outcome(result: ReflexionResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_json_data(result), indent=2))
    else:
        show_result(result)


def as_json_data(result: ReflexionResult) -> dict[str, object]:
    history = [{**entry, "answer": _jsonable(entry["answer"])} for entry in result.history]
    return {**result, "output": _jsonable(result.output), "history": history}


def _jsonable(answer: object) -> object:
    return answer if is_json(answer) else as_text(answer)
