"""Reading a task file's expected answers. A number that could be read in two ways is refused, not guessed."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from reflexion_agent.experiments.grading import as_number
from reflexion_agent.readers import Record, Records

_DECIMAL_COMMA = re.compile(r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[.\s][0-9]{3})+),[0-9]+")
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_POINT_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\s[0-9]{3})+")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_FORMATTED = re.compile(r"(?=.*[0-9])(?:[\W0-9]+|[0-9]{1,2}[ -][^\W0-9]{3,9}[ -][0-9]{2,4})")


def read_expected(records: Records) -> tuple[list[Any], list[str]]:
    """Each record's expected answer, or None, and notes on how they were read."""
    answers = [_plain(record.get("expected")) for record in records]
    texts = [answer for answer in answers if isinstance(answer, str)]
    # Spreadsheets that write decimal commas separate their cells with something else.
    decimal_commas = records.separator in (";", "\t") and any(
        _DECIMAL_COMMA.fullmatch(text) and not _COMMA_THOUSANDS.fullmatch(text) for text in texts
    )
    answers = [
        _with_decimal_point(answer, record, decimal_commas) if isinstance(answer, str) else answer
        for answer, record in zip(answers, records, strict=True)
    ]
    notes = ["Read the commas in expected numbers as decimal points."] if decimal_commas else []
    return [None if answer == "" else answer for answer in answers], notes + _cautions(answers, records)


def _plain(value: Any) -> Any:
    """Every single value as text, so that all formats give the same task."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else unicodedata.normalize("NFC", str(value)).strip()


def _with_decimal_point(text: str, record: Record, decimal_commas: bool) -> str:
    has_comma = _DECIMAL_COMMA.fullmatch(text)
    if decimal_commas and (has_comma or _SPACED_THOUSANDS.fullmatch(text)):
        return re.sub(r"[.\s]", "", text).replace(",", ".")
    if has_comma or (decimal_commas and _POINT_THOUSANDS.fullmatch(text)):
        raise record.error(
            f"the expected answer {text} can be read in two ways. Write a number with no thousands separator, "
            f'as in {"1234,5" if decimal_commas else "1234.5"}; or, for this very text, keep quotes in it: "{text}".'
        )
    return text


def _cautions(answers: list[Any], records: Records) -> list[str]:
    cautions: dict[str, Callable[[Any], bool]] = {
        "is compared as text, not as a number or a date": _is_formatted,
        "is one answer in that order, not a choice of answers": lambda answer: isinstance(answer, list),
    }
    notes = []
    for caution, applies in cautions.items():
        if found := [(record, answer) for record, answer in zip(records, answers, strict=True) if applies(answer)]:
            (record, answer), others = found[0], f", like {len(found) - 1} more" if found[1:] else ""
            notes.append(f"The expected answer {answer!r:.60} on line {record.line} {caution}{others}.")
    return notes


def _is_formatted(answer: Any) -> bool:
    """Whether this looks like a spreadsheet's display of a value: `$5.00`, `15%`, `1/2/2024`."""
    if not isinstance(answer, str) or answer.startswith(('"', "[", "{")) or _ISO_DATE.fullmatch(answer):
        return False
    return as_number(answer) is None and _FORMATTED.fullmatch(answer) is not None
