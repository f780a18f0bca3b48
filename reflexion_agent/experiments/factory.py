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

from smolagents import Model

from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.choosing import choose_model, name_and_reason
from reflexion_agent.core.text import printable
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.faces import Agent
from reflexion_agent.support.env_files import load_env
from reflexion_agent.support.redaction import remember_address

logger = logging.getLogger(__name__)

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
