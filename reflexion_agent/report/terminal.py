"""Events and results on a terminal. Every text goes through `plain`, so none is read as markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Console, ConsoleOptions, ConsoleRenderable, Group, RenderHook
from rich.padding import Padding
from rich.panel import Panel
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Column, Table
from rich.text import Text

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import (
    Approved,
    AttemptFinished,
    Event,
    LimitReached,
    ReflectionWritten,
    Reopened,
    RunComplete,
    RunStarted,
    VerdictGiven,
)
from reflexion_agent.core.results import Metrics, ReflexionResult
from reflexion_agent.core.text import as_money, printable
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.failures import Cause, FailedRun, Failures
from reflexion_agent.report.phrases import (
    answer_title,
    as_call,
    effect_lines,
    effects_warning,
    excerpt,
    move_of,
    one_line,
    outcome,
    shown,
)
from reflexion_agent.support.redaction import redact

MAX_CALLS_SHOWN = 20
MAX_EFFECTS_SHOWN = 50
MAX_DIFF_CHARS = 4_000
MAX_CAUSES_SHOWN = 10
MAX_CAUSES_EXPLAINED = 3
MAX_FAILED_RUNS_SHOWN = 20

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_STYLES = {"pass": "green", "fail": "red", "unjudged": "yellow", "lacks_votes": "cyan"}


def plain(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style=style)


class PrintableOnly(RenderHook):
    """Hides keys and spells out control characters in all that a console prints, for smolagents' logger."""

    def process_renderables(self, renderables: list[ConsoleRenderable]) -> list[ConsoleRenderable]:
        return [_Printable(_without_keys(each)) for each in renderables]


def _without_keys(renderable: Any) -> Any:
    """Before it is laid out, since that may fold a key over two lines."""
    match renderable:
        case Text() if (text := redact(renderable.plain)) != renderable.plain:
            return Text(text, renderable.style)
        case Group():
            return Group(*map(_without_keys, renderable.renderables), fit=renderable.fit)
        case Panel():
            renderable.renderable = _without_keys(renderable.renderable)
        case Syntax():
            renderable.code = redact(renderable.code)
    return redact(renderable) if isinstance(renderable, str) else renderable


@dataclass
class _Printable:
    renderable: ConsoleRenderable

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Segment]:
        for segment in console.render(self.renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)


def show_event(event: Event, console: Console | None = None) -> None:
    """Print what a trial did, its criteria or its reflection. Pass it as `on_event` to follow a quiet agent."""
    console = console or Console()
    match event:
        case RunStarted(lessons=lessons, examples=examples) if lessons or examples:
            console.print(_panel("\n".join((*lessons, *examples)), "Lessons from similar tasks", "blue"))
        case AttemptFinished():
            for part in _doings(event.attempt, event.trial):
                console.print(part)
        case VerdictGiven(verdicts=verdicts) if verdicts:
            console.print(verdict_table(verdicts, f"Trial {event.trial}"))
        case ReflectionWritten():
            console.print(_panel(event.note.text, f"Reflection on trial {event.trial}", "magenta"))
        case Approved():
            console.print(plain(f"Trial {event.trial} passed.", "bold green"))
        case LimitReached():
            console.print(plain(f"Stopped: {event.limit}.", "bold red"))
        case RunComplete(stop_reason="effect_failed"):
            console.print(plain(f"Stopped: effect_failed. {event.error}", "bold red"))
        case Reopened():
            rejection = f" A person rejected the answer: {event.feedback}" if event.feedback else ""
            console.print(plain(f"Reopened, for at most {event.max_trials} trials in all.{rejection}", "bold blue"))


def show_result(result: ReflexionResult, console: Console | None = None) -> None:
    """Print a run's answer, its metrics and its outcome."""
    console = console or Console()
    if title := answer_title(result):
        console.print(_panel(shown(result.output), title, "green" if result.success else "yellow"))
    if result.votes:
        console.print(_vote_table(result))
    show_effects(result, console)
    if result.metrics and result.trials:
        console.print(_trial_table(result.metrics, result.success), _usage_table(result.metrics))
        if len(result.metrics["models"]) > 1:
            console.print(_model_table(result.metrics))
    for line in result.get("set_aside", ()):
        console.print(plain(line, "yellow"), soft_wrap=True)
    console.print(plain(outcome(result), "bold green" if result.success else "bold red"))


def show_failures(failures: Failures, console: Console, *, rest: str = "") -> None:
    """Print what failed in many runs, and why. `rest` says where to find the failed runs that do not fit."""
    console.print(plain(failures.outcome, "bold red" if failures.failed else "bold green"))
    if causes := failures.causes:
        console.print(_cause_table(causes))
    commonest_at_first = max(causes, key=lambda cause: cause.in_trial_1, default=None)
    for number, cause in enumerate(causes, start=1):
        if number <= MAX_CAUSES_EXPLAINED or cause is commonest_at_first:
            console.print(plain(f"{number}. {cause.title}", "bold"))
            console.print(Padding(Group(*_explanation(cause)), (0, 0, 1, 3)))
    if listed := failures.listed[:MAX_FAILED_RUNS_SHOWN]:
        console.print(_failed_run_table(listed))
        if failures.failed > len(listed):
            console.print(plain(f"{failures.failed - len(listed):,} more did not pass. {rest}".rstrip()))
    console.print(plain(failures.spending))


def show_effects(result: ReflexionResult, console: Console) -> None:
    if not (lines := effect_lines(result)):
        return
    table = _table("Effects", "trial", "call", "result")
    for line in lines[:MAX_EFFECTS_SHOWN]:
        trial = plain("\n".join((str(line.trial), *line.marks)), "bold red" if line.marks else "")
        table.add_row(trial, plain(excerpt(line.call, 600)), plain(excerpt(line.outcome, 300)))
    if len(lines) > MAX_EFFECTS_SHOWN:
        table.caption = f"and {len(lines) - MAX_EFFECTS_SHOWN:,} more"
    console.print(table)
    if warning := effects_warning(lines):
        console.print(plain(warning, "bold red"))


