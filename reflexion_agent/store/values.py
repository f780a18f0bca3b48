"""Any Python value as JSON data, and back. Nothing is pickled, evaluated or imported by name.

A stored value has one of three forms: `{"json": ...}`, `{"python": [tag, content]}` or `{"stand_in": {...}}`.
`"altered": true` beside it says that what comes back is not quite what went in.
"""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, is_dataclass
from datetime import date
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pydantic import BaseModel

from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text, cut
from reflexion_agent.support.redaction import redact, redact_data

# Deeper data might be written, and then exhaust the stack of whoever reads it.
_MAX_DEPTH = 150
# Python refuses to read a decimal number of over 4,300 digits.
_MAX_JSON_BITS = 14_000

_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "int": (int, hex, lambda text: int(text, 16)),
    "float": (float, repr, float),
    "complex": (complex, repr, complex),
    "bytes": (bytes, lambda data: data.decode("latin-1"), lambda text: text.encode("latin-1")),
    "decimal": (Decimal, str, Decimal),
    "fraction": (Fraction, str, Fraction),
    "date": (date, date.isoformat, date.fromisoformat),
}


@dataclass(frozen=True)
class StandIn:
    """Takes the place of a value that could not be stored, such as an image or an object."""

    type: str
    repr: str
    data: Any = None
    """The fields of a pydantic model or a dataclass, as JSON data."""

    def __str__(self) -> str:
        return f"<stand-in for a {self.type}: {self.repr}>"


def encode_value(value: Any) -> dict[str, Any]:
    """An object or bytes first become text here, so this is where a key inside them is removed."""
    stored = _stored_form(value)
    clean: dict[str, Any] = redact_data(stored)
    if clean is stored:
        return stored
    # Redaction could turn a tagged number or date into text that cannot be read back.
    return {**(redact_data(_as_stand_in(value)) if "python" in stored else clean), "altered": True}


def decode_value(stored: dict[str, Any]) -> Any:
    if "json" in stored:
        return stored["json"]
    if "python" in stored:
        return _untagged(stored["python"])
    return StandIn(**stored["stand_in"])


def is_exact(stored: dict[str, Any]) -> bool:
    return not stored.get("altered")


def _stored_form(value: Any) -> dict[str, Any]:
    with suppress(RecursionError):
        if _is_json(value):
            return {"json": value} if _survives_json(value) else _as_stand_in(value)
        with suppress(TypeError, ValueError):
            tagged = _tagged(value)
            if _survives_json(tagged):
                return {"python": tagged}
        if _survives_json(value):  # A Counter or a NumPy float, say, which comes back as its plain equal.
            return {"json": json.loads(json.dumps(value)), "altered": True}
    return _as_stand_in(value)


def _is_json(value: Any, depth: int = 0) -> bool:
    _check_depth(depth)
    kind = type(value)
    if kind is list:
        return all(_is_json(item, depth + 1) for item in value)
    if kind is dict:
        return all(type(key) is str and _is_json(item, depth + 1) for key, item in value.items())
    if kind is float:
        return math.isfinite(value)
    if kind is int:
        return bool(value.bit_length() <= _MAX_JSON_BITS)
    return value is None or kind in (bool, str)


def _survives_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except Exception:  # The value's own __eq__ may raise anything.
        return False


def _tagged(value: Any, depth: int = 0) -> Any:
    _check_depth(depth)
    kind = type(value)
    if kind is dict:
        return ["dict", [[_tagged(key, depth + 2), _tagged(item, depth + 2)] for key, item in value.items()]]
    for tag, collection in _COLLECTIONS.items():
        if kind is collection:
            items = [_tagged(item, depth + 1) for item in value]
            return [tag, sorted(items, key=repr) if kind in (set, frozenset) else items]
    if _is_json(value):
        return value
    for tag, (scalar, write, _) in _SCALARS.items():
        if kind is scalar:
            return [tag, write(value)]
    raise TypeError(f"{kind} has no tag.")


def _untagged(data: Any) -> Any:
    if not isinstance(data, list):
        return data
    tag, content = data
    if tag == "dict":
        return {_untagged(key): _untagged(item) for key, item in content}
    if tag in _COLLECTIONS:
        return _COLLECTIONS[tag](map(_untagged, content))
    _, _, read = _SCALARS[tag]
    return read(content)


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise RecursionError


def _as_stand_in(value: Any) -> dict[str, Any]:
    if not isinstance(value, StandIn):
        kind = type(value)
        name = f"{kind.__module__}.{kind.__qualname__}".removeprefix("builtins.")
        value = StandIn(name, cut(redact(_repr(value)), MAX_ANSWER_CHARS), _fields(value))
    return {"stand_in": asdict(value), "altered": True}


def _repr(value: Any) -> str:
    try:
        return repr(value)
    except Exception as error:
        return f"(its repr raised {type(error).__name__})"


def _fields(value: Any) -> Any:
    if isinstance(value, BaseModel) or is_dataclass(value):
        with suppress(Exception):
            (fields,) = json.loads(as_text([value]))
            return fields if _is_json(fields) else None
    return None
