"""What the summary of failures costs as the number of runs grows: processor time, memory and the size of the page."""

import argparse
import time
import tracemalloc
from collections.abc import Callable

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import AttemptFinished, Event, RunComplete, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.failures import Failures
from reflexion_agent.report.pages import failures_page

CRITERIA: dict[str, Callable[[int], list[str]]] = {
    "one loop": lambda row: [f'It mentions "K-{row}".', "At most 20 words."],
    "all unlike": lambda row: [f"check_{row}", "At most 20 words."],
}


def failed_run(row: int, criteria: list[str]) -> Progress:
    events: list[Event] = [RunStarted(f"{row:012x}", f"Describe product {row} for our shop.")]
    for trial in (1, 2):
        attempt = Attempt(f"Product {row} is made to last. " * 10)
        verdicts = tuple(Verdict(False, f"Row {row} does not meet it.", criterion=each) for each in criteria)
        events += [AttemptFinished(trial, attempt, usage={"actor": Usage(1, 900, 100)}), VerdictGiven(trial, verdicts)]
    return Progress([*events, RunComplete("max_trials")])


def fold(failures: Failures, runs: int, criteria: Callable[[int], list[str]]) -> Failures:
    for row in range(runs):
        failures.add(failed_run(row, criteria(row)))
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "runs", type=int, nargs="*", default=[1_000, 10_000], help="Numbers of runs, all of which fail."
    )
    sizes = parser.parse_args().runs
    for name, criteria in CRITERIA.items():
        for runs in sizes:
            began = time.process_time()
            page = failures_page(fold(Failures(max_listed=None, max_in_full=20), runs, criteria))
            milliseconds = 1_000 * (time.process_time() - began) / runs
            tracemalloc.start()
            fold(Failures(), runs, criteria)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"{name}, {runs:,} runs: {milliseconds:.2f} ms a run, "
                f"peak {peak / 1e6:.1f} MB, page {len(page) / 1e6:.2f} MB"
            )


if __name__ == "__main__":
    main()
