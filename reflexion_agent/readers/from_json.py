"""JSON and JSON Lines: any run of records, or of lists of records."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, NoReturn

from reflexion_agent.readers.fields import list_name
from reflexion_agent.readers.record import RecordError, Records, record_of

# Joining files leaves byte-order marks between their records.
_SPACE = re.compile(r"[\s\ufeff]*")
_BETWEEN_ITEMS = re.compile(r"[\s,:]*")
_DECODE = json.JSONDecoder(parse_int=str).raw_decode
_HINTS = (
    (re.compile(r"(?://|/\*|#).*"), "JSON has no comments: remove it."),
    (re.compile(r",?\s*[\]}].*|,\s*"), "Look for a comma with nothing after it, and remove it."),
    (re.compile(r"['‘’“”].*"), 'JSON needs straight double quotes (").'),
)


def parse_json(text: str, path: Path, known: Sequence[str]) -> Records:
    decoder = json.JSONDecoder(object_pairs_hook=_object, parse_float=Decimal, parse_constant=_refuse_constant)
    records = Records([])
    line, counted = 1, 0
    try:
        for start in _record_starts(text, known, records.notes):
            line, counted = line + text.count("\n", counted, start), start
            records.append(record_of(decoder.raw_decode(text, start)[0], path, line))
    except json.JSONDecodeError as error:
        raise RecordError.at(path, error.lineno, _explain(error)) from None
    except RecordError:
        raise
    except ValueError as error:
        raise RecordError.at(path, line, str(error)) from None
    return records


def _record_starts(text: str, known: Sequence[str], notes: list[str]) -> Iterator[int]:
    """Where each record begins. The standard decoder checks the syntax, but does not say where it found things."""
    start = _skip(_SPACE, text, 0)
    while start < len(text):
        value, end = _DECODE(text, start)
        if isinstance(value, list):
            yield from _item_starts(text, start)
        elif (name := list_name(value, known, notes)) is not None:
            members = list(_item_starts(text, start))
            named = [
                item for key, item in zip(members[::2], members[1::2], strict=True) if _DECODE(text, key)[0] == name
            ]
            if len(named) > 1:
                raise json.JSONDecodeError("The name of the list is given twice", text, named[1])
            yield from _item_starts(text, named[0])
        else:
            yield start
        start = _skip(_SPACE, text, end)


def _item_starts(text: str, opening: int) -> Iterator[int]:
    """Where each item of a valid list begins, or each key and value of an object."""
    position = opening + 1
    while text[position := _skip(_BETWEEN_ITEMS, text, position)] not in "]}":
        yield position
        position = _DECODE(text, position)[1]


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if key in fields:
            raise ValueError(f"{key!r} is given twice. Keep one.")
        fields[key] = value
    return fields


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value. Write null for a missing value.")


def _explain(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos : error.pos + 40].partition("\n")[0]
    hint = next((hint for pattern, hint in _HINTS if pattern.fullmatch(rest)), "Correct it there or just before.")
    where = f"at {rest!r}" if rest else "at the end of the line"
    return f"this is not valid JSON {where} ({error.msg.removesuffix(' at')}, column {error.colno}). {hint}"
