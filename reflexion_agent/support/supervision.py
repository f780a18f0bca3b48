"""Work that the run can give up on. Python cannot end a thread, so the work is told, and ends itself."""

import math
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from reflexion_agent.support.waiting import in_background, outcome_of

T = TypeVar("T")


class LeftBehind(BaseException):
    """Ends work that nobody waits for any more, before it does anything else. No `except Exception` stops it."""


class TookTooLong(Exception):
    """Unlike TimeoutError, the work itself never raises this."""


@dataclass(frozen=True)
class Watch:
    """How a run waits for work that may hang."""

    check: Callable[[], None]
    """Raises RunStopped once the run is interrupted or out of time."""
    wait: Callable[[Awaitable[Any]], Any]
    leaves_behind: bool
    """If not, work with no time limit of its own stays in the caller's thread: a connection may be tied to that."""


@dataclass(eq=False)
class Leash:
    """Ties a piece of work to whoever waits for it."""

    deadline: float = math.inf
    is_dropped: bool = False
    pauses: list[object] = field(default_factory=list)


_leashes: ContextVar[tuple[Leash, ...]] = ContextVar("reflexion_leashes", default=())


@contextmanager
def on_leash(leash: Leash) -> Iterator[None]:
    token = _leashes.set((*_leashes.get(), leash))
    try:
        yield
    finally:
        _leashes.reset(token)


def left_behind_test() -> Callable[[], bool]:
    """Tells, from any thread, whether the work that asked for it has been given up on."""
    leashes = _leashes.get()
    return lambda: any(leash.is_dropped for leash in leashes)


def stop_if_left_behind() -> None:
    if left_behind_test()():
        raise LeftBehind


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For our own work within a step, such as asking the judge, which must not use up the step's time."""
    leashes, began = _leashes.get(), time.monotonic()
    for leash in leashes:
        leash.pauses.append(began)
    try:
        yield
    finally:
        for leash in leashes:
            leash.deadline += time.monotonic() - began
            leash.pauses.pop()


def supervised(
    work: Callable[[], T], watch: Watch, seconds: float | None = None, on_leaving: Callable[[], None] = lambda: None
) -> T:
    """Do the work in a thread, and leave it behind if the run is stopped or the seconds are over."""
    leash = Leash(math.inf if seconds is None else time.monotonic() + seconds)

    def run() -> T:
        with on_leash(leash):
            return work()

    def check() -> None:
        stop_if_left_behind()
        watch.check()
        if not leash.pauses and time.monotonic() > leash.deadline:
            raise TookTooLong

    future = None
    try:
        return outcome_of(future := in_background(run), check)
    except BaseException:
        leash.is_dropped = True
        if not (future and future.done()):
            on_leaving()
        raise
