"""A batch's output: the input's columns and then each run's result, as CSV, TSV or JSON Lines."""

import codecs
import csv
import re
import tempfile
from collections.abc import Iterable, Mapping
from decimal import Decimal
from pathlib import Path
from typing import IO, Any

from reflexion_agent.batches.table import Row, Table, as_json, text_of
from reflexion_agent.core.results import result_of
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_plain
from reflexion_agent.core.usage import total
from reflexion_agent.evaluators.matching import matches
from reflexion_agent.readers.record import field_name
from reflexion_agent.store.values import StandIn

RESULT_COLUMNS = ("output", "success", "trials", "error", "tokens", "cost_usd", "run_id")
CORRECT = "correct"

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-\d+(?:[.,]\d+)?(?:[eE][+-]?\d+)?")
_HEAD_BYTES = 1_000_000

Result = dict[str, Any]


def result_for(row: Row, run: Progress, error: str | None) -> Result:
    """`error` is what cut the run short, if its events may not say."""
    result, used = result_of(run, track_metrics=False), total(run.usage)
    answer = result.output
    if isinstance(answer, StandIn):
        answer = answer.repr if answer.data is None else answer.data
    return {
        "output": as_plain(answer),
        "success": result.success,
        "trials": result.trials,
        "error": None if result.success else error or result.error,
        "tokens": used.tokens,
        "cost_usd": None if used.unpriced_calls else Decimal(f"{used.dollars:.8f}").normalize(),
        "run_id": run.started.run_id,
        CORRECT: None if row.expected is None else result.output is not None and matches(answer, row.expected),
    }


class Output:
    """Making one refuses a path that cannot be written, or that holds something else."""

    def __init__(self, path: Path, table: Table) -> None:
        if path.suffix.lower() not in _SEPARATORS:
            raise ValueError(f"--out must end in .csv, .tsv or .jsonl, unlike {path}.")
        self.path, self.page = path, path.with_suffix(".report.html")
        self._separator = _SEPARATORS[path.suffix.lower()]
        self._results = (*RESULT_COLUMNS, CORRECT) if table.is_graded else RESULT_COLUMNS
        self._headings = _headings(table.columns, self._results)
        self.notes = [
            f"The input's column {table.columns[name]!r} is written as {heading!r}, since a result has that name."
            for name, heading in self._headings.items()
            if heading != table.columns[name]
        ]
        self._check_path(table.path)

    def write(self, rows: Iterable[tuple[Row, Result]], file: IO[bytes]) -> None:
        if self._separator is None:
            for row, result in rows:
                cells = {self._headings[name]: value for name, value in row.cells.items()}
                line = as_json(cells | {name: result[name] for name in self._results})
                file.write(f"{line}\n".encode(errors="backslashreplace"))
        else:
            self._write_table(rows, self._separator, file)

    def _write_table(self, rows: Iterable[tuple[Row, Result]], separator: str, file: IO[bytes]) -> None:
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace", newline="") as body:
            # With every cell in quotes, a spreadsheet that expects another separator cannot cut a formula out of one.
            writer = csv.writer(body, delimiter=separator, quoting=csv.QUOTE_ALL)
            writer.writerow(map(_as_cell, [*self._headings.values(), *self._results]))
            for row, result in rows:
                writer.writerow(map(_as_cell, [*map(row.cells.get, self._headings), *map(result.get, self._results)]))
            body.seek(0)
            if not all(map(str.isascii, body)):  # Without the mark, Excel misreads every other letter.
                file.write(codecs.BOM_UTF8)
            body.seek(0)
            file.writelines(map(str.encode, body))

    def _check_path(self, source: Path) -> None:
        path = self.path
        if path.exists():
            if path.samefile(source):
                raise ValueError(f"--out is the input file, {source}, which would be overwritten. Name another.")
            if not path.is_file() or not _may_hold_answers(path):
                raise ValueError(f"{path} exists, and does not hold a batch's answers. Name another file with --out.")
        _check_writable(path)
        _check_writable(self.page)


def _check_writable(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
        if path.exists():  # It may be read-only, or locked by a spreadsheet that has it open.
            path.open("r+b").close()
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror}. Name another file with --out.") from None


def _headings(columns: Mapping[str, str], results: Iterable[str]) -> dict[str, str]:
    headings, taken = dict(columns), {*columns, *results}
    for name in (name for name in results if name in columns):
        while field_name(headings[name]) in taken:
            headings[name] = f"input_{headings[name]}"
        taken.add(field_name(headings[name]))
    return headings


def _may_hold_answers(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(_HEAD_BYTES)
    return not first or all(name.encode() in first for name in RESULT_COLUMNS)


def _as_cell(value: Any) -> str:
    text = text_of(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
