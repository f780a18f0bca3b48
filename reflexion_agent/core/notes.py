"""What to remember of a trial. Nothing is written, let alone paid for, that nothing will read."""

from collections.abc import Callable
from dataclasses import dataclass

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.events import Note
from reflexion_agent.core.seams import Policy
from reflexion_agent.core.state import Trial


@dataclass(frozen=True)
class NoteTaker:
    reflect: Callable[[Trial], str]
    strategy: Policy
    meter: Meter
    has_memory: bool
    keeps_lessons: bool
    reflect_on_success: bool

    def note_on(self, trial: Trial, is_last: bool) -> Note | None:
        if trial.status == "success":
            reflection = self._reflection(trial, is_last) if self.reflect_on_success else ""
            return Note(reflection) if reflection else None
        will_be_read = self.keeps_lessons or (self.has_memory and not is_last)
        if trial.shortfalls and will_be_read:
            return self.strategy.note(trial, lambda: self._reflection(trial, is_last))
        return None

    def _reflection(self, trial: Trial, is_last: bool) -> str:
        if not is_last and not self.meter.affords(calls=2):
            return ""  # The budget's last call is better spent on an attempt.
        try:
            return self.reflect(trial)
        except RunStopped:
            if is_last:
                return ""  # The run's outcome is settled, and stands.
            raise
