"""The agent factory of `reflexion bench`."""

import functools
import io
import sys
import threading
from contextlib import redirect_stderr
from dataclasses import dataclass
from typing import Self

from smolagents import Model

from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.core.text import printable
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.models.choose import choose_model, name_and_reason
from reflexion_agent.support.env_files import load_env
from reflexion_agent.support.redaction import redact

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
        print(printable(redact(f"Model: {name} ({reason}).")), file=sys.stderr)
        return cls(name, api_base, max_steps)

    def __call__(self, task: Task) -> ReflexionAgent:
        with _loading:
            model = _load(self.model, self.api_base)
        return ReflexionAgent([], model, max_steps=self.max_steps or task.max_steps or DEFAULT_MAX_STEPS)


@functools.cache
def _load(name: str, api_base: str | None) -> Model:
    with redirect_stderr(io.StringIO()):  # The choice has been announced.
        return choose_model(name, api_base=api_base)
