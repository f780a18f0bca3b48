"""The coordinator's side of one run: the requests that its worker can make."""

import time
from dataclasses import replace
from typing import Any

from reflexion_agent.core.events import Approved, AttemptFinished, EffectNoted, LimitReached, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import Permission, SharedLimits
from reflexion_agent.experiments.workers.jobs import TrackerCall
from reflexion_agent.store import codec


class RunTracker:
    def __init__(self, run_id: str, folder: ExperimentFolder, limits: SharedLimits) -> None:
        self.run_id = run_id
        self.progress = Progress(folder.events(run_id))
        self.grades = folder.grades(run_id)
        self._folder, self._limits = folder, limits
        self._calls_under_way = 0
        self._unanswered_since: float | None = None
        self.unrecorded = Usage()
        """What has been spent since the last event."""

    @property
    def seconds_unanswered(self) -> float:
        """How long the run has been trying to get a reply from its model."""
        return 0 if self._unanswered_since is None else time.monotonic() - self._unanswered_since

    def __call__(self, request: TrackerCall) -> Any:
        method, *arguments = request
        return getattr(self, method)(*arguments)

    def begin_from(self, first: "RunTracker", *, strategy: str, max_trials: int) -> None:
        """Take over another run's first attempt, verdict and grade, so that they are not bought again."""
        if not first.progress.events:
            return
        if 1 in first.grades:
            self.grade(1, first.grades[1])
        started = replace(first.progress.started, run_id=self.run_id, strategy=strategy, max_trials=max_trials)
        kinds = AttemptFinished, VerdictGiven, EffectNoted
        shared = [event for event in first.progress.events if isinstance(event, kinds)]
        self.progress = Progress([started, *shared])
        self._folder.save_events(self.progress.events)

    def write_off_lost_calls(self) -> None:
        """A call whose worker died was probably charged for, though its tokens are unknown."""
        while self._calls_under_way:
            self.spend(Usage(calls=1), is_lost=True)

    def recorded(self) -> tuple[list[codec.Record], set[int]]:
        """The run's events so far, and the trials that are graded. Each worker that takes the run up asks first."""
        self.write_off_lost_calls()
        self.unrecorded = Usage()  # Work lost with another worker is done again, and the arm pays for it once.
        return [codec.encode(event) for event in self.progress.events], set(self.grades)

    def record(self, record: codec.Record) -> None:
        self.progress.record(event := codec.decode(record))
        if not isinstance(event, EffectNoted):  # Which carries no usage.
            self.unrecorded, self._unanswered_since = Usage(), None
        if not isinstance(event, Approved | LimitReached):  # They are stored with the end, which follows at once.
            self._folder.save_events(self.progress.events)

    def grade(self, trial: int, passed: bool | None) -> None:
        self.grades[trial] = passed
        self._folder.save_grade(self.run_id, trial, passed)

    def permission(self) -> Permission:
        permission = self._limits.permission()
        if permission == "go":
            self._calls_under_way += 1
            self._unanswered_since = self._unanswered_since or time.monotonic()
        return permission

    def count(self, reported: Usage) -> bool:
        """Calls that an actor made out of our sight. Says whether the experiment may go on."""
        return self._limits.count(reported)

    def spend(self, usage: Usage, *, is_lost: bool = False) -> None:
        self._calls_under_way -= 1
        self.unrecorded += usage
        if usage.calls:  # A request that failed counts as no call.
            self._unanswered_since = None
        self._limits.spend(usage, is_lost=is_lost)
