"""Getting an awaitable's result from synchronous code."""

import asyncio
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_is_nested = ContextVar("is_nested", default=False)
_lock = threading.Lock()


def wait_for(awaitable: Awaitable[T]) -> T:
    """Runs it in the background, whether or not this thread is running an event loop, as a notebook's is.

    All calls share one loop, since an async HTTP client or lock works only on the loop where it was first used.
    """

    async def result() -> T:
        _is_nested.set(True)
        return await awaitable

    if _is_nested.get():  # The shared loop may be held up by this very call.
        with ThreadPoolExecutor(1, thread_name_prefix="reflexion-await") as pool:
            return pool.submit(copy_context().run, asyncio.run, result()).result()
    with _lock:
        loop = _loop_of(os.getpid())
    future = asyncio.run_coroutine_threadsafe(result(), loop)
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C.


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
