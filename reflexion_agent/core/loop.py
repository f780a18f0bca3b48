"""The Reflexion algorithm: attempt, evaluate, reflect, and attempt again."""

from collections.abc import Callable, Generator, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.attempts import Attempt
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
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.stopping import ending_after
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.strategies.flags import Strategy


@dataclass(frozen=True)
class Loop:
    """Takes a run from wherever `progress` stands to its end. What is recorded there is never bought again."""

    progress: Progress
    act: Callable[[int, str], Generator[object, None, Attempt]]
    evaluate: Callable[[Trial, dict[str, Any]], tuple[Verdict, ...]]
    reflect: Callable[[Trial, bool], Note | None]
    strategy: Strategy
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
            yield self._record(RunComplete("model_error", " ".join(str(error).splitlines())))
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
                attempt = yield from self.act(number, self.strategy.guidance(progress.memory))
                yield self._record(AttemptFinished(number, attempt))

            trial = progress.trials[-1]
            if progress.awaits_verdict:
                memo = deepcopy(progress.memo)
                yield self._record(VerdictGiven(number, self.evaluate(trial, memo), memo))
            if trial.status == "unjudged":
                self.meter.raise_refusal()  # The judge may have been silenced by the budget or an interrupt.

            ending = ending_after(progress.trials, self.max_trials, self.patience)
            if trial.note is None and (note := self.reflect(trial, ending is not None)):
                yield self._record(ReflectionWritten(number, note))
            if ending:
                return ending
            number += 1

    def _finish(self, ending: RunComplete) -> Iterator[Event]:
        announced = isinstance(self.progress.events[-1], Approved | LimitReached)
        match ending.stop_reason:
            case "passed" if not announced:
                yield self._record(Approved(len(self.progress.trials)))
            case "max_trials" | "budget" | "stalled" as limit if not announced:
                yield self._record(LimitReached(limit, ending.error or ""))
        yield self._record(ending)

    def _record(self, event: Event) -> Event:
        event = self.meter.stamp(event)
        self.progress.record(event)
        return event
