"""When a run turns to its stronger model."""

from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.state import Trial


@dataclass(frozen=True)
class Escalation:
    model: Any
    after: int
    """The number of trials that the first model may get wrong."""

    def model_after(self, trials: list[Trial]) -> Any:
        """The stronger model if it is due after these trials, else None."""
        fell_short = sum(bool(trial.shortfalls) for trial in trials)
        votes_differ = len({trial.vote for trial in trials if trial.vote}) > 1
        return self.model if fell_short >= self.after or votes_differ else None
