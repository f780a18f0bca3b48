"""Asking a smolagents model a plain question, and telling what came back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from smolagents import ChatMessage, MessageRole, Model, Tool
from smolagents.models import get_tool_json_schema

ModelLike = Model | Callable[..., ChatMessage | str | None]
Options = dict[str, Any]
"""The keyword arguments of `Model.generate`."""
Ending = Literal["complete", "cut_off", "refused", "filtered", "empty"]

# The providers' own words. LiteLLM reports a reply that broke off in an error as one that stopped by itself.
_REASONS: dict[Ending, str] = {
    "cut_off": "length max_tokens model_length model_context_window_exceeded "
    "error network_error abort insufficient_system_resource malformed_response",
    "refused": "refusal",
    "filtered": "content_filter content_filtered guardrail_intervened safety recitation",
}
_ENDINGS = {reason: ending for ending, reasons in _REASONS.items() for reason in reasons.split()}


@dataclass
class Reply(ChatMessage):
    """A message, and what is known of how it came about."""

    ending: Ending = "complete"
    cached: bool = False
    """The reply cache gave it."""
    stopped_early: bool = False
    """A stop sequence ended it before it had said its piece. Asked again, the model is sent none."""


def message(role: Literal["system", "user", "assistant"], text: str) -> ChatMessage:
    # Content is a list because the Ollama, Groq and Cerebras routes reject a plain string.
    return ChatMessage(role=MessageRole(role), content=[{"type": "text", "text": text}])


def tool_call_format(tools: Sequence[Tool]) -> dict[str, Any]:
    """A response format that allows one call of one tool, as the JSON that `Model.parse_tool_calls` reads."""
    calls = [
        {
            "type": "object",
            "properties": {
                "name": {"const": tool.name},
                "arguments": get_tool_json_schema(tool)["function"]["parameters"],
            },
            "required": ["name", "arguments"],
        }
        for tool in tools
    ]
    return {"type": "json_schema", "json_schema": {"name": "tool_call", "schema": {"anyOf": calls}}}


def text_of(chat_message: ChatMessage) -> str:
    content = chat_message.content
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""


def ending_of(reply: ChatMessage) -> Ending:
    """Why the reply ended. Only a "complete" one may be taken as whole."""
    if isinstance(reply, Reply):
        return reply.ending
    choice = field(reply.raw, "choices", 0)
    if field(choice, "message", "refusal") or field(choice, "message", "provider_specific_fields", "refusal"):
        return "refused"
    reasons = [field(choice, "provider_specific_fields", "native_finish_reason"), field(choice, "finish_reason")]
    reasons += [field(reply.raw, name) for name in ("stop_reason", "stopReason", "done_reason")]
    for reason in reasons:
        if ending := _ENDINGS.get(str(reason).lower()):
            return ending
    # TransformersModel gives no reason, but does give its limit.
    if reply.token_usage and reply.token_usage.output_tokens == field(reply.raw, "completion_kwargs", "max_new_tokens"):
        return "cut_off"
    return "complete" if text_of(reply).strip() or reply.tool_calls else "empty"


def was_cut_off(reply: ChatMessage | None) -> bool:
    return reply is not None and ending_of(reply) == "cut_off"


def is_embedded(model: object) -> bool:
    """Whether the model is a `LocalModel`, or wraps one, and so takes a grammar."""
    return getattr(model, "embedded", False) is True


def field(record: Any, *path: str | int) -> Any:
    """What lies at `path` in a provider's response, whether that is made of objects or dicts, or else None."""
    for step in path:
        if isinstance(step, int):
            record = record[step] if isinstance(record, list) and record else None
        else:
            record = record.get(step) if isinstance(record, dict) else getattr(record, step, None)
    return record
