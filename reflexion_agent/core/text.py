"""Answers as text, and text within bounds."""

import ast
import dataclasses
import hashlib
import json
import math
import re
import warnings
from contextlib import suppress
from typing import Any

from PIL.Image import Image
from smolagents import AgentAudio

MAX_TASK_CHARS = 200_000
MAX_CRITERIA_CHARS = 20_000
MAX_CRITERIA = 100
MAX_ANSWER_CHARS = 200_000

CUT_MARK = " [...cut...] "

_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def is_media(answer: Any) -> bool:
    """Whether the answer is an image or a sound, whose `str()` is only the name of a temporary file."""
    return isinstance(answer, Image | AgentAudio)


def is_data(answer: Any) -> bool:
    from pydantic import BaseModel  # Slow to load, so kept out of the package's import.

    return isinstance(answer, dict | list | tuple | BaseModel)


def as_text(answer: Any) -> str:
    """The answer as a reader sees it: text as it is, data as JSON."""
    if is_media(answer):
        return "(an image)" if isinstance(answer, Image) else "(a sound)"
    if isinstance(answer, str):
        return str(answer)
    if is_data(answer):
        with suppress(Exception):
            return json.dumps(answer, ensure_ascii=False, default=_as_data)
    try:
        return str(answer)
    except Exception:  # Generated code can define any __str__.
        return f"(a {type(answer).__name__} that cannot be shown)"


def is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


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
