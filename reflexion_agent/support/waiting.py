"""Waiting for work in another thread or on an event loop. Python cannot end a thread, so it is a daemon's."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from time import sleep
from typing import TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.05
_is_nested = ContextVar("is_nested", default=False)
_lock = threading.Lock()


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
    """Wait for it, until `check` raises. `check` must be quick, and safe to call from any thread."""
    alarm = threading.Event()
    future.add_done_callback(lambda _: alarm.set())
    # On Windows, Ctrl-C is noticed only between waits.
    seconds = POLL_SECONDS if threading.current_thread() is threading.main_thread() else None
    try:
        with _lookout.watching(check, alarm):
            while not future.done():
                alarm.wait(seconds)
                alarm.clear()
                if not future.done():
                    check()
    finally:
        future.cancel()  # Ends a coroutine. A thread, or work that is done, takes no notice.
    return future.result()


class _Lookout:
    """One thread makes the checks of all who wait. Hundreds that woke to make their own would choke the interpreter."""

    def __init__(self) -> None:
        self._checks: dict[threading.Event, Callable[[], None]] = {}
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    @contextmanager
    def watching(self, check: Callable[[], None], alarm: threading.Event) -> Iterator[None]:
        """Sets the alarm whenever the check raises."""
        try:
            with self._lock:
                self._checks[alarm] = partial(copy_context().run, check)
                if not (self._thread and self._thread.is_alive()):  # A forked process does not inherit it.
                    self._thread = threading.Thread(target=self._watch, name="reflexion-lookout", daemon=True)
                    self._thread.start()
            yield
        finally:
            self._checks.pop(alarm, None)

    def _watch(self) -> None:
        while True:
            sleep(POLL_SECONDS)
            with self._lock:
                if not self._checks:
                    self._thread = None
                    return
            self._make_checks()

    def _make_checks(self) -> None:
        for alarm, check in self._checks.copy().items():
            try:
                check()
            except BaseException:  # The waiting thread makes the check again, and so gets the error itself.
                alarm.set()


_lookout = _Lookout()


def wait_for(
    awaitable: Awaitable[T], loop: asyncio.AbstractEventLoop | None = None, check: Callable[[], None] = lambda: None
) -> T:
    """Runs it on `loop`, which another thread is running, and cancels it if `check` raises.

    Without one, all calls share a loop, since an async HTTP client or lock works only where it was first used.
    """

    async def result() -> T:
        _is_nested.set(True)
        return await awaitable

    if loop is None and _is_nested.get():  # The shared loop may be held up by this very call.
        return outcome_of(in_background(lambda: asyncio.run(result())), check)
    with _lock:
        loop = loop or _loop_of(os.getpid())
    try:
        return outcome_of(asyncio.run_coroutine_threadsafe(result(), loop), check)
    except (CancelledError, RuntimeError):
        check()  # The caller's loop may have been shut down under a run that was cancelled.
        raise


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    """By process, since a forked one does not inherit the thread."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # From a task. Whoever waits for it is told.
                loop.run_forever()

    threading.Thread(target=serve, name="reflexion-await", daemon=True).start()
    return loop
