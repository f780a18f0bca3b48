"""A run's `additional_args`: each fresh trial gets its own copy, and the caller's objects are never written to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import copy, deepcopy
from dataclasses import is_dataclass
from io import IOBase
from itertools import tee
from types import GeneratorType
from typing import Any

from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress

_LAZY = (GeneratorType, map, filter, zip)


class FreshInputs(Hook):
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.current = dict(given)
        """Those of the latest attempt."""
        self._is_used = False

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        # Copied at once, since the caller may go on writing to its own.
        # What can be read only once is read once for all trials, or wound back.
        self._streams = {name: tee(each, 1)[0] for name, each in self.current.items() if isinstance(each, _LAZY)}
        self._files = [(each, at) for each in self.current.values() if (at := _position_in(each)) is not None]
        self._shared = {id(each): each for each in _not_to_copy(self.current)}
        self._original = self._copy(self.current)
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


def _not_to_copy(inputs: dict[str, Any]) -> Iterator[Any]:
    """Functions, connections and whatever holds one, wherever they lie in the data."""
    waiting: list[Any] = [inputs]
    seen: set[int] = set()
    while waiting:
        value = waiting.pop()
        if isinstance(value, str | int | float) or id(value) in seen:
            continue
        seen.add(id(value))
        if type(value) in (dict, list, tuple):
            waiting += value.values() if isinstance(value, dict) else value
        elif callable(value) or _is_memory_map(value):
            yield value
        elif is_dataclass(value) and hasattr(value, "__dict__"):
            waiting += vars(value).values()
        elif not _can_be_copied(value):
            yield value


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
