"""What a store remembers of batches, beside their runs: which row had which run, and what was written where.

A run's id is a digest of its task, its criteria and the agent, and then a number that tells equal rows apart. So a row
finds its run wherever it stands in whichever file, and never finds one that was made with anything else.
"""

import hashlib
import json
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from reflexion_agent.batches.table import Row, Table, as_json, text_of
from reflexion_agent.experiments.reads import contents_of
from reflexion_agent.support.database import Database, Migration, column_text
from reflexion_agent.support.files import replacing

_MIGRATIONS = [
    Migration(
        "create batches",
        [
            "CREATE TABLE batch_rows (key TEXT, run TEXT, PRIMARY KEY (key, run)) WITHOUT ROWID",
            """CREATE TABLE batch_reads (
                agent TEXT, path TEXT, run TEXT, contents TEXT, is_written INTEGER, PRIMARY KEY (agent, path, run)
            ) WITHOUT ROWID""",
            "CREATE TABLE batch_facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
        ],
    ),
    Migration(
        "remember tables and limits",
        [
            # For each row and each output, the version of the table that it was last seen with.
            "CREATE TABLE batch_versions (key TEXT PRIMARY KEY, version TEXT, id TEXT) WITHOUT ROWID",
            "CREATE INDEX batch_versions_by_version ON batch_versions (version)",
            """CREATE TABLE batch_limits (
                agent TEXT, run TEXT, max_trials INTEGER, PRIMARY KEY (agent, run)
            ) WITHOUT ROWID""",
        ],
    ),
]


