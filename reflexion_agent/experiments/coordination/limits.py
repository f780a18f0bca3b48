"""One budget and one rate limit, for all the workers of an experiment or a batch."""

import threading
import time
from typing import Literal, Protocol

from reflexion_agent.core.budget import Budget
from reflexion_agent.core.usage import Usage

Permission = Literal["go", "wait", "stop"]
LONGEST_WAIT_SECONDS = 1.0


class Account(Protocol):
    """Where the spending is kept, so that a rerun goes on counting where the last one stopped."""

    def spent(self) -> tuple[Usage, float]: ...

    def save_spent(self, usage: Usage, seconds: float) -> None: ...


class SharedLimits:
    def __init__(self, account: Account | None, budget: Budget, requests_per_minute: float | None) -> None:
        self.spent, earlier_seconds = account.spent() if account else (Usage(), 0.0)
        self.stopped = threading.Event()
        self.why_stopped: str | None = None
        self._account, self._budget = account, budget
        self._interval = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next_request = time.monotonic()
        self._began = time.monotonic() - earlier_seconds
        self._calls_under_way = 0
        self._lock = threading.RLock()

    def stop(self, why: str) -> None:
        self.why_stopped = self.why_stopped or why
        self.stopped.set()

    def permission(self) -> Permission:
        """Whether a request may go out now. After "go", `spend` must follow; after "wait", ask again."""
        with self._lock:
            seconds = time.monotonic() - self._began
            self._stop_if_used_up()
            if self.stopped.is_set():
                return "stop"
            wait = self._next_request - time.monotonic()
            # A call under way may take the last of the budget, or fail and leave it.
            if self._budget.used_up_by(self.spent + Usage(calls=self._calls_under_way), seconds):
                wait = max(wait, 0.05)
            if wait <= 0:
                self._next_request = time.monotonic() + self._interval
                self._calls_under_way += 1
                self._save()
                return "go"
        self.stopped.wait(min(wait, LONGEST_WAIT_SECONDS))
        return "wait"

    def count(self, usage: Usage) -> bool:
        """Says whether the runs may go on."""
        with self._lock:
            self._calls_under_way += 1
            self.spend(usage)
            self._stop_if_used_up()
        return not self.stopped.is_set()

    def spend(self, usage: Usage, *, is_lost: bool = False) -> None:
        """A call that was lost with its worker has no counts, which says nothing of the calls to come."""
        with self._lock:
            self._calls_under_way -= 1
            self.spent += usage
            self._save()
            if usage.calls and not is_lost and (why := self._budget.cannot_count(usage)):
                self.stop(why)

    def _stop_if_used_up(self) -> None:
        if limit := self._budget.used_up_by(self.spent, time.monotonic() - self._began):
            self.stop(f"The budget of {limit} is used up.")

    def _save(self) -> None:
        # With the calls under way, which are charged for even if this process is killed before they come back.
        if self._account:
            self._account.save_spent(self.spent + Usage(calls=self._calls_under_way), time.monotonic() - self._began)
