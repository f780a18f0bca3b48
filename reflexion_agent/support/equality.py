"""Comparing data by value, across trials and processes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Real
from pathlib import PurePath
from typing import Any
from uuid import UUID

from reflexion_agent.support.identity import digest_of_text, plain


def key_of(value: Any) -> str | None:
    """The same for equal data, in any process. None for anything but plain data, which is equal to nothing."""
    try:
        return digest_of_text(json.dumps(plain(_by_value(value)), sort_keys=True))
    except (TypeError, RecursionError):
        return None


def _by_value(value: Any) -> Any:
    from pydantic import BaseModel  # Slow to load, so kept out of the package's import.

    match value:
        case None | bool() | bytes() | date() | time() | timedelta() | UUID() | PurePath() | Enum():
            return value
        case str():
            return str(value)
        case Real() | Decimal():
            return _number(value)
        case Mapping():
            return {_by_value(name): _by_value(each) for name, each in value.items()}
        case Sequence():
            return tuple(map(_by_value, value))
        case set() | frozenset():
            return frozenset(map(_by_value, value))
        case BaseModel():
            return type(value).__name__, _by_value(dict(value))
    if is_dataclass(value) and not isinstance(value, type):
        return type(value).__name__, {each.name: _by_value(getattr(value, each.name)) for each in fields(value)}
    raise TypeError(f"A {type(value).__name__} is not plain data.")


def _number(value: Any) -> Any:
    """20, 20.0 and Decimal("20.00") are one amount."""
    try:
        exact = Fraction(str(value))
    except ValueError:  # An infinity, or not a number.
        return float(value)
    if exact.denominator == 1:
        return exact.numerator
    return float(exact) if Fraction(str(float(exact))) == exact else exact
