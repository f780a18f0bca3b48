"""Spider (Yu et al. 2018): questions about databases, for an agent that looks at the schema and tries queries."""

import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from smolagents import Tool

from reflexion_agent.core.text import as_text, cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.suites.sql import Database, QueryError, Row, query_in
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records
from reflexion_agent.tools import read_only

ROWS_SHOWN = 10
MAX_ROW_CHARS = 200
MAX_SCHEMA_CHARS = 10_000
MAX_ROWS_COMPARED = 100_000

_INNERMOST = re.compile(r"""'[^']*'|"[^"]*"|\([^()'"]*\)""")


@dataclass(frozen=True, kw_only=True)
class SqlQuestion(Task):
    """`expected` holds the gold query."""

    database: Database
    question: str

    @property
    def max_steps(self) -> int:
        return 5

    @property
    def agreement_key(self) -> Callable[[Any], object]:
        return self._rows_of

    def tools(self) -> list[Tool]:
        return [read_only(GetSchema(self.database)), read_only(RunSql(self.database))]

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        return [Check(self._finds_rows, name="A query that runs and finds rows", requirement=render("spider.answer"))]

    def grade(self, answer: Any) -> bool:
        gold, ordered = self.database.rows(self.expected), _orders(self.expected)
        if not (query := query_in(as_text(answer))):
            return False
        try:
            return _comparable(self.database.rows(query, len(gold) + 1), ordered) == _comparable(gold, ordered)
        except QueryError:
            return False

    def plain_prompt(self, requirements: Sequence[str] = ()) -> str:
        return render("spider.plain", schema=GetSchema(self.database).forward(), question=self.question)

    def plain_answer(self, reply: str) -> str:
        return query_in(reply) or reply

    def fingerprint(self) -> str:
        """Moving the folder does not make it another task."""
        return Task.fingerprint(replace(self, database=Database(Path(self.database.path.name))))

    def _rows_of(self, answer: Any) -> list[Row]:
        """The gold query is hidden, so the answer's own says whether the order counts."""
        query = query_in(as_text(answer))
        return _comparable(self.database.rows(query, MAX_ROWS_COMPARED), _orders(query))

    def _finds_rows(self, answer: Any) -> Verdict:
        try:
            if not (query := query_in(as_text(answer))):
                finding = Finding("answer", "a SQL query", repr(cut(as_text(answer), 80)), render("spider.no_query"))
            elif not self.database.rows(query, 1):
                finding = Finding("the query", "at least one row", "none", repair="")
            else:
                return Verdict(True, "It runs, and finds rows.")
        except QueryError as error:
            finding = Finding("the query", "no error", repr(error.cause), error.hint)
        return Verdict(False, findings=(finding,), reason=f"Expected {finding.expected}, found {finding.found}.")


class GetSchema(Tool):
    name = "get_schema"
    output_type = "string"

    def __init__(self, database: Database) -> None:
        self.description, self.inputs = render("spider.get_schema"), {}
        super().__init__()  # type: ignore[no-untyped-call]
        self._database = database

    def forward(self) -> str:
        return cut(self._database.schema(), MAX_SCHEMA_CHARS)


class RunSql(Tool):
    name = "run_sql"
    output_type = "string"

    def __init__(self, database: Database) -> None:
        self.description = render("spider.run_sql")
        self.inputs = {"query": {"type": "string", "description": render("spider.query")}}
        super().__init__()  # type: ignore[no-untyped-call]
        self._database = database

    def forward(self, query: str) -> str:
        rows = self._database.rows(str(query), ROWS_SHOWN + 1)
        shown = [cut(repr(row), MAX_ROW_CHARS) for row in rows[:ROWS_SHOWN]]
        return render("spider.rows", rows=shown, more=len(rows) > ROWS_SHOWN)


def read(records: Records) -> TaskSet:
    by_database: dict[str, list[Record]] = {}
    for record in records:
        by_database.setdefault(record.text("db_id").strip(), []).append(record)
    notes = list(records.notes)
    tasks = _interleaved(_questions(name, group, notes) for name, group in by_database.items())
    if not tasks:
        raise records[0].error(f"no query runs on its database. {notes[-1]}")
    if repeats := len(tasks) - len({(task.database, task.expected) for task in tasks}):
        notes.append(f"{repeats} questions repeat another's query, so with lessons they may be shown their answer.")
    return TaskSet("spider", tasks, tuple(notes))


def _questions(name: str, records: list[Record], notes: list[str]) -> list[SqlQuestion]:
    database = Database(records[0].path.absolute().parent / "database" / name / f"{name}.sqlite")
    try:
        database.tables()
    except sqlite3.Error as error:
        cause = f"{database.path} cannot be read ({error}). Keep Spider's folder 'database' beside this file."
        raise records[0].error(cause) from None
    questions = []
    for number, record in enumerate(records, 1):
        asked, gold = record.text("question").strip(), record.text("query").strip()
        text = render("spider.task", question=asked)
        question = SqlQuestion(f"{name}-{number:03}", text, expected=gold, database=database, question=asked)
        try:
            database.rows(f"EXPLAIN {question.expected}", 1)
            questions.append(question)
        except QueryError as error:
            notes.append(f"Skipped {question.id}, on line {record.line}, whose own query fails: {error.cause}.")
    return questions


def _interleaved(groups: Iterable[list[SqlQuestion]]) -> tuple[SqlQuestion, ...]:
    """Any stretch has each group in about its share of the whole."""
    places = {task: (place + 0.5) / len(group) for group in groups for place, task in enumerate(group)}
    return tuple(sorted(places, key=places.__getitem__))


def _orders(query: str) -> bool:
    """An ORDER BY in a subquery or a string does not order the result."""
    while (outer := _INNERMOST.sub(" ", query)) != query:
        query = outer
    return bool(re.search(r"\border\s+by\b", query, re.IGNORECASE))


def _comparable(rows: list[Row], ordered: bool) -> list[Row]:
    """The same for results that differ only in rounding or in the order of their columns."""
    texts = [[f"{value:.12g}" if isinstance(value, float) else repr(value) for value in row] for row in rows]
    columns = sorted(zip(*texts, strict=True), key=list if ordered else sorted)
    rows = list(zip(*columns, strict=True))
    return rows if ordered else sorted(rows)
