"""Streams that end with the whole reply. smolagents' deltas lack why it ended, and which tokens were cached."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent.models import chat


@dataclass
class LastDelta(ChatMessageStreamDelta):
    reply: ChatMessage = field(kw_only=True)


def whole(deltas: Sequence[ChatMessageStreamDelta]) -> ChatMessage:
    last = deltas[-1] if deltas else None
    return last.reply if isinstance(last, LastDelta) else agglomerate_stream_deltas(list(deltas))


def overheard(model: Any, messages: list[ChatMessage], *args: Any, **options: Any) -> Iterator[ChatMessageStreamDelta]:
    """Every request of an API model passes through its `retryer`, where the provider's own chunks can be seen."""
    choice: dict[str, Any] = {"message": {}}
    raw: dict[str, Any] = {"choices": [choice]}

    def listen(request: Callable[..., Any], *args: Any, **settings: Any) -> Iterator[Any]:
        for chunk in model.retryer(request, *args, **settings):
            part = chat.field(chunk, "choices", 0)
            raw.update(_present(chunk, "usage"))
            choice.update(_present(part, "finish_reason", "provider_specific_fields"))
            choice["message"].update(_present(chat.field(part, "delta"), "refusal"))
            yield chunk

    twin = copy.copy(model)
    twin.retryer = listen
    deltas = []
    for delta in twin.generate_stream(messages, *args, **options):
        deltas.append(delta)
        yield delta
    yield LastDelta("", reply=replace(whole(deltas), raw=raw))


def _present(record: Any, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := chat.field(record, name))}
