"""Kills, other runs and people."""

import json
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from reflexion_agent.tools.workspace.history import History
from reflexion_agent.tools.workspace.timeline import Timeline
from reflexion_agent.tools.workspace.vault import GitError, Vault
from tests.tools.workspace.rig import Run, command_in, contents, loop, nothing, texts, write


class Killed(BaseException):
    pass


@contextmanager
def killable():
    """Gives a function that ends a run as a kill would: with no last rollback."""

    def die(*_):
        raise Killed

    def kill():
        patch.setattr(Timeline, "look", die)
        die()

    with pytest.raises(Killed), pytest.MonkeyPatch.context() as patch:
        yield kill


def test_ctrl_c_leaves_the_folder_as_it_was_and_saves_the_unfinished_attempt(folder, caplog, reflexion):
    with suppress(KeyboardInterrupt), Run(folder).live() as run:
        run.trial(lambda: write(folder, {"a": "1"}))
        run.hook.before_attempt(2, True)
        write(folder, {"b": "half"})
        raise KeyboardInterrupt
    assert texts(folder) == {}
    reflexion(*command_in(caplog.messages[0]))
    assert texts(folder) == {"b": "half"}


def test_a_persons_edit_comes_back_with_the_command_that_is_logged(folder, caplog, reflexion):
    write(folder, {"a": "0", "my notes/-to do": "old"})
    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"a": "1"}), judge=lambda: write(folder, {"my notes/-to do": "mine"}))
        run.trial(lambda: write(folder, {"a": "2"}), score=1)
    assert texts(folder) == {"a": "2", "my notes/-to do": "old"}
    assert reflexion(*command_in(caplog.messages[0]))[0] == 0
    assert texts(folder) == {"a": "2", "my notes/-to do": "mine"}


def test_every_trial_can_be_got_back_and_a_restore_undone(folder, reflexion, monkeypatch):
    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"deep/one": "1", "deep/other": "1"}))
        run.trial(lambda: write(folder, {"two\x1b": "2"}))
    monkeypatch.chdir(folder)
    rows = json.loads(reflexion("workspace", "list", "--json")[1])
    assert [(row["number"], row["what"]) for row in rows] == [(1, "start"), (2, "trial 1"), (3, "trial 2")]
    assert "job  trial 2   two\\x1b\n" in reflexion("workspace", "list")[1]

    write(folder, {"later": "mine"})
    assert reflexion("workspace", "restore", 2)[1] == "Restored. What was there is snapshot 4.\n"
    assert texts(folder) == {"deep/one": "1", "deep/other": "1", "later": "mine"}
    reflexion("workspace", "restore", 3)
    assert texts(folder) == {"two\x1b": "2", "later": "mine"}
    reflexion("workspace", "restore", 1)
    assert texts(folder) == {}
    reflexion("workspace", "restore", 4)
    reflexion("workspace", "restore", 2, "./deep/one")
    assert texts(folder) == {"later": "mine", "deep/one": "1"}

    for args, message in {(99,): "no snapshot 99", (2, "typo"): "typo is not in", (2, "../x"): "not in"}.items():
        status, _, error = reflexion("workspace", "restore", *args)
        assert status == 2
        assert message in error


def test_a_deleted_folder_comes_back_until_it_is_forgotten(folder, reflexion):
    write(folder, {"a": "0"})
    with Run(folder).live():
        pass
    shutil.rmtree(folder)
    reflexion("workspace", "restore", 1, "--folder", folder)
    assert reflexion("workspace", "forget", "--yes", "--folder", folder)[0] == 0
    assert texts(folder) == {"a": "0"}
    assert not History(folder).home.exists()
    assert "No snapshots" in reflexion("workspace", "list", "--folder", folder)[1]


@pytest.mark.parametrize("finished", [0, 1])
def test_a_run_killed_in_an_attempt_goes_on_without_its_mess(folder, finished):
    write(folder, {"a": "0"})
    run = Run(folder)
    with killable() as kill, run.live():
        for _ in range(finished):
            run.trial(lambda: write(folder, {"a": "1"}))
        run.trial(lambda: (write(folder, {"mess": "x"}), kill()))
    assert "mess" in texts(folder)
    with run.live():
        run.trial(lambda: write(folder, {"b": "2"}), score=1)
    assert texts(folder) == {"a": "0", "b": "2"}


def test_a_kill_does_not_swallow_the_warning_of_an_earlier_rollback(folder, caplog):
    run = Run(folder)
    with killable() as kill, run.live():
        run.trial(lambda: write(folder, {"notes": "mine"}))
        run.trial(kill)
    with run.live():
        run.trial(score=1)
    assert [warning.partition(".")[0] for warning in caplog.messages] == [
        "Set aside the changes made to notes during trial 1"
    ]


@pytest.mark.parametrize("resumed", [True, False])
@pytest.mark.parametrize("replaced", range(3))
def test_a_rollback_that_is_killed_is_finished_by_the_next_run(folder, monkeypatch, replaced, resumed):
    write(folder, {"a": "0", "b/c": "0", "d": "0"})
    found, run, copier, steps = contents(folder), Run(folder), Vault.copier, iter(range(replaced))
    with killable() as kill, run.live(), monkeypatch.context() as patch:
        run.trial(lambda: (shutil.rmtree(folder / "b"), write(folder, {"a": "1", "b": "1", "d": "1", "e/f": "1"})))

        @contextmanager
        def dying_copier(vault):
            with copier(vault) as copy:
                yield lambda blob, file: kill() if next(steps, None) is None else copy(blob, file)

        patch.setattr(Vault, "copier", dying_copier)
        run.trial()
    assert contents(folder) != found
    with (run if resumed else Run(folder, "another")).live() as run:
        run.trial(score=1)
    assert contents(folder) == found


