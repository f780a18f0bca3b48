"""Timing a piece of work, with the processes that it starts."""

import cProfile
import gc
import os
import pstats
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
ENOUGH_SECONDS = 0.5
"""Work that takes longer gets fewer rounds."""

Work = Callable[[], object]
Setup = Callable[[], Work]
"""Prepares the inputs in the working directory, which is new and empty, and gives the work to be timed."""


@dataclass(frozen=True)
class Feature:
    title: str
    setup: Callable[[int], Work]
    usual: int
    unit: str


def seconds(setup: Setup, rounds: int) -> float:
    """The least of a few rounds, since whatever else the machine does only adds to the time."""
    times: list[float] = []
    while len(times) < rounds and sum(times) < ENOUGH_SECONDS * rounds:
        with _prepared(setup) as work:
            before = _processor_seconds()
            work()
            times.append(_processor_seconds() - before)
    return min(times)


def warm_up(setup: Setup) -> None:
    """Imports, compiled patterns and bytecode are paid for once, and would count against the first case."""
    with _prepared(setup) as work:
        work()


def profile(setup: Setup) -> None:
    """It sees only the calling thread of this process."""
    with _prepared(setup) as work, cProfile.Profile(time.thread_time) as profiler:
        work()
    pstats.Stats(profiler).sort_stats("cumulative").print_stats(40)


def python(*args: object) -> str:
    """What a new interpreter prints. It keeps its bytecode, as an installed package does."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *map(str, args)]
    ended = subprocess.run(command, env=variables | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"{command} ended with status {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return ended.stdout


def reflexion(*args: object) -> Work:
    return lambda: python("-m", "reflexion_agent", *args)


def expect(condition: object) -> None:
    if not condition:
        raise RuntimeError("The work that was timed gave a wrong result.")


@contextmanager
def _prepared(setup: Setup) -> Iterator[Work]:
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["REFLEXION_DATA_DIR"] = f"{folder}/data"
        work = setup()
        gc.collect()
        yield work


def _processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
