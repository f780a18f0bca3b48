"""Copies of a user's model with other settings. The user's own object is never changed."""

import copy
from collections.abc import Callable, Collection
from typing import Any

from smolagents import LiteLLMModel, LiteLLMRouterModel, Model, OpenAIModel
from smolagents.models import REMOVE_PARAMETER, ApiModel

from reflexion_agent.core.usage import Role
from reflexion_agent.models.prices import listing
from reflexion_agent.models.senders import ClaudeSender, InTurn, OllamaSender, Sender
from reflexion_agent.models.wrapper import ModelWrapper, innermost, is_ollama, name_of, settings_of

REQUEST_SECONDS = 180
OLLAMA_REQUEST_SECONDS = 600
SMALL_TOKEN_LIMIT = 4096

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "num_predict")


def actor_limits(model: Model) -> set[str]:
    """The model's settings that suit an actor's step but would cut off or reshape a verdict or a reflection."""
    settings = {name: value for name, value in settings_of(model).items() if value is not REMOVE_PARAMETER}
    limits = {name for name in _TOKEN_LIMITS if isinstance(settings.get(name), int)}
    small = {name for name in limits if 0 < settings[name] < SMALL_TOKEN_LIMIT}
    return small | settings.keys() & {"stop", "response_format"}


def without_settings(model: Model, names: Collection[str]) -> Model:
    """The model less these constructor settings. It is copied only if it has one of them."""
    settings = settings_of(model)
    dropped = {name for name in names if settings.get(name, REMOVE_PARAMETER) is not REMOVE_PARAMETER}
    if not dropped:
        return model

    def drop(inner: Model) -> None:
        inner.kwargs = {name: value for name, value in settings.items() if name not in dropped}

    return _changed_copy(model, drop)


def for_role(model: Model, role: Role) -> Model:
    """A model that makes one request a call, within a time-out. A copy shares the original's rate limit."""
    is_api = isinstance(innermost(model), ApiModel)
    return _changed_copy(model, lambda inner: _take_over_requests(inner, role)) if is_api else model


def _take_over_requests(model: Any, role: Role) -> None:
    model.retryer = _sender(model, role)
    if not isinstance(model.rate_limiter, InTurn):
        model.rate_limiter = InTurn(model.rate_limiter)
    if isinstance(model, LiteLLMModel):
        model.kwargs = _single_litellm_request(model)
    elif isinstance(model, OpenAIModel) and hasattr(model.client, "with_options"):
        from openai import DEFAULT_TIMEOUT

        timeout = REQUEST_SECONDS if model.client.timeout == DEFAULT_TIMEOUT else model.client.timeout
        model.client = model.client.with_options(max_retries=0, timeout=timeout)


def _sender(model: Model, role: Role) -> Sender:
    name = name_of(model).lower()
    if not isinstance(model, LiteLLMModel):
        return Sender()
    if is_ollama(model):
        return OllamaSender(role)
    if "claude" in name and (name.startswith("anthropic/") or listing(model).get("supports_prompt_caching")):
        return ClaudeSender(role)
    return Sender()


def _single_litellm_request(model: LiteLLMModel) -> dict[str, Any]:
    settings = {name: value for name, value in model.kwargs.items() if name != "num_retries"}
    if not settings.keys() & {"timeout", "request_timeout"}:
        settings["timeout"] = OLLAMA_REQUEST_SECONDS if is_ollama(model) else REQUEST_SECONDS
    # A router's retries are how it moves on to another deployment, which is what it is for.
    return model.kwargs if isinstance(model, LiteLLMRouterModel) else settings | {"max_retries": 0}


def _changed_copy(model: Model, change: Callable[[Model], None]) -> Model:
    twin = copy.copy(model)
    if isinstance(twin, ModelWrapper):
        twin.wrapped = _changed_copy(twin.wrapped, change)
    else:
        change(twin)
    return twin
