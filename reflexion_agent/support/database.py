"""One component's tables in a SQLite file that other components, threads and processes may share."""

from __future__ import annotations

import errno
import json
import os
import random
import stat
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:
    import sqlite3

APPLICATION_ID = int.from_bytes(b"Rflx")
OWNER_ONLY = 0o600

_FULL = "the disk is full. Free some space, or use a path on another disk"
_LOCKED = "another program keeps it locked. Close that program, or try again"
_READ_ONLY = "it or its folder is read-only. Change the permissions, or use another path"
_DAMAGED = "it is damaged, or is not a SQLite database. Restore it from a backup, or use another path"
_UNEXPECTED = "it seems damaged ({}). Restore it from a backup, or use another path"
_REFUSED = "SQLite says: {}. If it is damaged, restore it from a backup; otherwise use another path"
_FOREIGN = "it is another program's database. Use another path"
_NEWER = "a newer version of reflexion-agent wrote it. Upgrade the package, or use another path"
_BY_SQLITE_CODE = {
    "FULL": _FULL,
    "BUSY": _LOCKED,
    "LOCKED": _LOCKED,
    "PROTOCOL": _LOCKED,
    "READONLY": _READ_ONLY,
    "PERM": _READ_ONLY,
    "CORRUPT": _DAMAGED,
    "NOTADB": _DAMAGED,
    "IOERR": "the disk failed, is full or is a network drive. Check it, or use a path on another disk",
    "CANTOPEN": "it cannot be opened. Check that it is a file, and that neither it nor its folder is read-only",
    "TOOBIG": "a value is too large for SQLite",
}
_BY_ERRNO = {errno.ENOSPC: _FULL, errno.EDQUOT: _FULL, errno.EACCES: _READ_ONLY, errno.EROFS: _READ_ONLY}
# SQLite keeps no checksums, so damage inside a row shows only when the row is used.
_MISREAD = (UnicodeError, json.JSONDecodeError, LookupError, TypeError, AttributeError, ArithmeticError)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.001, 0.1
_jitter = random.SystemRandom()  # The user may have seeded the shared generator.


class StoreError(OSError):
    """A database could not be used. The message names the file, the cause and the fix."""


@dataclass(frozen=True)
class Migration:
    """One step in a component's format. Once released it never changes: a later step is appended."""

    name: str
    statements: Sequence[str | Callable[[sqlite3.Connection], None]]


class _OpenFile:
    """A file as this process has it open, with one connection for each component, however many objects use it.

    Threads take turns here. In SQLite's own queue they would time out, as hundreds of runs compete for the interpreter.
    """

    def __init__(self) -> None:
        self.turn = threading.RLock()
        self.connections: dict[str, sqlite3.Connection] = {}
        self.users: weakref.WeakSet[Database] = weakref.WeakSet()
        """Those that have found the file to be in their format."""

    def close(self) -> None:
        self.users.clear()
        while self.connections:
            self.connections.popitem()[1].close()

    __del__ = close


