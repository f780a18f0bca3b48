"""Looking into an agent, whichever of the two faces of a run it is."""

from collections.abc import Sequence

from smolagents import Model, MultiStepAgent

from reflexion_agent.actors.watching import staff_of
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.evaluators.agreement import Agreement
from reflexion_agent.models.adapt import as_model
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.tools.wrappers import has_effects

Agent = ReflexionAgent | Reflexion


def add_criteria(agent: Agent, criteria: Sequence[str]) -> None:
    own = [agent.success_criteria] if isinstance(agent.success_criteria, str) else agent.success_criteria or ()
    agent.success_criteria = list(dict.fromkeys(text for text in (*own, *criteria) if text.strip()))


def smolagent_in(agent: Agent) -> MultiStepAgent | None:
    actor = agent.actor if isinstance(agent, Reflexion) else agent
    return actor if isinstance(actor, MultiStepAgent) else None


def agreement_of(agent: Agent) -> Agreement | None:
    return next((each for each in agent.evaluators if isinstance(each, Agreement)), None)


def models_of(agent: Agent) -> dict[str, Model]:
    actor = smolagent_in(agent) or agent
    models = {"model": actor.model, "judge model": agent.judge_model, "reflection model": agent.reflection_model}
    models["loop's model"] = None if actor is agent else agent.model
    models["stronger model"] = agent.escalate_to
    return {role: as_model(model) for role, model in models.items() if model}


def tools_with_effects(agent: Agent) -> tuple[str, ...]:
    """By name, with those of managed agents."""
    team = [actor, *staff_of(actor)] if (actor := smolagent_in(agent)) else []
    return tuple(sorted({name for member in team for name, tool in member.tools.items() if has_effects(tool)}))
