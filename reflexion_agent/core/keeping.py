"""Passing a run's events on to wherever they are kept."""

import threading
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

from reflexion_agent.core.events import Event, RunStarted
from reflexion_agent.core.seams import Lessons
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
class Archive(Protocol):
    """A store whose finished runs can be taken up again."""

    def events(self, run_id: str) -> list[Event]: ...

    def reopen(self, started: RunStarted) -> Journal: ...


class Keeper:
    """Records events, from any thread, and stores each before anyone sees it."""

    def __init__(self, progress: Progress, journal: Journal | None, lessons: Lessons | None) -> None:
        self._progress, self._journal, self._lessons = progress, journal, lessons
        self._lock = threading.RLock()
        self._closed = False

    def record(self, event: Event) -> None:
        with self._lock:
            if self._closed:  # A tool that was left behind has come back.
                return
            self._progress.record(event)
            # Lessons first: once its end is stored, a run is only ever replayed.
            if self._lessons is not None and event is self._progress.ended and self._progress.finished:
                self._lessons.learn(self._progress)
            if self._journal:
                self._journal.append(event)

    def close(self) -> None:
        with self._lock:
            self._closed = True
