"""Files that a program has open. A SQLite database among them is read and rewritten through SQLite, under its locks."""

import gc
import io
import logging
import os
import re
import sqlite3
import subprocess
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from reflexion_agent.support.database import APPLICATION_ID, address
from reflexion_agent.tools.workspace.stamps import Stamp

JOURNALS = ("-wal", "-shm", "-journal")
BUSY_SECONDS = 10.0

_LOG = re.compile(r"(?<![a-z])logs?(?![a-z])", re.IGNORECASE)


class _Handle(NamedTuple):
    path: str
    descriptor: int
    appends: bool
    is_ours: bool


def held_for_writing(root: Path) -> set[str]:
    """By any process that the system lets us see."""
    return {handle.path for handle in _handles(root)}


def not_to_be_shortened(root: Path) -> set[str]:
    """Logs, and files in which another process keeps its own place, so that its next write would leave a gap."""
    logs = {os.path.realpath(getattr(handler, "baseFilename", "")) for handler in _live(logging.FileHandler)}
    return {
        handle.path
        for handle in _handles(root)
        if _LOG.search(handle.path)
        or handle.descriptor in (1, 2)
        or f"{root}/{handle.path}" in logs
        or not (handle.appends or handle.is_ours)
    }


def flush_ours(root: Path) -> None:
    """What waits in a buffer would reach the disk later, and be taken for somebody else's."""
    if descriptors := {handle.descriptor for handle in _handles(root, only_ours=True)}:
        for file in _live(io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with suppress(OSError, ValueError, AttributeError):  # It is closed, or wraps no file.
                if file.fileno() in descriptors:
                    file.flush()


def move_ours_to_the_end(root: Path, paths: Collection[str]) -> None:
    for handle in _handles(root, only_ours=True):
        if handle.path in paths:
            os.lseek(handle.descriptor, 0, os.SEEK_END)


def _handles(root: Path, *, only_ours: bool = False) -> Iterator[_Handle]:
    import psutil

    for process in [psutil.Process()] if only_ours else psutil.process_iter():
        with suppress(psutil.Error):
            for file in process.open_files():
                if (mode := getattr(file, "mode", "w")) != "r" and file.path.startswith(f"{root}/"):
                    yield _Handle(file.path.removeprefix(f"{root}/"), file.fd, "a" in mode, process.pid == os.getpid())


def _live(*kinds: type) -> list[Any]:
    """`isinstance` would ask each object for its class, which wakes lazy proxies."""
    return [each for each in gc.get_objects() if issubclass(type(each), kinds)]


def is_database(path: Path) -> bool:
    """Whether it is a SQLite file, and not one of our own stores."""
    # Another process reads it, because closing any descriptor of a file drops all of this one's locks on it.
    header = subprocess.run(["head", "-c", "72", path], stdin=subprocess.DEVNULL, capture_output=True).stdout
    return header.startswith(b"SQLite format 3\0") and int.from_bytes(header[68:]) != APPLICATION_ID


def fold_journals(root: Path, stamps: dict[str, Stamp]) -> set[str]:
    """Makes each database and its journals one file in `stamps`, and gives those databases."""
    owners = {path.rpartition("-")[0] for path in stamps if path.endswith(JOURNALS)}
    databases = {path for path in owners if path in stamps and stamps[path].is_file and is_database(root / path)}
    for path in databases:
        main, (log, *_) = stamps[path], [stamps.pop(path + suffix, None) for suffix in JOURNALS]
        if log:
            stamps[path] = Stamp(main.mode, main.size + log.size, log.written, max(main.changed, log.changed))
    return databases


def read_database(path: Path) -> bytes | None:
    """The file as it would be with its journal worked in, or None if SQLite cannot give that."""
    with suppress(OSError), _connected(path, "ro") as connection:
        return connection.serialize()
    return None


def copy_database(source: Path, target: Path) -> None:
    """In one transaction, which every connection to the target sees as it would any other."""

    def stop_waiting(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("database is locked")

    with _connected(target, "rw") as theirs, closing(sqlite3.connect(source)) as wanted:
        page_size = theirs.execute("PRAGMA page_size").fetchone()[0]
        wanted.execute(f"PRAGMA page_size = {page_size:d}")  # An empty source has none yet.
        wanted.backup(theirs, progress=stop_waiting)


def require_no_transaction(path: Path) -> None:
    """Rows that a failed trial left uncommitted are in no file, and the next trial's commit would keep them."""
    with _connected(path, "rw") as connection:
        connection.execute("BEGIN IMMEDIATE")


@contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(address(path, mode), uri=True, timeout=BUSY_SECONDS)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise OSError(f"Cannot roll back {path} ({error}). Commit or roll back any transaction on it.") from error
