"""`LocalModel`, the smolagents face of the embedded engine."""

import hashlib
import json
import os
import threading
from collections import Counter
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model, Tool
from smolagents.models import MODEL_REGISTRY, REMOVE_PARAMETER

from reflexion_agent.core.errors import MissingExtraError
from reflexion_agent.core.profiles import Profile
from reflexion_agent.models.chat import tool_call_format
from reflexion_agent.models.streams import LastDelta
from reflexion_agent.small import wire
from reflexion_agent.small.catalog import CHECKPOINTS, DEFAULT_MODEL, UNMEASURED
from reflexion_agent.small.cores import usable_cores
from reflexion_agent.small.engine import Chunk, Engine, shared_engine
from reflexion_agent.small.weights import check_name, gguf_file

# An experiment keeps this many runs in one process, and so on one engine.
MAX_SLOTS = 8

_DEFAULT_OPTIONS = {
    "temperature": 0.6,
    "min_p": 0.15,  # A small model's unlikely tokens are mostly mistakes.
    "max_tokens": 1024,
    # A grammar applies from the first token, which leaves a reasoning model no room to think.
    "chat_template_kwargs": {"enable_thinking": False},
}

# Not an attribute, so that models can be copied and pickled.
_counting = threading.Lock()


class LocalModel(Model):
    """A model that llama.cpp runs in this process. It is fetched and loaded at its first call.

    Args:
        model_id: A model of the catalog, the path of a GGUF file, or `owner/repository/file.gguf` on the hub.
        seed: Makes a run repeatable. A prompt that is sent again still gets a new sample.
        context_tokens: The room for a prompt and its reply.
        threads: Default: the physical cores that this process may use.
        slots: How many calls it works on at once, from 1 to 8. Each has a context of its own.
        profile: Default: the model's own if it is known, else one for any small model.
        on_text: Is given each piece of a reply as it is written, and a line break at its end.
        **kwargs: llama.cpp's request options, such as `temperature`, `max_tokens` or `grammar`. A call's own win.
    """

    embedded = True
    profile = CHECKPOINTS[DEFAULT_MODEL].profile
    model_id: str

    def __init__(
        self,
        model_id: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        seed: int | None = None,
        context_tokens: int = 6144,
        threads: int | None = None,
        slots: int = 1,
        profile: Profile | None = None,
        on_text: Callable[[str], object] | None = None,
        **kwargs: Any,
    ) -> None:
        if not all(find_spec(package) for package in ("xllamacpp", "gguf")):
            raise MissingExtraError.of("LocalModel", "local")
        check_name(os.fspath(model_id))
        _check_count("context_tokens", context_tokens)
        if threads is not None:
            _check_count("threads", threads)
        _check_count("slots", slots)
        if slots > MAX_SLOTS:
            raise ValueError(f"slots must be at most {MAX_SLOTS}, not {slots}.")
        super().__init__(model_id=os.fspath(model_id), **kwargs)
        self.seed = seed
        self.context_tokens = context_tokens
        self.threads = threads
        self.slots = slots
        self.profile = profile or _usual_profile(self.model_id)
        self.on_text = on_text
        self._times_asked: Counter[bytes] = Counter()

    def generate(
        self,
        messages: list[ChatMessage],
        stop_sequences: list[str] | None = None,
        response_format: dict[str, Any] | None = None,
        tools_to_call_from: list[Tool] | None = None,
        **kwargs: Any,
    ) -> ChatMessage:
        with closing(self._chunks(messages, stop_sequences, response_format, tools_to_call_from, kwargs)) as chunks:
            return wire.whole_reply(list(chunks))

    def generate_stream(
        self,
        messages: list[ChatMessage],
        stop_sequences: list[str] | None = None,
        response_format: dict[str, Any] | None = None,
        tools_to_call_from: list[Tool] | None = None,
        **kwargs: Any,
    ) -> Generator[ChatMessageStreamDelta, None, None]:
        with closing(self._chunks(messages, stop_sequences, response_format, tools_to_call_from, kwargs)) as chunks:
            received = []
            for chunk in chunks:
                received.append(chunk)
                text, usage = wire.text_in(chunk), wire.usage_in(chunk)
                if text or usage:
                    yield ChatMessageStreamDelta(content=text, token_usage=usage)
        yield LastDelta("", reply=wire.whole_reply(received))

    def to_dict(self) -> dict[str, Any]:
        settings = {name: getattr(self, name) for name in ("seed", "context_tokens", "threads", "slots")}
        if self.profile != _usual_profile(self.model_id):
            settings["profile"] = asdict(self.profile)
        return {"model_id": self.model_id, **settings, **self.kwargs}

    @classmethod
    def from_dict(cls, model_dictionary: dict[str, Any]) -> "LocalModel":
        arguments = dict(model_dictionary)
        saved = arguments.pop("profile", None)
        return cls(**arguments, profile=Profile.from_dict(saved) if saved else None)

    def _chunks(
        self,
        messages: list[ChatMessage],
        stop_sequences: list[str] | None,
        response_format: dict[str, Any] | None,
        tools: list[Tool] | None,
        options: dict[str, Any],
    ) -> Generator[Chunk, None, None]:
        call = {"stop": stop_sequences, "response_format": tool_call_format(tools) if tools else response_format}
        request: dict[str, Any] = {"messages": wire.turns(messages)}
        for layer in (_DEFAULT_OPTIONS, self.kwargs, call, options):
            request |= {name: value for name, value in layer.items() if value is not None}
        request = {name: value for name, value in request.items() if value is not REMOVE_PARAMETER}
        # The engine takes one constraint, and a caller who set a format will parse it.
        if "response_format" in request:
            request.pop("grammar", None)
        if "seed" not in request and self.seed is not None:
            request["seed"] = self._next_seed(request["messages"])
        chunks = self._engine().stream(request)
        # A judge is asked for odds, and the word that comes with them is not its verdict.
        return _shown(chunks, self.on_text) if self.on_text and not request.get("logprobs") else chunks

    def _next_seed(self, turns: list[dict[str, str]]) -> int:
        """Counted for each prompt, so that the order of other calls, as between threads, does not matter."""
        prompt = hashlib.sha256(json.dumps(turns).encode()).digest()
        with _counting:
            self._times_asked[prompt] += 1
            occasion = f"{self.seed} {self._times_asked[prompt]}"
        return int.from_bytes(hashlib.sha256(prompt + occasion.encode()).digest()[:4]) >> 1

    def _engine(self) -> Engine:
        return shared_engine(gguf_file(self.model_id), self.context_tokens, self.threads or usable_cores(), self.slots)


def _usual_profile(model_id: str) -> Profile:
    return CHECKPOINTS[model_id].profile if model_id in CHECKPOINTS else UNMEASURED


def _shown(chunks: Generator[Chunk, None, None], show: Callable[[str], object]) -> Generator[Chunk, None, None]:
    with closing(chunks):
        for chunk in chunks:
            if text := wire.text_in(chunk):
                show(text)
            yield chunk
    show("\n")


def _check_count(name: str, value: object) -> None:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1, not {value!r}.")


# smolagents rebuilds only registered models when it loads a saved agent.
MODEL_REGISTRY.setdefault("LocalModel", LocalModel)
