"""What a store says of its runs without reading their events."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from reflexion_agent.core.events import StopReason

RunStatus = Literal["running", "cut_off", StopReason]
_UNFINISHED = ("running", "cut_off", "interrupted", "model_error")


@dataclass(frozen=True)
class RunSummary:
    run_id: str
    started_at: datetime
    status: RunStatus
    """Its `stop_reason`; without one, `running` if it is live and `cut_off` if not."""
    task: str
    """Cut to 200 characters."""
    model: str
    strategy: str
    trials: int
    score: float | None
    """The best attempt's."""
    calls: int
    tokens: int
    dollars: float | None
    seconds: float

    @property
    def finished(self) -> bool:
        return self.status not in _UNFINISHED


@dataclass(frozen=True)
class Overview:
    """All of a store's runs, counted."""

    by_status: dict[str, int]
    """Runs without a `stop_reason` count as `cut_off`, live or not."""
    trials_needed: dict[int, int]
    """How many runs passed in trial 1, in trial 2, and so on."""

    @property
    def runs(self) -> int:
        return sum(self.by_status.values())

    @property
    def finished(self) -> int:
        return sum(count for status, count in self.by_status.items() if status not in _UNFINISHED)

    @property
    def passed(self) -> int:
        return self.by_status.get("passed", 0)

    @property
    def approval_rate(self) -> float | None:
        """Of the finished runs: one that can still be resumed has neither passed nor failed."""
        return self.passed / self.finished if self.finished else None
