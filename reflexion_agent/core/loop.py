"""The Reflexion algorithm: attempt, evaluate, reflect, and attempt again."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.events import (
    UNFINISHED,
    Approved,
    AttemptFinished,
    Event,
    LimitReached,
    Note,
    ReflectionWritten,
    RunComplete,
    VerdictGiven,
)
from reflexion_agent.core.moves import Move
from reflexion_agent.core.seams import Attempting, Hook, Phase, Policy
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.stopping import ending_after
from reflexion_agent.core.verdicts import Verdict


@dataclass(frozen=True, kw_only=True)
class Loop:
    """Takes a run from wherever `progress` stands to its end. What is recorded there is never paid for again."""

    progress: Progress
    record: Callable[[Event], None]
    strategy: Policy
    act: Callable[[int, Move], Attempting]
    evaluate: Callable[[Trial, dict[str, Any]], tuple[Verdict, ...]]
    reflect: Callable[[Trial, bool], Note | None]
    release: Callable[[Trial], str]
    """Makes the calls that a passing trial queued. Says what went wrong, if anything did."""
    hooks: Sequence[Hook]
    meter: Meter
    max_trials: int
    patience: int | None

    def run(self) -> Generator[object, None, None]:
        """Yields the run's events, and between them whatever `act` yields."""
        try:
            ending = yield from self._trials()
        except RunStopped as stop:
            ending = RunComplete(stop.reason, str(stop))
        except ModelError as error:
            yield from self._finish(RunComplete("model_error", " ".join(str(error).splitlines())))
            raise
        except BaseException:
            # Nobody is listening after Ctrl-C or a closed stream, but what was spent must still be on record.
            self._record(UNFINISHED)
            raise
        yield from self._finish(ending)

    def _trials(self) -> Generator[object, None, RunComplete]:
        progress = self.progress
        number = len(progress.trials) or 1
        while True:
            if number > len(progress.trials):
                with self._phase("attempt", number):
                    attempt = yield from self.act(number, self.strategy.move(progress.without_votes()))
                    attempted = self._record(AttemptFinished(number, attempt))
                yield attempted

            trial = progress.trials[-1]
            if progress.awaits_verdict:
                with self._phase("verdict", number):
                    memo = deepcopy(progress.memo)
                    judged = self._record(VerdictGiven(number, self.evaluate(trial, memo), memo))
                yield judged
            if trial.status == "unjudged":
                self.meter.raise_refusal()  # The judge may have been silenced by the budget or an interrupt.
            if trial.status == "success" and (failure := self.release(trial)):
                return RunComplete("effect_failed", failure)

            ending = ending_after(progress, self.max_trials, self.patience)
            if trial.note is None:
                with self._phase("reflection", number):
                    note = self.reflect(trial, ending is not None)
                    written = note and self._record(ReflectionWritten(number, note))
                if written:
                    yield written
            if ending:
                return ending
            number += 1

    def _finish(self, ending: RunComplete) -> Iterator[Event]:
        for hook in self.hooks:
            ending = hook.before_end(ending)
        announced = isinstance(self.progress.events[-1], Approved | LimitReached)
        match ending.stop_reason:
            case "passed" if not announced:
                yield self._record(Approved(len(self.progress.trials)))
            case "max_trials" | "budget" | "stalled" as limit if not announced:
                yield self._record(LimitReached(limit, ending.error or ""))
        yield self._record(ending)

    @contextmanager
    def _phase(self, phase: Phase, trial: int) -> Iterator[None]:
        with ExitStack() as stack:
            for hook in self.hooks:
                stack.enter_context(hook.during_phase(phase, trial))
            yield

    def _record(self, event: Event) -> Event:
        self.record(event := self.meter.stamp(event))
        for hook in self.hooks:
            hook.on_event(event)
        return event
