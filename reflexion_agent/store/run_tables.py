"""The tables of stored runs. `events` is the record; `runs` repeats a little of it, so that listing reads no event."""

from __future__ import annotations

import hashlib
import json
import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, Literal

from reflexion_agent.core.events import Event, RunStarted, StopReason
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.core.usage import total
from reflexion_agent.store.codec import Record, decode
from reflexion_agent.support.database import Migration, column_text
from reflexion_agent.support.redaction import redact_data

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

MIGRATIONS = [
    Migration(
        "create runs and events",
        [
            """CREATE TABLE runs (
                number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, started_at REAL NOT NULL,
                identity TEXT NOT NULL, settings TEXT, task TEXT NOT NULL, model TEXT NOT NULL, strategy TEXT NOT NULL,
                stop_reason TEXT, trials INTEGER, score REAL, calls INTEGER, tokens INTEGER, dollars REAL, seconds REAL
            )""",
            "CREATE INDEX runs_by_outcome ON runs (stop_reason, trials)",
            """CREATE TABLE events (
                run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE, position INTEGER NOT NULL,
                record TEXT NOT NULL, PRIMARY KEY (run, position)
            )""",
        ],
    ),
    # The tables stay as they are. These entries make older versions refuse events that they cannot read.
    Migration("record tool calls, effects and reopenings", []),
    Migration("record what each effect left standing, and where lessons are kept", []),
]

_BY_BYTECODE = re.compile(r"(.*\)) [0-9a-f]{16}")
_COPIED = ("task", "model", "strategy", "trials", "score", "calls", "tokens", "dollars", "seconds")
RunStatus = Literal["running", "cut_off", StopReason]
_UNFINISHED = ("running", "cut_off", "interrupted", "model_error")


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    started_at: datetime
    status: RunStatus
    """Its `stop_reason`; without one, `running` if it is live and `cut_off` if not."""
    task: str
    """Cut to 200 characters."""
    model: str
    strategy: str
    trials: int
    score: float | None
    """The best attempt's."""
    calls: int
    tokens: int
    dollars: float | None
    seconds: float

    @property
    def finished(self) -> bool:
        return self.status not in _UNFINISHED


@dataclass(frozen=True)
class Overview:
    """All of a store's runs, counted."""

    by_status: dict[str, int]
    """Runs without a `stop_reason` count as `cut_off`, live or not."""
    trials_needed: dict[int, int]
    """How many runs passed in trial 1, in trial 2, and so on."""

    @property
    def runs(self) -> int:
        return sum(self.by_status.values())

    @property
    def finished(self) -> int:
        return sum(count for status, count in self.by_status.items() if status not in _UNFINISHED)

    @property
    def passed(self) -> int:
        return self.by_status.get("passed", 0)

    @property
    def approval_rate(self) -> float | None:
        """Of the finished runs: one that can still be resumed has neither passed nor failed."""
        return self.passed / self.finished if self.finished else None


def identity(started: RunStarted) -> dict[str, str]:
    """Digests of what makes a run the same run."""
    parts = {"task": started.task, "criteria": started.criteria, "evaluators": started.evaluators}
    digests = {name: hashlib.sha256(json.dumps(part).encode()).hexdigest()[:32] for name, part in parts.items()}
    return digests | {column_text(name): digest for name, digest in started.inputs.items()}


def as_first_recorded(asked: RunStarted, stored: Event) -> RunStarted:
    """Formats 1 and 2 knew a lambda by its bytecode. It is compared by its description alone, like a named function."""
    if not isinstance(stored, RunStarted) or len(asked.evaluators) != len(stored.evaluators):
        return asked
    evaluators = (
        old if (known := _BY_BYTECODE.fullmatch(old)) and new.startswith(f"{known[1]} source ") else new
        for new, old in zip(asked.evaluators, stored.evaluators, strict=True)
    )
    return replace(asked, evaluators=tuple(evaluators))


def find(connection: Connection, run_id: str) -> Row | None:
    row: Row | None = connection.execute("SELECT * FROM runs WHERE id = ?", [column_text(run_id)]).fetchone()
    return row


