"""How `reflexion bench` scales, through LiteLLM to a provider on loopback. Each task is one call, in the arm `single`.

Run: python benchmarks/experiment_scale.py [throughput] [size] [--rounds 15] [--tasks 1000]
"""

import argparse
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from experiment_rig import check_finished, megabytes, serving, start_bench

from reflexion_agent.testing import answer

CONCURRENCY = 32
REPLY_SECONDS = 2


@dataclass
class Measured:
    tasks: int
    seconds: float = 0
    """The whole command, with its start-up and its report."""
    calling_seconds: float = 0
    """From the first request to the last reply."""
    megabytes: float = 0
    """The peak of resident memory, summed over all its processes."""
    coordinator_megabytes: float = 0
    """The coordinator's, at the last reply."""


def measure(tasks: int, concurrency: int, reply_seconds: float) -> Measured:
    measured, began = Measured(tasks), time.monotonic()
    with tempfile.TemporaryDirectory() as folder, serving(lambda _: answer("please"), reply_seconds) as provider:
        bench = start_bench(Path(folder), tasks, provider, "--arms", "single", "--concurrency", str(concurrency))
        while bench.poll() is None:
            with suppress(psutil.Error):
                sizes = megabytes(psutil.Process(bench.pid))
                measured.megabytes = max(measured.megabytes, sum(sizes))
                if len(provider.calls) < tasks:
                    measured.coordinator_megabytes = sizes[0]
            time.sleep(0.25)
        check_finished(bench, Path(folder))
        assert sorted(call.parcel for call in provider.calls) == list(range(1, tasks + 1))
    measured.seconds = time.monotonic() - began
    measured.calling_seconds = provider.calls[-1].ended - min(call.began for call in provider.calls)
    print(
        f"{tasks:>6,} tasks, {concurrency:>2} at a time, {reply_seconds} s replies: {measured.seconds:.1f} s, "
        f"{measured.calling_seconds:.1f} s of it calling; {measured.megabytes:.0f} MB, "
        f"{measured.coordinator_megabytes:.0f} MB of it the coordinator's"
    )
    return measured


def throughput(rounds: int) -> bool:
    one, many = (measure(rounds * count, count, REPLY_SECONDS) for count in (1, CONCURRENCY))
    whole, calling = CONCURRENCY * one.seconds / many.seconds, CONCURRENCY * one.calling_seconds / many.calling_seconds
    print(f"Throughput: {whole:.1f} times that of one, {calling:.1f} while calling (target: at least 24)")
    return min(whole, calling) >= 24


def size(tasks: int) -> bool:
    small, large = (measure(count, CONCURRENCY, 0) for count in (tasks, 10 * tasks))
    whole, calling = large.seconds / small.seconds, large.calling_seconds / small.calling_seconds
    print(f"Ten times the tasks: {whole:.1f} times as long, {calling:.1f} while calling (target: at most 11)")
    print(f"Memory: {large.megabytes:.0f} MB (target: under 1,500)")
    return whole <= 11 and large.megabytes < 1500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["throughput", "size"])
    parser.add_argument("--rounds", type=int, default=15, help="for throughput: tasks in a row at each place")
    parser.add_argument("--tasks", type=int, default=1000, help="the smaller of the two sizes")
    arguments = parser.parse_args()
    parts = {"throughput": lambda: throughput(arguments.rounds), "size": lambda: size(arguments.tasks)}
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"the parts are throughput and size, not {', '.join(unknown)}")
    met = [parts[name]() for name in arguments.parts]
    sys.exit(0 if all(met) else "A target was missed.")


if __name__ == "__main__":
    main()
