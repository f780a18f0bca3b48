import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar

import pytest

from reflexion_agent.support.waiting import outcome_of, wait_for

USER = ContextVar("user")


async def user():
    await asyncio.sleep(0)
    return USER.get()


async def fails():
    raise KeyError("total")


async def exits():
    raise SystemExit(3)


async def its_loop():
    return asyncio.get_running_loop()


def outside_a_loop(function):
    return function()


def inside_a_loop(function):
    async def main():
        return function()

    return asyncio.run(main())


@pytest.mark.parametrize("called", [outside_a_loop, inside_a_loop])
def test_the_result_the_error_and_the_context_come_through(called):
    USER.set("Ann")
    assert called(lambda: wait_for(user())) == "Ann"
    with pytest.raises(KeyError, match="total"):
        called(lambda: wait_for(fails()))


def test_all_calls_share_a_loop_that_outlives_a_task_which_exits():
    first = wait_for(its_loop())
    with pytest.raises(SystemExit):
        wait_for(exits())
    assert inside_a_loop(lambda: wait_for(its_loop())) is first


def test_an_awaitable_may_itself_wait():
    async def outer():
        return wait_for(user())

    USER.set("Ann")
    assert wait_for(outer()) == "Ann"


def test_waiting_threads_sleep_until_their_own_check_raises():
    checkers, stop, is_watched = set(), threading.Event(), threading.Event()

    def calm():
        checkers.add(threading.current_thread().name)
        is_watched.set()

    def stoppable():
        if stop.is_set():
            raise TimeoutError

    work, abandoned = Future(), Future()
    with ThreadPoolExecutor(2) as threads:
        patient, stopped = threads.submit(outcome_of, work, calm), threads.submit(outcome_of, abandoned, stoppable)
        assert is_watched.wait(600)
        stop.set()
        error = stopped.exception(600)
        work.set_result("done")
    assert (type(error), abandoned.cancelled(), patient.result()) == (TimeoutError, True, "done")
    assert checkers == {"reflexion-lookout"}
