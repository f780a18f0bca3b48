"""What a run reports as it goes. The events are the whole record: a run can be rebuilt, or continued, from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from reflexion_agent.core.attempts import Attempt, ToolCall
from reflexion_agent.core.usage import Spending, Usage
from reflexion_agent.core.verdicts import Verdict

Limit = Literal["max_trials", "budget", "stalled"]
StopReason = Literal["passed", "unjudged", "effect_failed", "interrupted", "model_error", Limit]


@dataclass(frozen=True)
class Note:
    """One entry in the agent's memory."""

    text: str
    findings: str = ""
    """What the evaluators found, where `text` is a model's reflection on it."""


@dataclass(frozen=True, kw_only=True)
class Event:
    """`usage` and `seconds` are what was spent since the event before."""

    usage: Spending = field(default_factory=dict)
    seconds: float = 0.0
    usage_by_model: Mapping[str, Usage] = field(default_factory=dict)
    """The same calls as `usage`, by the model's id. Formats 1 and 2 lack it."""


@dataclass(frozen=True)
class RunStarted(Event):
    run_id: str
    task: str
    criteria: tuple[str, ...] = ()
    evaluators: tuple[str, ...] = ()
    model: str = ""
    strategy: str = "reflect"
    max_trials: int = 5
    max_reflections: int = 3
    notes: tuple[Note, ...] = ()
    """The memory kept from an earlier run."""
    lessons: tuple[str, ...] = ()
    inputs: Mapping[str, str] = field(default_factory=dict)
    """In a stored run, digests of its `images` and `additional_args`."""
    memo: dict[str, Any] = field(default_factory=dict)
    """What the evaluators noted before the first attempt."""
    examples: tuple[str, ...] = ()
    """Similar tasks that were solved, and how."""
    lesson_store: str = ""
    """The file that keeps what the run teaches, so that deleting the run can delete that too."""


@dataclass(frozen=True)
class AttemptFinished(Event):
    trial: int
    attempt: Attempt


@dataclass(frozen=True)
class VerdictGiven(Event):
    trial: int
    verdicts: tuple[Verdict, ...]
    memo: dict[str, Any] = field(default_factory=dict)
    """The evaluators' `Context.memo`, as they left it."""


@dataclass(frozen=True)
class ReflectionWritten(Event):
    trial: int
    note: Note


@dataclass(frozen=True)
class Reopened(Event):
    max_trials: int
    feedback: str = ""
    """Why a person rejects the answer, if they do."""


@dataclass(frozen=True)
class EffectNoted(Event):
    """How far a call has got that may have effects, or is `reused`. It is stored at once, and never announced."""

    key: str
    """The same for equal calls."""
    status: Literal["begun", "done", "failed"]
    """A call that raised or never returned stays "begun". Only one that is known not to have begun has "failed"."""
    call: ToolCall
    value: Any = None
    """What the tool returned, as it was."""
    group: str = ""
    """The same for the calls that hold each other back: those of one tool, or of one `once` key."""
    altered: bool = False
    """Whether `value` has come back from a store that could not keep it exactly."""


@dataclass(frozen=True)
class Approved(Event):
    trial: int


@dataclass(frozen=True)
class LimitReached(Event):
    limit: Limit
    message: str


@dataclass(frozen=True)
class RunComplete(Event):
    stop_reason: StopReason
    error: str | None = None
    set_aside: tuple[str, ...] = ()
    """What the workspace's rollbacks replaced or had to leave, each with the command that brings it back."""

    @property
    def resumable(self) -> bool:
        """Whether the run was cut short by something outside it."""
        return self.stop_reason in ("interrupted", "model_error")


UNFINISHED = RunComplete("interrupted", "The run did not reach its end.")
