import json
import pickle
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments import run_experiment
from reflexion_agent.experiments.selection import select_tasks
from reflexion_agent.experiments.suites import sql
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

ZOO = """
CREATE TABLE keeper (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE animal (id INTEGER, kind TEXT, legs INTEGER, keeper INTEGER REFERENCES keeper (id));
INSERT INTO keeper VALUES (1, 'Ada'), (2, CAST(x'42ff' AS TEXT));
INSERT INTO animal VALUES (1, 'owl', 2, 1), (2, 'cat', 4, 1), (3, 'ant', 6, 2), (4, 'cat', 4, 2);
"""
KINDS = "SELECT kind FROM animal"
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


def download(folder, **queries):
    for name in queries:
        (folder / "database" / name).mkdir(parents=True)
        with closing(sqlite3.connect(folder / "database" / name / f"{name}.sqlite")) as connection:
            connection.executescript(ZOO)
    records = [
        {"db_id": name, "question": f"Question {number}?", "query": query, "sql": {}}
        for name, group in queries.items()
        for number, query in enumerate(group)
    ]
    (folder / "dev.json").write_text(json.dumps(records, indent=1))
    return folder


@pytest.fixture
def task(tmp_path):
    return load_tasks(download(tmp_path / "my data #1?", zoo=[KINDS])).tasks[0]


def test_the_folder_and_its_file_are_the_same_tasks_wherever_they_lie(task, tmp_path):
    folder = download(tmp_path / "other", zoo=[KINDS])
    assert load_tasks(folder) == load_tasks(str(folder / "dev.json"))
    assert load_tasks(folder).tasks[0].fingerprint() == task.fingerprint()
    assert pickle.loads(pickle.dumps(task)) == task


def test_a_missing_database_is_named_and_not_created(tmp_path):
    file = download(tmp_path, zoo=[KINDS]) / "database/zoo/zoo.sqlite"
    file.unlink()
    with pytest.raises(ValueError, match=r"line 2: .*zoo\.sqlite cannot be read"):
        load_tasks(tmp_path)
    assert not file.exists()


def test_broken_and_repeated_gold_queries_are_noted(tmp_path):
    task_set = load_tasks(download(tmp_path, zoo=[KINDS, "SELECT wings FROM animal", KINDS]))
    assert [task.id for task in task_set.tasks] == ["zoo-001", "zoo-003"]
    assert ["Skipped zoo-002" in task_set.notes[0], "1 questions repeat" in task_set.notes[1]] == [True, True]


def test_pieces_are_balanced_and_parts_are_picked_by_id(tmp_path):
    download(tmp_path, zoo=[KINDS] * 4, petting_zoo=[KINDS] * 2, farm=[KINDS] * 2)

    def databases(*arguments, **part):
        return sorted(task.id[:-4] for task in select_tasks(tmp_path, *arguments, **part).tasks)

    assert databases(0, 4) == databases(4, 4) == ["farm", "petting_zoo", "zoo", "zoo"]
    assert databases(0, 3, only="zoo-*, farm-*") == ["farm", "zoo", "zoo"]
    assert databases(0, None, skip="zoo-*,farm-*") == ["petting_zoo"] * 2
    with pytest.raises(ValueError, match="No task's id matches 'zo-"):
        databases(0, None, skip="farm-*,zo-*")


@pytest.mark.parametrize(
    ("gold", "given", "right"),
    [
        (KINDS, f"{KINDS} ORDER BY kind", True),
        (KINDS, "SELECT DISTINCT kind FROM animal", False),
        (KINDS, f"{KINDS} UNION ALL SELECT 'bee'", False),
        (f"{KINDS} ORDER BY legs", f"{KINDS} ORDER BY -legs DESC", True),
        (f"{KINDS} order  by (legs)", KINDS, False),
        (f"SELECT kind FROM ({KINDS} ORDER BY abs(legs)) WHERE kind != 'order by ('", f"{KINDS} ORDER BY 1", True),
        ("SELECT kind, legs FROM animal", "SELECT legs, kind FROM animal", True),
        ("SELECT id, legs FROM animal", "SELECT 5 - id, legs FROM animal", False),
        ("SELECT 0.3, 4", "SELECT 0.1 + 0.2, avg(legs) FROM animal", True),
        ("SELECT name FROM keeper", "SELECT name FROM keeper", True),
        (f"{KINDS} WHERE 0", None, False),
        (KINDS, "SELECT wings FROM animal", False),
        (KINDS, f"{COUNTING} SELECT i FROM n", False),
    ],
)
def test_the_grade_compares_rows(tmp_path, gold, given, right):
    assert load_tasks(download(tmp_path, zoo=[gold])).tasks[0].grade(given) is right


