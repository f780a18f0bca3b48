"""The ratios that have a target."""

import asyncio
import math
import os
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from smolagents import tool

from benchmarks.speed import inputs
from benchmarks.speed.measuring import Setup, Work, expect, python, reflexion
from reflexion_agent import Context, Reflexion, ReflexionAgent
from reflexion_agent.evaluators import Criteria
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred, once, reused
from tests.mock_provider import KEY, MockProvider

LONG_ANSWER = 194_000


@dataclass(frozen=True)
class Ratio:
    title: str
    measured: Setup
    baseline: Setup
    target: float = math.inf


def importing(statement: str) -> Work:
    return lambda: python("-c", statement)


def counting(address: str) -> Work:
    model = ["--model", "openai/gpt-4.1-mini", "--api-base", address]
    return reflexion("run", "Count.", "--criteria", "At most 2 words.", *model, "--store", "runs.db", "--run-id", "a")


@cache
def store_to_replay() -> tuple[str, bytes]:
    """The address of a provider that is gone, so that a call would fail, and the store of a run that used it."""
    os.environ["OPENAI_API_KEY"] = KEY
    with MockProvider(answer("one two")) as provider:
        counting(provider.url)()
    with closing(sqlite3.connect("runs.db")) as connection:
        return provider.url, connection.serialize()


def replay() -> Work:
    address, store = store_to_replay()
    Path("runs.db").write_bytes(store)
    return counting(address)


def rules_on_a_long_answer(rules: int) -> Work:
    criteria, text = Criteria(inputs.rules(rules)), inputs.essay(LONG_ANSWER)
    return lambda: expect(all(each.passed and each.decider == "code" for each in criteria.evaluate(text, Context())))


def agents_at_once(agents: int) -> Work:
    """Each has its own `store=path`, three wrapped tools and two trials."""
    refunded = []

    @tool
    def look_up(order: int) -> str:
        """Finds an order.

        Args:
            order: Its number.
        """
        return "Paid."

    @tool
    def refund(order: int) -> str:
        """Refunds an order.

        Args:
            order: Its number.
        """
        refunded.append(order)
        return "Refunded."

    @tool
    def mail(order: int) -> str:
        """Tells the customer.

        Args:
            order: Its number.
        """
        return "Sent."

    def agent(order: int) -> ReflexionAgent:
        calls = code(f"look_up({order}); refund({order}); mail({order})")
        model = ScriptedModel(calls, answer("It is refunded now."), "Use fewer words.", calls, answer("Refunded."))
        tools = [reused(look_up), once(refund), deferred(mail)]
        return ReflexionAgent(tools, model, success_criteria="At most 2 words.", store="runs.db", verbosity_level=-1)

    async def run_all() -> None:
        results = await asyncio.gather(*(agent(order).arun(f"Refund order {order}.") for order in range(agents)))
        expect(all(result.success for result in results) and sorted(refunded) == list(range(agents)))
        expect(RunStore("runs.db").overview().passed == agents)

    return lambda: asyncio.run(run_all())


def once_calls(calls: int) -> Work:
    charges = []
    charge = once(charges.append)

    def bill(task: str, guidance: str) -> str:
        for amount in range(calls):
            charge(amount)
        return "Paid."

    loop = Reflexion(bill, success_criteria="At most 2 words.", strategy="feedback", store="runs.db")
    return lambda: expect(len(loop.run("Bill everyone.").effects) == len(charges) == calls)


SMOLAGENTS = partial(importing, "import smolagents")
AGENT = partial(importing, "from reflexion_agent import ReflexionAgent")
RATIOS = [
    Ratio("importing `ReflexionAgent`, over `import smolagents`", AGENT, SMOLAGENTS),
    Ratio("`reflexion --help`, over `import smolagents`", partial(reflexion, "--help"), SMOLAGENTS, 0.5),
    Ratio("a replay from the command, over `import smolagents`", replay, SMOLAGENTS, 2.5),
    Ratio(
        "100 rules on a long answer, over one rule",
        partial(rules_on_a_long_answer, 100),
        partial(rules_on_a_long_answer, 1),
        5,
    ),
    Ratio("500 agents at once with one store, over 50", partial(agents_at_once, 500), partial(agents_at_once, 50), 15),
    Ratio("3,000 `once` calls with a store, over 100", partial(once_calls, 3_000), partial(once_calls, 100), 45),
]
