"""The one seam between the loop and everything that checks an answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from smolagents import Model

from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.models.chat import ModelLike


def _outside_a_run(model: ModelLike | None) -> Model:
    if not isinstance(model, Model):
        raise TypeError("Outside a run, there is no judge: pass Context(judge=lambda _: your_model).")
    return model


@dataclass(frozen=True)
class Context:
    """What an evaluator may know besides the answer."""

    task: str = ""
    trial: int = 1
    observations: tuple[str, ...] = ()
    """What the tools returned in this trial."""
    memo: dict[str, Any] = field(default_factory=dict)
    """JSON values that last for the run and are stored with it: the place for anything worth buying only once."""
    judge: Callable[[ModelLike | None], Model] = _outside_a_run
    """Gives a model whose calls are retried, budgeted and counted as the judge's; for None, the run's judge model."""


@runtime_checkable
class Evaluator(Protocol):
    """Checks an answer. An optional `requirement` attribute is a text that the actor is shown with the task."""

    def evaluate(self, answer: Any, context: Context) -> Verdict | Sequence[Verdict]: ...
