"""Taking over the requests of an API model, after smolagents has put them together."""

import copy
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any
from weakref import WeakKeyDictionary

from smolagents import LiteLLMModel, LiteLLMRouterModel, Model, OpenAIModel
from smolagents.utils import RateLimiter

from reflexion_agent.core.usage import Role
from reflexion_agent.models import chat
from reflexion_agent.models.failures import APIError, ContextWindowExceededError
from reflexion_agent.models.replies import joined
from reflexion_agent.models.wrapper import is_ollama, name_of

REQUEST_SECONDS = 180
OLLAMA_REQUEST_SECONDS = 600
OLLAMA_CONTEXT_TOKENS = 16_384

_REPLY_TOKENS = 2_048
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
_limiter_locks: WeakKeyDictionary[RateLimiter, threading.Lock] = WeakKeyDictionary()

Body = dict[str, Any]


def sending_once(given: Any, role: Role) -> Any:
    """A copy of an API model that makes one request a call, within a time-out. It shares the original's rate limit."""
    model = copy.copy(given)
    model.retryer, model.rate_limiter = _sender(model, role), InTurn(model.rate_limiter)
    if isinstance(model, LiteLLMModel):
        model.kwargs = _single_litellm_request(model)
    elif isinstance(model, OpenAIModel) and hasattr(model.client, "with_options"):
        from openai import DEFAULT_TIMEOUT

        timeout = REQUEST_SECONDS if model.client.timeout == DEFAULT_TIMEOUT else model.client.timeout
        model.client = model.client.with_options(max_retries=0, timeout=timeout)
    return model


def _single_litellm_request(model: LiteLLMModel) -> dict[str, Any]:
    settings = {name: value for name, value in model.kwargs.items() if name != "num_retries"}
    if not settings.keys() & {"timeout", "request_timeout"}:
        settings["timeout"] = OLLAMA_REQUEST_SECONDS if is_ollama(model) else REQUEST_SECONDS
    # A router's retries are how it moves on to another deployment, which is what it is for.
    return model.kwargs if isinstance(model, LiteLLMRouterModel) else settings | {"max_retries": 0}


def _sender(model: Model, role: Role) -> "Sender":
    if not isinstance(model, LiteLLMModel):
        return Sender(role)
    if is_ollama(model):
        return OllamaSender(role)
    return ClaudeSender(role) if _is_claude_with_a_cache(name_of(model)) else Sender(role)


def _is_claude_with_a_cache(name: str) -> bool:
    # From the bundled map, since LiteLLM's own look-up asks some providers over the network.
    from litellm import model_cost

    provider, bare = name.split("/")[0], name.split("/")[-1]
    listed = model_cost.get(name) or model_cost.get(f"{provider}/{bare}")
    if not listed and provider in ("bedrock", "litellm_proxy"):
        listed = model_cost.get(bare)
    return "claude" in name.lower() and (provider == "anthropic" or bool(chat.field(listed, "supports_prompt_caching")))


@dataclass
class Sender:
    """Stands in for a model's `retryer`, and sends each request once."""

    role: Role

    def __call__(self, send: Callable[..., Any], *args: Any, **body: Any) -> Any:
        response = send(*args, **(body := self.prepared(body)))
        if error := _error_in(response):
            raise APIError(error)
        self.check(body, response)
        return response

    def prepared(self, body: Body) -> Body:
        return body

    def check(self, body: Body, response: Any) -> None: ...


@dataclass
class ClaudeSender(Sender):
    """Marks the parts of a prompt that will be sent again. Claude caches nothing unless it is asked to."""

    _system_prompts: list[list[str]] = field(default_factory=list)
    """The latest of each agent, in the blocks in which it was sent."""

    def prepared(self, body: Body) -> Body:
        messages = body["messages"]
        parts = [part for each in messages if isinstance(each["content"], list) for part in each["content"]]
        is_marked = "cache_control_injection_points" in body or any("cache_control" in part for part in parts)
        return body if is_marked or not messages else body | {"messages": self._marked(messages)}

    def _marked(self, messages: list[Body]) -> list[Body]:
        marked = list(messages)
        match marked[0]:
            case {"role": "system", "content": [{"type": "text", "text": text}]} if text.strip():
                parts = [{"type": "text", "text": block} for block in self._blocks_of(text)]
                marked[0] = marked[0] | {"content": [*parts[:-2], *(part | _BREAKPOINT for part in parts[-2:])]}
        # Writing to the cache costs a quarter more, which pays only where the next call goes on from this one.
        match marked[-1]:
            case {"role": "user", "content": [*earlier, last]} if self.role == "actor":
                marked[-1] = marked[-1] | {"content": [*earlier, last | _BREAKPOINT]}
        return marked

    def _blocks_of(self, text: str) -> list[str]:
        """Claude finds a prefix only where a block ended, so the paragraphs shared with the last prompt keep theirs."""
        for index, earlier in enumerate(self._system_prompts):
            shared = os.path.commonprefix(["".join(earlier) + "\n\n", f"{text}\n\n"]).rpartition("\n\n")[0]  # noqa: RUF071
            if len(shared) > len(earlier[0]) / 2:
                ends = {end for end in accumulate(map(len, earlier)) if end < len(shared)} | {len(shared)}
                cuts = [0]
                for end in sorted(ends):
                    if text[cuts[-1] : end].strip() and text[end:].strip():  # Claude refuses a blank block.
                        cuts.append(end)
                self._system_prompts[index] = [text[start:end] for start, end in pairwise([*cuts, len(text)])]
                return self._system_prompts[index]
        self._system_prompts.append([text])
        return [text]


class OllamaSender(Sender):
    """Ollama cuts a prompt to its window without saying so. This asks for room, and checks what a judge has read."""

    def prepared(self, body: Body) -> Body:
        window = body.get("num_ctx") or OLLAMA_CONTEXT_TOKENS
        # In doublings, since Ollama loads the model again for each new size. Few texts need a token for under 3 bytes.
        while window < len(_prompt(body).encode()) // 3 + _REPLY_TOKENS:
            window *= 2
        return body | {"num_ctx": window}

    def check(self, body: Body, response: Any) -> None:
        read, window = chat.field(response, "usage", "prompt_tokens") or 0, body["num_ctx"]
        at_least = len(re.findall(r"[A-Za-z]+|\d{1,3}|[^\W\dA-Za-z_]{1,4}", _prompt(body)))
        # No window is smaller than this, so a lower count is of what Ollama's own cache lacked.
        if self.role == "judge" and read >= 500 and (read < at_least or read >= window - 1):
            raise ContextWindowExceededError(f"Ollama read only {read:,} tokens of the prompt, with num_ctx={window}.")


@dataclass(frozen=True)
class InTurn:
    """A rate limiter that threads pass one at a time. smolagents' own lets through all that wait together."""

    limiter: RateLimiter

    def throttle(self) -> None:
        with _limiter_locks.setdefault(self.limiter, threading.Lock()):
            self.limiter.throttle()


def _error_in(response: Any) -> object:
    """What a server put in a 200, in place of a reply or of the rest of one."""
    choice = chat.field(response, "choices", 0)
    holders = [choice, chat.field(choice, "provider_specific_fields")] if choice else [response]
    return next((error for each in holders if isinstance(error := chat.field(each, "error"), dict | str)), None)


def _prompt(body: Body) -> str:
    return "\n".join(joined(each["content"] or "") for each in body["messages"])
