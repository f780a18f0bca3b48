"""One call to `run` or `reopen`."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from reflexion_agent.arguments import Settings, as_criteria, as_evaluators, check_task, whole_number
from reflexion_agent.core.keeping import Archive
from reflexion_agent.core.reopening import Reopening
from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.state import Progress
from reflexion_agent.evaluators.functions import EvaluatorLike
from reflexion_agent.support.redaction import redact
from reflexion_agent.support.waiting import in_background

Criteria = str | Sequence[str] | None
Evaluators = Sequence[EvaluatorLike] | None


def for_one_run(settings: Settings, success_criteria: Criteria, evaluators: Evaluators) -> Settings:
    """The criteria and evaluators that are given replace those of the settings."""
    if success_criteria is not None:
        settings = replace(settings, criteria=as_criteria(success_criteria, decoy_test=settings.decoy_test))
    return settings if evaluators is None else replace(settings, evaluators=tuple(as_evaluators(evaluators)))


@dataclass(kw_only=True)
class RunRequest:
    task: str
    images: list[Any] | None = None
    additional_args: dict[str, Any] | None = None
    max_steps: int | None = None
    run_id: str | None = None
    reopening: Reopening | None = None
    event_loop: asyncio.AbstractEventLoop | None = None
    """The caller's, under `arun`."""
    interrupted: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        check_task(self.task)
        if self.max_steps is not None:
            whole_number("max_steps", self.max_steps, least=1)
        if self.run_id is not None and not (isinstance(self.run_id, str) and self.run_id.strip()):
            raise ValueError(f"run_id must be a string that is not blank, not {self.run_id!r}.")

    @classmethod
    def to_reopen(
        cls, settings: Settings, run_id: str, feedback: str | None, more_trials: int
    ) -> tuple[Settings, "RunRequest"]:
        """The task and the criteria are the stored run's."""
        if not isinstance(settings.store, Archive):
            raise ValueError("reopen goes on with a stored run: give the agent a store=.")
        if feedback is not None and not (isinstance(feedback, str) and feedback.strip()):
            raise ValueError(f"feedback must be a text that says what to change, not {feedback!r}.")
        whole_number("more_trials", more_trials, least=0)
        started = Progress(settings.store.events(run_id)).started
        if started.criteria != (settings.criteria.items if settings.criteria else ()):
            settings = replace(settings, criteria=as_criteria(started.criteria, decoy_test=settings.decoy_test))
        return settings, cls(task=started.task, run_id=run_id, reopening=Reopening(redact(feedback or ""), more_trials))

    async def in_thread(self, run: Callable[["RunRequest"], ReflexionResult]) -> ReflexionResult:
        """A thread of its own, so that any number can wait at once. Cancelling interrupts this run alone."""
        self.event_loop = asyncio.get_running_loop()
        try:
            return await asyncio.wrap_future(in_background(partial(run, self), daemon=False))
        except asyncio.CancelledError:
            self.interrupted.set()
            raise
