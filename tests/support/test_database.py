import multiprocessing
import os
import signal
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path, PureWindowsPath
from types import SimpleNamespace

import psutil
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
    waiting = add(notes(path, busy_seconds=0), "a")
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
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


def test_threads_never_meet_each_others_locks_whatever_their_object_or_component(path):
    start = threading.Barrier(40)
    keeper = add(notes(path), "first")  # SQLite locks a file for a moment when its last user lets go.

    def write(number):
        # With no patience at all, a thread that met another's lock in SQLite would fail.
        tags = Database(path, "tags", [Migration("create tags", ["CREATE TABLE tags (name)"])], busy_seconds=0)
        start.wait(600)
        add(notes(path, busy_seconds=0), str(number))
        with tags.write() as connection:
            connection.execute("INSERT INTO tags VALUES (?)", [number])

    with ThreadPoolExecutor(40) as threads:
        list(threads.map(write, range(40)))
    assert len(rows(keeper)) == 41


def test_many_objects_open_the_file_once(path):
    databases = [add(notes(path), str(number)) for number in range(30)]
    opened = [file for file in psutil.Process().open_files() if Path(file.path).parent == path.parent.resolve()]
    assert 0 < len(opened) < 6
    for database in databases:
        database.close()
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="elsewhere an open file cannot be deleted")
def test_a_file_that_takes_the_place_of_an_open_one_gets_the_writes(path):
    old = add(notes(path), "a")
    for file in list(path.parent.iterdir()):
        file.unlink()
    new = add(notes(path), "b")
    old.close()
    new.close()
    assert rows(notes(path)) == [("b",)]


@pytest.fixture
def while_waiting(monkeypatch):
    """A clock on which each pause takes a second, and calls the next of the functions that are put in this list."""
    events, now = [], [0]

    def sleep(_):
        now[0] += 1
        events.pop(0)()

    monkeypatch.setattr("reflexion_agent.support.database.time", SimpleNamespace(sleep=sleep, monotonic=lambda: now[0]))
    return events


def test_a_process_that_keeps_writing_is_waited_for_beyond_the_limit(path, while_waiting):
    database = add(notes(path, busy_seconds=2), "a")
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        write = "INSERT INTO notes VALUES (random()); COMMIT; BEGIN IMMEDIATE"
        while_waiting += [lambda: [other.execute(each) for each in write.split(";")]] * 5 + [other.commit]
        add(database, "b")
    assert len(rows(database)) == 7


def test_a_thread_that_waits_for_another_process_holds_up_no_other_thread(path, while_waiting):
    database, seen = add(notes(path), "a"), []
    with closing(sqlite3.connect(path)) as other, ThreadPoolExecutor(1) as thread:
        other.execute("BEGIN IMMEDIATE")
        while_waiting += [lambda: seen.extend(thread.submit(rows, database).result(600)), other.rollback]
        add(database, "b")
    assert seen == [("a",)]


def test_erasing_waits_for_a_reader(path, while_waiting):
    database = add(notes(path), "a")
    with closing(sqlite3.connect(path)) as other:
        other.executescript("BEGIN; SELECT * FROM notes")
        while_waiting.append(other.rollback)
        database.erase_deleted()
        assert Path(f"{path}-wal").stat().st_size == 0


def test_a_copy_without_a_log_is_written_once_its_reader_has_left(path, while_waiting):
    add(notes(path), "a").close()
    with closing(sqlite3.connect(path)) as other:
        other.executescript("PRAGMA journal_mode = DELETE; BEGIN; SELECT * FROM notes")
        while_waiting.append(other.rollback)
        assert rows(add(notes(path), "b")) == [("a",), ("b",)]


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
