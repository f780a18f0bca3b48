import csv
import gzip
import io
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reflexion_agent.readers import RecordError, read_records

CLEAN = [{"task": "Add 1, 2", "expected": "3"}, {"task": 'Say "é"\ntwice', "expected": "no"}]
CSV = 'task,expected\n"Add 1, 2",3\n"Say ""é""\ntwice",no\n'
SEMICOLONS = 'task;expected\nAdd 1, 2;3\n"Say ""é""\ntwice";no\n'
JSONL = "".join(json.dumps(record) + "\n" for record in CLEAN)
YAML = '- task: Add 1, 2\n  expected: 3  # easy\n- task: |-\n    Say "é"\n    twice\n  expected: no\n'


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")

    def read(name, contents):
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_records(folder / name, required=["task"], optional=["id", "criteria", "expected"])

    return read


@pytest.mark.parametrize(
    ("name", "contents", "lines"),
    [
        ("a.csv", CSV, [2, 3]),
        ("a.CSV", CSV.replace("\n", "\r\n").encode("utf-8-sig"), [2, 3]),
        ("a.csv", SEMICOLONS.encode("cp1252"), [2, 3]),
        ("a.txt", SEMICOLONS.replace(";", "\t").encode("utf-16"), [2, 3]),
        ("a.csv", "sep=;\n" + SEMICOLONS, [3, 4]),
        ("a.csv", CSV.replace("task,expected", " Task , EXPECTED"), [2, 3]),
        ("a.csv", 'My 5" tasks, March\nTask,weekly\n,\n' + CSV + ",\n  \n", [5, 6]),
        ("a.csv", ',task,,expected,\n,"Add 1, 2",,3,\n,,,,\n,"Say ""é""\ntwice",,no,\n', [2, 4]),
        ("a.csv", ',task,expected\n0,"Add 1, 2",3\n1,"Say ""é""\ntwice",no\n', [2, 3]),
        ("a.csv", f"```csv\n{CSV}```\n", [3, 4]),
        ("a.jsonl", JSONL.replace("\n", "\n\n\ufeff"), [1, 3]),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0), [1, 2]),
        ("a.json", JSONL, [1, 2]),
        ("a", json.dumps(CLEAN, indent=1), [2, 6]),
        ("a.json", json.dumps({"tasks": CLEAN}, indent=1), [3, 7]),
        ("a.yaml", YAML, [1, 3]),
        ("a.yml", "---\ntasks:\n" + YAML, [3, 5]),
        ("a.yaml", YAML.replace("\n- ", "\n---\n- "), [1, 4]),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(read, name, contents, lines):
    records = read(name, contents)
    assert records == CLEAN
    assert [record.line for record in records] == lines


@pytest.mark.parametrize("written", ["no", "007", "1.10", "12:30", "0x1F", "1_000", "2024-01-31", "on", ".inf", "="])
def test_yaml_values_stay_as_written(read, written):
    assert read("a.yaml", f"- task: t\n  expected: {written}\n")[0]["expected"] == written


def test_yaml_anchors_and_merges_are_followed(read):
    records = read("a.yaml", "- &base {task: a, criteria: [short]}\n- <<: *base\n  task: b\n")
    assert records[1] == {"task": "b", "criteria": ["short"]}


def test_json_numbers_keep_their_digits(read):
    (record,) = read("a.json", '{"task": "t", "expected": 0.10000000000000000010}')
    assert record["expected"] == Decimal("0.10000000000000000010")


@pytest.mark.parametrize("cell", ['"tax" appears at most twice', '"Paris" and "Kyoto"', '"Yes", or nothing'])
def test_a_tsv_cell_may_begin_with_a_quotation(read, cell):
    records = read("a.tsv", f'task\tcriteria\n"Say\n""a"" b"\t{cell}\n{cell}\tshort\n')
    assert records == [{"task": 'Say\n"a" b', "criteria": cell}, {"task": cell, "criteria": "short"}]
    assert [record.line for record in records] == [2, 4]


@pytest.mark.parametrize(
    ("name", "contents", "ignored"),
    [
        ("a.json", json.dumps({"name": "Mine", "tasks": CLEAN}), "'name'"),
        (
            "a.json",
            json.dumps({"id": 1, "tasks": CLEAN, "by": [{"name": "]"}], "task_count": 2}),
            "'id', 'by', 'task_count'",
        ),
        ("a.yaml", f"version: 2\ntasks:\n{YAML}", "'version'"),
    ],
)
def test_what_describes_the_file_may_stand_beside_its_list(read, name, contents, ignored):
    records = read(name, contents)
    assert (records, records.notes) == (CLEAN, [f"Ignored {ignored}, beside the list 'tasks'."])


def test_a_record_that_holds_a_list_is_no_wrapper(read):
    assert read("a.json", '{"task": "a", "steps": [{"task": "b"}]}')[0]["task"] == "a"