def records(connection: Connection, run: Row) -> list[Record]:
    query = "SELECT position, record FROM events WHERE run = ? ORDER BY position"
    rows = connection.execute(query, [run["number"]]).fetchall()
    if not rows or rows[-1]["position"] != len(rows) - 1:
        raise ValueError("Some of the run's events are missing.")
    return [json.loads(row["record"]) for row in rows]


def last_record(connection: Connection, run_id: str) -> tuple[int, list[Record]]:
    """Where the run's last record stands, and a list of it alone. For a run that is not stored, 0 and no record."""
    query = "SELECT position, record FROM events JOIN runs ON run = number WHERE id = ? ORDER BY position DESC LIMIT 1"
    row = connection.execute(query, [run_id]).fetchone()
    return (row["position"], [json.loads(row["record"])]) if row else (0, [])


def started(connection: Connection, run: Row) -> RunStarted | None:
    """The run's first event, unless it is damaged."""
    query = "SELECT record FROM events WHERE run = ? AND position = 0"
    with suppress(ValueError, TypeError):
        if isinstance(
            event := decode(json.loads(connection.execute(query, [run["number"]]).fetchone()[0])), RunStarted
        ):
            return event
    return None


def newest(connection: Connection, limit: int, offset: int) -> list[Row]:
    return connection.execute("SELECT * FROM runs ORDER BY number DESC LIMIT ? OFFSET ?", [limit, offset]).fetchall()


def summary(run: Row, *, live: bool) -> RunSummary:
    return RunSummary(
        run_id=run["id"],
        started_at=datetime.fromtimestamp(run["started_at"], UTC),
        status="running" if live else run["stop_reason"] or "cut_off",
        **{name: run[name] for name in _COPIED},
    )


def overview(connection: Connection) -> Overview:
    by_status: Counter[str] = Counter()
    trials_needed = {}
    for stop_reason, trials, count in connection.execute(
        "SELECT stop_reason, trials, count(*) FROM runs GROUP BY stop_reason, trials ORDER BY stop_reason, trials"
    ):
        by_status[stop_reason or "cut_off"] += count
        if stop_reason == "passed":
            trials_needed[trials] = count
    return Overview(dict(by_status), trials_needed)


def write(connection: Connection, progress: Progress, last: Sequence[str], settings: Mapping[str, Any] | None) -> None:
    """Store `last`, the JSON of the last events of `progress`, in place of any that stand there."""
    run = find(connection, progress.started.run_id)
    number = run["number"] if run else _create(connection, progress.started, settings)
    first = len(progress.events) - len(last)
    connection.execute("DELETE FROM events WHERE run = ? AND position >= ?", [number, first])
    connection.executemany(
        "INSERT INTO events VALUES (?, ?, ?)", [(number, position, text) for position, text in enumerate(last, first)]
    )
    _summarise(connection, number, progress)


def delete(connection: Connection, run: Row) -> None:
    connection.execute("DELETE FROM runs WHERE number = ?", [run["number"]])


def _create(connection: Connection, started: RunStarted, settings: Mapping[str, Any] | None) -> int | None:
    return connection.execute(
        "INSERT INTO runs (id, started_at, identity, settings, task, model, strategy) VALUES (?, ?, ?, ?, ?, ?, ?)",
        [
            started.run_id,
            time.time(),
            json.dumps(identity(started)),
            None if settings is None else json.dumps(redact_data(dict(settings))),
            cut(column_text(started.task), 200),
            column_text(started.model),
            column_text(started.strategy),
        ],
    ).lastrowid


def _summarise(connection: Connection, number: int | None, progress: Progress) -> None:
    used, best = total(progress.usage), progress.best
    connection.execute(
        "UPDATE runs SET stop_reason = ?, trials = ?, score = ?, calls = ?, tokens = ?, dollars = ?, seconds = ? "
        "WHERE number = ?",
        [
            progress.ended.stop_reason if progress.ended else None,
            len(progress.trials),
            best.score if best else None,
            used.calls,
            int(used.tokens),
            None if used.unpriced_calls else used.dollars,
            progress.seconds,
            number,
        ],
    )
