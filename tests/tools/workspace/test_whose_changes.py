"""A rollback undoes the attempt's changes, and not those of the user or of a call that is made only once."""

import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from pathlib import Path

import pytest

from reflexion_agent import Verdict
from reflexion_agent.events import AttemptFinished, VerdictGiven
from reflexion_agent.tools import deferred, once
from tests.tools.workspace.rig import command_in, commit, contents, git, loop, nothing, texts, write


def attempts_of(folder, *works, **options):
    events = []
    result = loop(folder, *works, on_event=events.append, **options).run("Go.")
    return result, [event.attempt for event in events if isinstance(event, AttemptFinished)]


@pytest.fixture
def waiting(folder, tmp_path):
    """A run whose attempt waits for approval. Gives the result, and a function that reopens the run."""
    write(folder, {"a": "0", "notes": "old", "spare": "old", "old/x": "0"})
    answers = [None]
    options = {"check": lambda _: Verdict(answers[-1]), "store": tmp_path / "runs.db"}

    def work():
        write(folder, {"a": "1", "new/x": "1"})
        shutil.rmtree(folder / "old")

    def reopen(feedback=None):
        answers.append(True)
        return loop(folder, lambda: write(folder, {"b": "2"}), **options).reopen("job", feedback)

    return loop(folder, work, nothing, **options).run("Go.", run_id="job"), reopen


def test_edits_made_while_a_run_waits_are_kept_on_approval(folder, waiting):
    assert texts(folder) == {"a": "0", "notes": "old", "spare": "old", "old/x": "0"}
    write(folder, {"notes": "mine", "old/mine": "mine"})
    (folder / "spare").unlink()
    result = waiting[1]()
    assert (result.success, result.get("set_aside")) == (True, None)
    assert texts(folder) == {"a": "1", "new/x": "1", "notes": "mine", "old/mine": "mine"}


def test_an_edit_that_the_approved_attempt_replaces_is_saved_and_named(folder, waiting, reflexion):
    write(folder, {"a": "mine"})
    (notice,) = waiting[1]().set_aside
    assert texts(folder)["a"] == "1"
    reflexion(*command_in(notice))
    assert (texts(folder)["a"], texts(folder)["new/x"]) == ("mine", "1")


def test_an_attempt_that_is_looked_at_and_rejected_is_undone(folder, waiting, reflexion):
    reflexion(*command_in(waiting[0].error))
    write(folder, {"notes": "mine", "new/mine": "mine"})
    assert waiting[1]("No.").success
    assert texts(folder) == {"a": "0", "b": "2", "notes": "mine", "spare": "old", "old/x": "0", "new/mine": "mine"}


def test_an_edit_made_while_a_check_waits_and_then_passes_is_kept(folder):
    loop(folder, lambda: write(folder, {"a": "1"}), check=lambda _: not write(folder, {"b": "mine"})).run("Go.")
    assert texts(folder) == {"a": "1", "b": "mine"}


def test_an_edit_between_trials_is_kept_unless_it_builds_on_the_failed_one(folder):
    write(folder, {"a": "0"})

    def edit(event):
        if isinstance(event, VerdictGiven) and event.trial == 1:
            write(folder, {"notes": "mine", "a": "1, and mine"})

    result = loop(folder, lambda: write(folder, {"a": "1"}), nothing, on_event=edit).run("Go.")
    assert texts(folder) == {"a": "0", "notes": "mine"}
    assert result.set_aside[0].endswith(" -- a")


@pytest.mark.parametrize("passes", [True, False])
def test_an_edit_during_a_failed_attempt_is_saved_and_named(folder, caplog, reflexion, passes):
    write(folder, {"notes": "old"})
    result = loop(
        folder, lambda: write(folder, {"notes": "mine"}), nothing, check=lambda a: passes and a == "last"
    ).run("Go.")
    assert result.set_aside == caplog.messages
    assert result.set_aside[0].startswith("Set aside the changes made to notes during trial 1.")
    reflexion(*command_in(result.set_aside[0]))
    assert texts(folder) == {"notes": "mine"}


def test_many_rollbacks_give_one_warning_that_names_every_file(folder, caplog, reflexion):
    works = [lambda number=number: write(folder, {"a": str(number), f"new{number}": ""}) for number in range(5)]
    result = loop(folder, *works, check=lambda _: False).run("Go.")
    (warning,) = caplog.messages
    assert "a, new0, new1, new2, new3, new4 during failed trials" in warning
    assert "trial 5   a, new4" in reflexion(*command_in(warning))[1]
    reflexion(*command_in(result.set_aside[2]))
    assert texts(folder) == {"a": "2", "new2": ""}


def test_what_a_check_writes_each_time_is_not_warned_of_each_time(folder, caplog):
    loop(folder, *[nothing] * 5, check=lambda answer: bool(write(folder, {".coverage": str(answer)}))).run("Go.")
    assert [".coverage" in warning for warning in caplog.messages] == [True, True]


@pytest.mark.parametrize("command", ["add --all", "mv a z", "reset --hard", "stash"])
def test_what_is_staged_goes_back_with_the_files(folder, command):
    write(folder, {"a": "0", "b": "0"})
    commit(folder)
    write(folder, {"b": "staged"})
    git(folder, "add", "b")
    write(folder, {"b": "not staged"})
    loop(folder, lambda: (write(folder, {"a": "1"}), git(folder, *command.split())), nothing).run("Go.")
    assert (git(folder, "status", "--short"), git(folder, "show", ":b")) == ("MM b\n", "staged")