def test_a_long_cell_is_read(read):
    assert len(read("a.csv", "task\n" + "x" * 150_000)[0]["task"]) == 150_000


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("a.csv", "task,expected\nAdd 1, 2,3\n", "line 2: the row has 3 cells but the header has 2"),
        ("a.csv", "task,expected\nAdd 1, 2,\n", "line 2: the row has 3 cells"),
        ("a.csv", "expected,task\n1,a\n2\n", "line 3: 'task' is missing"),
        ("a.csv", 'task,expected\n"a,1\nb,2\n', "line 2: a quote is not closed"),
        ("a.csv", 'task,expected\n"a,1\n"b",2\n', "line 2: a quote is not closed"),
        ("a.csv", "task,Task\na,b\n", "line 1: the column 'task' is given twice"),
        ("a.csv", "task,\na,b\n", "line 2: column 2 holds 'b' but has no name"),
        ("a.csv", "task,expected\na,1\ntask,expected\n", "line 3: the header is repeated"),
        ("a.csv", "task,criteria\na,#NAME?\n", "line 2: 'criteria' is the spreadsheet error"),
        ("a.csv", "Say hello,hi\n", "line 1: there is no header"),
        ("a.csv", "task,critera\na,b\n", "'critera' is not a field, but looks like 'criteria'"),
        ("a.csv", "task,Expected Answer\na,b\n", "'expected_answer' is not a field, but looks like 'expected'"),
        ("a.csv", "Tasks\na\n", "'tasks' is not a field, but looks like 'task'"),
        ("a.csv", "id,task\n1,a\n1,b\n", "line 3: the id '1' is also on line 2"),
        ("a.csv", "task\n", "has no records"),
        ("a.csv", "", "has no records"),
        ("a.csv", b"PK\x03\x04...", "is a workbook"),
        ("a.jsonl.gz", gzip.compress(JSONL.encode(), mtime=0)[:-9], "damaged gzip"),
        ("a.jsonl", '{"task": "a"}\n{"task": "b", "task": "c"}', "line 2: 'task' is given twice"),
        ("a.jsonl", '{"task": "a", "Task": "c"}', "line 1: 'task' is given twice"),
        ("a.jsonl", '{"task": "a"}\n{"task": "b\n{"task": "c"}', "line 2: this is not valid JSON"),
        ("a.jsonl", '{"task": "a"}\n{"task": "b", "critera": "c"}', "line 2: 'critera' is not a field"),
        ("a.jsonl", '{"task": "a"}\n{"prompt": "b"}', "line 2: 'task' is missing; the record has 'prompt'"),
        ("a.jsonl", '{"task": "a", "expected": NaN}', "line 1: NaN is not a JSON value"),
        ("a.json", '[{"task": "a"},\n]', "comma with nothing after it"),
        ("a.json", '// mine\n[{"task": "a"}]', "line 1: .* JSON has no comments"),
        ("a.json", '{"t": [{"task": "a"}], "t": [{"task": "b"}]}', "given twice"),
        ("a.json", '{"criteria": "c", "tasks": [{"task": "a"}]}', "'task' is missing"),
        ("a.json", '{"name": "n", "expected": 1, "tasks": [{"task": "a"}]}', "'task' is missing"),
        ("a.json", '{"train": [{"task": "a"}], "test": [{"task": "b"}]}', "'task' is missing"),
        ("a.yaml", "success_criteria: c\ntasks:\n- task: a\n", "'task' is missing"),
        ("a.tsv", 'task\texpected\n"a\t1\nb\t2\n', "line 2: a quote is not closed"),
        ("a.json", '["Say hello"]', "'Say hello' is not a record"),
        pytest.param("a.json", "[" * 5000, "nested too deeply", id="deep"),
        ("a.yaml", "- task: a\n  expected: 1\n  task: b\n", "line 3: 'task' is given twice"),
        ("a.yaml", "- task: Explain bug #12 briefly\n", "line 1: YAML would drop '#12 briefly'"),
        ("a.yaml", "- task: a\n  expected: #ff0000\n", "line 2: YAML would drop '#ff0000'"),
        ("a.yaml", "- task: !important thing\n", "as a tag"),
        ("a.yaml", "- task: a\n- task: Translate: hello\n", "line 2: .* in quotes"),
        ("a.yaml", '- task: "a\n- task: b\n', "line 1: this is not valid YAML"),
        ("a.yaml", "- task: a\n\texpected: b\n", "line 2: .* not tabs"),
        ("a.yaml", "- task: a\n- task: \x1b[0m\n", "line 2: .* control character"),
        ("a.yaml", "&a [*a]", "contains itself"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_with_line_and_cause(read, name, contents, message):
    with pytest.raises(RecordError, match=message):
        read(name, contents)


def test_whatever_is_passed_over_or_assumed_is_noted(read):
    assert read("a.csv", "Café tasks\ntask,Answer\na,b\n".encode("cp1252")).notes == [
        "Skipped what stands above the header on line 2: 'Café tasks'.",
        "a.csv is not UTF-8, so it was read as Windows-1252. If its letters look wrong, save it as UTF-8.",
        "Ignored 'answer': the fields read are task, id, criteria, expected.",
    ]


CELL = st.text(' ab,;\t|"\n#é\u2028', max_size=8).map(lambda text: f"x{text}".strip())


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_table_that_csv_writes_is_read_back(read, rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("task", "expected"), *rows])
    assert [tuple(record.values()) for record in read("a.csv", written.getvalue())] == rows


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from([("a.csv", CSV), ("a.json", json.dumps(CLEAN)), ("a.yaml", YAML)]),
    st.integers(0, 70),
    st.text("\"',:[]{}\n\t&*!#-?<\\\0", max_size=3),
)
def test_a_damaged_file_is_read_or_refused_by_name(read, sample, position, damage):
    name, text = sample
    try:
        records = read(name, text[:position] + damage + text[position + 1 :])
    except ValueError as error:
        assert name in str(error)
    else:
        assert all("task" in record for record in records)
