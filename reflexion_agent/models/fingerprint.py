"""A hash of everything that shapes a model's reply, and nothing else. It must not change: caches are keyed by it."""

import dis
import functools
import hashlib
import inspect
import json
import os
from collections.abc import Iterator, Mapping
from types import CodeType
from typing import Any

from smolagents import ChatMessage, Model
from smolagents.models import ApiModel

from reflexion_agent.models.adapt import CallableModel
from reflexion_agent.models.wrapper import ModelWrapper, name_of
from reflexion_agent.support.identity import built_with, plain
from reflexion_agent.support.redaction import is_secret_name

_SETTINGS = (
    "model_id", "api_base", "provider", "kwargs", "client_kwargs", "model_kwargs", "apply_chat_template_kwargs",
    "custom_role_conversions", "flatten_messages_as_text", "seed", "temperature", "top_p", "max_tokens",
    "context_tokens",
)  # fmt: skip
_TRANSPORT = {"timeout", "request_timeout", "max_retries", "num_retries", "http_client", "threads", "slots"}
# Stored replies are found by where these classes were when the format was fixed.
_MODULES_IN_KEYS = {"reflexion_agent.small.model": "reflexion_agent.models.local.model"}


def fingerprints(model: Model, inner: Model, messages: list[ChatMessage], options: Mapping[str, Any]) -> list[str]:
    """The one to keep a reply under, then any that formats 1 and 2 had, which left a function's globals out.

    `inner` is the model that answers: the innermost of `model`, or a copy of it with other settings.
    """
    models = [_model(model, inner)]
    if isinstance(inner, CallableModel):
        models.append(_model(model, inner, with_globals=False))
    requests = ([each, messages, _less_transport(options)] for each in models)
    return [hashlib.sha256(json.dumps(plain(request)).encode()).hexdigest() for request in requests]


def _model(model: Model, inner: Model | None = None, *, with_globals: bool = True) -> list[Any]:
    if isinstance(model, ModelWrapper):
        return [_class_name(model), _model(model.wrapped, inner, with_globals=with_globals)]
    model = inner or model
    if isinstance(model, CallableModel):
        return _function(model.function, with_globals)
    # Unset ones are left out, so that adding to the list leaves older keys as they are.
    settings = {name: value for name in _SETTINGS if (value := getattr(model, name, None)) is not None}
    address = _address(model) if isinstance(model, ApiModel) else None
    return [_class_name(model), _less_transport(_arguments(model) | settings), address]


def _address(model: ApiModel) -> list[str | None]:
    """The places besides `api_base` where a client learns which server to ask."""
    provider = name_of(model).partition("/")[0].removesuffix("_chat") if "/" in name_of(model) else "openai"
    variables = [os.environ.get(f"{provider.upper()}_{suffix}") for suffix in ("API_BASE", "BASE_URL")]
    return [*variables, *(str(getattr(model.client, name, None)) for name in ("base_url", "api_base"))]


def _function(function: Any, with_globals: bool) -> list[Any]:
    if isinstance(function, functools.partial):
        return [_function(function.func, with_globals), function.args, _less_transport(function.keywords)]
    attributes = getattr(getattr(function, "__self__", function), "__dict__", {})
    # Its other attributes are likely counters and logs.
    state = {name: value for name, value in attributes.items() if isinstance(value, str | float)}
    routine = function if inspect.isroutine(function) else type(function).__call__
    settings = (_globals_of(routine) if with_globals else {}) | state | _arguments(function)
    return [getattr(routine, "__qualname__", None), _code_of(routine), _less_transport(settings)]


def _globals_of(routine: Any) -> dict[str, Any]:
    """The text, numbers and functions of its own module that it uses. What it assigns is likely a counter."""
    namespace, used, assigned = getattr(routine, "__globals__", {}), dict[str, Any](), set[str]()
    codes = [routine.__code__] if namespace else []
    while codes:
        for step in _steps(codes.pop()):
            if step.opname == "STORE_GLOBAL":
                assigned.add(step.argval)
            elif step.opname == "LOAD_GLOBAL" and step.argval not in used:
                value = namespace.get(step.argval)
                if isinstance(value, str | int | float):
                    used[step.argval] = value
                elif inspect.isfunction(value) and value.__globals__ is namespace:
                    used[step.argval] = _code_of(value)
                    codes.append(value.__code__)
    return {name: value for name, value in used.items() if name not in assigned}


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _steps(inner)


def _code_of(routine: Any) -> list[Any] | None:
    """What a function does, wherever it is written. It holds for one version of Python."""
    code = getattr(routine, "__code__", routine)
    if not inspect.iscode(code):
        return None
    return [code.co_code, code.co_names, [_code_of(each) or each for each in code.co_consts]]


def _arguments(thing: Any) -> dict[str, Any]:
    """The text, numbers and models that it was built with."""
    arguments = built_with(thing)
    simple = {name: value for name, value in arguments.items() if isinstance(value, str | int | float)}
    return simple | {name: _model(value) for name, value in arguments.items() if isinstance(value, Model)}


def _class_name(value: object) -> str:
    module = type(value).__module__
    return f"{_MODULES_IN_KEYS.get(module, module)}.{type(value).__qualname__}"


def _less_transport(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings without keys and time-outs, which may change between runs and leave the reply as it was."""
    kept = {}
    for name, value in sorted(settings.items()):
        if name in _TRANSPORT or is_secret_name(name):
            continue
        nests_settings = isinstance(value, Mapping) and name.endswith(("kwargs", "headers"))
        kept[name] = _less_transport(value) if nests_settings else value
    return kept
