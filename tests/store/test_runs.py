import os
import pickle
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from reflexion_agent.core.events import RunStarted
from reflexion_agent.core.state import Progress
from reflexion_agent.store import RunStore
from reflexion_agent.testing import answer, code
from tests.helpers import is_right, make_agent, never
from tests.store.helpers import KEY, bytes_in, exit_status, fork, needs_fork, run_events

LIVE = "live in another process or thread"


@pytest.fixture
def store(tmp_path):
    return RunStore(tmp_path / "new" / "runs.db")


def write(store, events):
    with closing(store.open(events[0])) as journal:
        for event in events:
            journal.append(event)


def test_nothing_is_written_unless_asked(tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    make_agent(answer(1)).run("Try.")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("task", "changed", "named"),
    [
        ("Another.", {}, "another task"),
        ("Try.", {"success_criteria": "At most 3 words."}, "other criteria"),
        ("Try.", {"evaluators": [never]}, "other evaluators"),
    ],
)
def test_an_id_belongs_to_one_task(store, task, changed, named):
    settings = {"evaluators": [is_right], "store": store}
    make_agent(answer("right"), **settings).run("Try.", run_id="a")
    before = store.events("a")
    with pytest.raises(ValueError, match=named):
        make_agent(answer("right"), **settings | changed).run(task, run_id="a")
    assert store.events("a") == before


def test_a_live_run_is_refused_to_everyone_else_in_this_process(store, tmp_path):
    events = run_events("a")
    (tmp_path / "link").symlink_to(store.path.parent)
    with closing(store.open(events[0])) as journal:
        journal.append(events[0])
        other = RunStore(tmp_path / "link" / "runs.db")
        assert other.summary("a").status == "running"
        for refused in (lambda: other.open(events[0]), lambda: other.delete("a"), lambda: other.save(events)):
            with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match=LIVE):
                pool.submit(refused).result()
    assert other.summary("a").status == "cut_off"
    other.delete("a")
    assert "a" not in store


@needs_fork
def test_a_run_is_live_just_as_long_as_its_process(store):
    started = RunStarted("a", "Add.")
    listening, telling = os.pipe()

    def hold():
        journal = store.open(started)
        journal.append(started)
        write(store, run_events("b"))  # Another run's end must not free this one.
        store.runs()
        os.write(telling, b".")
        time.sleep(60)

    child = fork(hold)
    os.close(telling)
    try:
        assert os.read(listening, 1)
        assert store.summary("a").status == "running"
        with pytest.raises(ValueError, match=LIVE):
            store.open(started)
        with pytest.raises(ValueError, match=LIVE):
            store.delete("a")
    finally:
        os.close(listening)
        os.kill(child, signal.SIGKILL)
        exit_status(child)
    with closing(store.open(started)) as journal:
        assert journal.recorded == (started,)
    store.close()
    assert {file.name for file in store.path.parent.iterdir()} == {"runs.db"}


@needs_fork
def test_a_forked_child_neither_owns_nor_frees_its_parents_run(store):
    started = RunStarted("a", "Add.")

    def meddle():
        journal.close()
        with pytest.raises(ValueError, match=LIVE):
            store.open(started)

    with closing(store.open(started)) as journal:
        assert exit_status(fork(meddle)) == 0


def test_a_finished_run_can_be_replayed_by_many_at_once(store):
    events = run_events("a")
    store.save(events)
    assert store.open(events[0]).recorded == store.open(events[0]).recorded == events


@needs_fork
def test_eight_processes_lose_nothing(store):
    def work(worker):
        for number in range(25):
            write(store, run_events(f"{worker}-{number}", notes=["Think."]))

    children = [fork(lambda worker=worker: work(worker)) for worker in range(8)]
    assert [exit_status(child) for child in children] == [0] * 8
    ids = [run.run_id for run in store.runs(None)]
    assert len(ids) == 200
    assert all(store.events(run_id) == run_events(run_id, notes=["Think."]) for run_id in ids)


def test_threads_share_one_store(store):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: write(store, run_events(str(number))), range(20)))
    assert store.overview().passed == 20


def test_runs_are_listed_newest_first_and_counted(store):
    assert (store.runs(), store.overview().approval_rate) == ([], None)
    store.save(run_events("a"))
    store.save(run_events("b", notes=["x", "y"]))
    store.save(run_events("c", notes=["x"], ending="max_trials"))
    store.save(run_events("d", ending="model_error"))
    store.save(run_events("e", "long " * 100, ending=None))

    assert [(run.run_id, run.finished) for run in store.runs(3)] == [("e", False), ("d", False), ("c", True)]
    (run,) = store.runs(1, offset=3)
    assert (run.status, run.trials, run.score, run.calls, run.tokens, run.seconds) == ("passed", 3, 1, 3, 330, 1.5)
    assert len(store.summary("e").task) == 200
    overview = store.overview()
    assert (overview.runs, overview.approval_rate, overview.trials_needed) == (5, 2 / 3, {1: 1, 3: 1})


