"""An experiment's folder. Only the coordinator that holds it writes there."""

import json
import logging
import reprlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from reflexion_agent.core.events import AttemptFinished, EffectNoted, Event
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.arms import BUILT_IN, SINGLE
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.recognition import NO_SOURCE
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.store import RunStore
from reflexion_agent.support.database import Database, Migration
from reflexion_agent.support.redaction import redact_data

logger = logging.getLogger(__name__)

FILE = "experiment.db"
_PARTIAL = "recorded in part"
"""Marks the settings of an earlier format, which knew less of the user's code."""


def _record_each_arm_apart(connection: sqlite3.Connection) -> None:
    """Also drops the flags that a `Strategy` had, where they were off, and lambdas, which were known by bytecode."""

    def comparable(settings: dict[str, Any]) -> dict[str, Any]:
        nested = {name: comparable(value) for name, value in settings.items() if isinstance(value, dict)}
        return {name: value for name, value in (settings | nested).items() if "<lambda>" not in str(value)}

    rows = connection.execute("SELECT name, value FROM experiment_facts WHERE name IN ('plan', 'agent')")
    facts = {name: json.loads(value) for name, value in rows}
    plan = facts.get("plan", {})
    arms, flags = plan.pop("arms", []), "findings=False, reflects=False, revises=False, tidies=False, rewords=False, "
    facts |= {name: {name: plan.pop(name, BUILT_IN).replace(flags, "")} for name in (f"arm {arm}" for arm in arms)}
    facts = {name: comparable(settings) | {_PARTIAL: True} for name, settings in facts.items()} | {"arms": arms}
    for name, value in facts.items():
        connection.execute("INSERT OR REPLACE INTO experiment_facts VALUES (?, ?)", [name, json.dumps(value)])


_MIGRATIONS = [
    Migration(
        "create experiment",
        [
            "CREATE TABLE experiment_facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
            "CREATE TABLE experiment_grades (run TEXT, trial INTEGER, passed INTEGER, PRIMARY KEY (run, trial))",
            "CREATE TABLE experiment_outcomes (run TEXT PRIMARY KEY, ending TEXT NOT NULL, outcome TEXT NOT NULL)",
        ],
    ),
    Migration("record each arm apart", [_record_each_arm_apart]),
]
_OUTCOME = TypeAdapter(Outcome)
_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlist = 200, 12


class ExperimentFolder:
    def __init__(self, folder: Path) -> None:
        self.path = folder
        _check_is_ours(folder)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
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
        new, old = json.loads(json.dumps(redact_data(dict(settings)))), self.fact(name)
        if old is not None and self._has_work():
            is_partial = old.pop(_PARTIAL, False)
            if changes := list(_changes(old, new, is_partial)):
                raise self._mixing("settings", changes)
            if is_partial and name == "plan":
                logger.warning(
                    "An earlier version began %s, and kept no record of its tools' and evaluators' code.",
                    self.path,
                )
            if unread := [key for key, value in new.items() if f"({NO_SOURCE}," in str(value)]:
                logger.warning("Python has no source text for %s, so an edit there may go unseen.", ", ".join(unread))
        self._set_fact(name, new)

    def pin_arms(self, arms: list[str]) -> None:
        """A rerun may leave arms out. It may add none, since the model may have changed in between."""
        if not self._has_work():
            self._set_fact("arms", arms)
        if added := [name for name in arms if name not in (*self.fact("arms"), SINGLE.name)]:
            raise self._mixing("arms", [f"{name!r} is new" for name in added])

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
        """A run is kept from its first attempt on, or from its first effect, which a rerun must not repeat."""
        if any(isinstance(event, AttemptFinished | EffectNoted) for event in events):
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
        return ValueError(f"{self.path} holds results for other {what}: {listed}. Undo that, or use another folder.")

    def _set_fact(self, name: str, value: Any) -> None:
        self._write("INSERT OR REPLACE INTO experiment_facts VALUES (?, ?)", name, json.dumps(value))

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self._database.read() as connection:
            return connection.execute(query, values).fetchall()

    def _write(self, statement: str, *values: Any) -> None:
        with self._database.write() as connection:
            connection.execute(statement, values)


def _changes(old: dict[str, Any], new: dict[str, Any], is_partial: bool) -> Iterator[str]:
    for key in old if is_partial else old | new:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from (f"{key}: {change}" for change in _changes(was, now, is_partial))
        elif was != now:
            yield f"{key} was {_brief.repr(was)} and is now {_brief.repr(now)}"


def _check_is_ours(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the results.")
    for name in ("results.json", "results.md", "report.html"):
        if (folder / name).exists() and not (folder / FILE).exists():
            raise ValueError(f"{folder} has a {name} that would be overwritten. Use another folder.")
