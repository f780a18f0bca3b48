"""The workspace's part in a run."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import Event, RunComplete, VerdictGiven
from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut, printable
from reflexion_agent.support.identity import digest
from reflexion_agent.support.redaction import redact
from reflexion_agent.tools.workspace import open_files
from reflexion_agent.tools.workspace.baseline import Baseline, unfinished_run
from reflexion_agent.tools.workspace.coverage import fingerprint, repository_outside
from reflexion_agent.tools.workspace.entries import (
    Tree,
    changes_between,
    differing_files,
    in_short,
    repository_of,
)
from reflexion_agent.tools.workspace.history import History, Snapshot, check_folder
from reflexion_agent.tools.workspace.timeline import Timeline, named

MAX_DIFF_CHARS = 20_000
MAX_DIFF_FILES = 100


class Workspace(Hook):
    """Undoes each failed trial's changes to a folder. Only a run that passes leaves an attempt's files there."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = check_folder(folder)
        self._history = History(self.folder)
        self._repository = repository_outside(self.folder)
        self._trials: dict[int, Snapshot] = {}
        self._in_place = 0
        """The trial whose files are in the folder and wait for a verdict."""
        self._settled = False
        self._lock = threading.Lock()
        self._lasting_calls: set[object] | None = None
        """Those under way in the attempt, or None between attempts."""

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        self._state = state
        with self._history.locked():
            self._continue() if state.trials else self._start()
            try:
                if state.best and state.best.status == "success":
                    self._put_back_passed(self._trials[state.best.number])
                yield
            finally:
                self._settle()
                self._baseline.close()
                self._timeline.sum_up()

    def before_attempt(self, trial: int, fresh: bool) -> None:
        if fresh and trial > 1:
            for path in sorted(open_files.held_for_writing(self.folder) & self._baseline.seen.keys()):
                if open_files.is_database(self.folder / path):
                    open_files.require_no_transaction(self.folder / path)
        self._baseline.go_to({} if fresh else self._timeline.work_of(self._trials[trial - 1]), "attempt")
        self._before, self._uncopied_before = self._baseline.tree, self._uncopied()
        self._lasting_calls = set()

    @contextmanager
    def during_lasting_call(self) -> Iterator[None]:
        call = object()
        with self._lock:
            if self._lasting_calls is not None:
                self._baseline.hand_to("lasting")
                self._lasting_calls.add(call)
        try:
            yield
        finally:
            # The call has been made, so it must not seem to fail. If the disk does, the turn ends at the next look.
            with self._lock, suppress(OSError):
                if self._lasting_calls and call in self._lasting_calls:
                    self._lasting_calls.remove(call)
                    self._baseline.hand_to("lasting" if self._lasting_calls else "attempt")

    def after_attempt(self, trial: int, attempt: Attempt) -> Attempt:
        self._end_attempt()
        self._baseline.hand_to("attempt")  # What the checks write is the trial's too.
        not_undone = tuple(map(printable, self._keep_what_must_stay()))
        before, now = self._baseline.tree, self._baseline.seen
        paths = in_short(differing_files(before, now))
        changed, diff = tuple(map(printable, paths)), self._diff(paths, before, now)
        attempt = replace(attempt, changed=changed, diff=diff, not_undone=not_undone)
        undo = changes_between(now, before)
        self._trials[trial] = self._timeline.keep(now, "trial", trial=trial, mark=_mark_of(attempt), undo=undo)
        self._in_place = trial
        return attempt

    def before_verdict(self, trial: int) -> None:
        if self._in_place != trial:
            self._baseline.go_to(self._timeline.work_of(self._trials[trial]), "attempt")

    def on_event(self, event: Event) -> None:
        if isinstance(event, VerdictGiven):
            self._in_place = 0
            if self._state.trials[-1].status == "success":
                self._baseline.accept()
            else:
                self._baseline.hand_to("others")

    def before_end(self, ending: RunComplete) -> RunComplete:
        """Settles now, since once the end is stored a resume only replays, and could mend nothing."""
        self._settle()
        failed = [trial for trial in self._state.trials if trial.status != "success"]
        for phrase in (phrase for trial in failed for phrase in trial.attempt.not_undone):
            numbers = [str(trial.number) for trial in failed if phrase in trial.attempt.not_undone]
            self._timeline.tell(f"Not undone after trial{'s' if numbers[1:] else ''} {named(numbers)}: {phrase}.")
        best = self._state.best
        if best and best.attempt.changed and not self._state.passed:
            command = self._history.restore_command(self._trials[best.number].number)
            advice = f"The attempts' changes to files were undone. To get those of the best, trial {best.number}"
            ending = replace(ending, error=f"{ending.error or ''} {advice}: {printable(command)}".lstrip())
        return replace(ending, set_aside=tuple(self._timeline.notices))

    def _settle(self) -> None:
        self._end_attempt()
        if not (self._settled or self._state.passed):
            try:
                self._baseline.go_to({}, "others")
                self._timeline.note_undone()
            except OSError as error:
                command = self._history.restore_command(self._timeline.snapshots[0].number)
                raise OSError(
                    f"{self.folder} could not be put back, and may hold an attempt's changes. The cause is: {error}\n"
                    f"After you fix that, this command restores the folder as the run found it: {command}"
                ) from error
        self._settled = True

    def _end_attempt(self) -> None:
        """A call that was left behind has no say from here on."""
        with self._lock:
            self._lasting_calls = None

    def _put_back_passed(self, trial: Snapshot) -> None:
        """Its queued calls may have changed some of its files since, and those changes stay."""
        self._baseline.hand_to("others")
        kept, before = self._baseline.tree, self._timeline.undoing(trial)
        work = {path: entry for path, entry in self._timeline.work_of(trial).items() if kept.get(path) == before[path]}
        self._baseline.go_to(work, "lasting")

    def _keep_what_must_stay(self) -> list[str]:
        """Says what the attempt did that no rollback will undo."""
        lasting = in_short(differing_files(self._before, self._baseline.tree))
        staying = self._baseline.adopt_what_must_stay(open_files.held_for_writing(self.folder))
        written = [path for path in staying if not repository_of(path)]
        uncopied = [path for path, mark in self._uncopied().items() if mark != self._uncopied_before[path]]
        # Objects that nothing refers to, as after `git add`, change nothing.
        touched = [path for path in staying if ".git/objects/" not in path] + uncopied
        repositories = dict.fromkeys(filter(None, map(repository_of, touched)))
        phrases = {
            "the changes to {}, where a tool that is called only once wrote": lasting,
            "what was written to {}, which a program has open": written,
            "a commit or other change in the git repository {}": list(repositories),
            "the changes to {}, of which there is no copy": [path for path in uncopied if not repository_of(path)],
        }
        return [phrase.format(named(paths)) for phrase, paths in phrases.items() if paths]

    def _uncopied(self) -> dict[str, int | None]:
        coverage = self._timeline.coverage
        marks = {path: fingerprint(self.folder, path) for path in (*coverage.rebuilt, *coverage.unsaved)}
        if repository := self._repository:
            marks[str(repository)] = fingerprint(repository, "HEAD", "logs", "refs/heads", "refs/tags")
        return marks

    def _diff(self, paths: list[str], old: Tree, new: Tree) -> str:
        """Without ignored files, which often hold secrets."""
        vault = self._history.vault
        ignored = self._timeline.coverage.ignored(paths, vault)
        paths = [path for path in paths if path not in ignored]
        diff = vault.diff(paths[:MAX_DIFF_FILES], old, new) if paths else ""
        if len(paths) > MAX_DIFF_FILES:
            diff += f"[{len(paths) - MAX_DIFF_FILES:,} more files]\n"
        return cut(redact(diff), MAX_DIFF_CHARS)

    def _start(self) -> None:
        """With no trial on record, a run is new unless the folder's last run was this one, and was killed."""
        run_id, task = self._state.started.run_id, digest(redact(self._state.started.task))
        killed = unfinished_run(self._history)
        if self._state.events and killed:
            self._timeline = Timeline.load(self._history, killed)
            if (self._timeline.snapshots[0].run_id, self._timeline.snapshots[0].mark) == (run_id, task):
                self._baseline = Baseline.resumed(self._timeline)
                return
        self._timeline = timeline = Timeline.begin(self._history, run_id, task)
        # A check may try the folder before the first attempt, and what it writes must not count as the user's.
        self._baseline = Baseline(timeline, timeline.found, timeline.found, "attempt")
        if killed:
            command = self._history.restore_command(killed)
            timeline.tell(f"The last run here was cut off, and may have left changes. To get what it found: {command}")

    def _continue(self) -> None:
        """An id may recur with another store, so this is the newest run of that id which made these very attempts."""
        run_id = self._state.started.run_id
        attempts = {(trial.number, _mark_of(trial.attempt)) for trial in self._state.trials}
        runs: dict[int, dict[int, Snapshot]] = {}
        for snapshot in self._history.snapshots():
            if snapshot.run_id == run_id and (snapshot.trial, snapshot.mark) in attempts:
                runs.setdefault(snapshot.start, {})[snapshot.trial] = snapshot
        start = max((start for start, trials in runs.items() if len(trials) == len(attempts)), default=None)
        if start is None:
            raise ValueError(
                f"The files of the run {run_id!r} are not on record for {self.folder}. "
                "Go on with the workspace and the REFLEXION_DATA_DIR that it began with, or start a new run."
            )
        self._trials, self._timeline = runs[start], Timeline.load(self._history, start)
        self._baseline = Baseline.resumed(self._timeline)


def _mark_of(attempt: Attempt) -> str:
    """Made of the ids in the diff, since a store may redact the rest."""
    return digest([len(attempt.changed), re.findall(r"^index \S+", attempt.diff, re.MULTILINE)])
