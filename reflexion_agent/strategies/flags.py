"""`Strategy`: the public class. Its flags pick parts of the built-in strategies, and its methods can be overridden."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.moves import Afresh, Edit, Move
from reflexion_agent.core.state import Memory, Progress, Trial
from reflexion_agent.strategies.base import BaseStrategy, guidance_from
from reflexion_agent.strategies.revise import previous_answer


@dataclass(frozen=True)
class Strategy(BaseStrategy):
    findings: bool = False
    """Pass on what the evaluators found."""
    reflects: bool = False
    """Have a model reflect on each failure."""
    revises: bool = False
    """Show the previous answer."""
    tidies: bool = False
    """Let code edit a text that breaks a rule, and try afresh only if that is not enough."""
    rewords: bool = False
    """Tidy, and have the model write the sentences that code cannot."""
    notice: str = ""
    """A fixed text for every trial that follows a failure."""
    temperatures: tuple[float, ...] = ()
    """The actor's temperature in each trial; the last goes on repeating."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "temperatures", tuple(self.temperatures))
        object.__setattr__(self, "takes_notes", self.findings or self.reflects or type(self).note is not Strategy.note)

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        findings = summarise_findings(trial) if self.findings else ""
        # An edit reads no reflection.
        is_for_editing = self._edits and all(verdict.decider == "code" for verdict in trial.failures)
        if self.reflects and not is_for_editing and (reflection := reflect()):
            return Note(reflection, findings)
        return Note(findings) if findings else None

    def move(self, state: Progress) -> Move:
        looks_back = self.takes_notes or self.revises or type(self) is not Strategy
        afresh = Afresh(self.guidance(state.memory), shows_tool_calls=looks_back)
        return Edit(afresh, rewords=self.rewords) if self._edits and state.trials else afresh

    def guidance(self, memory: Memory) -> str:
        answer = previous_answer(memory) if self.revises else ""
        return guidance_from(memory, notice=self.notice if memory.previous else "", answer=answer)

    def sampling(self, trial: int) -> dict[str, Any]:
        if not self.temperatures:
            return {}
        return {"temperature": self.temperatures[min(trial, len(self.temperatures)) - 1]}

    @property
    def _edits(self) -> bool:
        return self.tidies or self.rewords
