"""How `reflexion batch` scales, through LiteLLM to a provider on loopback. Every tenth row needs a second trial.

Run: python benchmarks/batch_scale.py [size] [cluster] [--rows 1000]

`size` runs that many rows, and then ten times as many. `cluster` runs the larger table on two Dask workers on loopback,
and kills one of them on the way.
"""

import argparse
import csv
import logging
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from experiment_rig import Provider, check_finished, dask_worker, megabytes, serving, start_command

from reflexion_agent.testing import answer

CONCURRENCY = 8
REFLECTION = "Name the parcel's number."
MOST_COST, MOST_MEMORY = 1.5, 1.1


@dataclass
class Measured:
    """Times are for each row, from the first reply to the command's end, since start-up would flatter the larger."""

    seconds: float = 0
    processor_seconds: float = 0
    megabytes: float = 0
    """The peak of resident memory, summed over all the command's processes."""
    coordinator_megabytes: float = 0


def reply(request: str) -> str:
    if "You review" in request:
        return REFLECTION
    number = int(re.findall(r"parcel (\d+)", request)[0])
    return answer(f"Label P-{number}" if number % 10 or REFLECTION in request else "A label")


def calls_for(rows: int) -> Counter[int]:
    return Counter({number: 1 if number % 10 else 3 for number in range(1, rows + 1)})


@contextmanager
def table_and_provider(rows: int) -> Iterator[tuple[Path, Provider]]:
    with tempfile.TemporaryDirectory() as folder, serving(reply, 0) as provider:
        lines = [f"{number},P-{number}\n" for number in range(1, rows + 1)]
        Path(folder, "parcels.csv").write_text("".join(["number,code\n", *lines]))
        yield Path(folder), provider


def start_batch(folder: Path, provider: Provider, *options: str) -> subprocess.Popen:
    arguments = ["batch", "parcels.csv", "--task", "Label parcel {number}.", "--criteria", 'It mentions "{code}".']
    arguments += ["--out", "out.csv", "--store", "runs.db", "--fail-under", "1", "--concurrency", str(CONCURRENCY)]
    return start_command(folder, provider, *arguments, *options)


def check_answers(folder: Path, rows: int) -> None:
    with (folder / "out.csv").open(newline="") as file:
        answers = [(row["number"], row["output"], row["success"]) for row in csv.DictReader(file)]
    assert answers == [(str(number), f"Label P-{number}", "true") for number in range(1, rows + 1)]


def measure(rows: int) -> Measured:
    measured, used, at_first_reply = Measured(), {}, None
    with table_and_provider(rows) as (folder, provider):
        batch = start_batch(folder, provider)
        while batch.poll() is None:
            with suppress(psutil.Error):
                sizes = megabytes(process := psutil.Process(batch.pid))
                measured.megabytes = max(measured.megabytes, sum(sizes))
                measured.coordinator_megabytes = max(measured.coordinator_megabytes, sizes[0])
                used |= {each.pid: sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)]}
            if at_first_reply is None and provider.calls:
                at_first_reply = sum(used.values())
            time.sleep(0.1)
        measured.seconds = (time.monotonic() - provider.calls[0].ended) / rows
        check_finished(batch, folder)
        measured.processor_seconds = (sum(used.values()) - at_first_reply) / rows
        check_answers(folder, rows)

        began = time.monotonic()
        check_finished(start_batch(folder, provider), folder)
        assert Counter(call.parcel for call in provider.calls) == calls_for(rows), "a call was bought twice"
        print(
            f"{rows:>6,} rows: {measured.seconds * 1000:.1f} ms a row, {measured.processor_seconds * 1000:.1f} ms of "
            f"processor time; {measured.megabytes:.0f} MB, {measured.coordinator_megabytes:.0f} MB of it the "
            f"coordinator's. A rerun made no call, and took {time.monotonic() - began:.1f} s."
        )
    return measured


def size(rows: int) -> bool:
    small, large = measure(rows), measure(10 * rows)
    wall, processor = large.seconds / small.seconds, large.processor_seconds / small.processor_seconds
    memory = large.megabytes / small.megabytes
    print(f"Cost of a row: {wall:.2f} times, {processor:.2f} in processor time (target: at most {MOST_COST})")
    print(f"Memory: {memory:.2f} times (target: at most {MOST_MEMORY})")
    return max(wall, processor) <= MOST_COST and memory <= MOST_MEMORY


def cluster(rows: int) -> bool:
    from distributed import Client, LocalCluster

    with ExitStack() as stack:
        folder, provider = stack.enter_context(table_and_provider(rows))
        dask = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"))
        logging.disable(logging.ERROR)  # The scheduler logs each broken connection.
        victim, _ = (stack.enter_context(dask_worker(dask.scheduler_address, CONCURRENCY // 2)) for _ in range(2))
        client = stack.enter_context(Client(dask))
        client.wait_for_workers(2)
        began, batch = time.monotonic(), start_batch(folder, provider, "--cluster", dask.scheduler_address)
        stack.callback(batch.kill)
        while len(provider.calls) < rows / 3 or not all(client.processing().values()):
            assert batch.poll() is None, "the batch ended before a worker could be killed"
            time.sleep(0.1)
        victim.kill()
        print(f"Killed a worker after {len(provider.calls):,} calls.")
        check_finished(batch, folder)
        check_answers(folder, rows)
        again = (Counter(call.parcel for call in provider.calls) - calls_for(rows)).total()
        print(f"{rows:,} rows passed in {time.monotonic() - began:.0f} s, each in its place.")
        print(f"Calls bought again: {again} (target: at most {CONCURRENCY}, which were under way)")
    return again <= CONCURRENCY


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["size", "cluster"])
    parser.add_argument("--rows", type=int, default=1000, help="the smaller of the two sizes")
    arguments = parser.parse_args()
    parts = {"size": lambda: size(arguments.rows), "cluster": lambda: cluster(10 * arguments.rows)}
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"the parts are size and cluster, not {', '.join(unknown)}")
    met = [parts[name]() for name in arguments.parts]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
