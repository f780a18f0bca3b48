"""The state of a run, folded from its events."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal

from reflexion_agent.core.attempts import Attempt, Category, QueuedCall, ToolCall
from reflexion_agent.core.events import (
    AttemptFinished,
    EffectNoted,
    Event,
    Note,
    ReflectionWritten,
    Reopened,
    RunComplete,
    RunStarted,
    VerdictGiven,
)
from reflexion_agent.core.usage import Role, Usage, add_up
from reflexion_agent.core.verdicts import Verdict

Status = Literal["success", "failure", "unjudged", "lacks_votes"]

_ACCEPTANCE = "A person accepts it."


@dataclass
class Trial:
    number: int
    attempt: Attempt
    verdicts: tuple[Verdict, ...] | None = None
    note: Note | None = None
    repeats: "Trial | None" = None
    """An earlier trial that failed with the same answer, tool calls and files."""
    events: list[Event] = field(default_factory=list)

    def reject(self, feedback: str) -> None:
        self.note = self.note if self.failures else None  # It would say what made the answer work.
        self.verdicts = (*(self.verdicts or ()), Verdict(False, feedback, criterion=_ACCEPTANCE, decider="person"))

    @property
    def rejected(self) -> bool:
        """By a person, who reopened the run."""
        return any(verdict.criterion == _ACCEPTANCE and verdict.decider == "person" for verdict in self.failures)

    @property
    def failures(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts or () if verdict.passed is False]

    @property
    def is_unsure(self) -> bool:
        """Whether nothing but the judge's doubt keeps it from passing."""
        return self.status == "unjudged" and bool(self._undecided) and all(each.unsure for each in self._undecided)

    @property
    def shortfalls(self) -> list[Verdict]:
        """What another trial could mend: what failed, and what the judge could not confirm."""
        doubts = [verdict for verdict in self._undecided if verdict.unsure]
        return self.failures + doubts if self.failures or self.is_unsure else []

    @property
    def vote(self) -> int | None:
        """The first trial that gave its answer, if it passed every other check of a run with `Agreement`."""
        return None if self.failures else next((each.vote for each in self.verdicts or () if each.vote), None)

    @property
    def status(self) -> Status:
        if self.failures:
            return "failure"
        if self.verdicts is not None and not self._undecided:
            return "success"
        return "lacks_votes" if self.vote else "unjudged"

    @property
    def _undecided(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts or () if verdict.passed is None]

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
class Effect:
    """A call that was made or may have been, of a tool that is not read-only."""

    trial: int
    call: ToolCall
    in_doubt: bool


@dataclass(frozen=True)
class Memory:
    """All that the next trial can be told."""

    notes: tuple[Note, ...] = ()
    lessons: tuple[str, ...] = ()
    previous: Attempt | None = None
    """The latest attempt that failed."""
    examples: tuple[str, ...] = ()