class Database:
    """Opens the file at first use, creating it and applying the component's missing migrations.

    A component's format version is the number of its migrations. Rows are `sqlite3.Row`. Faults of the file or the
    disk raise `StoreError`, and so does a transaction that trips over what it finds there. It is a fault if another
    process keeps the file locked, and writes nothing to it, for `busy_seconds`.
    """

    def __init__(
        self, path: str | os.PathLike[str], component: str, migrations: Sequence[Migration], busy_seconds: float = 30
    ) -> None:
        self.path = Path(path).expanduser().absolute()
        self._component = component
        self._migrations = migrations
        self._busy_seconds = busy_seconds
        self._file: _OpenFile | None = None
        with _registry_lock:
            _databases.add(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._component, self._migrations, self._busy_seconds)

    def read(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that sees one state of the file and holds up no other process. Fetch rows inside it."""
        return self._in_turn(_begin_reading)

    def write(self) -> AbstractContextManager[sqlite3.Connection]:
        """A transaction that is the only writer, and is kept whole or not at all. Transactions do not nest."""
        return self._in_turn(_begin_writing)

    def impatient(self) -> Database:
        """The same tables with hardly any wait, for work that a locked file should hold up only once."""
        return Database(self.path, self._component, self._migrations, busy_seconds=0.05)

    def erase_deleted(self) -> None:
        """Empty the write-ahead log, which holds copies of rows that have since been deleted."""
        for _ in self._tries():
            with self._in_turn(lambda _: None) as connection:
                is_busy = _scalar(connection, "PRAGMA wal_checkpoint(TRUNCATE)")
            if not is_busy:
                return

    def close(self) -> None:
        """Let go of the file. The next transaction opens it again."""
        if file := self._file:
            with file.turn:
                self._file = None
                file.users.discard(self)
                if not file.users:
                    file.close()

    @contextmanager
    def _in_turn(self, begin: Callable[[sqlite3.Connection], None]) -> Iterator[sqlite3.Connection]:
        """`begin` takes every lock that is needed. Waiting for another process is done between turns, never in one."""
        import sqlite3

        try:
            for _ in self._tries():
                with (file := self._found_file()).turn:
                    if connection := self._begun(file, begin):
                        with connection:
                            yield connection
                        return
        except sqlite3.Error as error:
            raise self._error(_BY_SQLITE_CODE.get(_code(error), _REFUSED.format(error))) from error
        except _MISREAD as error:
            raise self._error(_UNEXPECTED.format(type(error).__name__)) from error
        raise self._error(_LOCKED)

    def _tries(self) -> Iterator[None]:
        """The wait starts again whenever the log changes, since a process that is only busy will let us in."""
        yield
        pause, seen, since = _FIRST_PAUSE_SECONDS, self._state_of_log(), time.monotonic()
        while time.monotonic() - since < self._busy_seconds:
            time.sleep(pause * _jitter.uniform(0.5, 1))
            yield
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            if (state := self._state_of_log()) != seen:
                seen, since = state, time.monotonic()

    def _state_of_log(self) -> tuple[int, int] | None:
        with suppress(OSError):
            log = Path(f"{self.path.resolve()}-wal").stat()
            return log.st_mtime_ns, log.st_size
        return None

    def _begun(self, file: _OpenFile, begin: Callable[[sqlite3.Connection], None]) -> sqlite3.Connection | None:
        """None if another process has the file locked."""
        try:
            if self not in file.users:
                self._join(file)
            begin(connection := file.connections[self._component])
        except Exception as error:
            if _BY_SQLITE_CODE.get(_code(error)) == _LOCKED:
                return None
            raise
        return connection

    def _found_file(self) -> _OpenFile:
        if (file := self._file) and self in file.users:
            return file
        # Creating the file closes it, which would drop the locks that the process's other threads hold on it.
        with _registry_lock:
            # By its number too, or a file that was deleted would take the writes that are meant for its successor.
            number = self._create().st_ino
            self._file = file = _open_files.setdefault((self.path.resolve(), number), _OpenFile())
        return file

    def _join(self, file: _OpenFile) -> None:
        if self._inspect():
            with closing(self._connect("rw")) as connection:
                connection.execute("PRAGMA journal_mode = WAL")
                self._migrate(connection)
        if self._component not in file.connections:
            file.connections[self._component] = self._open()
        file.users.add(self)

    def _open(self) -> sqlite3.Connection:
        connection = self._connect("rw")
        try:
            # With WAL this survives a killed process; a power cut may lose the last commits, but damages nothing.
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def _create(self) -> os.stat_result:
        """An empty file that only its owner can read. SQLite gives its side files the same permissions."""
        try:
            if not self.path.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                self.path.touch(OWNER_ONLY)
            status = self.path.stat()
        except OSError as error:
            fallback = f"it or its folder cannot be made or read ({error.strerror}). Use another path"
            raise self._error(_BY_ERRNO.get(error.errno or 0, fallback)) from error
        if stat.S_ISDIR(status.st_mode):
            raise self._error("it is a folder. Name a file inside it")
        return status

    def _inspect(self) -> bool:
        """Whether the file needs migrating. The look is read-only, so a file that is refused is not altered."""
        # A kill while the file was being made leaves a journal, which only a writer can roll back.
        mode = "rw" if Path(f"{self.path.resolve()}-journal").exists() else "ro"
        with closing(self._connect(mode)) as connection:
            _begin_reading(connection)
            # SQLite takes a file of one byte for an empty database.
            if _scalar(connection, "PRAGMA page_count") == 0 and self.path.stat().st_size == 1:
                raise self._error(_DAMAGED)
            if self._version(connection) == len(self._migrations):
                return False
            # This reads the whole file, so it is kept for the rare opening that is about to change the schema.
            if _scalar(connection, "PRAGMA quick_check(1)") != "ok":
                raise self._error(_DAMAGED)
        return True

    def _connect(self, mode: str) -> sqlite3.Connection:
        import sqlite3

        uri = address(self.path, mode)
        connection = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None, check_same_thread=False)
        connection.row_factory = sqlite3.Row
        return connection

    def _version(self, connection: sqlite3.Connection) -> int:
        owner = _scalar(connection, "PRAGMA application_id")
        if owner == 0 and _scalar(connection, "SELECT count(*) FROM sqlite_master") == 0:
            return 0
        if owner != APPLICATION_ID:
            raise self._error(_FOREIGN)
        if not _scalar(connection, "SELECT count(*) FROM sqlite_master WHERE name = 'migrations'"):
            raise self._error(_DAMAGED)
        rows = connection.execute("SELECT name FROM migrations WHERE component = ? ORDER BY version", [self._component])
        applied = [row["name"] for row in rows]
        if applied != [migration.name for migration in self._migrations[: len(applied)]]:
            raise self._error(_NEWER)
        return len(applied)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        _begin_writing(connection)
        with connection:
            # Read again under the write lock: another process may have got here first.
            current = self._version(connection)
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS migrations "
                "(component TEXT, version INTEGER, name TEXT NOT NULL, PRIMARY KEY (component, version))"
            )
            for version, migration in enumerate(self._migrations[current:], start=current + 1):
                for statement in migration.statements:
                    if callable(statement):
                        statement(connection)
                    else:
                        connection.execute(statement)
                connection.execute(
                    "INSERT INTO migrations VALUES (?, ?, ?)", [self._component, version, migration.name]
                )

    def _error(self, problem: str) -> StoreError:
        return StoreError(f"Cannot use {self.path}: {problem}.")


def column_text(text: str) -> str:
    """The text with what SQLite cannot hold spelled out."""
    return text.replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def address(path: PurePath, mode: str) -> str:
    """A URI with even the separators escaped. SQLite refuses `as_uri`'s, where a network share's server is the host."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode={mode}"


def _begin_reading(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN")
    try:
        _scalar(connection, "PRAGMA schema_version")  # The first read is what takes the lock.
    except BaseException:
        connection.rollback()
        raise


def _begin_writing(connection: sqlite3.Connection) -> None:
    # With a write-ahead log this shuts out only writers. A copy that has none would otherwise wait at its commit.
    connection.execute("BEGIN EXCLUSIVE")


def _scalar(connection: sqlite3.Connection, query: str) -> Any:
    return connection.execute(query).fetchone()[0]


def _code(error: BaseException) -> str:
    """The primary result code: BUSY for SQLITE_BUSY_RECOVERY."""
    name: str = getattr(error, "sqlite_errorname", "")
    return name.removeprefix("SQLITE_").partition("_")[0]


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_open_files: weakref.WeakValueDictionary[tuple[Path, int], _OpenFile] = weakref.WeakValueDictionary()
_registry_lock = threading.RLock()
_held_for_fork: list[_OpenFile] = []


def database_paths() -> list[Path]:
    """The files of this process's databases, whether or not they are open at the moment."""
    with _registry_lock:
        return [database.path.resolve() for database in _databases]


def _before_fork() -> None:
    """A connection carried across a fork can damage the file, so each is closed, and opens again at its next use."""
    _registry_lock.acquire()
    for file in list(_open_files.values()):
        file.turn.acquire()
        _held_for_fork.append(file)
        file.close()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().turn.release()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
