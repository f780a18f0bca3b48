"""What to remember of a trial. Nothing is written, let alone bought, that nothing will read."""

from collections.abc import Callable
from dataclasses import dataclass

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.state import Trial
from reflexion_agent.strategies.flags import Strategy
from reflexion_agent.strategies.reflection import MAX_REFLECTION_CHARS


@dataclass(frozen=True)
class NoteTaker:
    reflect: Callable[[Trial], str]
    strategy: Strategy
    meter: Meter
    has_memory: bool
    keeps_lessons: bool
    reflect_on_success: bool

    def note_on(self, trial: Trial, is_last: bool) -> Note | None:
        if trial.status == "success":
            reflection = self._reflection(trial, is_last) if self.reflect_on_success else ""
            return Note(reflection) if reflection else None

        will_be_read = self.keeps_lessons or (self.has_memory and not is_last)
        if not (trial.failures and will_be_read):
            return None
        findings = summarise_findings(trial, MAX_REFLECTION_CHARS) if self.strategy.findings else ""
        if self.strategy.reflects and (reflection := self._reflection(trial, is_last)):
            return Note(reflection, findings)
        return Note(findings) if findings else None

    def _reflection(self, trial: Trial, is_last: bool) -> str:
        if not is_last and not self.meter.affords(calls=2):
            return ""  # The budget's last call is better spent on an attempt.
        try:
            return self.reflect(trial)
        except RunStopped:
            if is_last:
                return ""  # The run's outcome is settled, and stands.
            raise
