"""Translating between smolagents' messages and the engine's OpenAI-style requests and chunks."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from smolagents import ChatMessage, MessageRole, TokenUsage
from smolagents.models import tool_role_conversions

from reflexion_agent.core.errors import ModelError
from reflexion_agent.models.chat import text_of
from reflexion_agent.small.engine import Chunk

_CONTROL_TOKEN = re.compile(r"<(?=\|\w+\|>|(?:start|end)_of_turn>)")


def turns(messages: Iterable[ChatMessage | dict[str, Any]]) -> list[dict[str, str]]:
    """The messages as plain text, with neighbours of one role joined, as many chat templates demand."""
    joined: list[dict[str, str]] = []
    for given in messages:
        message = ChatMessage.from_dict(given) if isinstance(given, dict) else given
        role = MessageRole(tool_role_conversions.get(message.role, message.role)).value
        if joined and joined[-1]["role"] == role:
            joined[-1]["content"] += "\n" + _plain_text(message)
        else:
            joined.append({"role": role, "content": _plain_text(message)})
    return joined


def _plain_text(message: ChatMessage) -> str:
    if isinstance(message.content, list) and any(part.get("type") != "text" for part in message.content):
        raise ModelError("The embedded model reads only text. Leave out the images, or use a model that can see.")
    text = text_of(message).encode(errors="replace").decode()
    # The engine would take "<|im_end|>" in a web page for the end of the turn. A zero-width space keeps it text.
    return _CONTROL_TOKEN.sub("<\u200b", text)


def text_in(chunk: Chunk) -> str:
    return "".join(choice["delta"].get("content") or "" for choice in chunk["choices"])


def usage_in(chunk: Chunk) -> TokenUsage | None:
    usage = chunk.get("usage")
    return TokenUsage(usage["prompt_tokens"], usage["completion_tokens"]) if usage else None


def whole_reply(chunks: Sequence[Chunk]) -> ChatMessage:
    """The message, whose `raw` is the completion that an unstreamed request would have returned."""
    text = "".join(text_in(chunk) for chunk in chunks)
    parts = [choice for chunk in chunks for choice in chunk["choices"]]
    tokens = [token for part in parts for token in (part.get("logprobs") or {}).get("content", [])]
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": parts[-1]["finish_reason"],
        "logprobs": {"content": tokens} if tokens else None,
    }
    raw = chunks[-1] | {"object": "chat.completion", "choices": [choice]}
    return ChatMessage(role=MessageRole.ASSISTANT, content=text, raw=raw, token_usage=usage_in(chunks[-1]))
