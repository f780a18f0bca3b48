"""RunStore: every event of every run, in one SQLite file."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from reflexion_agent.core.events import Event, RunStarted
from reflexion_agent.core.keeping import Journal
from reflexion_agent.core.state import Progress
from reflexion_agent.store import codec, lesson_tables, run_tables
from reflexion_agent.store.journal import ReadOnlyJournal, RunJournal, warn_unstored
from reflexion_agent.store.lessons import LessonStore
from reflexion_agent.store.locks import RunLock
from reflexion_agent.store.run_tables import Overview, RunSummary
from reflexion_agent.support.database import Database, StoreError, column_text
from reflexion_agent.support.redaction import REDACTED, redact

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

_RESUMABLE = (None, "interrupted", "model_error")


class _StoredRun(NamedTuple):
    records: list[codec.Record]
    progress: Progress


class RunStore:
    """Threads and processes may share the file. It is made at first use.

    `settings` is JSON data to keep with each run that starts here. A locked file is waited for `busy_seconds`.
    A fault of the file only warns during a run; every other method raises `StoreError`.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, settings: Mapping[str, Any] | None = None, busy_seconds: float = 5
    ) -> None:
        self._database = Database(path, "runs", run_tables.MIGRATIONS, busy_seconds)
        self._settings = None if settings is None else json.loads(json.dumps(dict(settings)))
        self.path = self._database.path

    def __repr__(self) -> str:
        return f"RunStore({str(self.path)!r})"

    def __contains__(self, run_id: str) -> bool:
        with self._database.read() as connection:
            return run_tables.find(connection, run_id) is not None

    def open(self, started: RunStarted) -> Journal:
        """The journal of `started.run_id`. Raises ValueError if that is another task's id, or the run is live."""
        _check_id(started.run_id)
        try:
            return self._journal(started)
        except StoreError as error:
            warn_unstored(started.run_id, error)
            return ReadOnlyJournal()

    def reopen(self, started: RunStarted) -> Journal:
        """The same, for adding to a run that has ended. Here a fault of the file is raised."""
        return self._locked_journal(started)

    def save(self, events: Iterable[Event]) -> None:
        """Store a run's events, from its `RunStarted` on, all or none. Those already stored must be their beginning."""
        events = list(events)
        if not (events and isinstance(started := events[0], RunStarted)):
            raise ValueError("A run's events begin with its RunStarted. Pass them all, stored or not.")
        records = [codec.encode(event) for event in events]
        with self._claim(started.run_id), self._database.write() as connection:
            stored = self._stored_as(connection, started).records
            _check_same(started.run_id, stored, records)
            if added := [json.dumps(record) for record in records[len(stored) :]]:
                run_tables.write(connection, Progress(events), added, self._settings)

    def extend(self, progress: Progress, *, settings: Mapping[str, Any] | None = None) -> None:
        """The same for a run that is saved after each event. Of those already stored, only the last is compared."""
        run_id = progress.started.run_id
        with self._claim(run_id), self._database.write() as connection:
            position, last = run_tables.last_record(connection, run_id)
            records = [codec.encode(event) for event in progress.events[position:]]
            _check_same(run_id, last, records)
            if added := [json.dumps(record) for record in records[len(last) :]]:
                run_tables.write(connection, progress, added, self._settings if settings is None else settings)

    def events(self, run_id: str) -> list[Event]:
        with self._database.read() as connection:
            return self._stored(connection, self._run(connection, run_id)).progress.events

    def export(self, run_id: str) -> list[codec.Record]:
        """The run's events as they are stored: JSON data."""
        with self._database.read() as connection:
            return self._stored(connection, self._run(connection, run_id)).records

    def summary(self, run_id: str) -> RunSummary:
        with self._database.read() as connection:
            return self._summary(self._run(connection, run_id))

    def settings(self, run_id: str) -> dict[str, Any] | None:
        """The `settings` of the store in which the run began."""
        with self._database.read() as connection:
            stored = self._run(connection, run_id)["settings"]
            return None if stored is None else dict(json.loads(stored))

    def runs(self, limit: int | None = 20, *, offset: int = 0) -> list[RunSummary]:
        """Newest first. `limit=None` gives them all."""
        if (limit or 0) < 0 or offset < 0:
            raise ValueError(f"limit and offset must be at least 0, not {limit} and {offset}.")
        with self._database.read() as connection:
            rows = run_tables.newest(connection, -1 if limit is None else limit, offset)
            return [self._summary(row) for row in rows]

    def overview(self) -> Overview:
        with self._database.read() as connection:
            return run_tables.overview(connection)

    def delete(self, run_id: str) -> None:
        """Delete the run, and the lessons and examples that only it taught. Raises ValueError if it is live."""
        with RunLock(self.path, self.summary(run_id).run_id):
            self._forget_lessons(run_id)  # First, since only the run knows where they are.
            with self._database.write() as connection:
                run_tables.delete(connection, self._run(connection, run_id))
        self._database.erase_deleted()

    def close(self) -> None:
        """Let go of the file until the next use."""
        self._database.close()

    def _forget_lessons(self, run_id: str) -> None:
        with self._database.read() as connection:
            started = run_tables.started(connection, self._run(connection, run_id))
            files = {self.path} if lesson_tables.are_in(connection) else set()
        if started and started.lesson_store and Path(started.lesson_store).is_file():
            files.add(Path(started.lesson_store))
        for file in files:
            with closing(LessonStore(file)) as lessons:
                lessons.forget_run(run_id, started.task if started else None)

    def _journal(self, started: RunStarted) -> Journal:
        # A finished run takes no lock, so that any number of readers can replay it at once.
        with self._database.read() as connection:
            progress = self._stored_as(connection, started).progress
        return ReadOnlyJournal(progress.events) if progress.finished else self._locked_journal(started)

    def _locked_journal(self, started: RunStarted) -> Journal:
        with ExitStack() as stack:
            stack.enter_context(lock := RunLock(self.path, started.run_id))
            with self._database.read() as connection:  # Again: it may have moved on before the lock was ours.
                stored = self._stored_as(connection, started)
                journal = RunJournal(self._database, lock, stored.records, stored.progress, self._settings)
            stack.pop_all()
        return journal

    def _claim(self, run_id: str) -> RunLock:
        _check_id(run_id)
        with self._database.read():  # Makes the folder, and refuses a bad file before a lock file appears beside it.
            return RunLock(self.path, run_id)

    def _run(self, connection: Connection, run_id: str) -> Row:
        if run := run_tables.find(connection, run_id):
            return run
        raise ValueError(f"There is no run {run_id!r} in {self.path}.")

    def _stored_as(self, connection: Connection, started: RunStarted) -> _StoredRun:
        """Empty if the run is new. Raises ValueError if it began otherwise."""
        if not (run := run_tables.find(connection, started.run_id)):
            return _StoredRun([], Progress())
        found, stored = self._stored(connection, run), json.loads(run["identity"])
        asked = run_tables.identity(run_tables.as_first_recorded(started, found.progress.events[0]))
        for part in asked | stored:
            if stored.get(part) != asked.get(part):
                if part == "task" and REDACTED in started.task:
                    raise ValueError(f"The task of {started.run_id!r} held a key, so the run cannot be reopened.")
                other = "another task" if part == "task" else f"other {part}"
                raise ValueError(
                    f"The run {started.run_id!r} in {self.path} has {other}. Pass what it began with, or use a new id."
                )
        return found

    def _stored(self, connection: Connection, run: Row) -> _StoredRun:
        try:
            records = run_tables.records(connection, run)
            return _StoredRun(records, Progress(map(codec.decode, records)))
        except (ValueError, IndexError) as error:
            problem = f"the run {run['id']!r} is damaged. Delete it, or restore the file from a backup"
            raise StoreError(f"Cannot use {self.path}: {problem}.") from error

    def _summary(self, run: Row) -> RunSummary:
        live = run["stop_reason"] in _RESUMABLE and RunLock(self.path, run["id"]).is_held()
        return run_tables.summary(run, live=live)


def _check_id(run_id: str) -> None:
    if column_text(redact(run_id)) != run_id:
        raise ValueError("The run's id holds a key, or a character that cannot be stored. Choose another.")


def _check_same(run_id: str, stored: list[codec.Record], given: list[codec.Record]) -> None:
    if any(old != new and _as_read(old) != _as_read(new) for old, new in zip(stored, given, strict=False)):
        raise ValueError(f"The run {run_id!r} is stored with other events. Delete it, or use a new id.")


def _as_read(record: codec.Record) -> codec.Record:
    """The record without what reading it loses, so that an event equals itself read back."""
    return codec.encode(codec.decode(record))
