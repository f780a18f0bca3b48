"""Working through many items with a few threads."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")

UnderWay = set[Future[None]]


def for_each(
    work: Callable[[T], None], items: Iterable[T], concurrency: int, wind_down: Callable[[UnderWay], None]
) -> None:
    """An item is taken only once a thread is free for it, so a long iterable costs no memory and can end early.

    After Ctrl-C or an exception from `work`, `wind_down` must make the work under way end. Then that is raised.
    """
    under_way: UnderWay = set()
    with ThreadPoolExecutor(concurrency, thread_name_prefix="reflexion") as threads:
        try:
            for item in items:
                under_way.add(threads.submit(copy_context().run, work, item))
                _wait_until_at_most(concurrency - 1, under_way)
            _wait_until_at_most(0, under_way)
        except BaseException:
            wind_down(under_way)
            raise


def _wait_until_at_most(count: int, under_way: UnderWay) -> None:
    while len(under_way) > count:
        # With a time-out, since on Windows Ctrl-C does not end a wait.
        for done in wait(under_way, timeout=1, return_when=FIRST_COMPLETED).done:
            under_way.remove(done)
            done.result()
