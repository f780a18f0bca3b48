"""A hash of everything that shapes a model's reply, and of nothing else."""

import functools
import hashlib
import inspect
import json
import os
from collections.abc import Mapping
from typing import Any

from PIL.Image import Image
from pydantic import BaseModel
from smolagents import AgentImage, ChatMessage, Model, Tool
from smolagents.models import ApiModel, get_tool_json_schema

from reflexion_agent.models.adapt import CallableModel
from reflexion_agent.models.wrapper import ModelWrapper, name_of
from reflexion_agent.redaction import is_secret_name

_SETTINGS = (
    "model_id", "api_base", "provider", "kwargs", "client_kwargs", "model_kwargs", "apply_chat_template_kwargs",
    "custom_role_conversions", "flatten_messages_as_text", "seed", "temperature", "top_p", "max_tokens",
    "context_tokens",
)  # fmt: skip
_TRANSPORT = {"timeout", "request_timeout", "max_retries", "num_retries", "http_client"}


def fingerprint(model: Model, messages: list[ChatMessage], options: Mapping[str, Any]) -> str:
    request = [_model(model), messages, _less_transport(options)]
    return hashlib.sha256(json.dumps(_plain(request)).encode()).hexdigest()


def _model(model: Model) -> list[Any]:
    if isinstance(model, ModelWrapper):
        return [_class_name(model), _model(model.wrapped)]
    if isinstance(model, CallableModel):
        return _function(model.function)
    settings = _less_transport({name: getattr(model, name, None) for name in _SETTINGS})
    return [_class_name(model), settings, _address(model) if isinstance(model, ApiModel) else None]


def _address(model: ApiModel) -> list[str | None]:
    """The places besides `api_base` where a client learns which server to ask."""
    provider = name_of(model).partition("/")[0].removesuffix("_chat") if "/" in name_of(model) else "openai"
    variables = [os.environ.get(f"{provider.upper()}_{suffix}") for suffix in ("API_BASE", "BASE_URL")]
    return [*variables, *(str(getattr(model.client, name, None)) for name in ("base_url", "api_base"))]


def _function(function: Any) -> list[Any]:
    """Its name, its code and the text and floats that it was built with. Other state is likely a counter or a log."""
    if isinstance(function, functools.partial):
        return [_function(function.func), function.args, _less_transport(function.keywords)]
    owner = getattr(function, "__self__", function)
    state = dict(getattr(owner, "__dict__", {}))
    if inspect.isfunction(function):
        state |= inspect.getclosurevars(function).nonlocals
        state |= {name: each.default for name, each in inspect.signature(function).parameters.items()}
    built_with = {name: value for name, value in state.items() if isinstance(value, str | float)}
    routine = function if inspect.isroutine(function) else type(function).__call__
    code = _code(routine.__code__) if hasattr(routine, "__code__") else None
    return [getattr(routine, "__qualname__", None), code, _less_transport(built_with)]


def _code(code: Any) -> list[Any]:
    constants = [_code(each) if inspect.iscode(each) else each for each in code.co_consts]
    return [code.co_code, code.co_names, constants]


def _class_name(value: object) -> str:
    return f"{type(value).__module__}.{type(value).__qualname__}"


def _less_transport(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without keys and time-outs, which may change between runs and leave the reply as it was."""
    kept = {}
    for name, value in sorted(settings.items()):
        if name in _TRANSPORT or is_secret_name(name):
            continue
        nests_settings = isinstance(value, Mapping) and name.endswith(("kwargs", "headers"))
        kept[name] = _less_transport(value) if nests_settings else value
    return kept


def _plain(value: Any) -> Any:
    """The value as JSON data that is the same in every process."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, ChatMessage):
        return _plain({"role": value.role, "content": value.content, "tool_calls": value.tool_calls})
    if isinstance(value, Mapping):
        return {repr(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_plain(each)) for each in value)
    return _plain(_described(value))


def _described(value: Any) -> Any:
    if isinstance(value, Image):
        image = value.to_raw() if isinstance(value, AgentImage) else value
        return [image.mode, image.size, image.getpalette(), image.tobytes()]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, Tool):
        return get_tool_json_schema(value)
    if isinstance(value, type) and issubclass(value, BaseModel):
        return value.model_json_schema()
    # Arrays abbreviate their repr. Any other object's may hold its address, which costs a miss and no more.
    return value.tolist() if hasattr(value, "tolist") else repr(value)
