"""The coordinator's side of one run: the requests that its worker can make."""

import time
from dataclasses import replace
from typing import Any, Protocol

from reflexion_agent.core.events import UNFINISHED, Approved, EffectNoted, Event, LimitReached, RunComplete
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage, add_up
from reflexion_agent.experiments.coordination.limits import Permission, SharedLimits
from reflexion_agent.experiments.workers.jobs import TrackerCall
from reflexion_agent.store import codec


class Runs(Protocol):
    """Where the events are kept."""

    def events(self, run_id: str) -> list[Event]:
        """Empty for a run that has not begun."""

    def save(self, progress: Progress) -> None:
        """Called after each event."""


class RunTracker:
    def __init__(self, run_id: str, runs: Runs, limits: SharedLimits) -> None:
        self.run_id = run_id
        self.progress = Progress(runs.events(run_id))
        self._runs, self._limits = runs, limits
        self._calls_under_way = 0
        self._altered_at: int | None = None
        """The place of an attempt that awaits its verdict, if only its worker has the real answer."""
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

    def write_off_lost_calls(self) -> None:
        """A call whose worker died was probably charged for, though its tokens are unknown."""
        while self._calls_under_way:
            self.spend(Usage(calls=1), is_lost=True)

    def recorded(self) -> list[codec.Record]:
        """The run's events so far. Each worker that takes the run up asks first."""
        self.write_off_lost_calls()
        if self._altered_at is not None:
            self.record(codec.encode(UNFINISHED))
        self.unrecorded = Usage()  # Work lost with another worker is done again, and the arm pays for it once.
        return [codec.encode(event) for event in self.progress.events]

    def record(self, record: codec.Record) -> None:
        event = codec.decode(record)
        if self._altered_at is not None and isinstance(event, RunComplete) and event.resumable:
            # The next worker must not judge a stand-in, so the attempt counts as cut off. Its cost stays.
            kept, dropped = self.progress.events[: self._altered_at], self.progress.events[self._altered_at :]
            self.progress = Progress(kept)
            event = replace(event, usage=add_up(each.usage for each in (*dropped, event)), usage_by_model={})
        self._altered_at = len(self.progress.events) if codec.has_altered_answer(record) else None
        self.progress.record(event)
        if not isinstance(event, EffectNoted):  # Which carries no usage.
            self.unrecorded, self._unanswered_since = Usage(), None
        # These are stored with the event that follows them.
        if self._altered_at is None and not isinstance(event, Approved | LimitReached):
            self._runs.save(self.progress)

    def permission(self) -> Permission:
        permission = self._limits.permission()
        if permission == "go":
            self._calls_under_way += 1
            self._unanswered_since = self._unanswered_since or time.monotonic()
        return permission

    def count(self, reported: Usage) -> bool:
        """Calls that an actor made out of our sight. Says whether the run may go on."""
        return self._limits.count(reported)

    def spend(self, usage: Usage, *, is_lost: bool = False) -> None:
        self._calls_under_way -= 1
        self.unrecorded += usage
        if usage.calls:  # A request that failed counts as no call.
            self._unanswered_since = None
        self._limits.spend(usage, is_lost=is_lost)
