import multiprocessing
import os
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import PureWindowsPath

import pytest

from reflexion_agent.support.database import Database, Migration, StoreError, address
from tests.store.helpers import exit_status, fork, needs_fork

CREATE = Migration("create notes", ["CREATE TABLE notes (text TEXT UNIQUE)"])
ADD_COLUMN = Migration("add stars", ["ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3"])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd ?#% name.db"


def notes(path, *migrations, **options):
    return Database(path, "notes", migrations or [CREATE], **{"busy_seconds": 600} | options)


def add(database, *texts):
    with database.write() as connection:
        connection.executemany("INSERT INTO notes (text) VALUES (?)", [[text] for text in texts])
    return database


def rows(database):
    with database.read() as connection:
        return [tuple(row) for row in connection.execute("SELECT * FROM notes")]


def test_nothing_is_written_before_first_use(tmp_path):
    database = notes(tmp_path / "new" / "notes.db")
    assert list(tmp_path.iterdir()) == []
    assert rows(database) == []


@pytest.mark.skipif(os.name != "posix", reason="elsewhere these are not the names of files")
@pytest.mark.parametrize(
    "name", [r"\\server\share\runs.db", r"\\?\UNC\server\share\a b.db", r"\\?\C:\runs.db", r"C:\Zoë #1\100%.db"]
)
def test_sqlite_is_given_a_windows_path_unchanged(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect(address(PureWindowsPath(name), "rwc"), uri=True)) as connection:
        connection.execute("CREATE TABLE notes (text)")
    assert [file.name for file in tmp_path.iterdir()] == [name]


def test_components_share_a_file_and_migrate_apart(path):
    add(notes(path), "a")
    with Database(path, "tags", [Migration("create tags", ["CREATE TABLE tags (name)"])]).write() as connection:
        connection.execute("INSERT INTO tags VALUES ('t')")
    assert rows(notes(path, CREATE, ADD_COLUMN)) == [("a", 3)]


def test_a_failed_migration_or_transaction_leaves_no_part_behind(path):
    database = add(notes(path), "a")
    with pytest.raises(StoreError, match=r"SQLite says: .*syntax error"):
        rows(notes(path, CREATE, ADD_COLUMN, Migration("broken", ["NOT SQL"])))
    with pytest.raises(StoreError, match="SQLite says: UNIQUE"):
        add(database, "b", "a")
    assert rows(database) == rows(notes(path)) == [("a",)]


def foreign(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE theirs (a)")


def newer(path):
    add(notes(path, CREATE, ADD_COLUMN), "a").close()


def truncated(path):
    add(notes(path), *map(str, range(2000))).close()
    path.write_bytes(path.read_bytes()[:10_000])


def overwritten(path):
    add(notes(path), *map(str, range(2000))).close()
    whole = path.read_bytes()
    path.write_bytes(whole[:12_288].ljust(len(whole), b"\xff"))


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (foreign, "another program's"),
        (newer, "newer version"),
        (truncated, "damaged"),
        (overwritten, "damaged"),
        (lambda path: path.write_text("my notes"), "not a SQLite database"),
        (lambda path: path.write_text("\n"), "not a SQLite database"),
    ],
)
def test_a_file_that_is_refused_is_left_as_it_was(path, spoil, words):
    spoil(path)
    before = path.read_bytes()
    with closing(notes(path)) as database, pytest.raises(StoreError, match=words):
        add(database, "b")
    assert path.read_bytes() == before


def test_a_path_that_cannot_be_a_file(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StoreError, match="is a folder"):
        rows(notes(tmp_path))
    with pytest.raises(StoreError, match="folder cannot be made"):
        rows(notes(tmp_path / "file" / "notes.db"))


def test_a_locked_file_can_be_read_and_is_written_once_free(path):
    waiting = notes(path, busy_seconds=0)
    with add(notes(path), "a").write():
        assert rows(waiting) == [("a",)]
        with pytest.raises(StoreError, match="locked"):
            add(waiting, "b")
    assert len(rows(add(waiting, "b"))) == 2


@pytest.mark.parametrize(("pragma", "words"), [("max_page_count = 1", "disk is full"), ("query_only = 1", "read-only")])
def test_a_write_that_the_disk_refuses_loses_nothing(path, pragma, words):
    database = add(notes(path), "a")
    with database.read() as connection:
        connection.execute(f"PRAGMA {pragma}")
    with pytest.raises(StoreError, match=words):
        add(database, "b" * 100_000)
    assert rows(database) == [("a",)]


def test_threads_lose_nothing(path):
    database = notes(path)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: add(database if number % 2 else notes(path), str(number)), range(40)))
    assert len(rows(database)) == 40


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("already_open", [False, True])
def test_processes_that_race_to_create_the_file_or_inherit_it_lose_nothing(path, already_open):
    context = multiprocessing.get_context("fork")
    database, start = notes(path), context.Barrier(6)
    if already_open:
        rows(database)

    def write(worker):
        start.wait(600)
        for number in range(20):
            add(database, f"{worker} {number}")

    workers = [context.Process(target=write, args=[worker]) for worker in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert len(rows(database)) == 120


def test_threads_wait_for_the_one_that_is_creating_the_file_however_long_it_is_held_up(path, monkeypatch):
    all_have_looked, inspect = threading.Barrier(3), Database._inspect
    monkeypatch.setattr(Database, "_inspect", lambda self: (inspect(self), all_have_looked.wait(600))[0])
    # With no patience at all, a thread that met another's lock in SQLite would fail.
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(rows, [notes(path, busy_seconds=0) for _ in range(3)])) == [[], [], []]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_new_file_and_its_side_files_are_private_but_an_old_one_stays_as_its_owner_set_it(path):
    database = add(notes(path), "a")
    assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3
    database.close()
    path.chmod(0o660)
    add(database, "b")
    assert path.stat().st_mode & 0o777 == 0o660


@needs_fork
@pytest.mark.parametrize("first_page_was_written", [True, False])
def test_a_file_whose_maker_was_killed_opens(path, first_page_was_written):
    def die_in_the_first_transaction():
        connection = sqlite3.connect(path, isolation_level=None)
        connection.executescript("PRAGMA cache_size = 1; BEGIN; CREATE TABLE half (a);")
        connection.execute("INSERT INTO half VALUES (zeroblob(500000))")
        os.kill(os.getpid(), signal.SIGKILL)

    assert exit_status(fork(die_in_the_first_transaction)) == -signal.SIGKILL
    assert path.stat().st_size and path.with_name(f"{path.name}-journal").exists()
    if not first_page_was_written:
        path.write_bytes(b"")
    assert rows(add(notes(path), "a")) == [("a",)]
