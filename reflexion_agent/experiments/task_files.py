"""Tasks from a built-in suite, a published set or the user's own file."""

import ast
import json
import re
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Any

from reflexion_agent.arguments import check_task
from reflexion_agent.evaluators.splitting import split_criteria
from reflexion_agent.experiments import suites
from reflexion_agent.experiments.expected import read_expected
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, check_fields, parse_records, refuse_repeated_ids

_REQUIRED = ("task",)
_OPTIONAL = ("id", "criteria", "expected")
_LIST_OF_STRINGS = re.compile(r"""\[\s*(?:["'].*["']\s*,?\s*)?\]""", re.DOTALL)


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
    answers, notes = read_expected(records)
    tasks = tuple(
        Task(record.identifier("id") or str(number), _task(record), _criteria(record), expected)
        for number, (record, expected) in enumerate(zip(records, answers, strict=True), 1)
    )
    refuse_repeated_ids((task.id, record) for task, record in zip(tasks, records, strict=True))
    name = Path(path.name.removesuffix(".gz")).stem
    return TaskSet(name, tasks, (*records.notes, *notes, *_gaps(tasks)))


def _task(record: Record) -> str:
    task = _tidy(record.text("task"))
    if record.get("expected") and task.casefold().rstrip(":") in ("total", "grand total", "subtotal", "sum"):
        raise record.error(f"{task!r} looks like a spreadsheet's total, not a task. Remove the row, or say more.")
    try:
        check_task(task)
    except ValueError as error:
        raise record.error(str(error)) from None
    return task


def _criteria(record: Record) -> tuple[str, ...]:
    criteria = "" if record.get("criteria") is None else _as_list(record["criteria"])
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
