"""Judging a lesson or a worked example by the runs that were given it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reflexion_agent.core.state import Progress
from reflexion_agent.store import lesson_tables
from reflexion_agent.support.intervals import wilson

if TYPE_CHECKING:
    from sqlite3 import Connection

LEAST_USEFUL_SHARE = 1 / 3
# An outage, an interrupt, a silent judge or a spent budget says nothing about a lesson.
_TELLING_ENDINGS = ("passed", "max_trials", "stalled")


def is_proven_useless(helped: int, given: int) -> bool:
    """Whether even the top of the 95% interval has it helping in under a third of its runs."""
    return wilson(helped, given)[1] < LEAST_USEFUL_SHARE


def trials_to_pass(progress: Progress) -> int | None:
    return len(progress.trials) if progress.ended and progress.ended.stop_reason == "passed" else None


def record_outcome(connection: Connection, progress: Progress, run_id: str) -> None:
    """A lesson helped if this run passed in fewer trials than the lesson's own, or passed where that one never did."""
    if not (progress.ended and progress.ended.stop_reason in _TELLING_ENDINGS):
        return
    needed = trials_to_pass(progress)
    for text in {*progress.started.lessons, *progress.started.examples}:
        if not (lesson := lesson_tables.find_lesson(connection, text)):
            continue
        did_better = needed is not None and (lesson["trials_to_beat"] is None or needed < lesson["trials_to_beat"])
        helped, given = lesson["helped"] + did_better, lesson["given"] + 1
        connection.execute(
            "INSERT INTO lesson_outcomes VALUES (?, ?, ?, ?)",
            [lesson["id"], run_id, needed is not None, len(progress.trials)],
        )
        connection.execute(
            "UPDATE lessons SET helped = ?, given = ?, retired = ? WHERE id = ?",
            [helped, given, is_proven_useless(helped, given), lesson["id"]],
        )
