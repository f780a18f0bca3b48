"""When the failures of some runs show that the rest would fail too."""

import threading

from reflexion_agent.models.failures import Kind

HOPELESS = ("key", "forbidden", "unknown_model", "credit", "daily_quota")
"""Failures that every other run would meet too."""
PROMPTS_FAULT = ("context", "policy")
"""Failures that come of a run's own prompt. They are no outage."""
OUTAGES_IN_A_ROW = 10


class Outages:
    def __init__(self) -> None:
        self._in_a_row = 0
        self._lock = threading.Lock()

    def are_hopeless_after(self, *, is_outage: bool, fault: Kind | None) -> bool:
        """Counts a run that has ended, from any thread."""
        with self._lock:
            self._in_a_row = self._in_a_row + 1 if is_outage else 0
            return fault in HOPELESS or self._in_a_row >= OUTAGES_IN_A_ROW