def verdict_table(verdicts: Sequence[Verdict], title: str) -> Table:
    table = _table(title, "criterion", "verdict", "decided by", "reason")
    for verdict in verdicts:
        label = plain(verdict.label.replace("_", " "), _STYLES[verdict.label])
        table.add_row(plain(verdict.criterion), label, plain(verdict.decider), plain(excerpt(verdict.reason, 600)))
    return table


def _doings(attempt: Attempt, trial: int) -> Iterator[ConsoleRenderable]:
    if move := move_of(attempt, trial):
        yield plain(f"Trial {trial}: {move}", "cyan")
    if attempt.edits:
        yield _panel("\n".join(attempt.edits), f"Edits in trial {trial}", "cyan")
    if attempt.tool_calls:
        yield _call_table(attempt, f"Tool calls in trial {trial}")
    if attempt.queued:
        calls = "\n".join(excerpt(as_call(call), 300) for call in attempt.queued)
        yield _panel(calls, f"Queued, to be made if trial {trial} passes", "cyan")
    if attempt.changed:
        lines = excerpt(attempt.diff or "\n".join(attempt.changed), MAX_DIFF_CHARS).splitlines()
        diff = Text("\n").join(Text(line, _DIFF_STYLES.get(line[:1], "")) for line in lines)
        title = f"Files changed as of trial {trial} ({len(attempt.changed):,})"
        yield Panel(diff, title=title, title_align="left", border_style="cyan")
    if attempt.not_undone:
        yield _panel("\n".join(attempt.not_undone), f"What no rollback undoes of trial {trial}", "yellow")


def _call_table(attempt: Attempt, title: str) -> Table:
    table = _table(title, "call", "result")
    table.min_width = len(title)
    for call in attempt.tool_calls[:MAX_CALLS_SHOWN]:
        result = plain(excerpt(call.error or call.result, 300), "red" if call.error else "")
        table.add_row(plain(excerpt(as_call(call), 300)), result)
    if len(attempt.tool_calls) > MAX_CALLS_SHOWN:
        table.caption = f"and {len(attempt.tool_calls) - MAX_CALLS_SHOWN:,} more"
    return table


def _cause_table(causes: Sequence[Cause]) -> Table:
    table = _table("What failed, and in how many runs", "cause", "trial 1", "the end", "mended", "retries cost")
    for number, cause in enumerate(causes[:MAX_CAUSES_SHOWN], start=1):
        counts = (f"{count:,}" for count in (cause.in_trial_1, cause.in_the_end, cause.mended))
        table.add_row(plain(f"{number}. {cause.title}"), *counts, str(cause.retries))
    if len(causes) > MAX_CAUSES_SHOWN:
        table.caption = f"and {len(causes) - MAX_CAUSES_SHOWN:,} more"
    return table


def _explanation(cause: Cause) -> Iterator[Text]:
    for example in cause.examples[:2]:
        yield Text.assemble(plain(f"{example.run}: ", "red"), plain(one_line(example.finding, 300)))
        if example.answer:
            yield Text(f"  Answer: {one_line(example.answer)}", "dim", no_wrap=True, overflow="ellipsis")
    for mend in cause.mends[:2]:
        yield Text.assemble(plain(f"{mend.label}: ", "green"), plain(one_line(mend.text, 400)))
    if cause.advice:
        yield plain(cause.advice, "cyan")


def _failed_run_table(runs: Sequence[FailedRun]) -> Table:
    """One line for each, so that the causes above stay on the screen."""
    columns = Column("run", overflow="fold"), *(Column(name, ratio=1, no_wrap=True) for name in ("task", "why"))
    table = Table(*columns, title=plain("Runs that did not pass", "bold"), title_justify="left", expand=True)
    for run in runs:
        why = "; ".join(title.rstrip(".") for title, _ in run.reasons)
        table.add_row(plain(run.name), plain(run.task), plain(why))
    return table


def _vote_table(result: ReflexionResult) -> Table:
    table = _table("Votes", "count", "answer")
    for vote in result.votes:
        table.add_row(str(vote["count"]), plain(excerpt(vote["answer"], 300)))
    return table


def _trial_table(metrics: Metrics, run_passed: bool) -> Table:
    table = _table("Metrics", "trial", "status", "error", "score", "steps", "seconds", "tokens")
    for trial in metrics["trials"]:
        tokens = trial["input_tokens"] + trial["output_tokens"]
        figures = (f"{trial['score']:.2f}", str(trial["steps"]), f"{trial['duration']:.1f}", f"{tokens:,}")
        status = "checks met" if trial["status"] == "success" and not run_passed else trial["status"]
        table.add_row(str(trial["trial"]), status, trial["error_type"] or "", *figures)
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


def _model_table(metrics: Metrics) -> Table:
    table = _table("", "model", "calls", "tokens in", "tokens out", "cost")
    for model, used in metrics["models"].items():
        cost = "unknown" if used["dollars"] is None else as_money(used["dollars"])
        table.add_row(plain(model), str(used["calls"]), f"{used['input_tokens']:,}", f"{used['output_tokens']:,}", cost)
    return table


def _table(title: str, *headings: str) -> Table:
    table = Table(title=plain(title, "bold") if title else None, title_justify="left", caption_justify="left")
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def _panel(text: str, title: str, colour: str) -> Panel:
    return Panel(plain(text), title=title, title_align="left", border_style=colour)
