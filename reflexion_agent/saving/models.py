"""Saving a model with its server and without its keys, or not at all.

smolagents writes a model's headers, and forgets the server of most models. Loaded, such a model would send the user's
prompts to OpenAI.
"""

import inspect
import os
from collections.abc import Mapping
from copy import copy
from typing import Any, NoReturn

from smolagents import AzureOpenAIModel, InferenceClientModel, Model, OpenAIModel
from smolagents.models import MODEL_REGISTRY

from reflexion_agent.core.text import is_json
from reflexion_agent.small import LocalModel
from reflexion_agent.support.redaction import is_secret_name, redact, remember_address

_KEYS = ("api_key", "token")
_ADDRESSES = ("api_base", "base_url", "azure_endpoint")
_OPENAI = "https://api.openai.com/v1/"


class UnsavedModel(Model):
    """Is saved in the place of a model that would not come back as it was, and refuses to be loaded."""

    @classmethod
    def from_dict(cls, model_dictionary: dict[str, Any]) -> NoReturn:
        raise ValueError(
            f"The model {model_dictionary['model_id']} had a credential or a client of its own, which cannot be saved. "
            "Pass it again to load the agent: model=, judge_model=, reflection_model=, escalate_to= or managed_agents=."
        )


MODEL_REGISTRY.update(LocalModel=LocalModel, UnsavedModel=UnsavedModel)


def savable(model: Model) -> Model:
    """A model whose `to_dict` is safe to write down."""
    for_client = _client_arguments(model)
    data = model.to_dict() | for_client
    for name in _ADDRESSES:
        remember_address(data.get(name) or "")
    if holds_credential(data) or _has_own_key_for_own_server(model, data) or not is_json(for_client):
        return UnsavedModel(model_id=data.get("model_id"))
    twin = copy(model)
    twin.to_dict = lambda: data  # type: ignore[method-assign]  # A subclass would be saved under its own name.
    return twin


def holds_credential(data: Any, name: str = "") -> bool:
    """Here any header that ends in "-key" counts, since a wrong guess only means that the value is asked for again."""
    if isinstance(data, Mapping):
        return any(holds_credential(value, str(inner)) for inner, value in data.items())
    if isinstance(data, list | tuple):
        return any(holds_credential(value, name) for value in data)
    is_named_so = is_secret_name(name) or name.lower().endswith(("-key", "credentials"))
    return isinstance(data, str) and (is_named_so or redact(data) != data)


def _client_arguments(model: Model) -> dict[str, Any]:
    """What the model built its client with, as arguments of its constructor."""
    given = {name: value for name, value in getattr(model, "client_kwargs", {}).items() if value is not None}
    given = {name: value for name, value in given.items() if name not in (*_KEYS, "model")}
    if isinstance(model, OpenAIModel) and not isinstance(model, AzureOpenAIModel):
        given.pop("base_url", None)
        if (address := str(model.client.base_url)) != _OPENAI:  # It may have come from `client=` or the environment.
            given["api_base"] = address
    named = inspect.signature(type(model)).parameters
    others = {name: given.pop(name) for name in list(given) if name not in named}
    return given | ({"client_kwargs": others} if others else {})


def _has_own_key_for_own_server(model: Model, data: dict[str, Any]) -> bool:
    """Loaded without its key, it would take the provider's from the environment, and send it to that server."""
    if isinstance(model, OpenAIModel):
        key = model.client.api_key
        variable = "AZURE_OPENAI_API_KEY" if isinstance(model, AzureOpenAIModel) else "OPENAI_API_KEY"
    elif isinstance(model, InferenceClientModel):
        key, variable = model.client_kwargs["token"], "HF_TOKEN"
    else:
        provider, slash, _ = str(data.get("model_id")).partition("/")
        key, variable = getattr(model, "api_key", None), f"{provider.upper() if slash else 'OPENAI'}_API_KEY"
    return any(map(data.get, _ADDRESSES)) and key not in (None, os.environ.get(variable))
