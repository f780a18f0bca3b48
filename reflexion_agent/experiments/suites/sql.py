"""A model's SQL: finding it in an answer, and running it on a SQLite file that it cannot change."""

import re
import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reflexion_agent.core.text import cut
from reflexion_agent.evaluators.code.reading import without_prose

MAX_SECONDS = 10.0
MAX_VALUE_BYTES = 1_000_000
MAX_HINT_CHARS = 800

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FENCED = re.compile(r"```(?:sql\w*)?(.*?)(?:```|\Z)", re.DOTALL | re.IGNORECASE)
# In the middle of a sentence, only capitals tell the keyword from the English word.
_START = re.compile(r"""([`"']?)(?:(?im:(?:^|(?<=[:`"'])) *(?:select\b|with\b.*\bas\s*\())|\bSELECT\b|\bWITH\b)""")
_AFTER_A_TABLE = "where|on|using|join|inner|left|right|full|cross|natural|group|order|limit|union|intersect|except|from"
_SOURCE = re.compile(
    rf"""(?i)(?:\bfrom|\bjoin|,)[\s"`]*+(\w++)["`]?(?![.(])(?:\s+(?:as\s+)?(?!(?:{_AFTER_A_TABLE})\b)(\w+))?"""
)
_STATEMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;])*""")

Row = tuple[Any, ...]


class QueryError(ValueError):
    def __init__(self, cause: str, hint: str) -> None:
        super().__init__(f"{cause}. {hint}".rstrip())
        self.cause, self.hint = cause, hint


@dataclass(frozen=True)
class Database:
    path: Path

    def rows(self, query: str, limit: int | None = None) -> list[Row]:
        """The first rows of one statement, which may only read."""
        deadline = time.monotonic() + MAX_SECONDS
        with self._connect() as connection:
            connection.set_authorizer(
                lambda action, *_: sqlite3.SQLITE_OK if action in _READING else sqlite3.SQLITE_DENY
            )
            connection.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
            try:
                cursor = connection.execute(query)
                return cursor.fetchall() if limit is None else cursor.fetchmany(limit)
            except (sqlite3.Error, UnicodeError) as error:
                cause = cut(str(error).rstrip("."), 200)
                raise QueryError(cause, cut(self._hint(cause, query), MAX_HINT_CHARS)) from None

    def tables(self) -> dict[str, list[str]]:
        """The columns of each."""
        tables: dict[str, list[str]] = {}
        for table, column in self._of_each_table("name", "table_info"):
            tables.setdefault(table, []).append(column)
        return tables

    def schema(self) -> str:
        links = self._of_each_table('"from", about."table", about."to"', "foreign_key_list")
        lines = [_signature(*table) for table in self.tables().items()]
        lines += [f"{table}.{key} refers to {other}{f'.{to}' if to else ''}" for table, key, other, to in links]
        return "\n".join(lines)

    def _hint(self, cause: str, query: str) -> str:
        """What would have been valid, where that is known."""
        tables = self.tables()
        if cause.startswith("no such table"):
            return f"The tables are: {', '.join(tables)}."
        written = cause.rpartition(": ")[2]
        column, sources = written.rpartition(".")[2], _sources(query, tables)
        holders = [table for table, columns in tables.items() if column.lower() in map(str.lower, columns)]
        valid = [f"{name}.{column}" for name, table in sources.items() if table in holders]
        if cause.startswith(("ambiguous column", "no such column")) and valid and written not in valid:
            return f"Write {' or '.join(valid)}."
        if cause.startswith("no such column") and holders:
            return f"Take the column {column} from the table {' or '.join(holders)}."
        if cause.startswith("no such column"):
            signatures = "; ".join(_signature(table, tables[table]) for table in dict.fromkeys(sources.values()))
            return f"No table has a column {column}. The query's tables are: {signatures or 'none'}."
        if cause == "interrupted":
            return f"It ran for over {MAX_SECONDS:g} s. Give each join a condition."
        return ""

    def _of_each_table(self, columns: str, pragma: str) -> list[Row]:
        with self._connect() as connection:
            return connection.execute(
                f"SELECT owner.name, about.{columns} FROM sqlite_master owner, pragma_{pragma}(owner.name) about "
                "WHERE owner.type = 'table' AND owner.name NOT GLOB 'sqlite_*'"
            ).fetchall()

    def _connect(self) -> closing[sqlite3.Connection]:
        # Without `immutable`, even a reader may leave files beside the database.
        connection = sqlite3.connect(f"{self.path.as_uri()}?mode=ro&immutable=1", uri=True, isolation_level=None)
        connection.text_factory = lambda data: data.decode(errors="replace")
        return closing(connection)


def query_in(answer: str) -> str:
    """The query without the fence, quotes or chat round it. Empty if there is none."""
    text = next((block for block in reversed(_FENCED.findall(answer)) if _START.search(block)), without_prose(answer))
    if not (start := _START.search(text)):
        return ""
    query, quote = text[start.end(1) :], start[1]
    statement: str = _STATEMENT.findall(query.rsplit(quote, 1)[0] if quote else query)[0]
    return statement.strip().removesuffix(".")


def _sources(query: str, tables: Iterable[str]) -> dict[str, str]:
    """The query's tables, by what it calls them. A table that has an alias no longer answers to its name."""
    known = {table.lower(): table for table in tables}
    return {alias or name: known[name.lower()] for name, alias in _SOURCE.findall(query) if name.lower() in known}


def _signature(table: str, columns: list[str]) -> str:
    return f"{table}({', '.join(columns)})"
