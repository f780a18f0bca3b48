import asyncio
from contextvars import ContextVar

import pytest

from reflexion_agent.support.awaiting import wait_for

USER = ContextVar("user")


async def user():
    await asyncio.sleep(0)
    return USER.get()


async def fails():
    raise KeyError("total")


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
