"""Getting an awaitable's result from synchronous code."""

from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")


def wait_for(awaitable: Awaitable[T]) -> T:
    """Runs it on an event loop of its own, whether or not this thread is running one, as a notebook's is."""
    import asyncio  # Slow to load, and most programs await nothing.

    async def result() -> T:
        return await awaitable

    def run() -> T:
        # With a factory, the runner leaves the thread's current loop as it found it.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(result())

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1, thread_name_prefix="reflexion-await") as pool:
            return pool.submit(copy_context().run, run).result()
    return run()