class Progress:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.started = RunStarted(run_id="", task="")
        self.given: tuple[str, ...] = ()
        """What the run was told and does not record. Lessons must hold none of it."""
        self.trials: list[Trial] = []
        self.memo: dict[str, Any] = {}
        self.ended: RunComplete | None = None
        self.reopened: Reopened | None = None
        self.trials_before_reopening = 0
        self.feedback: list[str] = []
        self.effects: dict[str, EffectNoted] = {}
        self.events: list[Event] = []
        self.usage = add_up(())
        """All that was spent, attempts that were cut short included."""
        self.seconds = 0.0
        self._trial_of_effect: dict[str, int] = {}
        self._queued_by_trial: dict[str, int] = {}
        self._may_judge_again = False
        for event in events:
            self.record(event)

    def record(self, event: Event) -> None:
        self.events.append(event)
        self.seconds += event.seconds
        if event.usage:
            self.usage = add_up([self.usage, event.usage])
        if isinstance(event, EffectNoted):
            self.effects[event.key] = event
            if event.key not in self._trial_of_effect:
                self._trial_of_effect[event.key] = self._queued_by_trial.get(event.key, len(self.trials) + 1)
            if event.status == "failed":
                del self._trial_of_effect[event.key]
            return
        self.ended = event if isinstance(event, RunComplete) else None
        self._may_judge_again = isinstance(event, RunComplete | Reopened)
        match event:
            case RunStarted():
                self.started, self.memo = event, event.memo
            case AttemptFinished():
                self.trials.append(Trial(event.trial, event.attempt, repeats=self._twin_of(event.attempt)))
                self._queued_by_trial |= {call.key: event.trial for call in event.attempt.queued}
            case VerdictGiven():
                self.trials[-1].verdicts = event.verdicts
                self.memo = event.memo
            case ReflectionWritten():
                self.trials[-1].note = event.note
            case Reopened():
                self._reopen(event)
        if isinstance(event, AttemptFinished | VerdictGiven | ReflectionWritten):
            self.trials[-1].events.append(event)

    def _twin_of(self, attempt: Attempt) -> Trial | None:
        failed = [trial for trial in reversed(self.trials) if trial.failures]
        for trial in (each for each in failed if each.rejected and attempt.adds_nothing_to(each.attempt)):
            if {call.key for call in self.unmade(attempt)} == {call.key for call in self.unmade(trial.attempt)}:
                return trial
        return next((trial for trial in failed if attempt.is_same_as(trial.attempt)), None)

    def _reopen(self, event: Reopened) -> None:
        self.reopened, self.trials_before_reopening = event, len(self.trials)
        if event.feedback:
            self.feedback.append(event.feedback)
            best = self.best
            vote = best.vote if best else None
            for trial in self.trials:
                has_another_answer = trial.vote not in (None, vote)
                if trial is best or not (trial.failures or has_another_answer):
                    trial.reject(event.feedback)

    @property
    def finished(self) -> bool:
        return self.ended is not None and not self.ended.resumable

    @property
    def awaits_verdict(self) -> bool:
        """Whether the last attempt has no verdict, or was left unjudged when the run last ended."""
        trial = self.trials[-1]
        return trial.verdicts is None or (self._may_judge_again and trial.status == "unjudged")

    @property
    def memory(self) -> Memory:
        notes = [*self.started.notes, *(trial.note for trial in self.trials if trial.note)]
        failed = [trial.attempt for trial in self.trials if trial.shortfalls]
        started, previous = self.started, failed[-1] if failed else None
        return Memory(latest(notes, started.max_reflections), started.lessons, previous, started.examples)

    @property
    def passed(self) -> bool:
        """Whether an answer met every check, and the calls that it queued have been made."""
        best = self.best
        if not (best and best.status == "success"):
            return False
        made = {key for key, effect in self.effects.items() if effect.status == "done"}
        return all(call.key in made for call in best.attempt.queued)

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [call for trial in self.trials for call in trial.attempt.tool_calls]

    @property
    def effects_made(self) -> list[Effect]:
        """In the order in which they began, those of attempts that were cut off included."""
        noted = [(self.effects[key], trial) for key, trial in list(self._trial_of_effect.items())]
        return [
            Effect(trial, each.call, in_doubt=each.status == "begun")
            for each, trial in noted
            if each.group or each.key in self._queued_by_trial
        ]

    @property
    def lasting_calls(self) -> list[ToolCall]:
        """The calls of `effects_made`. Format 2 noted only those of wrapped tools, so its trials supply the others."""
        noted = [each.call for each in self.effects_made]
        names = {each.call.name for each in list(self.effects.values())}
        others = (call for call in self.tool_calls if call.effect == "lasting" and call.name not in names)
        return [*noted, *(call for call in others if not call.is_queued)]

    def unmade(self, attempt: Attempt) -> list[QueuedCall]:
        """Its queued calls, less those that have been made or may have been."""
        made = {key for key, effect in list(self.effects.items()) if effect.status != "failed"}
        return [call for call in attempt.queued if call.key not in made]

    @property
    def calls_behind_last_answer(self) -> tuple[ToolCall, ...]:
        """The last trial's tool calls, after those of the trials that it built on. What they queued is dropped."""
        calls: tuple[ToolCall, ...] = ()
        for attempt in (trial.attempt for trial in self.trials):
            built_on = () if attempt.move == "afresh" else (call for call in calls if not call.is_queued)
            calls = (*built_on, *attempt.tool_calls)
        return calls

    @property
    def votes(self) -> list[list[Trial]]:
        """The trials that gave each answer, the commonest answer first. Of two as common, the later comes first."""
        camps: dict[int, list[Trial]] = {}
        for trial in self.trials:
            if trial.vote:
                camps.setdefault(trial.vote, []).append(trial)
        return sorted(camps.values(), key=lambda camp: (len(camp), camp[-1].number), reverse=True)

    def without_votes(self) -> "Progress":
        """The run as a new sample may see it. An answer that it was shown would be no independent vote."""
        view = copy(self)
        view.trials = [trial for trial in self.trials if not trial.vote]
        return view

    @property
    def best(self) -> Trial | None:
        """The trial that passed, else the latest with the commonest answer, else the latest with the highest score."""
        best = max((trial for trial in self.trials if trial.attempt.answered), key=_merit, default=None)
        return best if not self.votes or (best and best.status == "success") else self.votes[0][-1]


def _merit(trial: Trial) -> tuple[float, ...]:
    has_answer = trial.attempt.answer is not None
    return trial.status == "success", not trial.rejected, trial.score, not trial.failures, has_answer, trial.number


def latest(notes: list[Note], count: int) -> tuple[Note, ...]:
    return tuple(notes[max(len(notes) - count, 0) :])
