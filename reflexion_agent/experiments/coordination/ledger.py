"""An experiment's folder. Only the coordinator that holds it writes there."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from reflexion_agent.core.events import AttemptFinished, Event
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.store import RunStore
from reflexion_agent.store.scrubbing import scrubbed
from reflexion_agent.support.database import Database, Migration

FILE = "experiment.db"

_MIGRATIONS = [
    Migration(
        "create experiment",
        [
            "CREATE TABLE experiment_facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
            "CREATE TABLE experiment_grades (run TEXT, trial INTEGER, passed INTEGER, PRIMARY KEY (run, trial))",
            "CREATE TABLE experiment_outcomes (run TEXT PRIMARY KEY, ending TEXT NOT NULL, outcome TEXT NOT NULL)",
        ],
    )
]
_OUTCOME = TypeAdapter(Outcome)
_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlist = 200, 12


class Ledger:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        _check_is_ours(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(folder / "experiment.lock")
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"Another experiment is running in {folder}. Wait for it, or use another folder."
            ) from None
        self._database = Database(folder / FILE, "experiment", _MIGRATIONS)
        self._runs = RunStore(folder / FILE, busy_seconds=30)

    def close(self) -> None:
        self._database.close()
        self._runs.close()
        self._lock.release()

    def pin(self, name: str, settings: Mapping[str, Any]) -> None:
        """Record the settings, or refuse them if the folder holds work done under others."""
        new, old = json.loads(json.dumps(scrubbed(dict(settings)))), self.fact(name)
        if old is not None and old != new and self._has_work():
            changed = [key for key in old | new if old.get(key) != new.get(key)]
            changes = [
                f"{key} was {_brief.repr(old.get(key))} and is now {_brief.repr(new.get(key))}" for key in changed
            ]
            raise self._mixing("settings", changes)
        self._set_fact(name, new)

    def pin_tasks(self, tasks: Sequence[Task]) -> None:
        new, old = {task.id: task.fingerprint() for task in tasks}, self.fact("tasks")
        if old is not None and list(old.items()) != list(new.items()) and self._has_work():
            changes = [f"{name!r} is new" for name in new if name not in old]
            changes += [f"{name!r} is gone" for name in old if name not in new]
            changes += [f"{name!r} has changed" for name in new if old.get(name, new[name]) != new[name]]
            raise self._mixing("tasks", changes or ["their order has changed"])
        self._set_fact("tasks", new)

    def fact(self, name: str) -> Any:
        rows = self._read("SELECT value FROM experiment_facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def spent(self) -> tuple[Usage, float]:
        """The calls really made and the seconds taken, by this coordinator and those before it."""
        usage, seconds = self.fact("spent") or ({}, 0.0)
        return Usage(**usage), seconds

    def save_spent(self, usage: Usage, seconds: float) -> None:
        self._set_fact("spent", [vars(usage), seconds])

    def events(self, run_id: str) -> list[Event]:
        return self._runs.events(run_id) if run_id in self._runs else []

    def save_events(self, events: Sequence[Event]) -> None:
        """A run is kept from its first attempt on."""
        if any(isinstance(event, AttemptFinished) for event in events):
            self._runs.save(events)

    def grades(self, run_id: str) -> dict[int, bool | None]:
        rows = self._read("SELECT trial, passed FROM experiment_grades WHERE run = ?", run_id)
        return {trial: None if passed is None else bool(passed) for trial, passed in rows}

    def save_grade(self, run_id: str, trial: int, passed: bool | None) -> None:
        self._write("INSERT OR REPLACE INTO experiment_grades VALUES (?, ?, ?)", run_id, trial, passed)

    def forget_outages(self) -> None:
        """Their runs are then still to do, and go on from their last event."""
        self._write("DELETE FROM experiment_outcomes WHERE ending = 'outage'")

    def outcome(self, run_id: str) -> Outcome | None:
        rows = self._read("SELECT outcome FROM experiment_outcomes WHERE run = ?", run_id)
        return _OUTCOME.validate_python(json.loads(rows[0][0])) if rows else None

    def save_outcome(self, outcome: Outcome) -> None:
        text = json.dumps(_OUTCOME.dump_python(outcome))
        self._write("INSERT OR REPLACE INTO experiment_outcomes VALUES (?, ?, ?)", outcome.run_id, outcome.ending, text)

    def _has_work(self) -> bool:
        """Until something is attempted, a mistyped setting can simply be corrected."""
        return bool(
            self._runs.runs(limit=1) or self._read("SELECT 1 FROM experiment_outcomes WHERE ending != 'outage'")
        )

    def _mixing(self, what: str, changes: list[str]) -> ValueError:
        listed = "; ".join(changes[:5]) + (f"; and {len(changes) - 5:,} more" if len(changes) > 5 else "")
        return ValueError(f"{self.folder} holds results for other {what}: {listed}. Undo that, or use another folder.")

    def _set_fact(self, name: str, value: Any) -> None:
        self._write("INSERT OR REPLACE INTO experiment_facts VALUES (?, ?)", name, json.dumps(value))

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self._database.read() as connection:
            return connection.execute(query, values).fetchall()

    def _write(self, statement: str, *values: Any) -> None:
        with self._database.write() as connection:
            connection.execute(statement, values)


def _check_is_ours(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the results.")
    for name in ("results.json", "results.md", "report.html"):
        if (folder / name).exists() and not (folder / FILE).exists():
            raise ValueError(f"{folder} has a {name} that would be overwritten. Use another folder.")
