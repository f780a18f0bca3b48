"""Limits on what a run may spend, and the meter that enforces them."""

import threading
import time
from dataclasses import dataclass, replace
from typing import TypeVar

from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.events import Event
from reflexion_agent.core.usage import UNKNOWN_MODEL, Role, Usage

AnyEvent = TypeVar("AnyEvent", bound=Event)


@dataclass(frozen=True, kw_only=True)
class Budget:
    """Limits over all of a run's model calls. They are checked before each call; a call under way is finished."""

    tokens: int | None = None
    calls: int | None = None
    seconds: float | None = None
    dollars: float | None = None

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if limit is not None and (isinstance(limit, bool) or not isinstance(limit, int | float) or not limit > 0):
                raise ValueError(f"The budget's {name} must be a number above 0, or None for no limit, not {limit!r}.")

    def used_up_by(self, usage: Usage, seconds: float) -> str | None:
        """The first limit that has been reached, in words."""
        spent = {"tokens": usage.tokens, "calls": usage.calls, "seconds": seconds, "dollars": usage.dollars}
        for name, limit in vars(self).items():
            if limit is not None and spent[name] >= limit:
                return f"{limit:,} {name}"
        return None

    def cannot_count(self, call: Usage) -> str | None:
        """Why no other call may follow this one, if a limit could not count it."""
        if self.dollars is not None and call.unpriced_calls:
            return (
                f"The budget of {self.dollars:,} dollars cannot be kept, since the price of a call is unknown. Give a "
                "LiteLLM model input_cost_per_token= and output_cost_per_token=, or limit tokens or calls instead."
            )
        if self.tokens is not None and not call.tokens:
            return (
                f"The budget of {self.tokens:,} tokens cannot be kept, since the token count of a call is unknown. "
                "Have the model report its token_usage, or limit calls instead."
            )
        return None


class Meter:
    """Counts one run's model calls, from any thread, and refuses them once it is interrupted or out of budget."""

    def __init__(self, budget: Budget, interrupted: threading.Event, *, spent: Usage, seconds: float) -> None:
        self._budget = budget
        self._interrupted = interrupted
        self._spent = spent
        self._unreported: dict[Role, Usage] = {}
        self._unreported_by_model: dict[str, Usage] = {}
        self._reported_at = time.monotonic()
        self._started_at = self._reported_at - seconds
        self._refusal: RunStopped | None = None
        self._uncounted: str | None = None
        self._lock = threading.RLock()

    def check(self) -> None:
        """Raise RunStopped unless another call may be made."""
        self._check(self._spent)

    def raise_refusal(self) -> None:
        """Raise again the RunStopped that refused a call, if there was one."""
        if self._refusal:
            raise self._refusal

    def affords(self, calls: int) -> bool:
        return self._budget.calls is None or self._spent.calls + calls <= self._budget.calls

    def pause(self, seconds: float) -> None:
        """Wait before retrying a call that is already counted, but not past an interrupt or the time limit."""
        if self._budget.seconds is not None:
            seconds = min(seconds, self._started_at + self._budget.seconds - time.monotonic())
        self._interrupted.wait(seconds)
        self._check(Usage())

    def begin_call(self, role: Role, model: str) -> None:
        # Counted up front, so that calls in parallel cannot slip past the limit together.
        with self._lock:
            self.check()
            self._add(role, model, Usage(calls=1))

    def end_call(self, role: Role, usage: Usage, model: str = UNKNOWN_MODEL) -> None:
        with self._lock:
            self._add(role, model, usage)
            self._uncounted = self._uncounted or self._budget.cannot_count(usage)

    def stamp(self, event: AnyEvent) -> AnyEvent:
        """The event, carrying what has been spent since the last one."""
        with self._lock:
            now = time.monotonic()
            seconds = now - self._reported_at
            stamped = replace(event, usage=self._unreported, usage_by_model=self._unreported_by_model, seconds=seconds)
            self._unreported, self._unreported_by_model, self._reported_at = {}, {}, now
            return stamped

    def _check(self, spent: Usage) -> None:
        if self._interrupted.is_set():
            self._refusal = RunStopped("interrupted", "The run was interrupted.")
        elif limit := self._budget.used_up_by(spent, time.monotonic() - self._started_at):
            self._refusal = RunStopped("budget", f"The budget of {limit} is used up.")
        elif self._uncounted:
            self._refusal = RunStopped("budget", self._uncounted)
        self.raise_refusal()

    def _add(self, role: Role, model: str, usage: Usage) -> None:
        self._spent += usage
        self._unreported_by_model[model] = self._unreported_by_model.get(model, Usage()) + usage
        self._unreported[role] = self._unreported.get(role, Usage()) + usage