class History:
    """As one batch sees it. A batch with another `name` shares nothing with it."""

    def __init__(self, store: Path, name: str, out: Path, agent: Mapping[str, Any]) -> None:
        self._database = Database(store, "batches", _MIGRATIONS)
        self._name, self._out = name, str(out.resolve())
        self._out_key = _digest([name, self._out])
        self._settings = {setting: _digest(value) for setting, value in agent.items()}
        self._agent = _digest(self._settings)
        self._contents_of = lru_cache(maxsize=1024)(contents_of)
        self._stale, self._changed_files = self._outdated_by_files()

    def close(self) -> None:
        self._database.close()

    def run_ids(self, table: Table, outdated: Iterable[str]) -> list[str]:
        """Of rows with the same task, each keeps the run that it had. The others get the first that is free."""
        stems, kept, taken = [], {}, {*self._stale, *outdated}
        for place, (row, cells_key, *_) in enumerate(self._keyed(table)):
            stems.append(stem := f"{self._name}-{_digest([self._agent, row.task, sorted(row.criteria)])}")
            if had := [run for run in self._runs_of(cells_key) if run.startswith(stem) and run not in taken]:
                kept[place] = had[0]
                taken.add(had[0])
        numbers = Counter[str]()

        def free(stem: str) -> str:
            for number in count(numbers[stem] + 1):
                if (run_id := stem if number == 1 else f"{stem}-{number}") not in taken:
                    break
            numbers[stem] = number
            return run_id

        return [kept.get(place) or free(stem) for place, stem in enumerate(stems)]

    def superseded(self, table: Table, run_ids: Sequence[str], places: Iterable[int]) -> Iterator[tuple[Row, str]]:
        """The runs that the rows at `places` had before their task, their criteria or the agent was changed."""
        wanted, current = set(places), set(run_ids)
        for place, (row, *keys) in enumerate(self._keyed(table)):
            if place in wanted:
                yield from ((row, run) for run in self._runs_of(*keys) if run not in current)

    def maybe_edited(self, table: Table, run_ids: Sequence[str], places: Iterable[int]) -> Iterator[tuple[Row, str]]:
        """The runs of rows that have left the table, each with a new row at `places` that may be that row, edited."""
        wanted, current, gone = set(places), set(run_ids), self._rows_gone_from(table)
        for place, (row, *keys) in enumerate(self._keyed(table) if gone else ()):
            if place in wanted and run_ids[place] not in self._runs_of(*keys):
                ids = [_id_of(row, table), None] if table.has_ids else list(gone)
                for key in (key for each in ids for key in gone.pop(each, ())):
                    yield from ((row, run) for run in self._runs_of(key) if run not in current)

    def allowed_more_than(self, max_trials: int) -> list[str]:
        """The runs to which a batch gave a higher limit."""
        query = "SELECT run FROM batch_limits WHERE agent = ? AND max_trials > ?"
        with self._database.read() as connection:
            return [run for (run,) in connection.execute(query, [self._agent, max_trials])]

    def changes(self) -> list[str]:
        """The settings that differ from the last batch's with this output, and the files that do."""
        old, new = self._fact(f"agent of {self._out}") or self._settings, self._settings
        return [name for name in old | new if old.get(name) != new.get(name)] + self._changed_files

    def begin(self, table: Table, run_ids: Sequence[str]) -> None:
        pairs = ((key, run) for (_, *keys), run in zip(self._keyed(table), run_ids, strict=True) for key in keys)
        version = uuid.uuid4().hex
        rows = ((cells_key, version, _id_of(row, table)) for row, cells_key, *_ in self._keyed(table))
        with self._database.write() as connection:
            connection.executemany("INSERT OR IGNORE INTO batch_rows VALUES (?, ?)", pairs)
            connection.executemany(
                "INSERT OR REPLACE INTO batch_versions VALUES (?, ?, ?)", [(self._out_key, version, None), *rows]
            )
        self._set_fact(f"agent of {self._out}", self._settings)

    def note_limit(self, run_ids: Iterable[str], max_trials: int) -> None:
        rows = ((self._agent, run_id, max_trials) for run_id in run_ids)
        with self._database.write() as connection:
            connection.executemany("INSERT OR REPLACE INTO batch_limits VALUES (?, ?, ?)", rows)

    def note_files(self, run_id: str, files: Mapping[str, bool]) -> None:
        """The files that the user's code opened in a run, and whether it wrote to each."""
        if rows := [
            (self._agent, column_text(path), run_id, None if is_written else self._contents_of(path), is_written)
            for path, is_written in files.items()
        ]:
            with self._database.write() as connection:
                connection.executemany("INSERT OR REPLACE INTO batch_reads VALUES (?, ?, ?, ?, ?)", rows)

    @contextmanager
    def replacing(self, path: Path, source: Path, tell: Callable[[str], None]) -> Iterator[Path]:
        """Gives a draft of `path`. The old file is kept, unless it is just as a batch on `source` wrote it."""
        fact = f"{path.resolve()} written from {source.resolve()}"
        with replacing(path) as draft:
            yield draft
            new, old = _contents(draft), _contents(path) if path.is_file() and path.stat().st_size else None
            if old not in (None, new, *(self._fact(fact) or ())):
                copies = (path.with_suffix(f".{number}{path.suffix}") for number in count(1))
                copy = shutil.copy2(path, next(each for each in copies if not each.exists()))
                tell(f"{path} was edited, or came from another batch. It is kept as {copy}.")
            self._set_fact(fact, [old, new])  # Both, since a kill may come before the draft takes its place.

    def _fact(self, name: str) -> Any:
        with self._database.read() as connection:
            row = connection.execute("SELECT value FROM batch_facts WHERE name = ?", [_digest(name)]).fetchone()
        return json.loads(row[0]) if row else None

    def _set_fact(self, name: str, value: Any) -> None:
        with self._database.write() as connection:
            connection.execute("INSERT OR REPLACE INTO batch_facts VALUES (?, ?)", [_digest(name), json.dumps(value)])

    def _keyed(self, table: Table) -> Iterator[tuple[Row, str, str, str]]:
        """Whatever was edited, a row is known again by its cells, by its task or by its id."""
        seen = Counter[str]()
        for row in table:
            cells = _digest([self._name, as_json(row.cells)])
            task = _digest([self._name, row.task])
            key = _digest([self._out_key, _id_of(row, table)]) if table.has_ids else cells
            seen.update([cells, task])
            yield row, f"{cells} {seen[cells]}", f"{task} {seen[task]}", f"{key} {seen[cells]}"

    def _rows_gone_from(self, table: Table) -> dict[str | None, list[str]]:
        """Their keys, by id. A table's earlier versions are those that had its output, or any of its rows."""
        keys = {self._out_key, *(cells_key for _, cells_key, *_ in self._keyed(table))}
        query = """SELECT key, id FROM batch_versions WHERE version IN (
            SELECT version FROM batch_versions WHERE key IN (SELECT value FROM json_each(?)))"""
        gone: dict[str | None, list[str]] = {}
        with self._database.read() as connection:
            for key, row_id in connection.execute(query, [json.dumps(list(keys))]):
                if key not in keys:
                    gone.setdefault(row_id, []).append(key)
        return gone

    def _runs_of(self, *keys: str) -> list[str]:
        query = f"SELECT DISTINCT run FROM batch_rows WHERE key IN ({', '.join('?' * len(keys))}) ORDER BY run"
        with self._database.read() as connection:
            return [run for (run,) in connection.execute(query, keys)]

    def _outdated_by_files(self) -> tuple[set[str], list[str]]:
        """The runs that read a file which has changed, and those files. One that any run wrote to is no input."""
        query = """SELECT run, path, contents FROM batch_reads WHERE agent = :agent
            AND path NOT IN (SELECT path FROM batch_reads WHERE agent = :agent AND is_written)"""
        runs, paths = set(), set()
        with self._database.read() as connection:
            for run, path, contents in connection.execute(query, {"agent": self._agent}):
                if contents != self._contents_of(path):
                    runs.add(run)
                    paths.add(path)
        return runs, sorted(paths)


def _id_of(row: Row, table: Table) -> str | None:
    return _digest(text_of(row.cells["id"])) if table.has_ids else None


def _contents(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=repr).encode()).hexdigest()[:16]
