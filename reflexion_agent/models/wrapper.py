"""Models that add one thing, such as a cache or a profile, to another model; and looking through them."""

from collections.abc import Iterator
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.models.streams import stream_of


class ModelWrapper(Model):
    """Behaves as `wrapped`, except where a subclass overrides `generate` or `generate_stream`.

    Those serve whoever calls it directly. A run reads its layers as data, and calls the innermost model itself.
    """

    def __init__(self, wrapped: Model) -> None:
        # Model.__init__ would set `model_id` and `kwargs` here, hiding those of the wrapped model.
        self.wrapped = wrapped

    def __getattribute__(self, name: str) -> Any:
        # smolagents asks `hasattr(model, "generate_stream")`, so the answer has to be the wrapped model's.
        if name == "generate_stream" and not hasattr(self.wrapped, name):
            raise AttributeError(name)
        return super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        # `copy` and `pickle` look up special methods on an instance that has no `wrapped` yet.
        if name == "wrapped" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.wrapped, name)

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        return self.wrapped.generate(messages, *args, **options)

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        yield from stream_of(self.wrapped, messages, *args, **options)

    def parse_tool_calls(self, message: ChatMessage) -> ChatMessage:
        return self.wrapped.parse_tool_calls(message)

    def to_dict(self) -> dict[str, Any]:
        return self.wrapped.to_dict()


def layers_of(model: Model) -> list[Model]:
    """The model and all that it wraps, from the outside in."""
    return [model, *layers_of(model.wrapped)] if isinstance(model, ModelWrapper) else [model]


def innermost(model: Model) -> Model:
    """The model that does the work, under any wrappers."""
    return layers_of(model)[-1]


def name_of(model: Model) -> str:
    return str(getattr(model, "model_id", None) or type(innermost(model)).__name__)


def settings_of(model: Model) -> dict[str, Any]:
    """The request parameters that the model was constructed with. In smolagents they beat those of a call."""
    settings = getattr(model, "kwargs", None)
    return settings if isinstance(settings, dict) else {}


def is_ollama(model: Model) -> bool:
    return name_of(model).startswith(("ollama/", "ollama_chat/"))


def by_name(args: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    """The arguments that follow `messages` in a call of `Model.generate`, less those left at None."""
    named = dict(zip(("stop_sequences", "response_format", "tools_to_call_from"), args, strict=False)) | options
    return {name: value for name, value in named.items() if value is not None}
