"""One budget and one rate limit, for all of an experiment's workers."""

import logging
import threading
import time
from typing import Literal

from reflexion_agent.core.budget import Budget
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.coordination.folder import ExperimentFolder

logger = logging.getLogger(__name__)

Permission = Literal["go", "wait", "stop"]
LONGEST_WAIT_SECONDS = 1.0


class SharedLimits:
    """The budget covers the experiment from its start: a rerun goes on counting where the last one stopped."""

    def __init__(self, folder: ExperimentFolder, budget: Budget, requests_per_minute: float | None) -> None:
        self.spent, earlier_seconds = folder.spent()
        self.stopped = threading.Event()
        self.why_stopped: str | None = None
        self._folder, self._budget = folder, budget
        self._interval = 60 / requests_per_minute if requests_per_minute else 0.0
        self._next_request = time.monotonic()
        self._began = time.monotonic() - earlier_seconds
        self._calls_under_way = 0
        self._has_warned = False
        self._lock = threading.RLock()

    def stop(self, why: str) -> None:
        self.why_stopped = self.why_stopped or why
        self.stopped.set()

    def permission(self, is_priced: bool = True) -> Permission:
        """Whether a request may go out now. After "go", `spend` must follow; after "wait", ask again."""
        with self._lock:
            if self._budget.dollars and not is_priced:
                self._warn_of_unknown("price")
            seconds = time.monotonic() - self._began
            if limit := self._budget.used_up_by(self.spent, seconds):
                self.stop(f"The budget of {limit} is used up.")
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
        with self._lock:
            self.spent += usage
            self._save()
            if limit := self._budget.used_up_by(self.spent, time.monotonic() - self._began):
                self.stop(f"The budget of {limit} is used up.")
        return not self.stopped.is_set()

    def spend(self, usage: Usage) -> None:
        with self._lock:
            self._calls_under_way -= 1
            self.spent += usage
            self._save()
            if self._budget.dollars and usage.unpriced_calls:
                self._warn_of_unknown("price")
            if self._budget.tokens and usage.calls and not usage.tokens:
                self._warn_of_unknown("token count")

    def _warn_of_unknown(self, unknown: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("The budget cannot count some calls: their %s is unknown.", unknown)

    def _save(self) -> None:
        # With the calls under way, which are charged for even if this process is killed before they come back.
        self._folder.save_spent(self.spent + Usage(calls=self._calls_under_way), time.monotonic() - self._began)
