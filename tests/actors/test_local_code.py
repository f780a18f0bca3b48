import sqlite3
import threading

import pytest

from reflexion_agent.testing import answer, code
from tests.helpers import make_agent

RETRYING = """
for attempt in range(3):
    try:
        note("mail")
        {jump}
    except {caught}:
        note("caught")
"""
SUPPRESSING = """
import contextlib
for attempt in range(3):
    with contextlib.suppress(Exception):
        note(attempt)
        break
"""


def notes_of(source, **inputs):
    notes = []
    agent = make_agent(code(source), answer("x"), additional_authorized_imports=["contextlib"])
    result = agent.run("Go.", additional_args={"note": lambda text: notes.append(text), **inputs})
    assert result.metrics["trials"][0]["step_errors"] == []
    return notes


@pytest.mark.parametrize("caught", ["Exception", "", "Exception as error"])
def test_break_continue_and_return_are_no_errors(caught):
    in_a_function = RETRYING.format(jump="return 7", caught=caught).replace("\n", "\n    ")
    assert notes_of(RETRYING.format(jump="break", caught=caught)) == ["mail"]
    assert notes_of(RETRYING.format(jump="continue", caught=caught)) == ["mail"] * 3
    assert notes_of(f"def send():{in_a_function}\nnote(send())") == ["mail", 7]


def test_a_real_error_is_still_caught():
    assert notes_of(RETRYING.format(jump="1 / attempt; break", caught="Exception")) == ["mail", "caught", "mail"]


def test_leaving_a_with_block_is_no_error():
    assert notes_of(SUPPRESSING) == [0]
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute("CREATE TABLE t (n)")
    notes_of("def add():\n    with db:\n        return db.execute('INSERT INTO t VALUES (1)')\nadd()", db=database)
    assert database.execute("SELECT count(*) FROM t").fetchone() == (1,)


@pytest.mark.parametrize(
    "source", ["wait()\nnote(1)", "note(wait())", "while True:\n    try:\n        wait()\n    except:\n        note(1)"]
)
def test_a_step_that_timed_out_stops_at_its_next_operation(step_clock, source):
    threads, notes, over = [], [], threading.Event()

    def wait():
        threads.append(threading.current_thread())
        step_clock.now += 100
        over.wait()

    result = make_agent(code(source), answer("x")).run("Go.", additional_args={"wait": wait, "note": notes.append})
    over.set()
    threads[0].join()
    assert (result.metrics["trials"][0]["step_errors"], notes, len(threads)) == (["timeout_error"], [], 1)
