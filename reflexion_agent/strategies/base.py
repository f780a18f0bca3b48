"""What a strategy does unless it says otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Afresh, Move
from reflexion_agent.core.state import Memory, Progress, Trial
from reflexion_agent.prompts import render


@dataclass(frozen=True)
class BaseStrategy:
    """Notes nothing, and starts afresh with the lessons and any notes that the run began with."""

    name: str

    # Known ahead, so that a run can be checked before it spends anything.
    takes_notes = False
    reflects = False
    rewords = False

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return None

    def move(self, state: Progress) -> Move:
        return Afresh(self.guidance(state.memory))

    def guidance(self, memory: Memory) -> str:
        """The text that ends the system prompt."""
        return guidance_from(memory)

    def sampling(self, trial: int) -> dict[str, Any]:
        return {}


def guidance_from(memory: Memory, *, notice: str = "", answer: str = "") -> str:
    return render("actor.guidance", **vars(memory), notice=notice, answer=answer)