def test_a_reopened_run_judges_its_own_files(folder, caplog):
    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"a": "1"}))
    write(folder, {"a": "days later"})
    with run.live():
        run.hook.before_verdict(1)
        assert texts(folder) == {"a": "1"}
        assert "a outside any finished attempt" in caplog.messages[-1]
    assert texts(folder) == {"a": "days later"}


def test_runs_that_share_an_id_are_told_apart(folder):
    first, second = Run(folder), Run(folder)
    with first.live():
        first.trial(lambda: write(folder, {"first": "1"}))
    with second.live():
        second.trial(lambda: write(folder, {"second": "2"}))
    with first.live():
        first.hook.before_verdict(1)
        assert set(texts(folder)) == {"first"}


def test_another_task_under_a_killed_runs_id_takes_the_folder_as_it_is(folder, caplog):
    with killable() as kill, Run(folder).live():
        kill()
    write(folder, {"mine": "x"})
    with Run(folder, task="Another task.").live() as run:
        run.trial()
    assert texts(folder) == {"mine": "x"}
    assert "was cut off" in caplog.messages[0]


def test_a_run_cannot_go_on_in_another_folder(folder, tmp_path):
    with Run(folder).live() as run:
        run.trial(lambda: write(folder, {"a": "1"}))
    run.folder = tmp_path / "other"
    write(run.folder, {"mine": "x"})
    with pytest.raises(ValueError, match="not on record"), run.live():
        pass
    assert texts(run.folder) == {"mine": "x"}


def test_one_run_at_a_time_in_a_folder_above_it_or_below_it(folder, reflexion):
    write(folder, {"a/inner/x": "", "b/x": ""})
    (folder / "alias").symlink_to("a")
    with Run(folder / "a").live():
        for other in ("a", "alias", "a/inner", "."):
            with pytest.raises(ValueError, match="Another run"), Run(folder / other).live():
                pass
        assert "Another run" in reflexion("workspace", "restore", 1, "--folder", folder / "a")[2]
        with Run(folder / "b").live():
            pass
    with Run(folder).live():
        pass


def fill_the_disk(patch, method, times):
    works, failures = getattr(Vault, method), iter(range(times))

    def fail(*args):
        if next(failures, None) is not None:
            raise GitError("No space left on device")
        return works(*args)

    patch.setattr(Vault, method, fail)


@pytest.mark.parametrize("method", ["add_files", "copier"])
def test_a_disk_that_stays_full_is_an_error_that_says_what_is_where(folder, monkeypatch, reflexion, method):
    write(folder, {"a": "0"})
    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"may hold an attempt's .* No space") as raised:
        loop(folder, lambda: (write(folder, {"a": "half", "b": "1"}), fill_the_disk(patch, method, 99)), nothing).run(
            "Go."
        )
    assert texts(folder)["a"] == "half"
    assert reflexion(*command_in(str(raised.value)))[0] == 0
    assert texts(folder) == {"a": "0"}


def test_a_disk_that_was_full_for_one_snapshot_leaves_the_folder_put_back(folder, monkeypatch):
    write(folder, {"a": "0"})
    with pytest.raises(OSError, match="No space"):
        loop(folder, lambda: (write(folder, {"a": "half"}), fill_the_disk(monkeypatch, "add_files", 3))).run("Go.")
    assert texts(folder) == {"a": "0"}


@pytest.fixture
def first_format(tmp_path):
    """A run that waits for approval of trial 2, whose files are in the folder. `.env` is ignored, and has no copy."""
    shutil.unpack_archive(Path(__file__).parent / "fixture/version-1.zip", tmp_path)
    home = History(tmp_path / "project").home
    home.parent.mkdir(parents=True)
    (tmp_path / "history").rename(home)
    return {".env": "mine", ".gitignore": ".env\n"}


def test_snapshots_of_the_first_format_are_listed_and_restored(folder, first_format, reflexion):
    rows = json.loads(reflexion("workspace", "list", "--json", "--folder", folder)[1])
    listed = [(row["what"], row["changed"]) for row in rows]
    assert listed == [("start", []), ("trial 1", ["a", "new1"]), ("trial 2", ["a", "new2"])]
    for number, files in {2: {"a": "1", "new1": "1"}, 1: {"a": "0"}, 3: {"a": "2", "new2": "2"}}.items():
        assert reflexion("workspace", "restore", number, "--folder", folder)[0] == 0
        assert texts(folder) == first_format | files


@pytest.mark.parametrize(("feedback", "files"), [(None, {"a": "2", "new2": "2"}), ("No.", {"a": "0"})])
def test_a_run_of_the_first_format_is_reopened(folder, first_format, tmp_path, feedback, files):
    def approved(answer):
        return True

    assert loop(folder, nothing, check=approved, store=tmp_path / "runs.db").reopen("job", feedback).success
    assert texts(folder) == first_format | files