@pytest.mark.parametrize(
    "query",
    [
        "SELECT `kind` FROM animal WHERE kind != 'a;b'",
        "select kind\nfrom animal\n\nwhere id in (SELECT 1)",
        "WITH a AS (SELECT 1)\nSELECT * FROM a",
        "with a as\n(SELECT 1) select * from a",
    ],
)
@pytest.mark.parametrize(
    "wrapping",
    [
        "{}",
        "{};",
        "To select them, use:\n```sql\n{};\n```\nIt gives:\n```\nowl\n```",
        "```sql {}```",
        "The query is: {}; it lists them.",
        "Use `{}` to select them.",
        'The query is "{}".',
        "Select them like this:\n\n{}\n\nThis lists the kinds.",
    ],
)
def test_the_query_is_found_in_chat(query, wrapping):
    assert sql.query_in(wrapping.format(query)) == query


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ("SELECT kind FROM animals", "The tables are: keeper, animal."),
        ("SELECT a.Name FROM animal a", "Take the column Name from the table keeper."),
        ("SELECT tail FROM animal", "a column tail. The query's tables are: animal(id, kind, legs, keeper)."),
        ("SELECT id FROM animal, keeper", "Write animal.id or keeper.id."),
        ("SELECT id FROM animal AS a JOIN keeper k ON keeper = k.id", "Write a.id or k.id."),
        ("SELECT id FROM animal a, animal b", "Write a.id or b.id."),
        ("SELECT animal.legs FROM animal a WHERE 1", "Write a.legs."),
        ("SELECT k.legs FROM keeper k JOIN ANIMAL ON 1", "Write ANIMAL.legs."),
        (f"{KINDS} WHERE kind = 'Owl'", "expected at least one row"),
        ("There are 4.", "expected a SQL query"),
        ("SELECT '\0\udc80';", "expected no error"),
    ],
)
def test_the_loop_is_told_what_would_be_valid(task, given, told):
    verdict = task.evaluators()[0].evaluate(given, Context())
    assert verdict.passed is False
    assert told in str(verdict.findings[0])


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM animal",
        "CREATE TEMP TABLE t (a)",
        "ATTACH 'new.db' AS new",
        "VACUUM INTO 'new.db'",
        "PRAGMA journal_mode = wal",
        "SELECT 1; DROP TABLE animal",
        "SELECT zeroblob(2000000)",
    ],
)
def test_a_query_can_only_read(task, tmp_path, monkeypatch, statement):
    def files():
        return {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}

    monkeypatch.chdir(tmp_path)
    before = files()
    with pytest.raises(sql.QueryError):
        task.tools()[1](statement)
    assert files() == before


def test_output_is_bounded_and_a_runaway_is_stopped(task, monkeypatch):
    _, run_sql = task.tools()
    shown = run_sql(f"{COUNTING} SELECT hex(zeroblob(9999)) FROM n")
    assert len(shown) < 2_100
    assert shown.endswith("(and more rows)")
    monkeypatch.setattr(sql, "MAX_SECONDS", 0)
    with pytest.raises(sql.QueryError, match="It ran for over"):
        run_sql(f"{COUNTING} SELECT count(*) FROM n")


@pytest.mark.usefixtures("in_this_process", "no_report")
def test_an_agent_reads_the_schema_and_never_the_gold_query(tmp_path):
    def reply(prompt):
        if "animal.keeper refers to keeper.id" not in prompt:
            return "<code>print(get_schema())</code>"
        return answer("SELECT legs FROM animal" if "The tables are" in prompt else "SELECT legs FROM beast")

    def make_agent(task):
        return ReflexionAgent([], rig.model(reply))

    (outcome,) = run_experiment(download(tmp_path, zoo=[KINDS]), make_agent, tmp_path / "out", arms="feedback").outcomes
    assert [(trial.status, trial.hidden) for trial in outcome.trials] == [("failure", False), ("success", False)]
    assert KINDS not in "".join(rig.prompts())


def test_a_plain_call_is_given_the_tables_and_then_the_question(task):
    schema = task.tools()[0]()
    assert task.plain_prompt() == f"Answer with one SQLite query.\n\n{schema}\n\nQuestion 0?"
    assert task.plain_answer(f"Here it is:\n```sql\n{KINDS};\n```\nIt lists them.") == KINDS
    assert task.task.endswith("Question 0?")


def test_queries_agree_by_their_rows_whatever_the_gold_query(task):
    rows_of = replace(task, expected=None).agreement_key
    assert rows_of("SELECT kind, legs FROM animal") == rows_of("select a.legs, a.kind from animal a")
    assert rows_of(KINDS) != rows_of("SELECT DISTINCT kind FROM animal")
    assert rows_of(f"{KINDS} ORDER BY legs") != rows_of(f"{KINDS} ORDER BY legs DESC")
