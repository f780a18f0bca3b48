"""Accepting a plain function wherever a model is expected."""

import inspect
from collections.abc import Callable
from typing import Any, cast

from smolagents import ChatMessage, Model

from reflexion_agent.models.chat import ModelLike
from reflexion_agent.models.replies import as_reply
from reflexion_agent.models.wrapper import by_name


class CallableModel(Model):
    """A function from messages to a reply. It is passed only the options that its signature takes."""

    def __init__(self, function: Callable[..., ChatMessage | str | None]) -> None:
        super().__init__(model_id=getattr(function, "__name__", type(function).__name__))
        self.function = function

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = by_name(args, options)
        taken = {name: value for name, value in options.items() if takes(self.function, name)}
        unheeded = () if "stop_sequences" in taken else options.get("stop_sequences", ())
        return as_reply(self.function(messages, **taken), unheeded)


def as_model(model: ModelLike) -> Model:
    if isinstance(model, str):
        raise TypeError(
            "The model must be an object, not a name. Pass `smolagents.LiteLLMModel(name)` or "
            "`reflexion_agent.choose_model(name)`."
        )
    if isinstance(model, type):
        raise TypeError(f"The model must be an instance, not a class. Pass `{model.__name__}(...)`.")
    generate = getattr(model, "generate", model)
    if not callable(generate):
        raise TypeError(
            "The model must be a smolagents model, such as `LiteLLMModel(name)`, or a function from messages to a "
            f"reply, not {type(model).__name__}."
        )
    if inspect.iscoroutinefunction(generate):
        raise TypeError("The model must not be async. Pass a plain function; `await agent.arun(...)` still works.")
    return CallableModel(model) if generate is model else cast(Model, model)


def takes(function: Callable[..., object], name: str) -> bool:
    """Whether the function can be called with the keyword `name`."""
    try:
        inspect.signature(function).bind_partial(None, **{name: None})
    except (TypeError, ValueError):
        return False
    return True
