"""The state of a run, folded from its events."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from reflexion_agent.core.attempts import Attempt, Category
from reflexion_agent.core.events import (
    AttemptFinished,
    Event,
    Note,
    ReflectionWritten,
    RunComplete,
    RunStarted,
    VerdictGiven,
)
from reflexion_agent.core.usage import Role, Usage, add_up
from reflexion_agent.core.verdicts import Verdict

Status = Literal["success", "failure", "unjudged"]


@dataclass
class Trial:
    number: int
    attempt: Attempt
    verdicts: tuple[Verdict, ...] | None = None
    note: Note | None = None
    events: list[Event] = field(default_factory=list)

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts or () if verdict.passed is False]

    @property
    def status(self) -> Status:
        if self.failures:
            return "failure"
        if self.verdicts is None or any(verdict.passed is None for verdict in self.verdicts):
            return "unjudged"
        return "success"

    @property
    def score(self) -> float:
        if not self.verdicts:
            return float(self.status == "success")
        return fmean(verdict.points for verdict in self.verdicts)

    @property
    def error_type(self) -> Category | None:
        return self.attempt.error_type if self.failures else None

    @property
    def usage(self) -> dict[Role, Usage]:
        return add_up(event.usage for event in self.events)

    @property
    def seconds(self) -> float:
        return sum(event.seconds for event in self.events)


@dataclass(frozen=True)
class Memory:
    """All that the next trial can be told."""

    notes: tuple[Note, ...] = ()
    lessons: tuple[str, ...] = ()
    previous: Attempt | None = None


class Progress:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started = RunStarted(run_id="", task="")
        self.trials: list[Trial] = []
        self.memo: dict[str, Any] = {}
        self.ended: RunComplete | None = None
        self.events: list[Event] = []
        for event in events:
            self.record(event)

    def record(self, event: Event) -> None:
        self.events.append(event)
        self.ended = event if isinstance(event, RunComplete) else None
        match event:
            case RunStarted():
                self.started = event
            case AttemptFinished():
                self.trials.append(Trial(event.trial, event.attempt))
            case VerdictGiven():
                self.trials[-1].verdicts = event.verdicts
                self.memo = event.memo
            case ReflectionWritten():
                self.trials[-1].note = event.note
        if isinstance(event, AttemptFinished | VerdictGiven | ReflectionWritten):
            self.trials[-1].events.append(event)

    @property
    def finished(self) -> bool:
        return self.ended is not None and not self.ended.resumable

    @property
    def awaits_verdict(self) -> bool:
        """Whether the last attempt has no verdict, or none but what an interrupted judge left."""
        trial = self.trials[-1]
        return trial.verdicts is None or (self.ended is not None and trial.status == "unjudged")

    @property
    def memory(self) -> Memory:
        notes = [*self.started.notes, *(trial.note for trial in self.trials if trial.note)]
        failed = [trial.attempt for trial in self.trials if trial.failures]
        return Memory(latest(notes, self.started.max_reflections), self.started.lessons, failed[-1] if failed else None)

    @property
    def best(self) -> Trial | None:
        """The trial that passed, else the latest of those with the highest score."""
        answered = [trial for trial in self.trials if trial.attempt.answered]
        return max(answered, key=_merit, default=None)

    @property
    def usage(self) -> dict[Role, Usage]:
        """All that was spent, attempts that were cut short included."""
        return add_up(event.usage for event in self.events)

    @property
    def seconds(self) -> float:
        return sum(event.seconds for event in self.events)


def _merit(trial: Trial) -> tuple[bool, float, bool, int]:
    return trial.status == "success", trial.score, trial.attempt.answer is not None, trial.number


def latest(notes: list[Note], count: int) -> tuple[Note, ...]:
    return tuple(notes[max(len(notes) - count, 0) :])
