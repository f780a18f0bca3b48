"""Telling one request from another, in any process. Stored runs and cached replies are found by these forms."""

import dis
import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

from PIL.Image import Image
from smolagents import AgentImage, ChatMessage, Tool
from smolagents.models import get_tool_json_schema

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def identify_inputs(images: list[Any] | None, additional_args: Mapping[str, Any] | None) -> dict[str, str]:
    """A digest of each input, by name."""
    named = {f"additional_args[{name!r}]": value for name, value in (additional_args or {}).items()}
    if images:
        named["images"] = list(images)
    return {name: digest(value) for name, value in named.items()}


def built_with(thing: Any) -> dict[str, Any]:
    """A partial's arguments, a function's defaults and closure, or what an object kept of its own arguments."""
    if isinstance(thing, partial):
        return built_with(thing.func) | {str(place): each for place, each in enumerate(thing.args)} | thing.keywords
    if inspect.isfunction(thing):
        parameters = inspect.signature(thing).parameters.values()
        return {each.name: each.default for each in parameters if each.default is not each.empty} | _closure(thing)
    owner = getattr(thing, "__self__", thing)
    arguments = inspect.signature(type(owner).__init__).parameters
    return {name: value for name, value in getattr(owner, "__dict__", {}).items() if name.lstrip("_") in arguments}


def plain(value: Any) -> Any:
    """The value as JSON data."""
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, ChatMessage):
        return plain({"role": value.role, "content": value.content, "tool_calls": value.tool_calls})
    if isinstance(value, Mapping):
        return {repr(name): plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(plain(each)) for each in value)
    return plain(_described(value))


def _described(value: Any) -> Any:
    from pydantic import BaseModel  # Slow to load, so kept out of the package's import.

    if isinstance(value, Image):
        image = value.to_raw() if isinstance(value, AgentImage) else value
        return [image.mode, image.size, image.getpalette(), image.tobytes()]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if isinstance(value, Tool):
        return get_tool_json_schema(value)
    if isinstance(value, type):
        return value.model_json_schema() if issubclass(value, BaseModel) else repr(value)
    if isinstance(value, BaseModel):
        return [type(value).__name__, dict(value)]
    if is_dataclass(value):
        return [type(value).__name__, {field.name: getattr(value, field.name) for field in fields(value)}]
    return _in_full(value)


def _in_full(value: Any) -> Any:
    """Tables and arrays abbreviate their repr."""
    if hasattr(value, "to_csv"):
        return value.to_csv()
    if hasattr(value, "tobytes") and hasattr(value, "dtype") and not value.dtype.hasobject:
        return [str(value.dtype), value.shape, value.tobytes()]
    return value.tolist() if hasattr(value, "tolist") else repr(value)


def _closure(function: Any) -> dict[str, Any]:
    """Without the variables that the function assigns, which are counters."""
    assigned = {each.argval for each in dis.get_instructions(function) if each.opname == "STORE_DEREF"}
    try:
        variables = inspect.getclosurevars(function).nonlocals
    except ValueError:  # One of them has no value yet.
        return {}
    return {name: value for name, value in variables.items() if name not in assigned}


def digest(value: Any) -> str:
    try:
        return digest_of_text(_ADDRESS.sub("", json.dumps(plain(value), sort_keys=True)))
    except Exception:  # It may contain itself, or its own methods may raise anything.
        return digest_of_text(type(value).__qualname__)


def digest_of_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
