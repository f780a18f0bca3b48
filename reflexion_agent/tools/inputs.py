"""A run's `additional_args`: each fresh trial gets its own copy, and the caller's objects are never written to."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import is_dataclass
from io import IOBase
from itertools import tee
from types import GeneratorType, SimpleNamespace
from typing import Any

from smolagents import Tool

from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress
from reflexion_agent.tools.purity import only_computes
from reflexion_agent.tools.wrappers import guarded, is_function, is_tool

_LAZY = (GeneratorType, map, filter, zip)


class FreshInputs(Hook):
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.current = dict(given)
        """Those of the latest attempt."""
        self._is_used = False

    @property
    def tools(self) -> list[object]:
        """The tools and functions among the inputs that may be held."""
        return [each for each in self._shared.values() if is_tool(each)]

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        # Copied at once, since the caller may go on writing to its own.
        # What can be read only once is read once for all trials, or wound back.
        self._streams = {name: tee(each, 1)[0] for name, each in self.current.items() if isinstance(each, _LAZY)}
        self._files = [(each, at) for each in self.current.values() if (at := _position_in(each)) is not None]
        self._shared = _stand_ins(list(_not_to_copy(self.current)))
        self._original = self._copy(self.current)
        self._shared = {id(each): each for each in self._shared.values()}
        self.current = self._copy(self._original)
        yield

    def before_attempt(self, trial: int, fresh: bool) -> None:
        if fresh and self._is_used:
            self.current = self._copy(self._original)
            for file, position in self._files:
                if not file.closed:
                    file.seek(position)
        self._is_used = True

    def _copy(self, inputs: dict[str, Any]) -> dict[str, Any]:
        data = {name: None if name in self._streams else each for name, each in inputs.items()}
        return deepcopy(data, memo=dict(self._shared)) | {name: copy(each) for name, each in self._streams.items()}


def _stand_ins(shared: list[tuple[object, Any]]) -> dict[int, Any]:
    """What every trial gets for each shared object, by its id. A function that may have effects can be held."""
    # Even a function that reaches only its arguments has effects once it is handed a connection.
    has_connection = not all(isinstance(each, Tool | type) or is_function(each) for _, each in shared)
    return {
        id(each): each if only_computes(each) and not has_connection else guarded(each, _as_name(key))
        for key, each in shared
    }


def _as_name(key: object) -> str:
    return key if isinstance(key, str) else ""


def _not_to_copy(inputs: dict[str, Any]) -> Iterator[tuple[object, Any]]:
    """Functions, connections and whatever holds one, wherever they lie in the data, each with its key."""
    waiting: list[tuple[object, Any]] = [("", inputs)]
    seen: set[int] = set()
    while waiting:
        key, value = waiting.pop()
        if isinstance(value, str | int | float) or id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) in (dict, list, tuple):
            waiting += value.items() if isinstance(value, dict) else enumerate(value)
        elif callable(value) or _is_memory_map(value):
            yield key, value
        elif isinstance(value, SimpleNamespace) or (is_dataclass(value) and hasattr(value, "__dict__")):
            waiting += vars(value).items()
        elif not _can_be_copied(value):
            yield key, value
        elif isinstance(value, dict | list | tuple | set | frozenset | deque):  # Such as a named tuple.
            waiting += value.items() if isinstance(value, dict) else enumerate(value)


def _position_in(value: Any) -> int | None:
    """Where a file that is open for reading stands."""
    with suppress(OSError, ValueError):
        return value.tell() if isinstance(value, IOBase) and not value.writable() else None
    return None


def _is_memory_map(value: Any) -> bool:
    """It is a file, and may be far too large to copy."""
    return type(value).__name__ == "memmap"


def _can_be_copied(value: Any) -> bool:
    try:
        deepcopy(value)
    except Exception:  # An object's own methods may raise anything.
        return False
    return True
