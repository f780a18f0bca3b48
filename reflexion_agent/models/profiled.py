"""A model's profile: one that the user gives it, or what is known from its name."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.core.profiles import DEFAULT, Profile, profile_of
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike, Options, is_embedded
from reflexion_agent.models.wrapper import ModelWrapper, by_name, layers_of, name_of, settings_of

_VENDORS_THINKING_TAGS = (
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
)
# Google's guide says that Gemini 3 may loop or reason worse at any temperature but its own. The aliases lead there.
_KEEPS_ITS_TEMPERATURE = re.compile(r"gemini-(?:[3-9]|[a-z-]+-latest)")


class ProfiledModel(ModelWrapper):
    """`model`, treated as `profile` says. It is sent only the steering that the profile says its server takes."""

    def __init__(self, model: ModelLike, profile: Profile) -> None:
        if not isinstance(profile, Profile):
            raise TypeError(f"profile must be a Profile, such as Profile.small(), not {type(profile).__name__}.")
        super().__init__(as_model(model))
        self.profile = profile

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = for_server(self, by_name(args, options))
        return with_plain_odds(super().generate(messages, **options), options)

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        return super().generate_stream(messages, **for_server(self, by_name(args, options)))


def profile_for(model: Model) -> Profile:
    profile = profile_of(model)
    if profile is not DEFAULT:
        return profile
    takes_temperature = "temperature" in settings_of(model) or not _KEEPS_ITS_TEMPERATURE.search(name_of(model))
    tags = profile.thinking_tags + _VENDORS_THINKING_TAGS
    return replace(profile, thinking_tags=tags, takes_temperature=takes_temperature)


def for_server(model: Model, options: Options) -> Options:
    """The embedded engine's `stop` and `grammar`, as the server behind a `ProfiledModel` takes them, if it does."""
    if is_embedded(model) or not any(isinstance(layer, ProfiledModel) for layer in layers_of(model)):
        return options
    options = dict(options)
    if stops := options.pop("stop", None):
        options["stop_sequences"] = stops
    if (grammar := options.pop("grammar", None)) and profile_of(model).constraint == "grammar":
        options["extra_body"] = {"grammar": grammar}
    return options


def with_plain_odds(reply: ChatMessage, options: Options) -> ChatMessage:
    """A judge reads its odds from plain data, which is what the embedded engine and the cache give."""
    raw: Any = reply.raw
    is_an_object = options.get("logprobs") and hasattr(raw, "model_dump")
    return replace(reply, raw=raw.model_dump(warnings=False)) if is_an_object else reply
