"""Naming what went wrong in a step."""

import re
from typing import cast

from smolagents import ActionStep, AgentError, AgentExecutionError, AgentParsingError

from reflexion_agent.core.attempts import Category
from reflexion_agent.models.chat import Ending, ending_of
from reflexion_agent.prompts import load, render

_BY_MESSAGE: tuple[tuple[str, Category], ...] = (
    (
        r"Code execution exceeded the maximum execution time|InterpreterError: (Reached the max|Maximum number)",
        "timeout_error",
    ),
    (r"InterpreterError: (Import of|Import from|Forbidden access to module)", "unauthorized_import_error"),
    (r"InterpreterError: (The variable .* is not defined|Forbidden function evaluation)", "name_error"),
    (r"InterpreterError: Could not index", "index_key_error"),
    (r"InterpreterError: (Object .* has no attribute|Cannot unpack)", "type_value_error"),
)

_BY_EXCEPTION: dict[str, Category] = {
    "SyntaxError": "syntax_error",
    "IndentationError": "syntax_error",
    "TabError": "syntax_error",
    "NameError": "name_error",
    "UnboundLocalError": "name_error",
    "KeyError": "index_key_error",
    "IndexError": "index_key_error",
    "TypeError": "type_value_error",
    "ValueError": "type_value_error",
    "AttributeError": "type_value_error",
    "TimeoutError": "timeout_error",
}

_FAILED_AT = "Code execution failed at line '"
_DUE_TO = "' due to: "
_TRACEBACK_END = re.compile(r"^(?:\x1b\[[\d;]*m)*(\w+(?:Error|Exception))\b", re.MULTILINE)


def categorise(step: ActionStep, tool_errors: list[str]) -> tuple[Category | None, str]:
    """The step's category and the cause in words. `tool_errors` are the messages that tools raised during it."""
    cause = _cause(step) if step.error else ""
    if unusable := categorise_ending(step):
        return unusable, render(f"replies.{_ending(step)}")
    if step.error is None:
        return None, ""
    if isinstance(step.error, AgentParsingError):
        return "code_parsing_error", "The reply held no code block."
    if type(step.error) is AgentError:  # Only final_answer_checks raise the bare class.
        return "criteria_not_met", cause
    if not isinstance(step.error, AgentExecutionError):
        return "unknown_error", cause
    if any(tool_error in cause for tool_error in tool_errors):
        return "tool_error", cause
    return _execution_category(cause), cause


def categorise_ending(step: ActionStep) -> Category | None:
    """The category of a step whose reply could not be used."""
    if step.is_final_answer or (ending := _ending(step)) == "complete":
        return None
    return "truncated_output" if ending == "cut_off" else "generation_error"


def _ending(step: ActionStep) -> Ending:
    # Of a streamed reply smolagents keeps only the text, where a note stands for one that did not end by itself.
    for ending, note in load("replies").items():
        if str(step.model_output).startswith(f"[{note}]"):
            return cast(Ending, ending)
    if step.model_output_message:
        return ending_of(step.model_output_message)
    return "complete" if str(step.model_output or "").strip() else "empty"


def _cause(step: ActionStep) -> str:
    """The error's message less the code that it quotes, which may hold any words at all."""
    message = str(step.error)
    if not message.startswith(_FAILED_AT):
        return message
    quote, _, cause = message.removeprefix(_FAILED_AT).partition(_DUE_TO)
    while _DUE_TO in cause and quote + _DUE_TO in (step.code_action or ""):
        more, _, cause = cause.partition(_DUE_TO)
        quote += _DUE_TO + more
    return cause


def _execution_category(cause: str) -> Category:
    if cause.startswith("Code parsing failed"):
        return "syntax_error"
    for pattern, category in _BY_MESSAGE:
        if re.match(pattern, cause):
            return category
    # The local interpreter opens with the exception's name; a remote one ends a traceback with it.
    leading = re.match(r"(\w+): ", cause)
    names = [leading[1]] if leading else _TRACEBACK_END.findall(cause)
    return _BY_EXCEPTION.get(names[-1], "runtime_error") if names else "runtime_error"
