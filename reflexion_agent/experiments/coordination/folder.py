"""An experiment's folder. Only the coordinator that holds it writes there."""

import json
import reprlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from reflexion_agent.core.events import AttemptFinished, EffectNoted, Event
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.arms import BUILT_IN, SINGLE
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.reads import contents_of
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.store import RunStore
from reflexion_agent.support.database import Database, Migration
from reflexion_agent.support.redaction import redact_data

FILE = "experiment.db"
PARTIAL = "recorded in part"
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
    facts = {name: comparable(settings) | {PARTIAL: True} for name, settings in facts.items()} | {"arms": arms}
    for name, value in facts.items():
        connection.execute("INSERT OR REPLACE INTO experiment_facts VALUES (?, ?)", [name, json.dumps(value)])


def _record_each_agent_apart(connection: sqlite3.Connection) -> None:
    """The folder's one agent becomes its first. The plan had held that agent's factory."""
    facts = {name: json.loads(value) for name, value in connection.execute("SELECT name, value FROM experiment_facts")}
    if "plan" not in facts:
        return
    factory = {name: facts["plan"].pop(name) for name in list(facts["plan"]) if name.startswith("agent")}
    agent = {name: value for name, value in facts.pop("agent", {}).items() if name != PARTIAL}
    described = {"factory": factory, "agent": agent, PARTIAL: True}
    facts = {name: value | {PARTIAL: True} for name, value in facts.items() if name.startswith(("plan", "arm "))}
    facts |= {"agents": [{"number": 1, "name": None, "described": described, "is_verified": False}], "shown": [1]}
    connection.execute("DELETE FROM experiment_facts WHERE name = 'agent'")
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
    Migration(
        "record each agent apart",
        [
            "CREATE TABLE experiment_files (agent INTEGER, path TEXT, contents TEXT, written INTEGER, "
            "PRIMARY KEY (agent, path))",
            _record_each_agent_apart,
        ],
    ),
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
        new, old = as_stored(settings), self.fact(name)
        if old is not None and self.has_work() and (changes := changes_between(old, new)):
            raise self._mixing("settings", changes)
        self.set_fact(name, new)

    def pin_arms(self, arms: list[str]) -> None:
        """A rerun may leave arms out. It may add none, since the model may have changed in between."""
        if not self.has_work():
            self.set_fact("arms", arms)
        if added := [name for name in arms if name not in (*self.fact("arms"), SINGLE.name)]:
            raise self._mixing("arms", [f"{name!r} is new" for name in added])

    def pin_tasks(self, tasks: Sequence[Task]) -> None:
        new, old = {task.id: task.fingerprint() for task in tasks}, self.fact("tasks")
        if old is not None and list(old.items()) != list(new.items()) and self.has_work():
            changes = [f"{name!r} is new" for name in new if name not in old]
            changes += [f"{name!r} is gone" for name in old if name not in new]
            changes += [f"{name!r} has changed" for name in new if old.get(name, new[name]) != new[name]]
            raise self._mixing("tasks", changes or ["their order has changed"])
        self.set_fact("tasks", new)

    def fact(self, name: str) -> Any:
        rows = self._read("SELECT value FROM experiment_facts WHERE name = ?", name)
        return json.loads(rows[0][0]) if rows else None

    def set_fact(self, name: str, value: Any) -> None:
        self._write("INSERT OR REPLACE INTO experiment_facts VALUES (?, ?)", name, json.dumps(value))

    def note_files(self, agent: int, opened: Mapping[str, bool]) -> None:
        """Keeps what each file held when the agent first read it. A file that the agent writes to is no input."""
        for path, is_written in opened.items():
            key = agent, json.dumps(path)  # A file's name need not be Unicode.
            known = self._read("SELECT written FROM experiment_files WHERE agent = ? AND path = ?", *key)
            if is_written and not (known and known[0][0]):
                self._write("INSERT OR REPLACE INTO experiment_files VALUES (?, ?, NULL, 1)", *key)
            elif not known:
                self._write("INSERT OR IGNORE INTO experiment_files VALUES (?, ?, ?, 0)", *key, contents_of(path))

    def forget_files(self) -> None:
        self._write("DELETE FROM experiment_files")

    def changed_files(self, agent: int) -> list[str]:
        rows = self._read("SELECT path, contents FROM experiment_files WHERE agent = ? AND NOT written", agent)
        return [path for name, contents in rows if contents_of(path := json.loads(name)) != contents]

    def spent(self) -> tuple[Usage, float]:
        """The calls really made and the seconds taken, by this coordinator and those before it."""
        usage, seconds = self.fact("spent") or ({}, 0.0)
        return Usage(**usage), seconds

    def save_spent(self, usage: Usage, seconds: float) -> None:
        self.set_fact("spent", [vars(usage), seconds])

    def events(self, run_id: str) -> list[Event]:
        return self._runs.events(run_id) if run_id in self._runs else []

    def save(self, progress: Progress) -> None:
        """A run is kept from its first attempt on, or from its first effect, which a rerun must not repeat."""
        if any(isinstance(event, AttemptFinished | EffectNoted) for event in progress.events):
            self._runs.extend(progress)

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

    def has_work(self) -> bool:
        """Until something is attempted, a mistyped setting can simply be corrected."""
        return bool(
            self._runs.runs(limit=1) or self._read("SELECT 1 FROM experiment_outcomes WHERE ending != 'outage'")
        )

    def _mixing(self, what: str, changes: list[str]) -> ValueError:
        return ValueError(
            f"{self.path} holds results for other {what}: {listed(changes)}. Undo that, or use another folder."
        )

    def _read(self, query: str, *values: Any) -> list[Any]:
        with self._database.read() as connection:
            return connection.execute(query, values).fetchall()

    def _write(self, statement: str, *values: Any) -> None:
        with self._database.write() as connection:
            connection.execute(statement, values)


def as_stored(settings: Mapping[str, Any]) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(json.dumps(redact_data(dict(settings))))
    return stored


def changes_between(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Settings of an earlier format are compared only in what they have."""
    return list(_changes({name: each for name, each in old.items() if name != PARTIAL}, new, PARTIAL in old))


def listed(changes: list[str]) -> str:
    return "; ".join(changes[:5]) + (f"; and {len(changes) - 5:,} more" if len(changes) > 5 else "")


def _changes(old: dict[str, Any], new: dict[str, Any], is_partial: bool) -> Iterator[str]:
    for key in old if is_partial else old | new:
        was, now = old.get(key), new.get(key)
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _changes(was, now, is_partial)
        elif was != now and "digest " in f"{was}{now}":
            yield f"{key} has changed"
        elif was != now:
            yield f"{key} was {_brief.repr(was)} and is now {_brief.repr(now)}"


def _check_is_ours(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the results.")
    for name in ("results.json", "results.md", "report.html"):
        if (folder / name).exists() and not (folder / FILE).exists():
            raise ValueError(f"{folder} has a {name} that would be overwritten. Use another folder.")
