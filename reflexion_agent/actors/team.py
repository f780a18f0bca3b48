"""For one attempt, an agent and everyone under it use metered models, and tools that are watched."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from smolagents import MultiStepAgent

from reflexion_agent.actors.code_agent.code_reading import reading_option
from reflexion_agent.actors.watching import Swap, staff_of, watching
from reflexion_agent.core.seams import Brief
from reflexion_agent.support.awaiting import wait_for
from reflexion_agent.tools.scope import current_scope


@contextmanager
def enlisted(manager: MultiStepAgent, brief: Brief, options: Callable[[], dict[str, Any]]) -> Iterator[None]:
    models, trial = brief.models, brief.trial
    swaps: list[Swap] = [
        (manager, "model", models.actor(trial, manager.model, lambda: reading_option(manager) | options()))
    ]
    swaps += _watching(manager, is_manager=True)
    by_role = {"judge_model": models.judge, "reflection_model": models.reflector}
    for member in staff_of(manager):
        swaps += [(member, "model", models.actor(trial, member.model, partial(reading_option, member)))]
        own = {name: model for name in by_role if (model := getattr(member, name, None))}
        swaps += [(member, name, by_role[name](trial, model)) for name, model in own.items()]
        if not hasattr(member, "reflections"):  # A ReflexionAgent watches its own.
            swaps += _watching(member, is_manager=False)
    originals = [getattr(owner, name) for owner, name, _ in swaps]
    for owner, name, stand_in in swaps:
        setattr(owner, name, stand_in)
    try:
        yield
    finally:
        for (owner, name, stand_in), original in reversed(list(zip(swaps, originals, strict=True))):
            if getattr(owner, name) is stand_in:  # Else the user has set another since.
                setattr(owner, name, original)


def settled(outcome: Any) -> Any:
    """What an async check comes to. Left as a coroutine, its no would count as a yes."""
    if not inspect.isawaitable(outcome):
        return outcome
    scope = current_scope()
    return scope.watch.wait(outcome) if scope else wait_for(outcome)


def _watching(agent: MultiStepAgent, *, is_manager: bool) -> list[Swap]:
    checks = [_settling(each) for each in agent.final_answer_checks]
    return [(agent, "final_answer_checks", checks), *watching(agent, is_manager=is_manager)]


def _settling(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def final_answer_checks(*args: Any, **kwargs: Any) -> Any:
        return settled(check(*args, **kwargs))

    return final_answer_checks