def test_approval_does_not_stage_the_reverse_of_a_commit_made_meanwhile(folder, tmp_path):
    write(folder, {"a": "0", "b": "0"})
    commit(folder)
    answers = [True, None]
    options = {"check": lambda _: Verdict(answers.pop()), "store": tmp_path / "runs.db"}
    agent = loop(folder, lambda: (write(folder, {"a": "1"}), git(folder, "add", "a")), **options)
    agent.run("Go.", run_id="job")
    write(folder, {"b": "mine"})
    git(folder, "commit", "-am", "Mine")
    assert agent.reopen("job").success
    assert git(folder, "status", "--short") == " M a\n"


def ticket_saver(folder, then=nothing):
    @once
    def save_ticket(name):
        write(folder, {f"tickets/{name}": "open"})
        then()
        return "Saved."

    return save_ticket


@pytest.mark.parametrize("passes", [True, False])
def test_what_a_once_tool_saved_outlasts_every_rollback(folder, passes):
    save_ticket = ticket_saver(folder)

    def first():
        write(folder, {"tickets/draft": "1"})
        save_ticket("7")
        write(folder, {"tickets/7": "spoilt", "after": "1"})

    _, attempts = attempts_of(folder, first, lambda: save_ticket("7"), check=lambda a: passes and a == "last")
    assert texts(folder) == {"tickets/7": "open"}
    assert attempts[0].not_undone == ("the changes to tickets/7, where a tool that is called only once wrote",)
    assert (attempts[1].changed, attempts[1].not_undone) == ((), ())


def test_once_calls_that_overlap_all_last(folder):
    both = threading.Barrier(2, timeout=60)
    save_ticket = ticket_saver(folder, both.wait)

    def first():
        write(folder, {"before": "1"})
        with ThreadPoolExecutor() as pool:
            for call in [pool.submit(copy_context().run, save_ticket, name) for name in "78"]:
                call.result()
        write(folder, {"after": "1"})

    loop(folder, first, nothing).run("Go.")
    assert texts(folder) == {"tickets/7": "open", "tickets/8": "open"}


def killed_job(folder, when):
    save_ticket = ticket_saver(folder, lambda: when == "in the call" and os._exit(9))

    def work():
        write(folder, {"mess": "1"})
        save_ticket("7")
        write(folder, {"more mess": "1"})
        os._exit(9)

    return loop(folder, work if when else nothing, store=folder.parent / "runs.db").run("Go.", run_id="job")


@pytest.mark.parametrize("when", ["in the call", "after the call"])
def test_what_a_once_tool_saved_outlasts_a_kill(folder, when):
    program = f"from {__name__} import *; killed_job(Path({str(folder)!r}), {when!r})"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3]).returncode == 9
    assert killed_job(folder, None).success
    assert texts(folder) == {"tickets/7": "open"}


def test_what_a_deferred_call_wrote_stays_when_the_next_one_fails(folder):
    @deferred
    def publish(name):
        write(folder, {name: "published"})

    result = loop(folder, lambda: (write(folder, {"a": "1"}), publish("page"), publish("page/below"))).run("Go.")
    assert (result.stop_reason, texts(folder)) == ("effect_failed", {"page": "published"})


@pytest.mark.parametrize("deleted", ["vendor", "vendor/lib/.git", "vendor/lib/.git/objects", ".git"])
def test_a_deleted_repository_comes_back_with_its_history(folder, deleted):
    write(folder, {"a": "1", "vendor/lib/b": "1"})
    commit(folder / "vendor/lib")
    commit(folder)
    found = contents(folder)
    _, (attempt, _) = attempts_of(folder, lambda: shutil.rmtree(folder / deleted), nothing)
    assert contents(folder) == found
    assert attempt.changed[0].endswith(".git")
    assert attempt.not_undone == ()


def test_a_repository_that_is_begun_anew_or_made_by_a_trial_is_undone(folder):
    write(folder, {"old/a": "1", "new/a": "1"})
    commit(folder / "old")
    found = contents(folder)

    def work():
        shutil.rmtree(folder / "old/.git")
        for name in ("old", "new"):
            write(folder, {f"{name}/a": "2"})
            commit(folder / name)

    attempts_of(folder, work, nothing)
    assert contents(folder) == found


@pytest.mark.parametrize(("repository", "workspace"), [("", ""), ("app", ""), ("", "app")])
def test_a_commit_stays_and_is_named(folder, reflexion, repository, workspace):
    write(folder, {"app/a": "0"})
    commit(folder / repository)

    def work():
        write(folder, {"app/a": "1"})
        git(folder / repository, "commit", "-am", "Trial")

    result, attempts = attempts_of(folder / workspace, work, lambda: git(folder / repository, "status"))
    (phrase,) = attempts[0].not_undone
    assert phrase.startswith("a commit")
    assert f"Not undone after trial 1: {phrase}." in result.set_aside
    assert (attempts[1].not_undone, (folder / "app/a").read_text()) == ((), "0")
    reflexion("workspace", "restore", 1, "--folder", folder / workspace)
    assert git(folder / repository, "log", "--format=%s") == "Trial\nStart\n"
    if not workspace:
        reflexion("workspace", "restore", 1, Path(repository, ".git"), "--folder", folder)
        assert git(folder / repository, "log", "--format=%s") == "Start\n"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")
def test_a_repository_of_another_owner_is_put_back(folder):
    write(folder, {".gitignore": "*.cfg", "a": "0", "app.cfg": "0"})
    commit(folder, "app.cfg")
    for path in (folder, *folder.rglob("*")):
        os.chown(path, 4321, 4321)
    found = contents(folder)
    assert attempts_of(folder, lambda: write(folder, {"a": "1", "app.cfg": "1"}), nothing)[0].success
    assert contents(folder) == found
    assert (folder / "a").stat().st_uid == 4321
