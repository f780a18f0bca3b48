"""Bringing replies into the one shape that the agent reads."""

import copy
from collections.abc import Iterable, Iterator, Sequence

from smolagents import ChatMessage, ChatMessageStreamDelta, MessageRole


def as_reply(reply: object, stops: Sequence[str] = ()) -> ChatMessage:
    """The reply as a message whose content is text or None, and ends before the first of `stops`."""
    if reply is None or isinstance(reply, str):
        reply = ChatMessage(role=MessageRole.ASSISTANT, content=reply)
    if not isinstance(reply, ChatMessage):
        raise TypeError(f"A model must return a ChatMessage, a string or None, not {type(reply).__name__}.")
    # CodeAgent appends to the content of a reply, so a model that reuses its message must not be handed the original.
    tidy = copy.copy(reply)
    if reply.content is not None:
        text = _joined(reply.content)
        tidy.content = text[: _first_stop(text, stops)]
    return tidy


def until_stop(deltas: Iterable[ChatMessageStreamDelta], stops: Sequence[str]) -> Iterator[ChatMessageStreamDelta]:
    """The stream with no text from the first of `stops` on. It is read to its end, where the token counts are."""
    held, stopped = "", False
    for delta in deltas:
        tidy = copy.copy(delta)
        if delta.content is not None:
            text = "" if stopped else held + _joined(delta.content)
            end = _first_stop(text, stops)
            if end is None:
                end = len(text) - _unfinished_stop(text, stops)
                held = text[end:]
            else:
                held, stopped = "", True
            tidy.content = text[:end]
        yield tidy
    if held:
        yield ChatMessageStreamDelta(content=held)


def _joined(content: object) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError(f"A reply's content must be text, a list of parts or None, not {type(content).__name__}.")
    return "".join(part if isinstance(part, str) else part.get("text") or "" for part in content)


def _first_stop(text: str, stops: Sequence[str]) -> int | None:
    return min((text.index(stop) for stop in stops if stop and stop in text), default=None)


def _unfinished_stop(text: str, stops: Sequence[str]) -> int:
    """How many of the text's last characters the next delta could complete into a stop sequence."""
    return max((size for stop in stops for size in range(1, len(stop)) if text.endswith(stop[:size])), default=0)
