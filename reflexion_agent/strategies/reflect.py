"""`reflect`: start afresh, told the findings and a model's reflection on them."""

from collections.abc import Callable

from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.state import Trial
from reflexion_agent.strategies.feedback import Feedback


class Reflect(Feedback):
    reflects = True

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        reflection = reflect()
        return Note(reflection, summarise_findings(trial)) if reflection else super().note(trial, reflect)
