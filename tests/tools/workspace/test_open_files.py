"""Logs and databases that are open during a rollback, in this process or another."""

import logging
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing

import pytest

from reflexion_agent.tools.workspace.folder import Folder
from tests.tools.workspace.rig import command_in, loop, nothing, texts, write

SERVER = """
import sqlite3, sys
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


@pytest.fixture(params=["this process", "another process"])
def do(request, folder, monkeypatch):
    """Runs a line of Python in a program that keeps its variables, `file` among them."""
    monkeypatch.chdir(folder)
    if request.param == "this process":
        variables = {"sqlite3": sqlite3}
        yield lambda line: exec(line, variables)
        variables["file"].close()
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-Sc", SERVER], **pipes) as server:

        def ask(line):
            print(line, file=server.stdin, flush=True)
            assert server.stdout.readline() == "\n"

        yield ask


def rows(path):
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [name for (name,) in connection.execute("SELECT name FROM orders")]


def connect(journal):
    return f"file = sqlite3.connect('shop.db', isolation_level=None); file.execute('PRAGMA journal_mode={journal}')"


def insert(name):
    return f"file.executescript('CREATE TABLE IF NOT EXISTS orders (name); INSERT INTO orders VALUES (\"{name}\")')"


@pytest.mark.parametrize("mode", "aw")
@pytest.mark.parametrize("opened", ["before", "in trial 1"])
def test_a_log_loses_no_line(folder, do, mode, opened):
    opening = f"file = open('app.log', {mode!r}, buffering=1); print(0, file=file)"
    do(opening if opened == "before" else "")
    first = f"{'pass' if opened == 'before' else opening}; print(1, file=file)"
    result = loop(folder, lambda: do(first), lambda: do("print(2, file=file)")).run("Go.")
    do("print(3, file=file)")
    assert texts(folder) == {"app.log": "0\n1\n2\n3\n"}
    assert result.set_aside == ["Not undone after trial 1: what was written to app.log, which a program has open."]


@pytest.mark.parametrize(("name", "stays"), [("log.txt", True), ("logs/run.jsonl", True), ("catalog.csv", False)])
def test_a_log_is_known_by_a_word_in_its_path(folder, name, stays):
    write(folder, {name: ""})
    with (folder / name).open("a") as file:
        loop(folder, lambda: file.write("1"), nothing).run("Go.")
    assert texts(folder) == {name: "1" if stays else ""}


def test_a_log_of_any_name_is_known_by_its_handler_or_as_a_programs_output(folder):
    pipes = {"stdin": subprocess.PIPE, "text": True}
    with (
        closing(logging.FileHandler(folder / "events.txt")) as handler,
        (folder / "output.txt").open("a", buffering=1) as output,
        subprocess.Popen(["cat"], stdout=output, **pipes),
    ):

        def work():
            handler.emit(logging.makeLogRecord({"msg": "x"}))
            print("x", file=output)

        result = loop(folder, work, work, work).run("Go.")
    assert texts(folder) == {"events.txt": "x\nx\nx\n", "output.txt": "x\nx\nx\n"}
    assert [notice.partition(":")[0] for notice in result.set_aside] == ["Not undone after trials 1, 2"]


@pytest.mark.parametrize("opened", ["before", "in trial 1"])
def test_a_file_that_is_open_for_appending_loses_the_failed_trials_row(folder, do, reflexion, opened):
    opening, header = "file = open('orders.csv', 'a', buffering=1)", "name\n" if opened == "before" else ""
    do(f"{opening}; print('name', file=file)" if header else "")
    first = f"{'pass' if header else opening}; print('failed', file=file)"
    result = loop(folder, lambda: do(first), nothing, lambda: do("print('passed', file=file)")).run("Go.")
    do("print('later', file=file)")
    assert texts(folder) == {"orders.csv": f"{header}passed\nlater\n"}
    reflexion(*command_in(result.set_aside[0]))
    assert texts(folder) == {"orders.csv": f"{header}failed\n"}


@pytest.mark.parametrize("mode", ["a", "w", "w+"])
def test_a_row_that_waits_in_a_buffer_is_put_down_to_whoever_wrote_it(folder, mode):
    with (folder / "orders.jsonl").open(mode) as file:
        file.write("earlier\n")
        loop(folder, lambda: file.write("failed\n"), lambda: file.write("passed\n")).run("Go.")
        file.write("later\n")
    assert texts(folder) == {"orders.jsonl": "earlier\npassed\nlater\n"}


def test_a_row_that_arrives_during_the_rollback_stays(folder, monkeypatch):
    apply = Folder.apply
    with (folder / "orders.csv").open("a", buffering=1) as file:
        monkeypatch.setattr(Folder, "apply", lambda *args: file.write("theirs\n") and apply(*args))
        loop(folder, lambda: file.write("failed\n"), nothing).run("Go.")
    assert texts(folder) == {"orders.csv": "theirs\n"}


def test_an_open_file_in_a_programs_own_format_is_not_changed_under_it(folder, do):
    write(folder, {"index": b"\0old"})
    do("file = open('index', 'r+b', buffering=0)")
    result = loop(folder, lambda: do("file.write(b'\\0new')"), nothing).run("Go.")
    assert texts(folder) == {"index": "\0new"}
    assert "index, which a program has open" in result.set_aside[0]


@pytest.mark.parametrize("journal", ["delete", "wal", "persist"])
@pytest.mark.parametrize("opened", ["before", "in trial 1", "made in trial 1"])
def test_an_open_database_loses_the_failed_trials_row_and_no_other(folder, do, journal, opened):
    earlier = [] if opened == "made in trial 1" else ["earlier"]
    if earlier:
        do(f"{connect(journal)}; {insert('earlier')}" + ("" if opened == "before" else "; file.close()"))
    first = f"{'pass' if opened == 'before' else connect(journal)}; {insert('failed')}"
    result = loop(folder, lambda: do(first), nothing, lambda: do(insert("passed"))).run("Go.")
    do(insert("later"))
    assert rows(folder / "shop.db") == [*earlier, "passed", "later"]
    assert [notice.partition(". ")[0] for notice in result.set_aside] == [
        "Set aside the changes made to shop.db during trial 1"
    ]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_row_left_uncommitted_stops_the_run_and_cannot_slip_into_a_pass(folder, do, monkeypatch, journal):
    monkeypatch.setattr("reflexion_agent.tools.workspace.open_files.BUSY_SECONDS", 0)
    do(f"{connect(journal)}; {insert('earlier')}")
    first = "file.execute('BEGIN'); file.execute('INSERT INTO orders VALUES (1)')"
    with pytest.raises(OSError, match=r"shop\.db \(database is locked\)"):
        loop(folder, lambda: do(first), lambda: do("file.commit()")).run("Go.")
    assert rows(folder / "shop.db") == ["earlier"]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_that_stays_locked_is_an_error_that_names_it(folder, do, monkeypatch, journal):
    monkeypatch.setattr("reflexion_agent.tools.workspace.open_files.BUSY_SECONDS", 0)
    do(f"{connect(journal)}; {insert('earlier')}")
    with pytest.raises(OSError, match=r"could not be put back.*shop\.db"):
        loop(folder, lambda: do(f"{insert('failed')}; file.execute('BEGIN IMMEDIATE')"), check=lambda _: False).run(
            "Go."
        )


def test_a_snapshot_leaves_this_processs_locks_in_place(folder):
    probe = [sys.executable, "-Sc", "import sqlite3; sqlite3.connect('shop.db', timeout=0).execute('BEGIN IMMEDIATE')"]
    with ExitStack() as stack:
        connection = stack.enter_context(closing(sqlite3.connect(folder / "shop.db")))
        connection.executescript("CREATE TABLE orders (name); BEGIN; INSERT INTO orders VALUES (1)")
        assert loop(folder, nothing).run("Go.").success
        assert b"locked" in subprocess.run(probe, cwd=folder, capture_output=True).stderr


def test_a_file_that_only_sounds_like_a_journal_is_rolled_back(folder):
    write(folder, {"travel": "", "travel-journal": "Day 1"})
    loop(folder, (folder / "travel-journal").unlink, nothing).run("Go.")
    assert texts(folder) == {"travel": "", "travel-journal": "Day 1"}
