"""Managers and the agents that work for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from smolagents import CodeAgent, Model, MultiStepAgent
from smolagents.agents import populate_template
from smolagents.utils import truncate_content

from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.text import as_text
from reflexion_agent.models.chat import text_of
from reflexion_agent.models.metered import Options, RunModels
from reflexion_agent.prompts import render


def briefing(agent: CodeAgent, task: str) -> str:
    return populate_template(agent.prompt_templates["managed_agent"]["task"], {"name": agent.name, "task": task})


def report(agent: CodeAgent, result: ReflexionResult) -> str:
    template = agent.prompt_templates["managed_agent"]["report"]
    parts = [populate_template(template, {"name": agent.name, "final_answer": as_text(result.output)})]
    if not result.success:
        parts.append(
            render("actor.unjudged" if result.stop_reason == "unjudged" else "actor.unmet", error=result.error)
        )
    if agent.provide_run_summary:
        messages = agent.write_memory_to_messages(summary_mode=True)
        parts.append(render("actor.summary", messages=[truncate_content(text_of(each)) for each in messages]))
    return "\n\n".join(parts)


@contextmanager
def metering(manager: MultiStepAgent, models: RunModels, trial: int, options: Options) -> Iterator[None]:
    """For one trial, puts metered models in place of those of the manager and of everyone under it."""
    swaps = [(manager, "model", manager.model, models.actor(trial, manager.model, options))]
    by_role: dict[str, Callable[[int, Model], Model]]
    by_role = {"model": models.actor, "judge_model": models.judge, "reflection_model": models.reflector}
    for member in _staff(manager):
        own = {name: model for name in by_role if (model := getattr(member, name, None))}
        swaps += [(member, name, model, by_role[name](trial, model)) for name, model in own.items()]
    for agent, name, _, metered in swaps:
        setattr(agent, name, metered)
    try:
        yield
    finally:
        for agent, name, model, metered in swaps:
            if getattr(agent, name) is metered:  # Else the user has set another since.
                setattr(agent, name, model)


def _staff(manager: MultiStepAgent) -> set[MultiStepAgent]:
    return {member for managed in manager.managed_agents.values() for member in (managed, *_staff(managed))}
