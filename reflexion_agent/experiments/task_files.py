"""Tasks from a built-in suite, a published set or the user's own file."""

import ast
import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from reflexion_agent.arguments import check_task
from reflexion_agent.evaluators.matching import as_number
from reflexion_agent.evaluators.splitting import split_criteria
from reflexion_agent.experiments import suites
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, check_fields, parse_records, refuse_repeated_ids

_REQUIRED = ("task",)
_OPTIONAL = ("id", "criteria", "expected")
_LIST_OF_STRINGS = re.compile(r"""\[\s*(?:["'].*["']\s*,?\s*)?\]""", re.DOTALL)
_DECIMAL_COMMA = re.compile(r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:[.\s][0-9]{3})+),[0-9]+")
_COMMA_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")
_POINT_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+")
_SPACED_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\s[0-9]{3})+")
_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_FORMATTED = re.compile(r"(?=.*[0-9])(?:[\W0-9]+|[0-9]{1,2}[ -][^\W0-9]{3,9}[ -][0-9]{2,4})")


def load_tasks(source: str | Path) -> TaskSet:
    """The tasks of a built-in suite, by name, or of a file. A ValueError names the line and cause of any fault."""
    if isinstance(source, str) and source in suites.BUILT_IN:
        return TaskSet(source, suites.BUILT_IN[source]())
    path = Path(source).expanduser()
    if (path / "dev.json").is_file():  # Spider's folder, as it is downloaded.
        path /= "dev.json"
    if not path.exists() or path.is_dir():
        raise ValueError(f"{source} is not a file, nor one of the built-in suites: {', '.join(suites.BUILT_IN)}.")
    records = parse_records(path, known=(*_REQUIRED, *_OPTIONAL))
    read_published = None if any("task" in record for record in records) else suites.reader_for(records)
    return read_published(records) if read_published else _own_tasks(records, path)


def _own_tasks(records: Records, path: Path) -> TaskSet:
    check_fields(records, _REQUIRED, _OPTIONAL)
    answers, notes = expected_answers(records)
    tasks = tuple(
        Task(record.identifier("id") or str(number), task_in(record), criteria_in(record), expected)
        for number, (record, expected) in enumerate(zip(records, answers, strict=True), 1)
    )
    refuse_repeated_ids((task.id, record) for task, record in zip(tasks, records, strict=True))
    name = Path(path.name.removesuffix(".gz")).stem
    return TaskSet(name, tasks, (*records.notes, *notes, *_gaps(tasks)))


def task_in(record: Record) -> str:
    task = _tidy(record.text("task"))
    if record.get("expected") and is_total(task):
        raise record.error(f"{task!r} looks like a spreadsheet's total, not a task. Remove the row, or say more.")
    try:
        check_task(task)
    except ValueError as error:
        raise record.error(str(error)) from None
    return task


def is_total(label: str) -> bool:
    return label.casefold().rstrip(":") in ("total", "grand total", "subtotal", "sum")


def criteria_in(record: Record, name: str = "criteria") -> tuple[str, ...]:
    criteria = "" if record.get(name) is None else _as_list(record[name])
    for item in criteria if isinstance(criteria, list) else [criteria]:
        if not isinstance(item, str):
            raise record.error(f"the criterion {item!r:.80} is not text. Put it in quotes.")
    try:
        return split_criteria([_tidy(item) for item in criteria] if isinstance(criteria, list) else _tidy(criteria))
    except ValueError as error:
        raise record.error(str(error)) from None


def _as_list(criteria: Any) -> Any:
    """A table's cell may hold a list as JSON or as Python prints it."""
    if isinstance(criteria, str) and _LIST_OF_STRINGS.fullmatch(criteria):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError):
                return read(criteria)
    return criteria


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def _gaps(tasks: tuple[Task, ...]) -> list[str]:
    notes = []
    if 0 < (ungraded := sum(not task.gradable for task in tasks)) < len(tasks):
        notes.append(f"{ungraded} of {len(tasks)} tasks have no expected answer, so nothing hidden grades them.")
    if unchecked := sum(not task.criteria for task in tasks):
        notes.append(
            f"{unchecked} of {len(tasks)} tasks have no criteria of their own. "
            "With no other check, the loop accepts the first answer and never retries."
        )
    return notes


def expected_answers(records: Records) -> tuple[list[Any], list[str]]:
    """Each record's expected answer, or None, and notes. A number that could be read in two ways is refused."""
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
