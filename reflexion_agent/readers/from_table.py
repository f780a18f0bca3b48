"""CSV and TSV. The header is found by its names, which also settles the separator."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path

from reflexion_agent.readers.fields import resembles
from reflexion_agent.readers.record import Record, RecordError, Records, field_name

MAX_ROWS_ABOVE_HEADER = 30

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(?:NAME\?|N/A|REF!|VALUE!|DIV/0!|NUM!|NULL!|ERROR!|SPILL!)")
_TSV_CELL_IN_QUOTES = re.compile(r'(?<![^\t\n]) *+(?:"(?:[^"]|"")*+"(?= *[\t\n])|(?P<plain>"[^"\t\n]*"[^\t\n]+))')
_QUOTING = 'Put a cell in double quotes if it has a separator, a quote or a line break, and write its quotes as "".'


class NoHeaderError(RecordError):
    first_row: Sequence[str] = ()


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    written: list[str]

    @cached_property
    def names(self) -> list[str]:
        return [field_name(cell) for cell in self.written]


def parse_table(text: str, path: Path, known: Sequence[str]) -> Records:
    # The limit is the whole process's, so it is only ever raised.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = [line + "\n" for line in text.split("\n")]
    separators = "\t" + _SEPARATORS if ".tsv" in path.name.lower() else _SEPARATORS
    if declared := _SEPARATOR_LINE.fullmatch(lines[0]):
        separators, lines[0] = declared[1], "\n"
    header = _find_header(lines, separators, known, path)
    rows = _rows(lines, header, path)
    next(rows)
    records = Records((_record(cells, header, known, path, line) for line, cells in rows), separator=header.separator)
    if above := [line.strip() for line in lines[: header.line - 1] if line.strip(_SEPARATORS + ' "\n')]:
        records.notes.append(f"Skipped what stands above the header on line {header.line}: {' / '.join(above)!r:.100}.")
    # An unquoted line break leaves a short row too, so it is not passed over in silence.
    if short := [str(record.line) for record in records if None in record.values()]:
        records.notes.append(f"Rows that lack their last cells were read without them: line {', '.join(short):.100}.")
    return records


def _find_header(lines: list[str], separators: str, known: Sequence[str], path: Path) -> _Header:
    """The first of the rows that name the most known fields."""
    candidates = [
        _Header(number, separator, cells)
        for number, line in enumerate(islice(lines, MAX_ROWS_ABOVE_HEADER + 1), 1)
        for separator in separators
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    header = max(candidates, key=lambda candidate: _likeness(candidate.names, known))
    if not any(_likeness(header.names, known)):
        first = next(number for number, line in enumerate(lines, 1) if line.strip() or number == len(lines))
        error = NoHeaderError.at(
            path, first, f"there is no header. Add a row that names the columns: {','.join(known)}"
        )
        error.first_row = max((each.written for each in candidates if each.line == first), key=len, default=[])
        raise error
    return header


def _likeness(names: Collection[str], known: Sequence[str]) -> tuple[int, int]:
    exact = sum(field in names for field in known)
    # Without an exact name, a short misspelt one still shows which row was meant as the header.
    near = sum(any(len(name) < 2 * len(field) + 8 and resembles(name, field) for name in names) for field in known)
    return exact, 0 if exact else near * len(names)


def _rows(lines: list[str], header: _Header, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, from the header on, each with its first line."""
    body = "".join(lines[header.line - 1 :])
    if header.separator == "\t":
        body = _TSV_CELL_IN_QUOTES.sub(_quoted_if_plain, body)
    reader = csv.reader(io.StringIO(body), delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, [cell.strip() for cell in cells]
            line = header.line + reader.line_num
    except csv.Error:
        raise RecordError.at(path, line, f"a quote is not closed, or text follows its end. {_QUOTING}") from None


def _quoted_if_plain(cell: re.Match[str]) -> str:
    """Many programs write TSV with no quoting, so a cell whose text goes on after a quotation is as written."""
    return '"' + cell["plain"].replace('"', '""') + '"' if cell["plain"] else cell[0]


def _record(cells: list[str], header: _Header, known: Sequence[str], path: Path, line: int) -> Record:
    names = header.names
    # Even an empty extra cell is refused: it is what an unquoted separator leaves.
    if len(cells) > len(names):
        cause = f"the row has {len(cells)} cells but the header has {len(names)}. {_QUOTING}"
        raise RecordError.at(path, line, cause)
    if [field_name(cell) for cell in cells] == names:
        raise RecordError.at(path, line, "the header is repeated. Remove this row.")
    for column, (name, cell) in enumerate(zip(names, cells, strict=False), 1):
        is_row_number = column == 1 and cell.isdecimal()
        if cell and not name and not is_row_number:
            raise RecordError.at(path, line, f"column {column} holds {cell!r:.60} but has no name. Name it.")
        if _SPREADSHEET_ERROR.fullmatch(cell) and name in known:
            raise RecordError.at(path, line, f"{name!r} is the spreadsheet error {cell}. Type it again, as text.")
        if name and names.index(name) != column - 1:
            raise RecordError.at(path, header.line, f"the column {name!r} is given twice. Keep one.")
    return Record(((name, cell) for name, cell in zip_longest(header.written, cells) if field_name(name)), path, line)
