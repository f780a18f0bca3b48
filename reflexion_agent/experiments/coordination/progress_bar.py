"""An experiment's progress bar."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.outcomes import MISHAPS, Outcome

_LINES_IN_A_LOG = 20


@contextmanager
def progress_bar(done: int, total: int, limits: SharedLimits, *, shown: bool) -> Iterator[Callable[[Outcome], None]]:
    """Gives the function that moves the bar on. Where there is no terminal, it is printed at every twentieth."""
    console = Console(stderr=True, quiet=not shown)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        "runs,",
        TimeRemainingColumn(),
        "left",
        TextColumn("{task.description}"),
    )
    endings: Counter[str] = Counter()
    with Progress(*columns, console=console, speed_estimate_period=3600, disable=not shown) as bar:
        runs = bar.add_task("", total=total, completed=done)

        def advance(outcome: Outcome) -> None:
            endings[outcome.ending] += 1
            mishaps = [f"{words}: {endings[ending]:,}" for ending, words in MISHAPS.items() if endings[ending]]
            bar.update(runs, advance=1, description=", ".join([f"{limits.spent.tokens:,} tokens", *mishaps]))
            count = done + endings.total()
            if not console.is_interactive and count < total and count % max(total // _LINES_IN_A_LOG, 1) == 0:
                console.print(bar.get_renderable())

        yield advance
