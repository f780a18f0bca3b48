"""What a run needs of the places that keep its events and lessons."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Literal, Protocol, runtime_checkable

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import Event, RunStarted
from reflexion_agent.core.state import Progress

Phase = Literal["attempt", "verdict", "reflection"]


class Hook:
    """Is told how a run goes. One serves one run."""

    def during_run(self, state: Progress) -> AbstractContextManager[None]:
        """Spans the live part of a run that is new, resumed or reopened, whatever ends it. A replay has none."""
        return nullcontext()

    def during_phase(self, phase: Phase, trial: int) -> AbstractContextManager[None]:
        return nullcontext()

    def before_attempt(self, trial: int, fresh: bool) -> None:
        """An attempt that is not `fresh` builds on the one before."""

    def after_attempt(self, trial: int, attempt: Attempt) -> Attempt:
        """The attempt as it is to be recorded."""
        return attempt

    def before_verdict(self, trial: int) -> None: ...

    def on_event(self, event: Event) -> None: ...


class Journal(Protocol):
    """One run's place in a store, held until it is closed."""

    @property
    def recorded(self) -> Sequence[Event]:
        """The events that were there when it was opened."""

    def append(self, event: Event) -> None: ...

    def close(self) -> None: ...


@runtime_checkable
class Store(Protocol):
    def open(self, started: RunStarted) -> Journal:
        """The journal of `started.run_id`. Raises ValueError if that is another task's id, or the run is live."""


@runtime_checkable
class Lessons(Protocol):
    def recall(self, task: str) -> Sequence[str]: ...

    def learn(self, progress: Progress) -> None:
        """Keep what a run's failures taught, and how it turned out. Called again, it changes nothing."""


class Keeper:
    """Passes a run's new events on to wherever they are kept."""

    def __init__(self, progress: Progress, journal: Journal | None, lessons: Lessons | None) -> None:
        self._progress, self._journal, self._lessons = progress, journal, lessons
        self._kept = len(progress.events)

    def catch_up(self) -> None:
        for event in self._progress.events[self._kept :]:
            self._kept += 1
            # Lessons first: once its end is stored, a run is only ever replayed.
            if self._lessons and event is self._progress.ended and self._progress.finished:
                self._lessons.learn(self._progress)
            if self._journal:
                self._journal.append(event)
