"""Work that can be left behind. Python cannot end a thread, so it is a daemon's, and is no longer waited for."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05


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


def outcome_of(future: Future[T], check: Callable[[], None]) -> T:
    """Wait for it, until `check` raises."""
    try:
        while not wait([future], POLL_SECONDS).done and not future.cancelled():
            check()
    finally:
        future.cancel()  # Ends a coroutine. A thread, or work that is done, takes no notice.
    return future.result()
