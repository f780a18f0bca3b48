"""What an experiment measures: one outcome for each task, arm and repeat."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from reflexion_agent.core.attempts import Category
from reflexion_agent.core.events import LimitReached, ReflectionWritten, StopReason
from reflexion_agent.core.state import Progress, Status, Trial
from reflexion_agent.core.usage import Role, Spending, Usage, add_up

Ending = Literal["finished", "outage", "refused", "timed_out", "crashed"]
MISHAPS = {"outage": "outages", "refused": "refused", "timed_out": "timed out", "crashed": "crashed"}


@dataclass(frozen=True, slots=True, kw_only=True)
class TrialOutcome:
    """One trial. A hidden grade is None where the task has no hidden answer, or its grader could not decide."""

    status: Status
    """The loop's own verdict."""
    score: float
    answered: bool = True
    hidden: bool | None = None
    """The hidden grade of this trial's answer; a trial without an answer fails."""
    hidden_best: bool | None = None
    """The hidden grade of the answer that the run would return if it stopped after this trial."""
    usage: Spending = field(default_factory=dict)
    """The attempt and its verdict. The first trial is bought once, but counted here in every arm."""
    reflection_usage: Spending = field(default_factory=dict)
    """The reflection bought after this trial, which only a later trial can profit from."""
    error_type: Category | None = None
    failed_criteria: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """One run. Runs that are still to do (after Ctrl-C, or once the budget is spent) have no outcome."""

    task_id: str
    arm: str
    repeat: int
    """Counted from 1."""
    run_id: str
    agent: str | None = None
    """The agent's name, where several are compared."""
    ending: Ending = "finished"
    """An outage is the provider's fault and says nothing of the arm. A run that timed out, crashed or was refused (a
    prompt was too long, or against the provider's policy) keeps the trials that had a verdict by then, if any."""
    stop_reason: StopReason | None = None
    """Why the loop stopped, if it finished."""
    error: str | None = None
    gradable: bool = False
    """Whether the task has a hidden answer."""
    trials: tuple[TrialOutcome, ...] = ()
    unfinished_usage: Spending = field(default_factory=dict)
    """What went on a last trial that never got its verdict."""

    @property
    def usage(self) -> dict[Role, Usage]:
        by_trial = (spent for trial in self.trials for spent in (trial.usage, trial.reflection_usage))
        return add_up([*by_trial, self.unfinished_usage])


def trial_outcomes(progress: Progress, grades: Mapping[int, bool | None]) -> tuple[TrialOutcome, ...]:
    """The trials that have a verdict. `grades` holds the hidden grades by trial number."""
    return tuple(
        _trial_outcome(trial, grades.get(trial.number), grades.get((_best_up_to(trial, progress) or trial).number))
        for trial in progress.trials
        if trial.verdicts is not None
    )


def unfinished_usage(progress: Progress, unrecorded: Usage) -> Spending:
    """What was spent after the last judged trial. `unrecorded` is the part that no event carries."""
    unjudged = [trial.usage for trial in progress.trials if trial.verdicts is None]
    ending = [event.usage for event in progress.events if isinstance(event, LimitReached) or event is progress.ended]
    return _by_role([*unjudged, *ending, {"judge" if unjudged else "actor": unrecorded}])


def _best_up_to(trial: Trial, progress: Progress) -> Trial | None:
    so_far = Progress()
    so_far.trials = progress.trials[: trial.number]
    return so_far.best


def _trial_outcome(trial: Trial, hidden: bool | None, hidden_best: bool | None) -> TrialOutcome:
    return TrialOutcome(
        status=trial.status,
        score=trial.score,
        answered=trial.attempt.answered,
        hidden=hidden,
        hidden_best=hidden_best,
        usage=_by_role(event.usage for event in trial.events if not isinstance(event, ReflectionWritten)),
        reflection_usage=_by_role(event.usage for event in trial.events if isinstance(event, ReflectionWritten)),
        error_type=trial.error_type,
        failed_criteria=tuple(verdict.criterion for verdict in trial.failures),
    )


def _by_role(spendings: Iterable[Spending]) -> Spending:
    """Leaves out the roles that made no call."""
    return {role: usage for role, usage in add_up(spendings).items() if usage != Usage()}
