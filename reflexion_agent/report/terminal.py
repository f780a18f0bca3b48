"""Events and results on a terminal. Every text goes through `plain`, so none is read as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, ConsoleRenderable, RenderHook
from rich.panel import Panel
from rich.segment import Segment
from rich.table import Table
from rich.text import Text

from reflexion_agent.core.events import (
    Approved,
    AttemptFinished,
    Event,
    LimitReached,
    ReflectionWritten,
    RunStarted,
    VerdictGiven,
)
from reflexion_agent.core.results import Metrics, ReflexionResult
from reflexion_agent.core.text import as_money, as_text, cut, printable
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.support.redaction import redact

_STYLES = {"pass": "green", "fail": "red", "unjudged": "yellow"}


def plain(text: object, style: str = "") -> Text:
    return Text(printable(redact(str(text))), style=style)


class PrintableOnly(RenderHook):
    """Hides keys and spells out control characters in all that a console prints, for smolagents' logger."""

    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_Printable(each) for each in renderables]


@dataclass
class _Printable:
    renderable: ConsoleRenderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for segment in console.render(self.renderable, options):
            yield segment if segment.control else Segment(printable(redact(segment.text)), segment.style)


def show_event(event: Event, console: Console | None = None) -> None:
    """Print a trial's criteria table or its reflection. Pass it as `on_event` to follow a quiet agent."""
    console = console or Console()
    match event:
        case RunStarted(lessons=lessons) if lessons:
            console.print(_panel("\n".join(lessons), "Lessons from similar tasks", "blue"))
        case AttemptFinished(attempt=attempt) if attempt.edits:
            console.print(_panel("\n".join(attempt.edits), f"Edits in trial {event.trial}", "cyan"))
        case VerdictGiven(verdicts=verdicts) if verdicts:
            console.print(verdict_table(verdicts, f"Trial {event.trial}"))
        case ReflectionWritten():
            console.print(_panel(event.note.text, f"Reflection on trial {event.trial}", "magenta"))
        case Approved():
            console.print(plain(f"Trial {event.trial} passed.", "bold green"))
        case LimitReached():
            console.print(plain(f"Stopped: {event.limit}.", "bold red"))


def show_result(result: ReflexionResult, console: Console | None = None) -> None:
    """Print a run's answer, its metrics and its outcome."""
    console = console or Console()
    if result.output is not None or result.success:
        title = "Answer" if result.success else "Best attempt"
        console.print(_panel(as_text(result.output), title, "green" if result.success else "yellow"))
    if result.metrics and result.trials:
        console.print(_trial_table(result.metrics), _usage_table(result.metrics))
    if result.success:
        console.print(plain(f"Passed in trial {result.trials}.", "bold green"))
    else:
        console.print(plain(f"Did not pass ({result.stop_reason}). {result.error}", "bold red"))


def verdict_table(verdicts: Sequence[Verdict], title: str) -> Table:
    table = _table(title, "criterion", "verdict", "decided by", "reason")
    for verdict in verdicts:
        label = plain(verdict.label, _STYLES[verdict.label])
        table.add_row(plain(verdict.criterion), label, plain(verdict.decider), plain(cut(verdict.reason, 600)))
    return table


def _trial_table(metrics: Metrics) -> Table:
    table = _table("Metrics", "trial", "status", "error", "score", "steps", "seconds", "tokens")
    for trial in metrics["trials"]:
        tokens = trial["input_tokens"] + trial["output_tokens"]
        figures = (f"{trial['score']:.2f}", str(trial["steps"]), f"{trial['duration']:.1f}", f"{tokens:,}")
        table.add_row(str(trial["trial"]), trial["status"], trial["error_type"] or "", *figures)
    return table


def _usage_table(metrics: Metrics) -> Table:
    table = _table("", "role", "calls", "tokens in", "tokens out")
    for role, used in metrics["usage"].items():
        cached = metrics["cached_calls"][role]
        calls = f"{used['calls']} ({cached} cached)" if cached else str(used["calls"])
        table.add_row(role, calls, f"{used['input_tokens']:,}", f"{used['output_tokens']:,}")
    if metrics["dollars"]:
        table.caption = f"About {as_money(metrics['dollars'])}"
    return table


def _table(title: str, *headings: str) -> Table:
    table = Table(title=plain(title, "bold") if title else None, title_justify="left", caption_justify="left")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _panel(text: str, title: str, colour: str) -> Panel:
    return Panel(plain(text), title=title, title_align="left", border_style=colour)
