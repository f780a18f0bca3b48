"""How a rerun recognises the user's code, without running it and without writing down what may be a key."""

import functools
import hashlib
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

from smolagents import Model

from reflexion_agent.models.wrapper import name_of
from reflexion_agent.support.identity import built_with, code_of, plain
from reflexion_agent.support.redaction import is_secret_name


def describe_factory(factory: Callable[..., object]) -> dict[str, Any]:
    """Its code, the functions of its own module that it uses, and the plain values that they refer to."""
    values: dict[str, Any] = {}
    while isinstance(factory, functools.partial):
        values |= {f"argument {place}": value for place, value in enumerate(factory.args, 1)} | factory.keywords
        factory = factory.func
    routine = getattr(factory, "__func__", factory) if inspect.isroutine(factory) else type(factory).__call__
    values |= getattr(getattr(factory, "__self__", factory), "__dict__", {})
    if getattr(routine, "__module__", "").startswith("reflexion_agent."):
        # Without its code, so that an upgrade does not strand an experiment.
        return {f"agent's {name}": value for name, value in values.items() if value is not None}
    described = {"agent factory": describe_code(routine)}
    for name, value in (_referred_to_by(routine, seen={routine}) | values).items():
        if not is_secret_name(name) and (description := _describe(value, routine)) is not None:
            described[f"agent's {name}"] = description
    return described


def describe_code(code: Any) -> str:
    # A lambda's source is its whole line, which may also set the budget.
    if code.__name__ != "<lambda>":
        with suppress(OSError, TypeError):
            return f"{code.__name__} ({_digest(inspect.getsource(code))})"
    return f"{code.__name__} ({_digest(code_of(code))})"


def _referred_to_by(function: Any, seen: set[Any]) -> dict[str, Any]:
    if not inspect.isfunction(function):
        return {}
    namespace = function.__globals__
    values = {name: namespace[name] for name in _names(function.__code__) if name in namespace} | built_with(function)
    for value in list(values.values()):
        if _is_helper(value, function) and value not in seen:
            seen.add(value)
            values = _referred_to_by(value, seen) | values
    return values


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _names(inner)


def _is_helper(value: Any, function: Any) -> bool:
    return inspect.isfunction(value) and value.__module__ == function.__module__


def _describe(value: Any, factory: Any) -> Any:
    if isinstance(value, int | float):
        return value
    if isinstance(value, Model):
        return name_of(value)
    if _is_helper(value, factory):
        return describe_code(value)
    with suppress(TypeError, ValueError):  # Anything but plain data is as likely to be a client, a cache or a log.
        if isinstance(value, str | tuple | list | dict) and value and json.dumps(value):
            return _digest(value)
    return None


def _digest(value: Any) -> str:
    return f"digest {hashlib.sha256(json.dumps(plain(value), sort_keys=True).encode()).hexdigest()[:8]}"
