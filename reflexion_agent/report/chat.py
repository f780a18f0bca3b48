"""A run in smolagents' Gradio chat.

That page draws smolagents' own steps, skips all other events, and heads any ending "Final answer". So verdicts and
reflections are dressed as steps, for that reader alone: a program that streams must see no step that was not taken.
"""

import html
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from smolagents import ActionStep, AgentText, FinalAnswerStep, PlanningStep, Timing, TokenUsage, ToolCall

from reflexion_agent.core.events import AttemptFinished, Event, ReflectionWritten, VerdictGiven
from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import MAX_ANSWER_CHARS, is_media
from reflexion_agent.core.usage import total
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.phrases import answer_title, effect_lines, effects_warning, excerpt, outcome

_MARKS = {"pass": "✅", "fail": "❌", "unjudged": "❔", "lacks_votes": "🗳️"}
_STATUSES = {
    "success": "met every check",
    "failure": "failed",
    "unjudged": "could not be judged",
    "lacks_votes": "lacks votes",
}
# A blank line would end the HTML and let Markdown in. The page finds code and LaTeX by the others, even inside HTML.
_ENTITIES = {ord(character): f"&#{ord(character)};" for character in "\n`$\\"}


def is_read_by_chat_page() -> bool:
    """Whether smolagents' page reads the generator that asks, directly or through other generators.

    The page tells the agent nothing of itself, so the call stack is the only witness.
    """
    frame = inspect.currentframe()
    while frame and (frame := frame.f_back) and frame.f_code.co_flags & inspect.CO_GENERATOR:
        if frame.f_globals.get("__name__") == "smolagents.gradio_ui":
            return True
    return False


@dataclass
class Chat:
    progress: Progress
    hides_model_output: bool
    """The page leaves out a step's text if the agent streams its model's output."""
    _step_number: int = 0

    def steps_for(self, event: object) -> Iterator[object]:
        """What the page gets in the event's place. It would read a model's words as Markdown and HTML."""
        match event:
            case ActionStep():
                error: Any = event.error and _block(event.error)
                yield replace(event, model_output=event.model_output and _block(event.model_output), error=error)
            case PlanningStep():
                yield replace(event, plan=_block(event.plan))
            case AttemptFinished():
                self._step_number = len(event.attempt.steps)
            case VerdictGiven() if event.verdicts:
                trial = self.progress.trials[event.trial - 1]
                yield self._step(event, f"trial {event.trial} {_STATUSES[trial.status]}", "checks", _checks(trial))
            case ReflectionWritten():
                yield self._step(event, f"reflection on trial {event.trial}", "reflection", _block(event.note.text))
            case _:
                yield event

    def ending(self, final: FinalAnswerStep, result: ReflexionResult) -> Iterator[FinalAnswerStep]:
        """The last word is the outcome, unless the run passed. The effects stand beside it."""
        effects = _effects(result)
        if is_media(final.output):
            yield final
        if not result.success:
            best = f"<br><br><b>Best attempt</b>{_block(result.output)}" if answer_title(result) else ""
            yield FinalAnswerStep(AgentText(f"<div>❌ <b>None.</b> {_text(outcome(result))}{best}</div>{effects}"))
        elif not is_media(final.output):
            yield FinalAnswerStep(AgentText(_block(result.output) + effects))
        elif effects:
            yield FinalAnswerStep(AgentText(effects))

    def _step(self, event: Event, title: str, tool: str, body: str) -> ActionStep:
        self._step_number += 1
        heading: Any = f"{self._step_number}: {title}"  # The page prints it after "Step".
        used = total(event.usage)
        return ActionStep(
            step_number=heading,
            timing=Timing(0.0, round(event.seconds, 2)),
            token_usage=TokenUsage(used.input_tokens, used.output_tokens) if used.calls else None,
            model_output=body,
            tool_calls=[ToolCall(tool, body, id="")] if self.hides_model_output else None,
        )


def _checks(trial: Trial) -> str:
    edited = f"<b>Edited to</b>{_block(trial.attempt.answer)}" if trial.attempt.edits else ""
    return f"<div>{edited}{'<br>'.join(map(_check, trial.verdicts or ()))}</div>"


def _effects(result: ReflexionResult) -> str:
    if not (lines := effect_lines(result)):
        return ""
    items = "".join(f"<br>{'⚠️ ' if line.marks else ''}{_text(str(line), 600)}" for line in lines)
    return f"<div><br><b>Effects.</b> {effects_warning(lines)}{items}</div>"


def _check(verdict: Verdict) -> str:
    reason = f" — <i>{_text(verdict.reason, 600)}</i>" if verdict.reason and not verdict.passed else ""
    return f"{_MARKS[verdict.label]} <b>{verdict.label}:</b> {_text(verdict.criterion, 600)}{reason}"


def _block(value: object) -> str:
    return f'<div style="white-space: pre-wrap">{_text(value)}</div>'


def _text(value: object, limit: int = MAX_ANSWER_CHARS) -> str:
    return html.escape(excerpt(value, limit), quote=False).translate(_ENTITIES)
