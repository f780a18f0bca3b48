"""`feedback`: start afresh, told what the evaluators found. It costs no model call."""

from collections.abc import Callable

from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.state import Trial
from reflexion_agent.strategies.base import BaseStrategy


class Feedback(BaseStrategy):
    takes_notes = True

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return Note(summarise_findings(trial))
