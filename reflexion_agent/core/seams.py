"""What a run needs of the places that keep its events and lessons."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from reflexion_agent.core.events import Event, RunStarted
from reflexion_agent.core.state import Progress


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
