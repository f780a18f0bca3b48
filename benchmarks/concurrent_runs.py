"""Seconds for 100 concurrent `arun` calls on one Reflexion, whose async actor sleeps for 1 s."""

import asyncio
import time
from statistics import median

from reflexion_agent import Reflexion

RUNS, REPEATS = 100, 5


async def actor(task: str, guidance: str) -> str:
    await asyncio.sleep(1)
    return task


async def seconds_for_all() -> float:
    loop = Reflexion(actor, success_criteria="At most 3 words", strategy="feedback")
    began = time.perf_counter()
    results = await asyncio.gather(*(loop.arun(f"Task {number}") for number in range(RUNS)))
    assert all(result.success for result in results)
    return time.perf_counter() - began


if __name__ == "__main__":
    times = [asyncio.run(seconds_for_all()) for _ in range(REPEATS)]
    print(f"{RUNS} runs: median {median(times):.2f} s, slowest {max(times):.2f} s, of {REPEATS} tries")
