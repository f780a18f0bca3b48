"""Putting a run's `additional_args` back as they were, before each fresh trial."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress

Undo = Callable[[], object]


class FreshInputs(Hook):
    """In place, since the caller may read its own objects after the run. Anything but data is left alone."""

    def __init__(self, inputs: Mapping[str, Any]) -> None:
        self._inputs = inputs
        self._undo: list[Undo] = []
        self._touched = False

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        self._undo = list(_undoing(list(self._inputs.values())))
        try:
            yield
        finally:
            self._undo = []

    def before_attempt(self, trial: int, fresh: bool) -> None:
        if fresh and self._touched:
            for undo in self._undo:
                undo()
        self._touched = True


def _undoing(waiting: list[Any]) -> Iterator[Undo]:
    seen: set[int] = set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict | list | tuple | deque):
            waiting += value.values() if isinstance(value, dict) else value
        if undo := _undo_for(value):
            yield undo


def _undo_for(value: Any) -> Undo | None:
    if isinstance(value, dict | set):
        return partial(_put_back, value, dict(value) if isinstance(value, dict) else list(value), value.update)
    if isinstance(value, list | deque | bytearray):
        return partial(_put_back, value, list(value), value.extend)
    library = {each.__module__.partition(".")[0] for each in type(value).__mro__}
    if "pandas" in library and hasattr(value, "iloc"):
        table = value.copy()
        return lambda: value.__setstate__(table.copy().__getstate__())
    if "polars" in library and hasattr(value, "shape"):
        frame = value.clone()
        return lambda: value.__setstate__(frame.__getstate__())
    # A memory map is a file, and may be far too large to copy.
    if "numpy" in library and hasattr(value, "flags") and value.flags.writeable and not hasattr(value, "filename"):
        array = value.copy()
        return lambda: _refill(value, array)
    return None


def _put_back(container: Any, original: Any, fill: Callable[[Any], None]) -> None:
    """One that has not changed is not written to: it may be read-only, or shared with other threads."""
    if _ids_in(container) != _ids_in(original):
        container.clear()
        fill(original)


def _ids_in(container: Any) -> list[int]:
    return list(map(id, [*container, *container.values()] if isinstance(container, dict) else container))


def _refill(array: Any, original: Any) -> None:
    if array.shape != original.shape:
        array.resize(original.shape, refcheck=False)
    array[...] = original
