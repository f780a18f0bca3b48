"""A batch's input: any table with a template for its task, or a task file."""

import json
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from reflexion_agent.arguments import check_task
from reflexion_agent.batches.templates import Criterion, Template
from reflexion_agent.evaluators.splitting import split_criteria
from reflexion_agent.experiments.task_files import criteria_in, expected_answers, is_total, task_in
from reflexion_agent.readers import Record, RecordError, Records, parse_records
from reflexion_agent.readers.fields import CRITERIA, refuse_near_misses
from reflexion_agent.readers.from_table import NoHeaderError
from reflexion_agent.readers.record import field_name

_CHECKS = ("criteria", "expected")
_TASK_FILE = ("task", *_CHECKS)
_BAD_ROWS_NAMED = 10


@dataclass(frozen=True)
class Row:
    cells: Record
    task: str
    criteria: dict[str, str]
    """Each criterion, and the template that it came from."""
    expected: Any

    @property
    def name(self) -> str:
        return f"line {self.cells.line}"

    @property
    def templates(self) -> dict[str, str]:
        return {text: template for text, template in self.criteria.items() if text != template}


class Table:
    """Reading it names every bad row. A row's task and criteria are made when needed, since they may be long."""

    def __init__(self, path: Path, task: str | None, criteria: Sequence[str]) -> None:
        if not path.exists() or path.is_dir():
            raise ValueError(f"{path} is not a file. Name a CSV, TSV, JSON Lines, JSON or YAML file.")
        self.path = path
        self._task = None if task is None else Template(task)
        self._criteria = [Criterion(text) for text in split_criteria(criteria)] if criteria else []
        named = [column for template in (self._task, *self._criteria) if template for column in template.columns]
        if self._task and not named:
            raise ValueError("--task names no column, so every row would be the same. Write one as {column}.")
        self._records = _read(
            path, known=list(dict.fromkeys([*named, *_CHECKS] if self._task else [*_TASK_FILE, *named]))
        )
        self.columns = self._records.columns
        self.notes = self._records.notes
        self._refuse_unknown_columns(named)
        self._criteria_columns = [name for name in CRITERIA if name in self.columns and name not in named]
        self._criteria_columns += [each.columns[0] for each in self._criteria if each.is_only_a_column]
        self._expected = self._hidden_answers() if "expected" not in named else None
        self._refuse_a_total()
        self._refuse_bad_rows()
        self._note_empty_cells()

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Row]:
        return map(self.row, range(len(self)))

    @property
    def is_graded(self) -> bool:
        return self._expected is not None

    @cached_property
    def has_ids(self) -> bool:
        """Whether the column `id` tells every row from the others."""
        return len({text_of(record.get("id")) for record in self._records} - {""}) == len(self)

    def row(self, place: int) -> Row:
        record = self._records[place]
        cells = partial(self._cell, record)
        try:
            task = self._task.filled(cells) if self._task else task_in(record)
            check_task(task)
            if self._task and self._task.columns and not any(cells(name) for name in self._task.columns):
                names = ", ".join(map(repr, self._task.columns))
                raise ValueError(f"the task has nothing to go on: no text is in {names}. Add it, or remove the row.")
            criteria = {each.filled(cells): each.text for each in self._criteria if not each.is_only_a_column}
            criteria |= {text: text for name in self._criteria_columns for text in criteria_in(record, name)}
            split_criteria(list(criteria))  # Refuses too many, or too long.
        except RecordError:
            raise
        except ValueError as error:
            raise record.error(str(error)) from None
        return Row(record, task, criteria, self._expected[place] if self._expected else None)

    def _cell(self, record: Record, column: str) -> str:
        # In a table, None is a cell that the row stops short of. In JSON it is how an empty cell is written.
        if column not in record or (record[column] is None and self._records.separator):
            raise ValueError(f"the row has no {column!r}. Give it one, even if that is empty.")
        return unicodedata.normalize("NFC", text_of(record[column])).replace("\xa0", " ").strip()

    def _refuse_unknown_columns(self, named: Sequence[str]) -> None:
        for name in named if self._task else ["task", *named]:
            if name not in self.columns:
                raise _unknown_column(name, self.path, self.columns.values())
        if self._task:
            return
        # A mistyped "critera" would leave every answer unchecked.
        others = ((name, None) for name in self.columns if name not in (*named, *CRITERIA))
        missing = [field for field in _TASK_FILE if field not in self.columns]
        refuse_near_misses(Record(others, self.path, self._records[0].line), missing)

    def _hidden_answers(self) -> list[Any] | None:
        answers, notes = expected_answers(self._records)
        self.notes += notes
        return answers if any(answer is not None for answer in answers) else None

    def _refuse_a_total(self) -> None:
        last = self._records[-1]
        filled = [text for text in map(text_of, last.values()) if text]
        if self._records.separator and 0 < len(filled) < len(last) and is_total(filled[0]):
            raise last.error(f"{filled[0]!r} looks like a spreadsheet's total. Remove the row, or move it up.")

    def _note_empty_cells(self) -> None:
        for name in self._task.columns if self._task else ():
            if lines := [str(record.line) for record in self._records if not self._cell(record, name)]:
                self.notes.append(f"The task has a gap where {name!r} is empty: line {', '.join(lines):.100}.")

    def _refuse_bad_rows(self) -> None:
        faults = []
        for place in range(len(self)):
            try:
                self.row(place)
            except RecordError as error:
                faults.append(str(error))
        if len(faults) > _BAD_ROWS_NAMED:
            faults[_BAD_ROWS_NAMED:] = [f"There are {len(faults) - _BAD_ROWS_NAMED:,} more bad rows."]
        if faults:
            raise RecordError("\n".join(faults))


def _read(path: Path, known: list[str]) -> Records:
    try:
        return parse_records(path, known=known)
    except NoHeaderError as error:
        raise _unknown_column(known[0], path, error.first_row) from None


def _unknown_column(name: str, path: Path, columns: Collection[str]) -> ValueError:
    if name == "task":
        advice = 'Add that column, or say what to do with each row, as in --task "Describe {column}."'
    elif near := get_close_matches(name, map(field_name, columns), n=1):
        advice = f"Did you mean {{{near[0]}}}?"
    else:
        advice = "For a brace that stands for itself, write it twice."
    return ValueError(f"{path} has no column {{{name}}}. It has {', '.join(columns):.300}. {advice}")


def text_of(cell: Any) -> str:
    return "" if cell is None else cell if isinstance(cell, str) else as_json(cell)


def as_json(value: Any) -> str:
    """A number keeps the digits that it was written with, which `json.dumps` cannot do."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(str(name))}: {as_json(each)}" for name, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_json, value)) + "]"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value, ensure_ascii=False)
