"""Finding library functions that the code under test has replaced, such as `math.isclose`.

This runs in the tests' own process, whose Python may be older, so it imports nothing from this package.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from types import FunctionType


def patches(tests: str, is_library: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Each replacement of something that the tests' source names, with the file that defines the replacement."""
    names = set(re.findall(r"\w+", tests)) | {"__eq__"}
    for module in list(sys.modules.values()):
        # A subclass may be lazy, and load when it is asked.
        spec = vars(module).get("__spec__") if type(module) is type(sys) else None
        if spec and spec.origin and is_library(spec.origin):
            for name, function in _functions_in(module, names):
                if not is_library(file := function.__code__.co_filename):
                    yield f"{spec.name}.{name}", file


def _functions_in(owner: object, names: set[str]) -> Iterator[tuple[str, FunctionType]]:
    for name in names.intersection(vars(owner)):
        value = vars(owner)[name]
        if type(value) is FunctionType:
            yield name, value
        elif issubclass(type(value), type) and not isinstance(owner, type):
            yield from ((f"{name}.{inner}", method) for inner, method in _functions_in(value, names))
