"""The workspace's part in a run."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import Event, LimitReached, VerdictGiven
from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut, printable
from reflexion_agent.support.identity import digest
from reflexion_agent.support.redaction import redact
from reflexion_agent.tools.workspace.entries import Changes, changes_between, worth_showing
from reflexion_agent.tools.workspace.history import History, check_folder
from reflexion_agent.tools.workspace.timeline import Timeline

MAX_DIFF_CHARS = 20_000
MAX_DIFF_FILES = 100

_UNFINISHED = "unfinished"


class Workspace(Hook):
    """Starts each fresh trial from the folder as the run found it, and ends with the returned attempt's files."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = check_folder(folder)
        self._history = History(self.folder)
        self._trials: dict[int, Changes] = {0: {}}
        """What each trial changed. Trial 0 is the folder as the run found it."""
        self._settled = False

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        self._state = state
        with self._history.locked():
            self._timeline = self._continued(state) if state.trials else self._started(state)
            self._history.write(_UNFINISHED, self._timeline.snapshots[0].start)
            try:
                if state.trials:
                    self._settle()
                yield
            finally:
                self._settle()
                self._history.erase(_UNFINISHED)

    def before_attempt(self, trial: int, fresh: bool) -> None:
        self._go_to(0 if fresh else trial - 1)

    def after_attempt(self, trial: int, attempt: Attempt) -> Attempt:
        found, now = self._timeline.found, self._timeline.look()
        paths = worth_showing(changes_between(found, now), found, now)
        diff = self._history.vault.diff(paths[:MAX_DIFF_FILES], found, now) if paths else ""
        if len(paths) > MAX_DIFF_FILES:
            diff += f"[{len(paths) - MAX_DIFF_FILES:,} more files]\n"
        attempt = replace(attempt, changed=tuple(map(printable, paths)), diff=cut(redact(diff), MAX_DIFF_CHARS))
        self._trials[trial] = self._timeline.keep(now, "trial", trial, _mark_of(attempt)).changes
        return attempt

    def before_verdict(self, trial: int) -> None:
        self._go_to(trial)

    def on_event(self, event: Event) -> None:
        """Settles as soon as the end is certain. Once that is stored, a resume only replays, and could mend nothing."""
        if isinstance(event, LimitReached) or (isinstance(event, VerdictGiven) and not self._state.trials[-1].failures):
            self._settle()

    def _settle(self) -> None:
        """Puts the returned attempt's files in place. Only once, so that what a `deferred` tool then writes stays."""
        if not self._settled:
            self._go_to(self._state.best.number if self._state.best else 0)
            self._settled = True

    def _go_to(self, trial: int) -> None:
        self._settled = False
        self._timeline.restore(self._trials[trial])

    def _started(self, state: Progress) -> Timeline:
        """With no trial on record, a run is new unless the folder's last run was this one, and was killed."""
        run_id, task = state.started.run_id, digest(redact(state.started.task))
        if state.events and (start := self._history.read(_UNFINISHED)):
            timeline = Timeline.load(self._history, start)
            if (timeline.snapshots[0].run_id, timeline.snapshots[0].mark) == (run_id, task):
                timeline.restore({})
                return timeline
        return Timeline.begin(self._history, run_id, task)

    def _continued(self, state: Progress) -> Timeline:
        """An id may recur with another store, so this is the newest run of that id which made these very attempts."""
        attempts = {(trial.number, _mark_of(trial.attempt)) for trial in state.trials}
        runs: dict[int, dict[int, Changes]] = {}
        for snapshot in self._history.snapshots():
            if snapshot.run_id == state.started.run_id and (snapshot.trial, snapshot.mark) in attempts:
                runs.setdefault(snapshot.start, {})[snapshot.trial] = snapshot.changes
        start = max((start for start, trials in runs.items() if len(trials) == len(attempts)), default=None)
        if start is None:
            raise ValueError(
                f"The files of the run {state.started.run_id!r} are not on record for {self.folder}. "
                "Go on with the workspace and the REFLEXION_DATA_DIR that it began with, or start a new run."
            )
        self._trials |= runs[start]
        return Timeline.load(self._history, start)


def _mark_of(attempt: Attempt) -> str:
    """Made of the ids in the diff, since a store may redact the rest."""
    return digest([len(attempt.changed), re.findall(r"^index \S+", attempt.diff, re.MULTILINE)])
