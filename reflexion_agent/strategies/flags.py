"""Strategies: what the next trial is told."""

from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.state import Memory
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.prompts import render

MAX_REVISED_CHARS = 20_000


@dataclass(frozen=True)
class Strategy:
    name: str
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

    def guidance(self, memory: Memory) -> str:
        """The text that ends the system prompt."""
        previous = memory.previous
        revised = previous if self.revises and previous and previous.answered else None
        return render(
            "actor.guidance",
            lessons=memory.lessons,
            notice=self.notice if previous else "",
            answer=cut(as_text(revised.answer), MAX_REVISED_CHARS) if revised else "",
            notes=memory.notes,
        )

    def sampling(self, trial: int) -> dict[str, Any]:
        """Keyword arguments for the actor's model calls in this trial, counted from 1."""
        if not self.temperatures:
            return {}
        return {"temperature": self.temperatures[min(trial, len(self.temperatures)) - 1]}


STRATEGIES = {
    strategy.name: strategy
    for strategy in (
        Strategy("retry"),
        Strategy("feedback", findings=True),
        Strategy("reflect", findings=True, reflects=True),
        Strategy("revise", findings=True, reflects=True, revises=True),
        Strategy("repair", findings=True, tidies=True, rewords=True),
    )
}


def as_strategy(strategy: str | Strategy) -> Strategy:
    if isinstance(strategy, Strategy):
        return strategy
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]
    raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)} or a Strategy object, not {strategy!r}.")
