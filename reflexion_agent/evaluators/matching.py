"""Comparing an answer with the expected one. Spelling is forgiven; nothing is searched for and nothing guessed."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

from reflexion_agent.core.text import as_text, is_media
from reflexion_agent.evaluators.json_data import read_json

_TYPOGRAPHY = str.maketrans("‘’“”−０１２３４５６７８９．", "''\"\"-0123456789.")
_FULL_STOP = re.compile(r"(?<=[^.\s])\.$")
_TRUTH_WORDS = {True: ("true", "yes"), False: ("false", "no")}

# Digits that start with a zero, such as 007, are a code and not a number.
_PLAIN_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_GROUPED_NUMBER = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+\.[0-9]+|(?:,[0-9]{3}){2,})")


def matches(answer: Any, expected: Any) -> bool:
    """Whether the whole answer is the expected one. Lists match in order, and mappings key by key."""
    if answer is None or is_media(answer):
        return False
    return _same(_as_data(answer), _as_data(expected))


def as_number(answer: Any) -> Decimal | None:
    """The number that the whole answer is, if it is one."""
    if isinstance(answer, float) and abs(answer) < 1e12:
        answer = f"{answer:.15g}"  # Less the noise of binary arithmetic: 0.1 + 0.2 is 0.3.
    return _number_in(_unquoted(_normalised(answer)))


def _number_in(text: str) -> Decimal | None:
    """The number that the whole text spells. `1,234` spells none, since it means two things."""
    if _PLAIN_NUMBER.fullmatch(text) or _GROUPED_NUMBER.fullmatch(text):
        return Decimal(text.replace(",", ""))
    return None


def _as_data(value: Any) -> Any:
    """The list or mapping that the value is or spells in JSON; any other value as it is."""
    if getattr(value, "shape", None) is not None and hasattr(value, "tolist"):
        return value.tolist()  # NumPy's arrays and scalars
    try:
        data = read_json(value)
    except ValueError:
        return value
    return data if isinstance(data, list | dict) else value


def _same(answer: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        return (
            isinstance(answer, dict)
            and answer.keys() == expected.keys()
            and all(_same(answer[key], value) for key, value in expected.items())
        )
    if isinstance(expected, list):
        return isinstance(answer, list) and len(answer) == len(expected) and all(map(_same, answer, expected))
    if answer is None or expected is None:
        return answer is expected
    if isinstance(answer, list | dict):
        return False
    wanted = _normalised(expected)
    if isinstance(answer, bool):
        return wanted in _TRUTH_WORDS[answer]
    given = _unquoted(_normalised(answer))
    # Quotes around the expected value keep it from being read as a number: "1.10" is a version.
    number = _number_in(wanted)
    return given == _unquoted(wanted) or (number is not None and number in (_number_in(given), as_number(answer)))


def _normalised(value: Any) -> str:
    text = " ".join(unicodedata.normalize("NFC", as_text(value)).translate(_TYPOGRAPHY).casefold().split())
    return _FULL_STOP.sub("", text)


def _unquoted(text: str) -> str:
    quoted = re.fullmatch(r'"([^"]*)"', text)
    return _FULL_STOP.sub("", quoted[1]) if quoted else text
