"""The one seam between the loop and everything that checks an answer."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from smolagents import Model

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.support.waiting import wait_for

Verdicts = Verdict | Sequence[Verdict]


def _outside_a_run(model: ModelLike | None) -> Model:
    if not isinstance(model, Model):
        raise TypeError("This evaluator needs a judge model. Outside a run, pass Context(judge=lambda _: your_model).")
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
    images: tuple[Any, ...] = ()
    """The pictures that came with the task."""
    conversation: tuple[tuple[str, str], ...] = ()
    """The role and text of each message before the task, when a run goes on from an earlier one."""
    inputs: Mapping[str, Any] = field(default_factory=dict)
    """The run's `additional_args`."""
    tool_calls: tuple[ToolCall, ...] = ()
    """The calls that the answer rests on, in order."""
    earlier_tool_calls: tuple[ToolCall, ...] = ()
    """Those of earlier trials that worked and were not undone. The actor may have used them, and not called again."""
    wait: Callable[[Awaitable[Any]], Any] = wait_for
    """Gives an awaitable's result. Under `arun`, it runs on the caller's event loop."""
    workspace: Path | None = None
    stopped: Callable[[], bool] = lambda: False
    """Whether the run has been interrupted or is out of time. A slow check should ask now and then."""
    fail_fast: bool = False
    """Whether to leave out costly checks of an answer that has already failed."""
    has_failed: bool = False
    """Whether a check before this one has failed the answer."""
    earlier: tuple[Verdict, ...] = ()
    """What this evaluator said of this same answer, if it is being asked again because some of that was unjudged."""


@runtime_checkable
class Evaluator(Protocol):
    """Checks an answer, and may be async. It may have these attributes too:

    requirement: A text that the actor is shown with the task.
    prepare: A method that is given the context before the first attempt.
    needs_judge: Whether it will call the run's judge model.
    verdict_names: The criterion of each verdict that it will give, if that is not just its own name.
    __wrapped__: The evaluator whose verdicts it passes on. That one then speaks for it on all but `requirement`.
    """

    def evaluate(self, answer: Any, context: Context) -> Verdicts | Awaitable[Verdicts]: ...
