"""The tables of lessons: what was learned, on which tasks and in which runs, and how the runs given it turned out.

A worked example is a row of `lessons` too, so that it has the same kind of record.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.store.text_index import TextIndex
from reflexion_agent.support.database import Migration, column_text
from reflexion_agent.support.redaction import redact

if TYPE_CHECKING:
    from sqlite3 import Connection, Row

LESSON_INDEX = TextIndex("lesson_terms", of="lessons")
TASK_INDEX = TextIndex("task_terms", of="lesson_tasks")
# Apart, since successes are many and would crowd the tasks that have lessons out of a look-up.
_EXAMPLE_TASK_INDEX = TextIndex("example_task_terms", of="lesson_tasks")

MIGRATIONS = [
    Migration(
        "create lessons",
        [
            # AUTOINCREMENT, so that a forgotten lesson's id, or a task's cached vector, never comes to mean another.
            """CREATE TABLE lessons (
                id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, text TEXT NOT NULL,
                trials_to_beat INTEGER, retired INTEGER NOT NULL DEFAULT 0,
                given INTEGER NOT NULL DEFAULT 0, helped INTEGER NOT NULL DEFAULT 0
            )""",
            """CREATE TABLE lesson_tasks (
                id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, text TEXT NOT NULL
            )""",
            """CREATE TABLE lesson_sources (
                lesson INTEGER NOT NULL REFERENCES lessons ON DELETE CASCADE,
                task INTEGER NOT NULL REFERENCES lesson_tasks, run_id TEXT NOT NULL, UNIQUE (task, lesson, run_id)
            )""",
            "CREATE INDEX lesson_sources_by_lesson ON lesson_sources (lesson)",
            """CREATE TABLE lesson_outcomes (
                lesson INTEGER NOT NULL REFERENCES lessons ON DELETE CASCADE,
                run_id TEXT NOT NULL, passed INTEGER NOT NULL, trials INTEGER NOT NULL
            )""",
            "CREATE INDEX lesson_outcomes_by_lesson ON lesson_outcomes (lesson)",
            "CREATE TABLE lesson_runs (run_id TEXT, digest TEXT, PRIMARY KEY (run_id, digest)) WITHOUT ROWID",
            "CREATE VIRTUAL TABLE lesson_terms USING fts5(terms, tokenize = ascii)",
            "CREATE TABLE lesson_terms_counts (term TEXT PRIMARY KEY, texts INTEGER NOT NULL) WITHOUT ROWID",
            "CREATE VIRTUAL TABLE task_terms USING fts5(terms, tokenize = ascii)",
            "CREATE TABLE task_terms_counts (term TEXT PRIMARY KEY, texts INTEGER NOT NULL) WITHOUT ROWID",
            "CREATE TABLE embedders (id INTEGER PRIMARY KEY, probe BLOB NOT NULL)",
            """CREATE TABLE task_vectors (
                task INTEGER NOT NULL REFERENCES lesson_tasks ON DELETE CASCADE,
                embedder INTEGER NOT NULL REFERENCES embedders, vector BLOB NOT NULL, PRIMARY KEY (task, embedder)
            )""",
        ],
    ),
    Migration("stem by Snowball", [LESSON_INDEX.rebuild, TASK_INDEX.rebuild]),
    Migration(
        "keep worked examples",
        [
            "ALTER TABLE lessons ADD COLUMN is_example INTEGER NOT NULL DEFAULT 0",
            "CREATE VIRTUAL TABLE example_task_terms USING fts5(terms, tokenize = ascii)",
            "CREATE TABLE example_task_terms_counts (term TEXT PRIMARY KEY, texts INTEGER NOT NULL) WITHOUT ROWID",
        ],
    ),
]

_MAX_TASK_CHARS = 2_000


@dataclass(frozen=True)
class Lesson:
    id: int
    text: str
    task: str
    """The task on which it was first learned."""
    runs: tuple[str, ...]
    """The ids of the runs that it came from, oldest first."""
    given: int
    """How many runs were given it and came to a pass or a failure."""
    passed: int
    helped: int
    """How many of them did better than the run that it first came from."""
    retired: bool


def are_in(connection: Connection) -> bool:
    return bool(connection.execute("SELECT 1 FROM migrations WHERE component = 'lessons'").fetchone())


def task_index(examples: bool) -> TextIndex:
    return _EXAMPLE_TASK_INDEX if examples else TASK_INDEX


def task_text(task: str) -> str:
    """As much of a task as is kept and compared. Callers pass their own texts, and an embedder is sent them."""
    return cut(column_text(redact(task)), _MAX_TASK_CHARS)


def first_sight_of_run(connection: Connection, run_id: str, progress: Progress) -> bool:
    """An id can be used again, in another store or once its run is deleted. How long it took tells such runs apart."""
    timings = [float(trial.events[0].seconds) for trial in progress.trials]
    digest = _digest(json.dumps([task_text(progress.started.task), timings, *progress.feedback]))
    added = connection.execute("INSERT OR IGNORE INTO lesson_runs VALUES (?, ?)", [run_id, digest])
    return added.rowcount == 1


def find_task(connection: Connection, task: str) -> int | None:
    row = connection.execute("SELECT id FROM lesson_tasks WHERE digest = ?", [_digest(task)]).fetchone()
    return row["id"] if row else None


def find_lesson(connection: Connection, text: str) -> Row | None:
    row: Row | None = connection.execute("SELECT * FROM lessons WHERE digest = ?", [_digest(text)]).fetchone()
    return row


def add_lesson(connection: Connection, text: str, trials_to_beat: int | None, example: bool = False) -> int:
    """Only the very same text is the same lesson: one word or sign can turn it into its opposite."""
    if known := find_lesson(connection, text):
        return int(known["id"])
    query = "INSERT INTO lessons (digest, text, trials_to_beat, is_example) VALUES (?, ?, ?, ?)"
    lesson = connection.execute(query, [_digest(text), text, trials_to_beat, example]).lastrowid or 0
    LESSON_INDEX.add(connection, lesson, text)
    return lesson


def add_source(connection: Connection, lesson: int, task: str, run_id: str) -> None:
    if (number := find_task(connection, task)) is None:
        query = "INSERT INTO lesson_tasks (digest, text) VALUES (?, ?)"
        number = connection.execute(query, [_digest(task), task]).lastrowid or 0
    if not learned_on(connection, [number], example := _is_example(connection, lesson)):
        task_index(example).add(connection, number, task)
    connection.execute("INSERT OR IGNORE INTO lesson_sources VALUES (?, ?, ?)", [lesson, number, run_id])


def active_lessons(connection: Connection, task: int, examples: bool) -> list[Row]:
    """Those with the best record first, an untried one counting as even odds; then the newest."""
    return connection.execute(
        "SELECT id, text, (SELECT text FROM lesson_tasks WHERE id = :task) AS task FROM lessons "
        "WHERE id IN (SELECT lesson FROM lesson_sources WHERE task = :task) AND NOT retired AND is_example = :examples "
        "ORDER BY (helped + 1.0) / (given + 2) DESC, id DESC",
        {"task": task, "examples": examples},
    ).fetchall()


def learned_on(connection: Connection, tasks: list[int], examples: bool) -> list[int]:
    query = "SELECT lesson FROM lesson_sources WHERE task IN (SELECT value FROM json_each(?))"
    return of_kind(connection, [row["lesson"] for row in connection.execute(query, [json.dumps(tasks)])], examples)


def of_kind(connection: Connection, lessons: list[int], examples: bool) -> list[int]:
    query = "SELECT id FROM lessons WHERE id IN (SELECT value FROM json_each(?)) AND is_example = ?"
    return [row["id"] for row in connection.execute(query, [json.dumps(lessons), examples])]


def newest(connection: Connection, limit: int, examples: bool) -> list[int]:
    query = "SELECT id FROM lessons WHERE is_example = ? ORDER BY id DESC LIMIT ?"
    return [row["id"] for row in connection.execute(query, [examples, limit])]


def exists(connection: Connection, lesson: int) -> bool:
    return 0 < lesson < 2**63 and bool(connection.execute("SELECT 1 FROM lessons WHERE id = ?", [lesson]).fetchone())


def described(connection: Connection, lessons: Iterable[int]) -> list[Lesson]:
    return [_described(connection, lesson) for lesson in lessons]


def delete(connection: Connection, lesson: int) -> None:
    for source in connection.execute("SELECT rowid, * FROM lesson_sources WHERE lesson = ?", [lesson]).fetchall():
        _delete_source(connection, source)


def delete_run(connection: Connection, run_id: str, task: str | None) -> None:
    for source in connection.execute("SELECT rowid, * FROM lesson_sources WHERE run_id = ?", [run_id]).fetchall():
        if task is None or source["task"] == find_task(connection, task):
            _delete_source(connection, source)


def compact(connection: Connection) -> None:
    for index in (LESSON_INDEX, TASK_INDEX, _EXAMPLE_TASK_INDEX):
        index.compact(connection)


def _delete_source(connection: Connection, source: Row) -> None:
    """A lesson goes with its last source, and a task with its last lesson."""
    lesson, task = source["lesson"], source["task"]
    example = _is_example(connection, lesson)
    connection.execute("DELETE FROM lesson_sources WHERE rowid = ?", [source["rowid"]])
    if not connection.execute("SELECT 1 FROM lesson_sources WHERE lesson = ?", [lesson]).fetchone():
        connection.execute("DELETE FROM lessons WHERE id = ?", [lesson])
        LESSON_INDEX.remove(connection, lesson)
    if not learned_on(connection, [task], example):
        task_index(example).remove(connection, task)
        if not learned_on(connection, [task], not example):
            connection.execute("DELETE FROM lesson_tasks WHERE id = ?", [task])


def _is_example(connection: Connection, lesson: int) -> bool:
    return bool(of_kind(connection, [lesson], examples=True))


def _described(connection: Connection, lesson: int) -> Lesson:
    row = connection.execute(
        "SELECT *, (SELECT count(*) FROM lesson_outcomes WHERE lesson = id AND passed) AS passed "
        "FROM lessons WHERE id = ?",
        [lesson],
    ).fetchone()
    sources = connection.execute(
        "SELECT run_id, text FROM lesson_sources JOIN lesson_tasks ON task = id WHERE lesson = ? "
        "ORDER BY lesson_sources.rowid",
        [lesson],
    ).fetchall()
    runs = tuple(source["run_id"] for source in sources)
    record = (row["given"], row["passed"], row["helped"])
    return Lesson(lesson, row["text"], sources[0]["text"], runs, *record, retired=bool(row["retired"]))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:32]
