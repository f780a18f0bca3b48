"""Streams that end with the whole reply. smolagents' deltas lack why it ended, and what it cost."""

import copy
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, TokenUsage
from smolagents.models import ApiModel, ChatMessageToolCallStreamDelta, agglomerate_stream_deltas

from reflexion_agent.models import chat
from reflexion_agent.models.replies import as_reply, joined


@dataclass
class LastDelta(ChatMessageStreamDelta):
    reply: ChatMessage = field(kw_only=True)

    @classmethod
    def of_all(cls, reply: ChatMessage) -> "LastDelta":
        """A whole reply as the only delta of its stream."""
        calls = [
            ChatMessageToolCallStreamDelta(index, call.id, call.type, call.function)
            for index, call in enumerate(reply.tool_calls or ())
        ]
        return cls(chat.text_of(reply), calls or None, reply.token_usage, reply=reply)


class Relay:
    """Passes on what may be shown of a stream as it comes, and ends with the reply as it was read.

    A closing tag, a filter or a failure can turn up late. The deltas shown so far are then emptied, which takes them
    back from an agent, since it joins them at the end.
    """

    def __init__(self, preview: Callable[[str], str]) -> None:
        self.told = ""
        self._preview = preview
        self._text = ""
        self._shown: list[ChatMessageStreamDelta] = []

    def show(self, delta: ChatMessageStreamDelta) -> ChatMessageStreamDelta:
        self._text += joined(delta.content or "")
        news = ""
        if (so_far := self._preview(self._text)).startswith(self.told):
            news, self.told = so_far[len(self.told) :], so_far
        self._shown.append(ChatMessageStreamDelta(news, delta.tool_calls, delta.token_usage))
        return self._shown[-1]

    def end(self, reply: ChatMessage) -> LastDelta:
        if not self._shown:
            return LastDelta.of_all(reply)
        text = chat.text_of(reply)
        self.take_back(text=not text.startswith(self.told), calls=not reply.tool_calls)
        return LastDelta(text[len(self.told) :], reply=reply)

    def take_back(self, *, text: bool = True, calls: bool = True) -> None:
        self.told = "" if text else self.told
        for delta in self._shown:
            delta.content = "" if text else delta.content
            delta.tool_calls = None if calls else delta.tool_calls


def whole(deltas: Sequence[ChatMessageStreamDelta]) -> ChatMessage:
    last = deltas[-1] if deltas else None
    return as_reply(last.reply if isinstance(last, LastDelta) else agglomerate_stream_deltas(list(deltas)))


def stream_of(
    model: Any, messages: list[ChatMessage], *args: Any, **options: Any
) -> Generator[ChatMessageStreamDelta, None, None]:
    """`model.generate_stream(...)`, which `Model` does not declare."""
    if isinstance(model, ApiModel):
        yield from _overheard(model, messages, *args, **options)
    else:
        yield from model.generate_stream(messages, *args, **options)


def _overheard(model: Any, messages: list[ChatMessage], *args: Any, **options: Any) -> Iterator[ChatMessageStreamDelta]:
    """Every request of an API model passes through its `retryer`, where the provider's own chunks can be seen."""
    choice: dict[str, Any] = {"message": {}}
    raw: dict[str, Any] = {"choices": [choice]}

    def listen(request: Callable[..., Any], *args: Any, **settings: Any) -> Iterator[Any]:
        chunks = []
        for chunk in (stream := model.retryer(request, *args, **settings)):
            chunks.append(chunk)
            part = chat.field(chunk, "choices", 0)
            raw.update(_present(chunk, "usage", "model", "service_tier"))
            choice.update(_present(part, "finish_reason", "provider_specific_fields"))
            choice["message"].update(_present(chat.field(part, "delta"), "refusal"))
            yield chunk
        # LiteLLM ends with a usage of its own, without what OpenRouter says of the user's own key. It keeps the chunks.
        for chunk in getattr(stream, "chunks", ()):
            if any(chat.field(chunk, "usage", name) is not None for name in ("is_byok", "cost_details")):
                raw["usage"] = chunk.usage
        if "finish_reason" not in choice and all(chat.field(chunk, "choices") is not None for chunk in chunks):
            choice["finish_reason"] = "network_error"

    twin = copy.copy(model)
    twin.retryer = listen
    deltas, read, written = [], 0, 0
    for delta in twin.generate_stream(messages, *args, **options):
        # A provider's counts are the totals so far, and smolagents adds them up.
        if total := delta.token_usage:
            more = TokenUsage(max(total.input_tokens - read, 0), max(total.output_tokens - written, 0))
            delta.token_usage, read, written = more, read + more.input_tokens, written + more.output_tokens
        deltas.append(delta)
        yield delta
    reply = replace(whole(deltas), raw=raw)
    if choice.get("finish_reason") in ("network_error", "error") and not (reply.content or reply.tool_calls):
        raise ConnectionError("The stream broke off before any text.")
    yield LastDelta("", reply=reply)


def _present(record: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := chat.field(record, name))}
