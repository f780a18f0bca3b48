"""Work that can be left behind. Python cannot end a thread, so it is a daemon's, and is no longer waited for."""

import math
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, wait
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")

POLL_SECONDS = 0.05
_LOOP_THREAD = "reflexion-loop"


class TookTooLong(Exception):
    """Unlike TimeoutError, the work itself never raises this."""


def in_background(work: Callable[[], T], *, daemon: bool = True) -> Future[T]:
    """Start it in a thread that sees the caller's context variables. A daemon does not keep the process alive."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name="reflexion", daemon=daemon).start()
    return future


def outcome_of(future: Future[T], check: Callable[[], None], seconds: float | None = None) -> T:
    """Wait for it, until `check` raises or the seconds are over."""
    deadline = time.monotonic() + (math.inf if seconds is None else seconds)
    try:
        while not wait([future], POLL_SECONDS).done and not future.cancelled():
            check()
            if time.monotonic() > deadline:
                raise TookTooLong
    finally:
        future.cancel()  # Ends a coroutine. A thread, or work that is done, takes no notice.
    return future.result()


def wait_on(loop: "AbstractEventLoop | None", check: Callable[[], None], awaitable: Awaitable[T]) -> T:
    """Await it on `loop`, which runs in another thread, or else on one that is kept for the purpose."""
    import asyncio  # Slow to load, and most programs never come here.

    async def awaited() -> T:
        return await awaitable

    loop = loop or _spare_loop(os.getpid(), threading.current_thread().name == _LOOP_THREAD and threading.get_ident())
    try:
        return outcome_of(asyncio.run_coroutine_threadsafe(awaited(), loop), check)
    except (CancelledError, RuntimeError):
        check()  # The loop may have been shut down under a run that was cancelled.
        raise


@cache
def _spare_loop(process: int, blocked_loop: int) -> "AbstractEventLoop":
    """It lasts, since clients tie their connections to a loop. A fork needs its own, and so does a wait inside it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop
