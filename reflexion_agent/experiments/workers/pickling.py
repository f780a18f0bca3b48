"""Pickling closures, and functions of a script or notebook, together with their source, which `@tool` reads."""

import inspect
import io
import linecache
import marshal
import threading
from types import CodeType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

_restoring = threading.Lock()


def dumps(value: object) -> bytes:
    with io.BytesIO() as file:
        _SourcePickler(file).dump(value)
        return file.getvalue()


class _SourcePickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, CodeType):
            return super().reducer_override(value)
        try:
            lines, first = inspect.getsourcelines(value)
        except OSError:
            lines, first = [], 1
        return _code_with_source, (marshal.dumps(value), first - 1, lines)


def _code_with_source(marshalled: bytes, start: int, lines: list[str]) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    name, end = code.co_filename, start + len(lines)
    with _restoring:
        known = linecache.getlines(name)
        if known[start:end] != lines:
            merged = known + ["\n"] * (end - len(known))
            merged[start:end] = lines
            linecache.cache[name] = (0, None, merged, name)
    return code
