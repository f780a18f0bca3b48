"""Asking a smolagents model a plain question, and reading its reply."""

import re
from collections.abc import Callable
from typing import Any, Literal

from smolagents import ChatMessage, MessageRole, Model

ModelLike = Model | Callable[..., ChatMessage | str | None]
Ending = Literal["complete", "cut_off", "refused", "filtered", "empty"]

_ENDINGS: dict[str, Ending] = {"length": "cut_off", "refusal": "refused", "content_filter": "filtered"}
_THINKING = re.compile(r"\s*<(think|thinking)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)


def message(role: Literal["system", "user", "assistant"], text: str) -> ChatMessage:
    # Content is a list because the Ollama, Groq and Cerebras routes reject a plain string.
    return ChatMessage(role=MessageRole(role), content=[{"type": "text", "text": text}])


def text_of(chat_message: ChatMessage) -> str:
    content = chat_message.content
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""


def without_thinking(reply: str) -> str:
    """The reply less the `<think>` block that reasoning models open with."""
    thinking = _THINKING.match(reply)
    return reply[thinking.end() if thinking else 0 :].strip()


def ending_of(reply: ChatMessage) -> Ending:
    """Why the reply ended. Only a "complete" one may be taken as whole."""
    choices = _field(reply.raw, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if _field(_field(choice, "message"), "refusal"):
        return "refused"
    if ending := _ENDINGS.get(str(_field(choice, "finish_reason"))):
        return ending
    return "complete" if text_of(reply).strip() or reply.tool_calls else "empty"


def was_cut_off(reply: ChatMessage | None) -> bool:
    return reply is not None and ending_of(reply) == "cut_off"


def is_embedded(model: object) -> bool:
    """Whether the model is a `LocalModel`, or wraps one, and so takes a grammar."""
    return getattr(model, "embedded", False) is True


def _field(record: Any, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else getattr(record, name, None)
