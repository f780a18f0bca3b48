"""Telling from a function's code that it can only compute. Any doubt means that it may have effects."""

import builtins
import dis
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import partial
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
_UNKNOWN = object()


def only_computes(value: Any, callers: tuple[Any, ...] = ()) -> bool:
    """Whether it can reach nothing but its arguments, constants, and code of which the same is true."""
    if isinstance(value, _CONSTANTS) or any(value is each for each in callers):
        return True
    if isinstance(value, ModuleType):
        return value is not builtins and value.__name__ in _PURE_MODULES
    if isinstance(value, FunctionType | BuiltinFunctionType | type) and _is_of_a_pure_module(value):
        return value.__name__ not in _WAYS_OUT
    if isinstance(value, tuple | frozenset):
        reached = list(value)
    elif isinstance(value, partial):
        reached = [value.func, *value.args, *value.keywords.values()]
    elif isinstance(value, FunctionType):
        reached = list(_reached_by(value))
    else:
        return False
    return all(only_computes(each, (*callers, value)) for each in reached)


def _is_of_a_pure_module(value: Any) -> bool:
    # A decorated function bears the module of the function that it wraps.
    module = value.__globals__.get("__name__") if isinstance(value, FunctionType) else value.__module__
    return (module or "").lstrip("_").partition(".")[0] in _PURE_MODULES


def _reached_by(function: FunctionType) -> Iterator[Any]:
    yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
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
