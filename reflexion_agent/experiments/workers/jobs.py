"""What passes between the coordinator and a worker.

The coordinator sends a job: a pickled function that takes an `Ask` and returns a `Report`. While the worker carries it
out, it asks the coordinator's `RunTracker` for what is on record and for permission to call the model, and hands in
each event as it happens.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from reflexion_agent.experiments.outcomes import Ending
from reflexion_agent.models.failures import Kind

TrackerCall = tuple[Any, ...]
"""The name of a method of `RunTracker`, then its arguments."""
Ask = Callable[[TrackerCall], Any]


@dataclass(frozen=True)
class Report:
    ending: Ending | Literal["stopped"]
    """A run that was stopped, by Ctrl-C or the shared budget, is still to do."""
    error: str | None = None
    fault: Kind | None = None
    """What kind of model failure an outage was."""
    agent: dict[str, Any] = field(default_factory=dict)
    slots: int | None = None
    """How many calls at once the agent's embedded model takes, if it has one."""
    tools_with_effects: tuple[str, ...] = ()
    files: dict[str, bool] = field(default_factory=dict)
    """The files that the user's code opened, and whether it wrote to each."""


class Workers(Protocol):
    """Workers: processes on this machine, or a cluster."""

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report:
        """Have a pickled job carried out, answering its requests with `ask`. Many threads call this at once."""

    def close(self) -> None:
        """End every run under way, which then reports that it was stopped."""
