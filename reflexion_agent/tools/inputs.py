"""A run's `additional_args`: each fresh trial gets its own copy, and the caller's objects are never written to."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import is_dataclass
from typing import Any

from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress


class FreshInputs(Hook):
    def __init__(self, given: Mapping[str, Any]) -> None:
        self.current = dict(given)
        """Those of the latest attempt."""
        self._is_used = False

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        # Copied at once, since the caller may go on writing to its own.
        self._shared = {id(each): each for each in _not_to_copy(self.current)}
        self._original = self._copy(self.current)
        self.current = self._copy(self._original)
        yield

    def before_attempt(self, trial: int, fresh: bool) -> None:
        if fresh and self._is_used:
            self.current = self._copy(self._original)
        self._is_used = True

    def _copy(self, inputs: dict[str, Any]) -> dict[str, Any]:
        return deepcopy(inputs, memo=dict(self._shared))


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


def _is_memory_map(value: Any) -> bool:
    """It is a file, and may be far too large to copy."""
    return type(value).__name__ == "memmap"


def _can_be_copied(value: Any) -> bool:
    try:
        deepcopy(value)
    except Exception:  # An object's own methods may raise anything.
        return False
    return True
