"""The seams: all that the loop knows of the things round it. The fifth, a model's profile, is data: see profiles.py."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from reflexion_agent.core.attempts import Attempt, Step
from reflexion_agent.core.budget import Meter
from reflexion_agent.core.events import Event, Note, RunComplete
from reflexion_agent.core.moves import Move
from reflexion_agent.core.state import Progress, Trial

Phase = Literal["attempt", "verdict", "reflection"]
Attempting = Generator[object, None, Attempt]
"""Yields whatever is worth streaming, and returns the attempt."""


class Hook:
    """Is told how a run goes."""

    def during_run(self, state: Progress) -> AbstractContextManager[None]:
        """Spans the live part of a run that is new, resumed or reopened, whatever ends it. A replay has none."""
        return nullcontext()

    def during_phase(self, phase: Phase, trial: int) -> AbstractContextManager[None]:
        return nullcontext()

    def before_attempt(self, trial: int, fresh: bool) -> None:
        """An attempt that is not `fresh` builds on the one before."""

    def after_attempt(self, trial: int, attempt: Attempt) -> Attempt:
        """The attempt as it is to be recorded. It holds the tool calls."""
        return attempt

    def during_lasting_call(self) -> AbstractContextManager[None]:
        """Spans a tool call that will not be made again, so that what it does must outlast any rollback."""
        return nullcontext()

    def before_verdict(self, trial: int) -> None: ...

    def before_end(self, ending: RunComplete) -> RunComplete:
        """The ending as it is to be recorded."""
        return ending

    def on_event(self, event: Event) -> None: ...


class Models(Protocol):
    """Gives models whose calls are retried, budgeted and counted by role."""

    meter: Meter

    def actor(self, trial: int, model: Any, frame: Any = ..., /) -> Any: ...

    def judge(self, trial: int, model: Any = ...) -> Any: ...

    def reflector(self, trial: int, model: Any = ...) -> Any: ...

    def raise_actor_failure(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What one attempt is given."""

    task: str
    requirements: tuple[str, ...]
    guidance: str
    trial: int
    models: Models
    model: Any = None
    """The model for this attempt, if it is not the actor's own."""
    follow_up: str = ""
    """If there is one, say it in the last attempt's conversation, in place of the task."""
    held: frozenset[str] = frozenset()
    """The tools that an earlier attempt has called, and whose calls are now held."""
    reminders: tuple[str, ...] = ()
    """The gist of the guidance, which a small model is told again just before it replies."""
    sampling: Mapping[str, Any] = field(default_factory=dict)
    images: list[Any] | None = None
    additional_args: dict[str, Any] | None = None
    max_steps: int | None = None


@dataclass(frozen=True, kw_only=True)
class Abilities:
    """What is worth telling an actor."""

    can_insist: bool = True
    """Whether it can ask for a held call with `again=True`."""
    builds_on_calls: bool = True
    """If not, it makes its look-ups and moves over anyway, and would only pay for an account of them."""


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """The last step of an attempt that wrote code, as the model's provider saw it."""

    model: Any
    sent: Sequence[Any]
    """The messages that asked for the step. They hold all the steps before it."""
    reply: str
    step: Step
    code_tags: tuple[str, str]


class Actor(Hook, ABC):
    """Makes one attempt from a brief."""

    @abstractmethod
    def attempt(self, brief: Brief) -> Attempt | Attempting: ...

    @property
    def can_go_on(self) -> bool:
        """Whether the last attempt's conversation is at hand for a follow-up."""
        return False

    @property
    def transcript(self) -> Transcript | None:
        """That of the last attempt, if it is at hand and a plain question can follow it."""
        return None

    def abilities(self, model: object = None) -> Abilities:
        """With that model, or else with its own."""
        return Abilities()

    @property
    def conversation(self) -> tuple[tuple[str, str], ...]:
        """What was said before this run, as roles and texts."""
        return ()

    @property
    def tools(self) -> Sequence[object]:
        """Those that are known ahead. A reopened run looks here for the `deferred` tools of an earlier process."""
        return ()


class Policy(Protocol):
    """A strategy, as the loop sees it."""

    @property
    def name(self) -> str: ...

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        """What to remember of a failed trial. `reflect` costs a model call, and gives "" if that fails."""

    def move(self, state: Progress) -> Move:
        """How to make the next trial, the first included."""

    def sampling(self, trial: int) -> dict[str, Any]:
        """Keyword arguments for the actor's model calls in this trial, counted from 1."""


@runtime_checkable
class Lessons(Protocol):
    def recall(self, task: str) -> Sequence[str]: ...

    def learn(self, progress: Progress) -> None:
        """Keep what a run's failures taught, and how it turned out. Called again, it changes nothing."""


@runtime_checkable
class Examples(Protocol):
    """Lessons that also keep successes."""

    def recall_examples(self, task: str) -> Sequence[str]: ...
