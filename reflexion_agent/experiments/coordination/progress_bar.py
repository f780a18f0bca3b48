"""The progress bar of an experiment or a batch."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.outcomes import MISHAPS, Outcome

_LINES_IN_A_LOG = 20


@contextmanager
def bar(done: int, total: int, noun: str, *, shown: bool) -> Iterator[Callable[[str], None]]:
    """Gives the function that moves it on, with new words beside it. With no terminal, every twentieth is printed."""
    console = Console(stderr=True, quiet=not shown)
    columns = (
        BarColumn(bar_width=20),
        MofNCompleteColumn(),
        f"{noun},",
        TimeRemainingColumn(),
        "left",
        TextColumn("{task.description}"),
    )
    counts = itertools.count(done + 1)
    with Progress(*columns, console=console, speed_estimate_period=3600, disable=not shown) as progress:
        line = progress.add_task("", total=total, completed=done)

        def advance(words: str) -> None:
            progress.update(line, advance=1, description=words)
            count = next(counts)
            if not console.is_interactive and count < total and count % max(total // _LINES_IN_A_LOG, 1) == 0:
                console.print(progress.get_renderable())

        yield advance


@contextmanager
def progress_bar(done: int, total: int, limits: SharedLimits, *, shown: bool) -> Iterator[Callable[[Outcome], None]]:
    """An experiment's, with its tokens and its mishaps."""
    endings: Counter[str] = Counter()
    with bar(done, total, "runs", shown=shown) as advance:

        def count(outcome: Outcome) -> None:
            endings[outcome.ending] += 1
            mishaps = [f"{words}: {endings[ending]:,}" for ending, words in MISHAPS.items() if endings[ending]]
            advance(", ".join([f"{limits.spent.tokens:,} tokens", *mishaps]))

        yield count
