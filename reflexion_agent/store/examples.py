"""A verified success, shortened to a worked example."""

from __future__ import annotations

from typing import TYPE_CHECKING

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.prompts import render
from reflexion_agent.store import lesson_tables as tables
from reflexion_agent.store.scrubbing import column_text

if TYPE_CHECKING:
    from sqlite3 import Connection

MAX_TASK_CHARS = 400
MAX_WORK_CHARS = 1_200
MAX_OUTPUT_CHARS = 200
MAX_ANSWER_CHARS = 400
LEAST_OUTPUT_CHARS = 40


def worked_example(progress: Progress) -> str:
    """Empty unless the run passed, and something checked it."""
    trial = progress.best
    if not (trial and trial.verdicts and progress.passed):
        return ""
    work, answer = _work(progress, trial), column_text(as_text(trial.attempt.answer))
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
    """The steps that ran without error, or else the tool calls: a mended attempt's steps hold an answer that failed."""
    attempt = trial.attempt
    if attempt.move == "afresh" and attempt.steps and not attempt.edits:
        done = [(column_text(step.code), column_text(step.output)) for step in attempt.steps if not step.error]
    else:
        calls = [call for call in progress.calls_behind_last_answer if not call.error]
        done = [(column_text(_call(call)), column_text(as_text(call.result))) for call in calls]
    steps = dict.fromkeys((code.strip(), " ".join(output.split())) for code, output in done)
    # What was done matters more than what came back, so outputs give way first.
    spare = MAX_WORK_CHARS - len(render("examples.steps", steps=[(code, " ") for code, _ in steps]))
    room = min(spare // max(len(steps), 1), MAX_OUTPUT_CHARS)
    shown = [(code, cut(output, room) if room >= LEAST_OUTPUT_CHARS else "") for code, output in steps]
    return cut(render("examples.steps", steps=shown), MAX_WORK_CHARS)


def _call(call: ToolCall) -> str:
    return f"{call.name}({', '.join(f'{name}={value!r}' for name, value in call.arguments.items())})"
