"""Answers as text, and text within bounds."""

import ast
import csv
import dataclasses
import hashlib
import json
import math
import re
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

MAX_TASK_CHARS = 200_000
MAX_CRITERIA_CHARS = 20_000
MAX_CRITERIA = 100
MAX_ANSWER_CHARS = 200_000

CUT_MARK = " [...cut...] "

_MEDIA = {("PIL.Image", "Image"): "(an image)", ("smolagents.agent_types", "AgentAudio"): "(a sound)"}
_TO_LISTS = ("to_dicts", "to_pylist", "tolist", "to_list")  # Of Polars, Arrow, NumPy and PyTorch.
_ELLIPSIS = re.compile(r"\.\.|…")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def is_media(answer: Any) -> bool:
    """Whether the answer is an image or a sound, whose `str()` is only the name of a temporary file."""
    return bool(_stand_in(answer))


def is_data(answer: Any) -> bool:
    from pydantic import BaseModel  # Slow to load, so kept out of the package's import.

    return isinstance(answer, dict | list | tuple | BaseModel)


def as_text(answer: Any) -> str:
    """The answer as a reader sees it: text as it is, data as JSON, and a table or an array with all its cells."""
    if stand_in := _stand_in(answer):
        return stand_in
    if isinstance(answer, str):
        return str(answer)
    with suppress(Exception):
        if is_data(answer) or (dataclasses.is_dataclass(answer) and _holds_table(answer)):
            return json.dumps(answer, ensure_ascii=False, default=_as_data)
        if _is_table(answer):
            return _cells(answer)
    try:
        text = str(answer)
        return text + CUT_MARK if _ELLIPSIS.search(text) and _holds_table(answer) else text
    except Exception:  # Generated code can define any __str__.
        return f"(a {type(answer).__name__} that cannot be shown)"


def is_partial(text: str) -> bool:
    """Whether `as_text` or `cut` left something out of this text."""
    return any(mark in text for mark in (CUT_MARK.strip(), *_MEDIA.values(), " that cannot be shown)"))


def is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def as_plain(value: Any) -> Any:
    """A copy of JSON data, and the text of anything else."""
    return json.loads(json.dumps(value)) if is_json(value) else as_text(value)


def _stand_in(value: Any) -> str:
    names = ((kind.__module__, kind.__name__) for kind in type(value).__mro__)
    return next((_MEDIA[name] for name in names if name in _MEDIA), "")


def _is_table(value: Any) -> bool:
    shape = getattr(value, "shape", None)
    return isinstance(shape, tuple) and bool(shape)


def _holds_table(value: Any, depth: int = 4) -> bool:
    if _is_table(value):
        return True
    if dataclasses.is_dataclass(value):
        parts: Any = [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    elif isinstance(value, Collection) and not isinstance(value, str | bytes):
        parts = value.values() if isinstance(value, Mapping) else value
    else:
        parts = getattr(value, "__dict__", {}).values()
    return depth > 0 and any(_holds_table(part, depth - 1) for part in parts)


def _cells(table: Any) -> str:
    """`str()` would show only its corners. Rows are left out only once the text is longer than any answer may be."""
    rows = MAX_ANSWER_CHARS // max(math.prod(table.shape[1:]), 1) + 1
    if table.shape[0] > rows:
        return _cells(getattr(table, "iloc", table)[:rows]) + CUT_MARK
    if hasattr(table, "iloc"):  # With tabs, since the quotation marks of CSV would be read as the answer's own.
        layout = {"sep": "\t", "lineterminator": "\n", "quoting": csv.QUOTE_NONE, "quotechar": None, "escapechar": "\\"}
        return str(table.astype(object).map(as_text).to_csv(**layout)).removesuffix("\n")
    to_lists = next(getattr(table, name) for name in _TO_LISTS if hasattr(table, name))
    return json.dumps(to_lists(), ensure_ascii=False, default=_as_data)


def _as_data(value: Any) -> Any:
    from pydantic import BaseModel

    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return as_text(value)


def python_statements(code: str) -> list[ast.stmt]:
    """Nothing, if the text is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):  # An answer's stray backslashes are no news.
            return ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def as_money(dollars: float) -> str:
    """With at least two significant digits, since a run may cost a hundredth of a cent."""
    places = max(2, 1 - math.floor(math.log10(dollars))) if dollars else 2
    return f"${dollars:,.{places}f}"


def cut(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, since errors and conclusions stand at the end."""
    if len(text) <= limit:
        return text
    kept = max(limit - len(CUT_MARK), 0)
    tail = kept // 3
    return (text[: kept - tail] + CUT_MARK + text[len(text) - tail :])[:limit]


def quoted(text: str, name: str) -> str:
    """The text between tags that it cannot close, because they carry its own hash."""
    tag = f"{name}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:8]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that it cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
