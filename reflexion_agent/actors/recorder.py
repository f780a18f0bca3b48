"""Turning a smolagents agent's steps into the record of an attempt."""

from collections.abc import Sequence
from itertools import takewhile

from smolagents import ActionStep, AgentParsingError, AgentToolCallError, AgentToolExecutionError

from reflexion_agent.actors.categories import categorise, categorise_ending
from reflexion_agent.core.attempts import Category, Step, ToolCall
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.support.redaction import redact, redact_data
from reflexion_agent.tools.ledger import NEVER_RETURNED

MAX_STEP_CHARS = 8_000
STUCK_AFTER = 3
# No error, or a reply that could not be used. A few of those in a row end the run, and name their cause.
_NOT_THE_ACTORS = (None, "truncated_output", "generation_error")


class Recorder:
    """Watches one trial's steps. `calls` grows as its tools are called."""

    def __init__(self, calls: Sequence[ToolCall], *, writes_code: bool) -> None:
        self.action_steps: list[ActionStep] = []
        self.steps: list[Step] = []
        self._calls, self._calls_seen = calls, 0
        self._writes_code = writes_code

    def add(self, step: ActionStep) -> bool:
        """Record the step if it is new: smolagents yields the last one twice when the steps run out."""
        if self.action_steps and step is self.action_steps[-1]:
            return False
        _remove_keys(step)
        tool_errors = [call.error for call in self._calls[self._calls_seen :] if call.error not in ("", NEVER_RETURNED)]
        self._calls_seen = len(self._calls)
        if self._writes_code:
            action, (category, error) = step.code_action, categorise(step, tool_errors)
        else:
            action, category, error = _calls_in(step), _tool_step_category(step), str(step.error or "")
        texts = action or str(step.model_output or ""), printed_by(step), error
        code, printed, error = (cut(redact(text), MAX_STEP_CHARS) for text in texts)
        self.action_steps.append(step)
        self.steps.append(Step(code, printed, error, category))
        return True

    @property
    def is_stuck(self) -> bool:
        """Whether it keeps failing in one way. A fresh start with a reflection does more than another step."""
        failing = list(takewhile(lambda step: step.category not in _NOT_THE_ACTORS, reversed(self.steps)))
        repeats = [step for step in failing if step.error == failing[0].error or step.code == failing[0].code]
        return bool(failing) and max(len(repeats), self.steps.count(failing[0])) >= STUCK_AFTER


def _remove_keys(step: ActionStep) -> None:
    """From the step itself, which the model is shown next."""
    step.observations = step.observations and redact(step.observations)
    if step.error:
        step.error.message = redact_data(step.error.message)
        step.error.args = redact_data(step.error.args)


def _calls_in(step: ActionStep) -> str:
    calls = (step.model_output_message and step.model_output_message.tool_calls) or ()
    return "\n".join(f"{call.function.name}({as_text(call.function.arguments)})" for call in calls)


def _tool_step_category(step: ActionStep) -> Category | None:
    if unusable := categorise_ending(step):
        return unusable
    if isinstance(step.error, AgentToolCallError | AgentToolExecutionError):
        return "tool_error"
    if isinstance(step.error, AgentParsingError):
        return "code_parsing_error"
    return "unknown_error" if step.error else None


def printed_by(step: ActionStep) -> str:
    # After a syntax error nothing ran, and the interpreter repeats the output of the step before.
    if str(step.error).startswith("Code parsing failed"):
        return ""
    observations = (step.observations or "").removeprefix("Execution logs:\n")
    logs, _, value = observations.partition("Last output from code snippet:\n")
    return (logs if step.is_final_answer or value == "None" else logs + value).strip()
