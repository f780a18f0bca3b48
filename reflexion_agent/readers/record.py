"""One record of a file, which knows where it came from."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any, Self


class RecordError(ValueError):
    """A file cannot be read without guessing."""

    @classmethod
    def at(cls, path: Path, line: int, cause: str) -> Self:
        return cls(f"{path}, line {line}: {cause}")


class Record(dict[str, Any]):
    """Values by `field_name`, and the line on which they start."""

    __slots__ = ("line", "path", "written")

    def __init__(self, fields: Iterable[tuple[str, Any]], path: Path, line: int) -> None:
        super().__init__()
        self.path = path
        self.line = line
        fields = list(fields)
        self.written = _shared(tuple(written for written, _ in fields))
        for written, value in fields:
            if (name := field_name(written)) in self:
                raise self.error(f"{name!r} is given twice. Keep one.")
            self[name] = value

    def text(self, name: str) -> str:
        """The field's value, which must be text that is not blank."""
        value = self.get(name)
        if value is None or (isinstance(value, str) and not value.strip()):
            raise self.error(f"{name!r} is {'empty' if name in self else 'missing'}. Fill it in, or remove the record.")
        if not isinstance(value, str):
            raise self.error(f"{name!r} must be text, not {value!r:.60}. Put it in quotes.")
        return value

    def identifier(self, name: str) -> str:
        """The field's value, text or a number, as text. Empty if there is none."""
        value = self.get(name)
        if isinstance(value, list | dict):
            raise self.error(f"{name!r} must be text or a number, not {value!r:.60}.")
        if isinstance(value, Decimal):
            return str(value).removesuffix(".0")  # As pandas writes whole numbers once their column has a gap.
        return "" if value is None else str(value).strip()

    def error(self, cause: str) -> RecordError:
        return RecordError.at(self.path, self.line, cause)


class Records(list[Record]):
    """A file's records, in order."""

    def __init__(self, records: Iterable[Record], notes: Iterable[str] = (), separator: str | None = None) -> None:
        super().__init__(records)
        self.notes = list(notes)
        """What was passed over or assumed in reading, for the user to see."""
        self.separator = separator
        """What stood between the cells, if the file is a table."""

    @property
    def columns(self) -> dict[str, str]:
        """Every field's name, and how it was first written, in the order in which they appear."""
        columns: dict[str, str] = {}
        for names in dict.fromkeys(record.written for record in self):
            for written in names:
                columns.setdefault(field_name(written), written.replace("\ufeff", "").strip())
        return columns


@lru_cache(maxsize=256)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """One copy for all the records that have these names."""
    return names


@lru_cache(maxsize=1024)
def field_name(written: str) -> str:
    """The name in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", written.replace("\ufeff", "").replace("\u200b", "").strip().casefold())


def record_of(value: Any, path: Path, line: int) -> Record:
    if not isinstance(value, dict):
        raise RecordError.at(path, line, f"{value!r:.60} is not a record. Give each value the name of its field.")
    return Record(value.items(), path, line)


def is_record_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)
