"""Giving a profile to any model, such as a small one behind a llama.cpp server or Ollama."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import tee
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent.core.profiles import Profile
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike, is_embedded
from reflexion_agent.models.dialects import Dialect
from reflexion_agent.models.wrapper import ModelWrapper, by_name, stream_of


class ProfiledModel(ModelWrapper):
    """`model`, treated as `profile` says. It is sent only the steering that the profile says its server takes."""

    def __init__(self, model: ModelLike, profile: Profile) -> None:
        if not isinstance(profile, Profile):
            raise TypeError(f"profile must be a Profile, such as Profile.small(), not {type(profile).__name__}.")
        super().__init__(as_model(model))
        self.profile = profile

    def generate(
        self, messages: list[ChatMessage], *args: Any, dialect: Dialect | None = None, **options: Any
    ) -> ChatMessage:
        prompt = dialect.prompt(messages) if dialect else messages
        reply = self.wrapped.generate(prompt, **self._for_server(by_name(args, options)))
        if hasattr(reply.raw, "model_dump"):  # The judge reads its odds from plain data.
            reply = replace(reply, raw=reply.raw.model_dump(warnings=False))  # type: ignore[union-attr]
        return dialect.read(reply) if dialect else reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, dialect: Dialect | None = None, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        prompt = dialect.prompt(messages) if dialect else messages
        deltas = stream_of(self.wrapped, prompt, **self._for_server(by_name(args, options)))
        if dialect:
            pieces, kept = tee(deltas)
            yield from dialect.preview(delta.content or "" for delta in pieces)
            yield dialect.closing_delta(agglomerate_stream_deltas(list(kept)))
        else:
            yield from deltas

    def _for_server(self, options: dict[str, Any]) -> dict[str, Any]:
        if is_embedded(self.wrapped):
            return options
        if "stop" in options:
            options["stop_sequences"] = options.pop("stop") or None
        grammar = options.pop("grammar", None)
        if grammar and self.profile.constraint == "grammar":
            options["extra_body"] = {"grammar": grammar}
        return options
