"""What storing runs costs, and whether processes that share a store lose anything.

    python benchmarks/store_runs.py

The exit status is 1 if a target is missed.
"""

import multiprocessing
import sqlite3
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.events import Event
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer, code

TRIALS = 5
PROCESSES, RUNS_EACH = 8, 200
PARAGRAPH = "The tide tables were read again, and the figures were set beside the harbour's own. " * 24


def agent(store: RunStore | None, **settings: object) -> ReflexionAgent:
    """Five failing trials of two steps, each with a 2,000-character answer and a 1,000-character reflection."""
    actor = ScriptedModel(lambda prompt: answer(PARAGRAPH) if "tide" in prompt else code(f"print({PARAGRAPH!r})"))
    return ReflexionAgent(
        [],
        actor,
        evaluators=[lambda _: (False, "Not yet.")],
        reflection_model=ScriptedModel("Check the sums. " * 62),
        max_trials=TRIALS,
        store=store,
        verbosity_level=-1,
        **settings,
    )


def milliseconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def cost_of_a_trial(path: Path) -> bool:
    plain, storing = agent(None), agent(RunStore(path))
    added = [
        (milliseconds(lambda: storing.run("Try.")) - milliseconds(lambda: plain.run("Try."))) / TRIALS
        for _ in range(41)
    ][1:]
    print(f"Storing adds {median(added):.1f} ms a trial (median of {len(added)} pairs; mean {fmean(added):.1f}).")
    return median(added) <= 10


def renamed(events: list[Event], run_id: str) -> list[Event]:
    return [replace(events[0], run_id=run_id), *events[1:]]


def write_runs(path: Path, events: list[Event], worker: int) -> None:
    store = RunStore(path)
    for number in range(RUNS_EACH):
        own = renamed(events, f"{worker}-{number}")
        with closing(store.open(own[0])) as journal:
            for event in own:
                journal.append(event)


def nothing_is_lost(path: Path, events: list[Event]) -> bool:
    with multiprocessing.Pool(PROCESSES) as pool:
        spent = milliseconds(lambda: pool.starmap(write_runs, [(path, events, each) for each in range(PROCESSES)]))
    store = RunStore(path)
    whole = sum(store.events(run.run_id) == renamed(events, run.run_id) for run in store.runs(None))
    print(f"{PROCESSES} processes wrote {whole:,} of {PROCESSES * RUNS_EACH:,} runs whole in {spent / 1000:.0f} s.")
    return whole == PROCESSES * RUNS_EACH


def listing_time(path: Path, events: list[Event], runs: int) -> float:
    """Opening the file and listing its newest 20 runs. The others are copies, made in SQL, of one short run."""
    RunStore(path).save([events[0], events[-1]])
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "WITH RECURSIVE copies (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM copies WHERE n < ?) "
            "INSERT INTO runs SELECT n, hex(randomblob(8)), started_at, identity, settings, task, model, strategy, "
            "stop_reason, trials, score, calls, tokens, dollars, seconds FROM copies, runs",
            [runs],
        )
        connection.execute("INSERT INTO events SELECT number, position, record FROM runs, events WHERE number > 1")
    listing = median(milliseconds(lambda: RunStore(path).runs()) for _ in range(101))
    counting = median(milliseconds(RunStore(path).overview) for _ in range(5))
    print(f"With {RunStore(path).overview().runs:,} runs, listing takes {listing:.1f} ms, counting {counting:.0f} ms.")
    return listing


def main() -> int:
    events: list[Event] = []
    agent(None, on_event=events.append).run("Try.")
    with TemporaryDirectory() as name:
        folder = Path(name)
        met = [
            cost_of_a_trial(folder / "cost.db"),
            2 * listing_time(folder / "small.db", events, 10_000) >= listing_time(folder / "big.db", events, 100_000),
            nothing_is_lost(folder / "shared.db", events),
        ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
