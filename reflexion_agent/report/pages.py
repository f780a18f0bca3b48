"""HTML pages of runs. They hold no script and fetch nothing, and every value in them is escaped."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from reflexion_agent.core.attempts import QueuedCall
from reflexion_agent.core.events import Reopened
from reflexion_agent.core.results import result_of
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_money, cut, printable
from reflexion_agent.core.usage import total
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.failures import Failures
from reflexion_agent.report.phrases import (
    answer_title,
    as_call,
    effect_lines,
    effects_warning,
    headline,
    move_of,
    shown,
)

# Comparing takes quadratic time at worst, so long answers are compared by line, and very long ones not at all.
MAX_COMPARED_PIECES = 2_000
MAX_CAUSES_IN_FULL = 12
MAX_CAUSES = 100


def run_page(progress: Progress, *, hidden: Sequence[bool | None] = (), back: str = "") -> str:
    return render_page("run.html", run=progress, hidden=hidden, back=back)


def failures_page(failures: Failures) -> str:
    anchors = {run.progress.started.run_id: f"run-{number}" for number, run in enumerate(failures.in_full, start=1)}
    limits = {"max_causes": MAX_CAUSES, "max_causes_in_full": MAX_CAUSES_IN_FULL}
    return render_page("failures.html", failures=failures, causes=failures.causes, anchors=anchors, **limits)


def render_page(template: str, **values: Any) -> str:
    return _JINJA.get_template(template).render(values)


def safe_text(value: Any) -> Any:
    """Text with its control characters spelled out. Any other value is left as it is."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def verdict_grid(trials: Sequence[Trial]) -> list[tuple[str, list[Verdict | None]]]:
    """A row for each check, a cell for each trial. Checks that share a name, as lambdas do, get a row each."""
    rows: dict[tuple[str, int], list[Verdict | None]] = {}
    for column, trial in enumerate(trials):
        names: list[str] = []
        for verdict in trial.verdicts or ():
            row = rows.setdefault((verdict.criterion, names.count(verdict.criterion)), [None] * len(trials))
            row[column] = verdict
            names.append(verdict.criterion)
    return [(name, cells) for (name, _), cells in rows.items()]


def fate_of(call: QueuedCall, trial: Trial, run: Progress) -> str:
    """A trial that failed its checks made none of its calls, though a later one may have made the same."""
    effect = run.effects.get(call.key)
    if not effect or any(verdict.decider != "person" for verdict in trial.failures):
        return "not_made"
    return {"done": "made", "failed": "failed", "begun": "in_doubt"}[effect.status]


def reopenings(run: Progress) -> list[Reopened]:
    return [event for event in run.events if isinstance(event, Reopened)]


def changes(before: Any, after: Any) -> list[tuple[str, str]] | None:
    """The difference as pieces of text, each with its tag: "del", "ins" or "span". None if the texts are too long."""
    texts = [shown(answer) for answer in (before, after)]
    for unit in (r"\s+|\S+[ ]?", r".*\n|.+"):
        old, new = (re.findall(unit, text) for text in texts)
        if max(len(old), len(new)) <= MAX_COMPARED_PIECES:
            break
    else:
        return None
    pieces = []
    for kind, old_from, old_to, new_from, new_to in difflib.SequenceMatcher(None, old, new).get_opcodes():
        removed, added = "".join(old[old_from:old_to]), "".join(new[new_from:new_to])
        pieces += [("span", added)] if kind == "equal" else [("del", removed), ("ins", added)]
    return [(tag, text) for tag, text in pieces if text]


_JINJA = Environment(
    loader=PackageLoader("reflexion_agent.report"),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=safe_text,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_JINJA.filters |= {
    "as_call": as_call,
    "as_text": shown,
    "cut": cut,
    "headline": headline,
    "money": as_money,
    "total": total,
    "thousands": "{:,.0f}".format,
    "percent": "{:.0%}".format,
}
_JINJA.globals |= {
    "answer_title": answer_title,
    "changes": changes,
    "effect_lines": effect_lines,
    "effects_warning": effects_warning,
    "fate_of": fate_of,
    "move_of": move_of,
    "reopenings": reopenings,
    "result_of": result_of,
    "verdict_grid": verdict_grid,
}
