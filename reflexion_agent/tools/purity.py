"""Telling from a function's code that it can only compute. Any doubt means that it may have effects."""

import builtins
import dis
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, partial
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

_PURE_MODULES = {
    "builtins",
    "collections",
    "datetime",
    "decimal",
    "fractions",
    "itertools",
    "json",
    "math",
    "operator",
    "re",
    "statistics",
    "string",
    "textwrap",
    "unicodedata",
}
_WAYS_OUT = {"__import__", "eval", "exec", "globals", "input", "open", "print", "setattr"}
_CONSTANTS = (str, bytes, int, float, Decimal, re.Pattern, type(None))
_CACHED = type(cache(len))
_BY_INDEX = "STORE_SUBSCR STORE_SLICE DELETE_SUBSCR setitem delitem"
_OF_SETS = "difference_update intersection_update symmetric_difference_update"
_WAYS_TO_CHANGE: dict[type, list[str]] = {
    dict: f"{_BY_INDEX} |= ior clear pop popitem setdefault update".split(),
    list: f"{_BY_INDEX} += *= iadd iconcat imul append clear extend insert pop remove reverse sort".split(),
    set: f"{_OF_SETS} |= &= -= ^= ior iand isub ixor add clear discard pop remove update".split(),
}
_UNKNOWN = object()


def only_computes(function: Any) -> bool:
    """Whether it can reach nothing but its arguments, constants, tables that it only reads, and other such code."""
    if not callable(function):
        return False
    reached: dict[int, Any] = {}
    waiting = [function]
    while waiting:
        if id(value := waiting.pop()) not in reached:
            reached[id(value)] = value
            if (parts := _parts_of(value)) is None:
                return False
            waiting += parts
    words = {word for value in reached.values() for word in _words_in(value)}
    return all(words.isdisjoint(_WAYS_TO_CHANGE.get(kind, ())) for kind in set(map(type, reached.values())))


def _parts_of(value: Any) -> list[Any] | None:
    """What can be reached through it, or None if it may have effects of its own."""
    if isinstance(value, _CONSTANTS):
        return []
    if isinstance(value, ModuleType):
        return [] if value is not builtins and value.__name__ in _PURE_MODULES else None
    if isinstance(value, FunctionType | BuiltinFunctionType | type) and _is_of_a_pure_module(value):
        return None if value.__name__ in _WAYS_OUT else []
    if type(value) in _WAYS_TO_CHANGE:  # An empty one is no table, and waits to be filled with anything.
        return [*value, *(value.values() if isinstance(value, dict) else ())] or None
    if isinstance(value, tuple | frozenset):
        return list(value)
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, _CACHED):
        return [value.__wrapped__]
    return list(_reached_by(value)) if isinstance(value, FunctionType) else None


def _words_in(value: Any) -> Iterator[str]:
    """The operations, operators and names that its code uses."""
    if isinstance(value, BuiltinFunctionType):
        yield value.__name__
    elif isinstance(value, FunctionType):
        for step in _instructions(value.__code__):
            yield from (step.opname, step.argval.strip("_") if isinstance(step.argval, str) else step.argrepr)


def _is_of_a_pure_module(value: Any) -> bool:
    # A decorated function bears the module of the function that it wraps.
    module = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
    return (module or "").lstrip("_").partition(".")[0] in _PURE_MODULES


def _reached_by(function: FunctionType) -> Iterator[Any]:
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    yield from vars(function).values()
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is still empty.
            yield cell.cell_contents
    names = vars(builtins) | function.__globals__
    for step in _instructions(function.__code__):
        imports = step.opname == "IMPORT_NAME" and step.argval not in _PURE_MODULES
        rebinds = step.opname == "STORE_DEREF" and step.argval in function.__code__.co_freevars
        if imports or rebinds or step.opname in ("STORE_GLOBAL", "STORE_ATTR"):
            yield _UNKNOWN
        elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield names.get(step.argval, _UNKNOWN)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)
