import signal
import sqlite3
from contextlib import closing

import pytest

from reflexion_agent.core.events import AttemptFinished, ReflectionWritten
from reflexion_agent.store import LessonStore, RunStore, StoreError
from reflexion_agent.testing import answer
from tests.helpers import is_right, make_agent
from tests.store.helpers import exit_status, fork, needs_fork, run_events, teach


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "store.db"
    with closing(RunStore(path)) as runs, closing(LessonStore(path)) as lessons:
        runs.save(run_events("old"))
        teach(lessons, "old", "Try bowling.", "Aim.")
    return path


def run_two_trials(**settings):
    result = make_agent(answer("wrong"), answer("right"), evaluators=[is_right], **settings).run("Try.")
    assert (result.output, result.success, result.trials) == ("right", True, 2)
    return result


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def overwrite_all_but_the_first_page(path):
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b"\xff" * (len(data) - 4096))


FAULTS = {
    "text": (lambda path: path.write_text("My notes. " * 50), "damaged"),
    "overwritten": (overwrite_all_but_the_first_page, "damaged"),
    "newer": (
        lambda path: execute(path, "INSERT INTO migrations VALUES ('runs', 99, 'x'), ('lessons', 99, 'x')"),
        "newer version",
    ),
    "foreign": (lambda path: execute(path, "PRAGMA application_id = 7"), "another program's"),
}


@pytest.mark.parametrize("setting", ["store", "lessons"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_warns_once_and_is_left_as_it_was(path, caplog, fault, setting):
    spoil, named = FAULTS[fault]
    spoil(path)
    before = path.read_bytes()
    run_two_trials(**{setting: path})
    (warning,) = caplog.messages
    assert named in warning
    assert str(path) in warning
    for ask in (RunStore(path).runs, LessonStore(path).lessons):
        with pytest.raises(StoreError, match=named):
            ask()
    assert path.read_bytes() == before


@pytest.mark.parametrize(("setting", "kind"), [("store", RunStore), ("lessons", LessonStore)])
def test_a_locked_file_warns_once_and_the_result_is_returned(path, caplog, setting, kind):
    with closing(sqlite3.connect(path)) as other:
        other.execute("BEGIN IMMEDIATE")
        run_two_trials(**{setting: kind(path, busy_seconds=0.01)})
    (warning,) = caplog.messages
    assert "locked" in warning
    assert (RunStore(path).overview().runs, len(LessonStore(path).lessons())) == (1, 1)


def test_events_missed_during_a_fault_are_written_once_it_clears(path, caplog):
    seen = []
    with closing(sqlite3.connect(path)) as other:

        def lock_for_a_while(event):
            seen.append(event)
            if isinstance(event, AttemptFinished) and event.trial == 1:
                other.execute("BEGIN IMMEDIATE")
            elif isinstance(event, ReflectionWritten):
                other.rollback()

        result = run_two_trials(store=RunStore(path, busy_seconds=0.01), on_event=lock_for_a_while)
    assert len(caplog.messages) == 1
    assert RunStore(path).events(result.run_id) == seen


@needs_fork
def test_a_disk_that_fills_leaves_a_beginning_that_resumes(path, caplog):
    import resource

    settings = {"evaluators": [is_right], "store": path}

    def run_until_full():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))
        agent = make_agent(answer("wrong"), answer("x" * 150_000), answer("right"), **settings)
        assert agent.run("Try.", run_id="a").success
        (warning,) = caplog.messages
        assert "full" in warning

    assert exit_status(fork(run_until_full)) == 0
    assert RunStore(path).events("old") == run_events("old")
    assert isinstance(RunStore(path).events("a")[-1], ReflectionWritten)
    assert make_agent(answer("right"), **settings).run("Try.", run_id="a").trials == 2


@pytest.mark.parametrize(
    "damage", ["UPDATE events SET record = '{' WHERE position = 1", "DELETE FROM events WHERE position = 2"]
)
def test_a_damaged_run_is_named_and_can_be_deleted(path, damage):
    execute(path, damage)
    store = RunStore(path)
    with pytest.raises(StoreError, match="the run 'old' is damaged"):
        store.events("old")
    store.delete("old")
    assert store.runs() == []


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE events; DROP TABLE lesson_sources",
        "ALTER TABLE lessons RENAME COLUMN given TO gjven; ALTER TABLE runs RENAME COLUMN identity TO jdentity",
        "UPDATE events SET record = CAST(x'fa' AS TEXT); UPDATE lessons SET text = CAST(x'fa' AS TEXT)",
        "UPDATE runs SET identity = '{'; UPDATE task_terms_counts SET texts = 'many'",
        "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = CAST(x'637265617465fa' AS TEXT)",
    ],
)
def test_damage_that_sqlite_does_not_name_costs_no_result(path, caplog, damage):
    RunStore(path).save(run_events("bowl", "Try bowling."))
    execute(path, damage)
    assert make_agent(answer(1), store=path, lessons=path).run("Try bowling.", run_id="bowl").output == 1
    assert ["damaged" in warning for warning in caplog.messages] == [True, True]
