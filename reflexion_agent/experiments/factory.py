"""Agent factories, among them that of `reflexion bench`."""

import functools
import io
import logging
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Self

from smolagents import Model, MultiStepAgent

from reflexion_agent.actors.watching import staff_of
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.choosing import choose_model, name_and_reason
from reflexion_agent.core.text import printable
from reflexion_agent.evaluators import Agreement
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.models.adapt import as_model
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.support.env_files import load_env
from reflexion_agent.support.redaction import remember_address
from reflexion_agent.tools.wrappers import has_effects

logger = logging.getLogger(__name__)

Agent = ReflexionAgent | Reflexion
AgentFactory = Callable[[Task], Agent]

DEFAULT_MAX_STEPS = 6

_loading = threading.Lock()


@dataclass(frozen=True)
class PlainAgents:
    """Carries the model's name and no key: each worker reads its own."""

    model: str
    api_base: str | None
    max_steps: int | None

    @classmethod
    def choose(cls, model: str | None, api_base: str | None, max_steps: int | None) -> Self:
        """Settles on a model as `choose_model` does, without loading it."""
        load_env()
        name, reason = name_and_reason(model)
        remember_address(api_base or "")
        print(printable(f"Model: {name} ({reason})."), file=sys.stderr)
        return cls(name, api_base, max_steps)

    def __call__(self, task: Task) -> ReflexionAgent:
        model = shared_model(self.model, self.api_base)
        return ReflexionAgent([], model, max_steps=self.max_steps or task.max_steps or DEFAULT_MAX_STEPS)


def shared_model(name: str, api_base: str | None, seed: int | None = None) -> Model:
    """One for the whole process, so that its runs share an embedded model's engine."""
    with _loading:
        return _load(name, api_base, seed)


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


def announce_effects(tools: Sequence[str]) -> None:
    if tools:
        logger.warning(
            "An experiment runs each task many times, and so repeats the effects of these tools: %s. "
            "Point them at a test system, or wrap those that only read in read_only().",
            ", ".join(tools),
        )


@functools.cache
def _load(name: str, api_base: str | None, seed: int | None) -> Model:
    with redirect_stderr(io.StringIO()):  # The choice has been announced.
        return choose_model(name, api_base=api_base, seed=seed)
