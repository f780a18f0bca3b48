"""`reflexion run`: one task, from the command line."""

import json
import sys
import uuid
from collections.abc import Callable
from contextlib import nullcontext, redirect_stdout
from typing import Annotated

import typer

from reflexion_agent import ModelError, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.arguments import check_task
from reflexion_agent.cli import options
from reflexion_agent.cli.own_agent import Agent, Overrides, build_agent, store_for
from reflexion_agent.cli.setup import name_to_choose_again
from reflexion_agent.core.text import is_json, printable
from reflexion_agent.report.phrases import shown
from reflexion_agent.strategies.built_in import STRATEGIES, as_strategy
from reflexion_agent.support.redaction import remember_address

StrategyName = Annotated[
    str | None, typer.Option(help=f"How to try again: one of {', '.join(STRATEGIES)}. Default: {options.STRATEGY}.")
]


def run(
    task: Annotated[str, typer.Argument(help="What the agent should do.")],
    criteria: Annotated[list[str] | None, typer.Option(help="What a good answer meets. Repeatable.")] = None,
    criteria_file: options.CriteriaFile = None,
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
    no_store: Annotated[bool, typer.Option("--no-store", help="Do not keep this run.")] = False,
    run_id: Annotated[str | None, typer.Option(help="Name the run. A stored one is resumed or replayed.")] = None,
    lessons: options.Lessons = False,
    verbose: options.Verbose = False,
    as_json: options.AsJson = False,
) -> None:
    """Try a task until the answer meets the criteria. The model's code runs on this machine.

    With --agent, the defaults are that agent's own settings.
    """
    check_task(task)
    remember_address(api_base or "")
    if no_store and (store or run_id is not None):
        raise ValueError("--no-store cannot go with --store or --run-id.")
    success_criteria = options.gather_criteria(criteria, criteria_file)
    if strategy is not None:
        as_strategy(strategy)
    # The address is for --model alone: the stronger model's key must not be sent to that server.
    stronger = None if escalate_to is None else choose_model(escalate_to, seed=seed)
    chosen = choose_model(model, api_base=api_base, seed=seed) if agent is None or model is not None else None
    flags = Overrides(
        agent=agent or "",
        model=name_to_choose_again(model, chosen) if chosen else None,
        api_base=api_base,
        seed=seed,
        criteria=success_criteria,
        strategy=strategy,
        max_trials=max_trials,
        max_steps=max_steps,
        search=search,
        lessons=lessons,
        agree=agree,
        escalate_to=name_to_choose_again(escalate_to, stronger) if stronger else None,
        escalate_after=escalate_after,
    )
    loop: Agent
    if agent is None and chosen:
        path = options.store_path(store)
        loop = flags.as_setup().agent(chosen, stronger, path, stores_runs=not no_store, verbose=verbose)
    else:
        flags.apply_to(loop := build_agent(flags.agent), chosen, stronger)
        path = options.store_path(None) if no_store else store_for(loop, store)
        flags.connect(loop, path, stores_runs=not no_store, verbose=verbose)
    if escalate_after and not loop.escalate_to:
        raise ValueError("--escalate-after needs --escalate-to.")
    if not no_store:
        run_id = uuid.uuid4().hex[:12] if run_id is None else run_id
        print(printable(f"Run: {run_id} (store: {path})."), file=sys.stderr)
    run_and_show(loop, lambda: loop.run(task, run_id=run_id), as_json=as_json)


def run_and_show(agent: Agent, start: Callable[[], ReflexionResult], *, as_json: bool) -> None:
    """Whatever ends the run, the work so far is shown."""
    result: ReflexionResult | None
    try:
        with redirect_stdout(sys.stderr) if as_json else nullcontext():
            result = start()
    except KeyboardInterrupt as interrupt:
        result = _work_so_far(agent, interrupt)
    except Exception as error:
        partial = _work_so_far(agent, error)
        if partial and (partial.trials or (as_json and isinstance(error, ModelError))):
            show_outcome(partial, as_json)
        raise
    if result:
        show_outcome(result, as_json)
    if not (result and result.success):
        raise typer.Exit(1)


def _work_so_far(agent: Agent, error: BaseException) -> ReflexionResult | None:
    result = agent.result if isinstance(agent, ReflexionAgent) else getattr(error, "result", None)
    return result if isinstance(result, ReflexionResult) else None


def show_outcome(result: ReflexionResult, as_json: bool) -> None:
    if as_json:
        print(json.dumps(as_json_data(result), indent=2))
    else:
        show_result(result)


def as_json_data(result: ReflexionResult) -> dict[str, object]:
    history = [{**entry, "answer": _jsonable(entry["answer"])} for entry in result.history]
    votes = [{**vote, "answer": _jsonable(vote["answer"])} for vote in result.votes]
    return {**result, "output": _jsonable(result.output), "votes": votes, "history": history}


def _jsonable(answer: object) -> object:
    return answer if is_json(answer) else shown(answer)
