"""A verified success, shortened to a worked example."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.prompts import render
from reflexion_agent.store import lesson_tables as tables
from reflexion_agent.support.database import column_text
from reflexion_agent.support.redaction import redact

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_TASK_CHARS = 400
MAX_WORK_CHARS = 1_200
MAX_ANSWER_CHARS = 400


def worked_example(progress: Progress) -> str:
    """Empty unless the run passed, and something checked it."""
    trial = progress.best
    if not (trial and trial.verdicts and progress.passed):
        return ""
    work, answer = _work(progress, trial), column_text(redact(as_text(trial.attempt.answer)))
    return render(
        "examples.worked",
        task=cut(column_text(progress.started.task), MAX_TASK_CHARS),
        work=work,
        answer="" if work.endswith(f"final_answer({answer!r})") else cut(answer, MAX_ANSWER_CHARS),
    )


def keep_example(connection: Connection, example: str, progress: Progress, task: str, run_id: str) -> None:
    """A task has one at a time. One whose answer a person has since rejected goes."""
    known = tables.find_task(connection, task)
    for kept in tables.described(connection, tables.learned_on(connection, [known] if known else [], examples=True)):
        if progress.feedback and run_id in kept.runs:
            tables.delete(connection, kept.id)
        elif not kept.retired:
            return
    if example:
        # No run can beat a pass in the first trial, so another such pass counts as help.
        lesson = tables.add_lesson(connection, example, max(len(progress.trials), 2), example=True)
        tables.add_source(connection, lesson, task, run_id)


def _work(progress: Progress, trial: Trial) -> str:
    """Without what came back: a small model takes that for its own result, and skips the look-up."""
    attempt = trial.attempt
    if attempt.move == "afresh" and attempt.steps and not attempt.edits:
        done = [(step.code.strip(), step.output) for step in attempt.steps if not step.error]
    else:  # A mended attempt's steps hold an answer that failed.
        done = [(_call(call), as_text(call.result)) for call in progress.calls_behind_last_answer if not call.error]
    return cut("\n".join(column_text(code) for code, _ in dict.fromkeys(done)), MAX_WORK_CHARS)


def _call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.arguments.items())})"
