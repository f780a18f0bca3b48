"""What a strategy does unless it says otherwise."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar, Self

from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Afresh, Move
from reflexion_agent.core.state import Memory, Progress, Trial
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.prompts import render

MAX_SHOWN_ANSWER_CHARS = 20_000


@dataclass(frozen=True)
class Strategy:
    """Notes nothing, and starts afresh with the lessons and any notes that the run began with."""

    name: str
    _: KW_ONLY
    notice: str = ""
    """A fixed text for every fresh trial that follows a failure."""
    temperatures: Sequence[float] = ()
    """The actor's temperature in each trial; the last goes on repeating."""

    reflects: ClassVar[bool] = False
    """Whether `note` calls `reflect`. A run that has no model for it is then refused before it spends anything."""

    def __new__(cls, *_: Any, **options: Any) -> Self:
        if cls is Strategy and (unknown := sorted(options.keys() - {each.name for each in fields(cls)})):
            raise TypeError(
                f"Strategy has no option {unknown[0]!r}. To pass on findings, reflections or the last answer, use the "
                "class Feedback, Reflect or Revise from reflexion_agent.extending."
            )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        object.__setattr__(self, "temperatures", tuple(self.temperatures))

    @property
    def takes_notes(self) -> bool:
        return type(self).note is not Strategy.note

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return None

    def move(self, state: Progress) -> Move:
        return Afresh(self.guidance(state.memory))

    def guidance(self, memory: Memory) -> str:
        """The text that ends the system prompt."""
        return self._guidance(memory, answer="")

    def guidance_with_answer(self, memory: Memory) -> str:
        """The same, with the answer that failed last."""
        previous = memory.previous
        answer = cut(as_text(previous.answer), MAX_SHOWN_ANSWER_CHARS) if previous and previous.answered else ""
        return self._guidance(memory, answer)

    def sampling(self, trial: int) -> dict[str, Any]:
        if not self.temperatures:
            return {}
        return {"temperature": self.temperatures[min(trial, len(self.temperatures)) - 1]}

    def _guidance(self, memory: Memory, answer: str) -> str:
        return render("actor.guidance", **vars(memory), notice=self.notice if memory.previous else "", answer=answer)
