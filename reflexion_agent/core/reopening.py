"""What it takes to go on with a run that has ended."""

from dataclasses import dataclass

from reflexion_agent.core.events import Reopened
from reflexion_agent.core.state import Progress


@dataclass(frozen=True)
class Reopening:
    feedback: str = ""
    more_trials: int = 0

    def event_for(self, state: Progress, max_trials: int) -> Reopened | None:
        """None if there is nothing left to do, or the run has only to be resumed."""
        if self.feedback and not state.best:
            raise ValueError("This run has no answer to reject. Reopen it without feedback.")
        used = len(state.trials)
        allowed = max(max_trials, state.reopened.max_trials if state.reopened else 0, used + bool(self.feedback))
        if self.more_trials:
            allowed = used + self.more_trials
        elif not (self.feedback or state.finished):
            return None
        is_spent = used >= allowed and state.trials[-1].status in ("failure", "lacks_votes")
        return Reopened(allowed, self.feedback) if self.feedback or not (state.passed or is_spent) else None
