"""Files that a program has open. A SQLite database among them is read and rewritten through SQLite, under its locks."""

import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from reflexion_agent.support.database import APPLICATION_ID, address
from reflexion_agent.tools.workspace.stamps import Stamp

JOURNALS = ("-wal", "-shm", "-journal")
BUSY_SECONDS = 10.0


def held_for_writing(root: Path) -> set[str]:
    """By any process that the system lets us see."""
    import psutil

    opened = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ())
    written = (file.path for file in opened if getattr(file, "mode", "w") != "r")
    return {path.removeprefix(f"{root}/") for path in written if path.startswith(f"{root}/")}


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
