"""What passes between the coordinator and a worker.

The coordinator sends a job. While the worker carries it out, it asks the coordinator's `RunTracker` for what is on
record and for permission to call the model, and hands in each event as it happens. Last comes its report.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from reflexion_agent.core.state import Progress
from reflexion_agent.experiments.arms import PLAIN
from reflexion_agent.experiments.factory import AgentFactory
from reflexion_agent.experiments.outcomes import Ending
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.models.failures import Kind
from reflexion_agent.strategies.base import Strategy

TrackerCall = tuple[Any, ...]
"""The name of a method of `RunTracker`, then its arguments."""
Ask = Callable[[TrackerCall], Any]


@dataclass(frozen=True)
class GivenLessons:
    lessons: tuple[str, ...] = ()

    def recall(self, task: str) -> tuple[str, ...]:
        return self.lessons

    def recall_examples(self, task: str) -> tuple[str, ...]:
        return ()

    def learn(self, progress: Progress) -> None:
        """The coordinator does, from the same events."""


@dataclass(frozen=True, kw_only=True)
class Job:
    make_agent: AgentFactory
    plan: Plan
    task: Task
    arm: Strategy
    repeat: int = 1
    run_id: str | None = None
    """None to build the agent and describe it, without running it."""
    lessons: GivenLessons | None = None
    cache: Path | None = None
    announced: tuple[str, ...] = ()
    """The tools whose effects the user has been told of."""

    @property
    def sample(self) -> str:
        """Tells this draw from those of other tasks and repeats. Arms share it, so that they differ less by luck."""
        draw = f"seed {self.plan.seed} task {self.task.id} repeat {self.repeat}"
        return f"{draw} plain" if self.arm == PLAIN else draw

    def pickled(self) -> bytes:
        from reflexion_agent.experiments.workers.pickling import dumps

        try:
            return dumps(self)
        except Exception as error:
            raise TypeError(
                f"The agent factory, the arm or the task {self.task.id!r} cannot be sent to a worker ({error}). "
                "Build models, tools and connections inside the factory."
            ) from error


@dataclass(frozen=True)
class Report:
    ending: Ending | Literal["stopped"]
    """A run that was stopped, by Ctrl-C or the experiment's budget, is still to do."""
    error: str | None = None
    fault: Kind | None = None
    """What kind of model failure an outage was."""
    agent: dict[str, Any] = field(default_factory=dict)
    slots: int | None = None
    """How many calls at once the agent's embedded model takes, if it has one."""
    tools_with_effects: tuple[str, ...] = ()


class Workers(Protocol):
    """Workers: processes on this machine, or a cluster."""

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report:
        """Have a pickled job carried out, answering its requests with `ask`. Many threads call this at once."""

    def close(self) -> None:
        """End every run under way, which then reports that it was stopped."""