def test_save_extends_a_run_but_never_rewrites_it(store):
    events = run_events("a", notes=["Think."])
    for end in (3, 3, len(events), 2):
        store.save(events[:end])
    assert (store.events("a"), store.summary("a").status) == (events, "passed")
    with pytest.raises(ValueError, match="stored with other events"):
        store.save(run_events("a", notes=["Think again."]))
    with pytest.raises(ValueError, match="begin with its RunStarted"):
        store.save(events[1:])
    with pytest.raises(TypeError, match="not a str"):
        store.save([*run_events("b"), "junk"])
    assert (store.events("a"), "b" in store) == (events, False)


def test_a_deleted_run_is_gone_and_its_id_is_free(store):
    store.save(run_events("a", notes=["Think."]))
    store.delete("a")
    for ask in (store.events, store.delete, store.summary):
        with pytest.raises(ValueError, match="no run 'a'"):
            ask("a")
    store.save(run_events("a", "Another."))
    assert store.events("a") == run_events("a", "Another.")


def test_odd_text_stays_text(store):
    events = run_events("'; DROP TABLE runs; -- ../é", 'NUL \0, lone \udc80, "quotes"')
    store.save(events)
    assert store.events(store.runs()[0].run_id) == events


@pytest.mark.parametrize("run_id", [KEY, "lone \udc80"], ids=ascii)
def test_an_id_that_cannot_be_stored_is_refused(store, run_id):
    with pytest.raises(ValueError, match="Choose another"):
        store.save(run_events(run_id))


def test_keys_never_reach_the_file(tmp_path, monkeypatch):
    secret = "zq81-plain-secret-77x"
    monkeypatch.setenv("SERVICE_TOKEN", secret)
    store = RunStore(tmp_path / "runs.db", settings={"api_base": f"https://me:{secret}@host/v1"})
    reply = code(f"print({secret!r})\nfinal_answer([{KEY!r}])")
    agent = make_agent(
        reply,
        evaluators=[lambda given: (False, f"{given} {secret}")],
        reflection_model=lambda _: f"Use {secret}.",
        max_trials=2,
        store=store,
        lessons=store.path,
    )
    assert agent.run(f"Call it with {secret}.", run_id="a").output == ["[redacted]"]
    written = bytes_in(tmp_path)
    assert b"Call it with [redacted]" in written
    assert not any(part in written for part in (b"zq81", KEY[3:].encode(), KEY[3:].lower().encode()))
    assert agent.run(f"Call it with {secret}.", run_id="a").output == ["[redacted]"]


def test_a_store_can_be_sent_to_another_process(store):
    store.save(run_events("a"))
    assert "a" in pickle.loads(pickle.dumps(store))


def test_a_models_own_key_quoted_in_the_task_never_reaches_the_file(store, tmp_path):
    agent = make_agent(answer("wrong"), evaluators=[never], max_trials=1, store=store, lessons=store.path)
    agent.model.api_key = "own-7c41e9d0b2"
    agent.run("Why is own-7c41e9d0b2 refused?")
    assert b"Why is [redacted] refused?" in bytes_in(tmp_path)
    assert b"7c41e9d0b2" not in bytes_in(tmp_path)


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_all_that_a_live_run_writes_is_private(tmp_path):
    modes = {}

    def look(given):
        modes.update({file.name: file.stat().st_mode & 0o777 for file in tmp_path.iterdir()})
        return True

    make_agent(answer(1), evaluators=[look], store=tmp_path / "runs.db", lessons=tmp_path / "lessons.db").run("Go.")
    assert any("-lock-" in name for name in modes) and "lessons.db" in modes
    assert set(modes.values()) == {0o600}


def test_extending_a_run_after_each_event_stores_what_saving_it_would(tmp_path):
    store, events, progress = RunStore(tmp_path / "runs.db"), run_events("a", notes=["Think."]), Progress()
    for event in events:
        progress.record(event)
        store.extend(progress, settings={"row": 7})
    store.extend(progress)
    assert (store.events("a"), store.settings("a"), store.summary("a").finished) == (events, {"row": 7}, True)


def test_extending_refuses_a_run_that_went_another_way(tmp_path):
    store, events = RunStore(tmp_path / "runs.db"), run_events("a")
    store.save([events[0], replace(events[1], seconds=99)])
    with pytest.raises(ValueError, match="stored with other events"):
        store.extend(Progress(events))
    assert len(store.events("a")) == 2
