"""The last stop of a request to an API, after smolagents has put it together."""

import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

from smolagents.utils import RateLimiter

from reflexion_agent.core.usage import Role
from reflexion_agent.models import chat
from reflexion_agent.models.failures import diagnose

OLLAMA_CONTEXT_TOKENS = 16_384

_REPLY_TOKENS = 2_048
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
_limiter_locks: WeakKeyDictionary[RateLimiter, threading.Lock] = WeakKeyDictionary()

Request = dict[str, Any]


class Sender:
    """Stands in for a model's `retryer`, and sends each request once."""

    def __call__(self, send: Callable[..., Any], *args: Any, **request: Any) -> Any:
        if isinstance(stops := request.pop("stop", None), list):
            stops = list(stops)
        return self.send(lambda final: send(*args, **final), request | ({"stop": stops} if stops else {}))

    def send(self, send: Callable[[Request], Any], request: Request) -> Any:
        return send(request)


@dataclass
class ClaudeSender(Sender):
    """Marks the parts of a prompt that will be sent again. Claude caches nothing unless it is asked to."""

    role: Role
    _system_prompts: list[str] = field(default_factory=list)
    _is_refused: bool = False

    def send(self, send: Callable[[Request], Any], request: Request) -> Any:
        messages = request["messages"]
        parts = [part for each in messages if isinstance(each["content"], list) for part in each["content"]]
        is_marked = "cache_control_injection_points" in request or any("cache_control" in part for part in parts)
        if is_marked or self._is_refused or not messages:
            return send(request)
        try:
            return send(request | {"messages": self._marked(messages)})
        except Exception as error:
            if not diagnose(error).refuses("cache_control"):
                raise
        self._is_refused = True
        return send(request)

    def _marked(self, messages: list[Request]) -> list[Request]:
        marked = list(messages)
        match marked[0]:
            case {"role": "system", "content": [{"type": "text", "text": text}]} if text.strip():
                stable = self._stable_part(text)
                rest = [{"type": "text", "text": text[len(stable) :]}] if len(stable) < len(text) else []
                marked[0] = marked[0] | {"content": [{"type": "text", "text": stable} | _BREAKPOINT, *rest]}
        # Writing to the cache costs a quarter more, which pays only where the next call goes on from this one.
        match marked[-1]:
            case {"role": "user", "content": [*earlier, last]} if self.role == "actor":
                marked[-1] = marked[-1] | {"content": [*earlier, last | _BREAKPOINT]}
        return marked

    def _stable_part(self, text: str) -> str:
        """The paragraphs that it shares with earlier system prompts. What a trial is told comes after them."""
        for index, earlier in enumerate(self._system_prompts):
            shared = os.path.commonprefix([f"{earlier}\n\n", f"{text}\n\n"]).rpartition("\n\n")[0]  # noqa: RUF071
            if len(shared) > len(earlier) / 2:
                self._system_prompts[index] = shared
                return shared if text[len(shared) :].strip() else text
        self._system_prompts.append(text)
        return text


class ContextWindowExceededError(Exception):
    """Named as LiteLLM's is, and so diagnosed alike."""


@dataclass
class OllamaSender(Sender):
    """Ollama cuts a prompt to its window without saying so. This asks for room, and checks what a judge has read."""

    role: Role

    def send(self, send: Callable[[Request], Any], request: Request) -> Any:
        prompt = "\n".join(_texts(request["messages"]))
        window = request.get("num_ctx") or OLLAMA_CONTEXT_TOKENS
        # In doublings, since Ollama loads the model again for each new size. Few texts need a token for under 3 bytes.
        while window < len(prompt.encode()) // 3 + _REPLY_TOKENS:
            window *= 2
        response = send(request | {"num_ctx": window})
        read = chat.field(response, "usage", "prompt_tokens") or 0
        at_least = len(re.findall(r"[A-Za-z]+|\d{1,3}|[^\W\dA-Za-z_]{1,4}", prompt))
        # No window is smaller than this, so a lower count is of what Ollama's own cache lacked.
        if self.role == "judge" and read >= 500 and (read < at_least or read >= window - 1):
            raise ContextWindowExceededError(f"Ollama read only {read:,} tokens of the prompt, with num_ctx={window}.")
        return response


@dataclass(frozen=True)
class InTurn:
    """A rate limiter that threads pass one at a time. smolagents' own lets through all that wait together."""

    limiter: RateLimiter

    def throttle(self) -> None:
        with _limiter_locks.setdefault(self.limiter, threading.Lock()):
            self.limiter.throttle()


def _texts(messages: list[Request]) -> list[str]:
    contents = [each["content"] or "" for each in messages]
    return [each if isinstance(each, str) else "".join(part.get("text", "") for part in each) for each in contents]
