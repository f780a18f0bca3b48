"""What an actor may hand to a steered model, to have a step reworded for it."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from smolagents import ChatMessage, ChatMessageStreamDelta


class Dialect(Protocol):
    def prompt(self, messages: list[ChatMessage]) -> list[ChatMessage]:
        """The messages as the model is sent them."""

    def read(self, reply: ChatMessage) -> ChatMessage:
        """The reply as the actor is given it."""

    def preview(self, pieces: Iterable[str]) -> Iterator[ChatMessageStreamDelta]:
        """What may be shown of a reply while it is written."""

    def closing_delta(self, whole: ChatMessage) -> ChatMessageStreamDelta:
        """What follows the preview, once the reply is whole."""
