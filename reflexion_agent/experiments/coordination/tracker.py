"""The coordinator's side of one run: the requests that its worker can make."""

from dataclasses import replace
from typing import Any

from reflexion_agent.events import Approved, AttemptFinished, LimitReached, VerdictGiven
from reflexion_agent.experiments.coordination.ledger import Ledger
from reflexion_agent.experiments.coordination.limits import Permission, SharedLimits
from reflexion_agent.experiments.workers.jobs import Request
from reflexion_agent.progress import Progress
from reflexion_agent.store import codec
from reflexion_agent.usage import Usage


class RunTracker:
    def __init__(self, run_id: str, ledger: Ledger, limits: SharedLimits) -> None:
        self.run_id = run_id
        self.progress = Progress(ledger.events(run_id))
        self.grades = ledger.grades(run_id)
        self._ledger, self._limits = ledger, limits
        self._calls_under_way = 0

    def __call__(self, request: Request) -> Any:
        method, *arguments = request
        return getattr(self, method)(*arguments)

    def begin_from(self, first: "RunTracker", *, strategy: str, max_trials: int) -> None:
        """Take over another run's first attempt, verdict and grade, so that they are not bought again."""
        if not first.progress.events:
            return
        if 1 in first.grades:
            self.grade(1, first.grades[1])
        started = replace(first.progress.started, run_id=self.run_id, strategy=strategy, max_trials=max_trials)
        shared = [event for event in first.progress.events if isinstance(event, AttemptFinished | VerdictGiven)]
        self.progress = Progress([started, *shared])
        self._ledger.save_events(self.progress.events)

    def write_off_lost_calls(self) -> None:
        """A call whose worker died was probably charged for, though its tokens are unknown."""
        while self._calls_under_way:
            self.spend(Usage(calls=1))

    def recorded(self) -> tuple[list[codec.Record], set[int]]:
        """The run's events so far, and the trials that are graded. Each worker that takes the run up asks first."""
        self.write_off_lost_calls()
        return [codec.encode(event) for event in self.progress.events], set(self.grades)

    def record(self, record: codec.Record) -> None:
        self.progress.record(event := codec.decode(record))
        if not isinstance(event, Approved | LimitReached):  # They cost nothing, and go in with the event that follows.
            self._ledger.save_events(self.progress.events)

    def grade(self, trial: int, passed: bool | None) -> None:
        self.grades[trial] = passed
        self._ledger.save_grade(self.run_id, trial, passed)

    def permission(self) -> Permission:
        permission = self._limits.permission()
        self._calls_under_way += permission == "go"
        return permission

    def spend(self, usage: Usage) -> None:
        self._calls_under_way -= 1
        self._limits.spend(usage)
