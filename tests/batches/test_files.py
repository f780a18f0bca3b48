"""What a batch reads, what it refuses before any spending, and what it writes."""

import codecs
import json
import os
from pathlib import Path

import pytest

RESULTS = ["output", "success", "trials", "error", "tokens", "cost_usd", "run_id"]


def test_the_output_has_the_inputs_columns_and_order_and_then_the_results(shop):
    shop.table("Product Name;SKU;unused", "mug;mug;#N/A", "pot;007;")
    printed = shop.run("--criteria", 'It mentions "{sku}".', task="Describe <<{product name}>>.")

    assert list(shop.rows()[0]) == ["Product Name", "SKU", "unused", *RESULTS]
    assert [[row[name] for name in ("SKU", "unused", "success", "trials")] for row in shop.rows()] == [
        ["mug", "#N/A", "true", "1"],
        ["007", "", "false", "1"],
    ]
    assert shop.column("output")[1].startswith("pot ") and '"007"' in shop.column("error")[1]
    assert 'It mentions "{sku}".' in printed and "1 passed, " in printed
    assert "line 3" in Path("out.report.html").read_text(encoding="utf-8")


def test_json_lines_keep_every_value_as_it_was(shop):
    shop.before_replying('return answer({"name": name, "sizes": [1, 2]})')
    shop.table('{"Name": "=mug", "price": 1.10, "tags": ["a"], "gone": null, "output": 7}', name="in.jsonl")
    shop.run(file="in.jsonl", out="out.jsonl")

    line = Path("out.jsonl").read_text()
    assert line.startswith('{"Name": "=mug", "price": 1.10, "tags": ["a"], "gone": null, "input_output": 7, "output"')
    assert [json.loads(line)[name] for name in RESULTS[:4]] == [{"name": "=mug", "sizes": [1, 2]}, True, 1, None]


@pytest.mark.parametrize("out", ["out.csv", "out.tsv"])
def test_no_cell_is_a_formula(shop, out):
    shop.table("name,=head", "=1+1,-5", "@SUM(A1),+A1", "- item,-1+A1", "café;=A1,007")
    shop.run(out=out)

    rows = shop.rows(out)
    assert [row["'=head"] for row in rows] == ["-5", "'+A1", "'-1+A1", "007"]
    assert [row["output"][:-33] for row in rows] == ["'=1+1", "'@SUM(A1)", "'- item", "café;=A1"]
    assert Path(out).read_bytes().startswith(codecs.BOM_UTF8)


def test_one_batchs_answers_are_the_next_ones_input(shop):
    shop.table("name,Error,input_error", "mug,1,2")
    shop.run()
    shop.run(file="out.csv", task="Shorten <<{output}>>.", out="next.csv")

    (first,), (second,) = shop.rows(), shop.rows("next.csv")
    assert (first["input_input_Error"], first["input_error"], first["error"]) == ("1", "2", "")
    assert second["input_output"] == first["output"] and second["output"].startswith(first["output"])
    assert len(second) == len(first) + len(RESULTS)


@pytest.mark.parametrize(
    ("lines", "task", "criterion", "message"),
    [
        (["name", "mug"], "Describe {nmae}.", None, "in.csv has no column {nmae}. It has name. Did you mean {name}?"),
        (["name;id", "mug;1"], "Describe {colour}.", None, "no column {colour}. It has name, id."),
        (["name", "mug"], "Describe {name}.", "Mentions {name.__class__}", "no column {name.__class__}"),
        (["name", "mug"], "Describe {{name}}.", None, "--task names no column"),
        (["name", "mug"], None, None, "--task"),
        (["name,id", "mug,1", ",2"], "Describe {name}.", None, "line 3: the task has nothing to go on"),
        (["id,name", "1,mug", "2"], "Describe {name} {id}.", None, "line 3: the row has no 'name'"),
        (["name", "mug", "pot,big"], "Describe {name}.", None, "line 3: the row has 2 cells"),
        (["name", "mug", "#REF!"], "Describe {name}.", None, "line 3: 'name' is the spreadsheet error"),
        (["name,sku", "a,1", "b,", "c,"], "Do {name}.", "Mentions {sku}", "needs it. Fill it in.\nin.csv, line 4:"),
        (["name,n", "a,9", "b,9 or 99"], "Do {name}.", "At most {n} words", "line 3: 'n' is '9 or 99', but"),
        (["name,n", "a,9.0", "b,1.000"], "Do {name}.", "At most {n} words", "Error: in.csv, line 3: 'n' is '1.000'"),
        (["name,size,price", "a,S,2", "Total,,2"], "Do {name}.", None, "line 3: 'Total' looks like a spreadsheet's"),
        (["name", "a", "b" * 200_001], "Do {name}.", None, "line 3: The task has 200,005 characters"),
        (["task,critera", "Do it,Be brief"], None, None, "looks like 'criteria'"),
    ],
    ids=range(15),
)
def test_a_bad_row_or_column_is_named_before_any_spending(shop, lines, task, criterion, message):
    shop.table(*lines)

    assert message in shop.run(*(["--criteria", criterion] if criterion else []), task=task, status=2)
    assert shop.calls == [] and not Path("out.csv").exists()


def test_a_criterion_that_the_agent_cannot_judge_is_named_before_any_spending(shop):
    shop.edit("import ReflexionAgent", "import Reflexion")
    shop.edit("return ReflexionAgent(", "return Reflexion(lambda task, _: reply(task), max_trials=1)  # ")
    shop.table("name,criteria", "mug,No commas", "pot,It is kind")

    assert "line 3: 'It is kind' needs a model" in shop.run(status=2)
    assert shop.calls == []


def test_a_gap_in_a_task_is_noted(shop):
    shop.table("name,size", "mug,", "pot,L")
    assert "gap where 'size' is empty: line 2." in shop.run(task="Describe <<{name}>> {size}.")


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("in.csv", "is the input file"),
        ("link.csv", "is the input file"),
        ("accounts.csv", "does not hold a batch's answers"),
        ("folder.csv", "does not hold a batch's answers"),
        ("out.xlsx", "must end in .csv"),
        ("accounts.csv/out.csv", "Cannot write"),
        ("taken.csv", "Cannot write taken.report.html"),
    ],
)
def test_an_output_that_would_destroy_a_file_or_cannot_be_written_is_refused(shop, out, message):
    shop.table("name", "mug")
    shop.table("month,total", "May,3", name="accounts.csv")
    Path("link.csv").hardlink_to("in.csv")
    Path("folder.csv").mkdir()
    Path("taken.report.html").mkdir()

    assert message in shop.run(out=out, status=2)
    assert (shop.calls, Path("in.csv").read_text()) == ([], "name\nmug\n")
    assert Path("accounts.csv").read_text() == "month,total\nMay,3\n"


@pytest.mark.parametrize("name", ["out.csv", "out.report.html"])
def test_a_read_only_output_is_named_before_any_spending(shop, name):
    shop.table("name", "mug")
    Path(name).touch(mode=0o444)
    if os.access(name, os.W_OK):
        pytest.skip("This user may write to any file.")

    assert f"Cannot write {name}: Permission denied" in shop.run("--no-store", status=2)
    assert shop.calls == []


def test_answers_that_were_edited_or_came_from_another_table_are_kept(shop):
    shop.table("name", "mug")
    shop.run()
    shop.table("name", "mug", "pot")
    shop.run()
    assert not list(Path().glob("out.*.csv"))

    Path("out.csv").write_bytes(edited := Path("out.csv").read_bytes().replace(b"pot ", b"My pot "))
    assert "kept as out.1.csv" in shop.run()
    mine = Path("out.csv").read_bytes()
    shop.table("name", "hat", name="hats.csv")
    shop.run(file="hats.csv")
    assert (Path("out.1.csv").read_bytes(), Path("out.2.csv").read_bytes()) == (edited, mine)


def test_a_task_file_brings_its_criteria_and_its_hidden_answers(shop):
    shop.before_replying('assert "Canberra" not in prompt or name == "Canberra"', "return answer(name)")
    shop.table(
        "task,criteria,expected",
        "Say <<Canberra>> {as is},At most 1 word,canberra",
        "Say <<Sydney>>,At most 1 word,Canberra",
        "Say <<two words>>,At most 1 word,",
    )

    assert "Expected Canberra." in shop.run("--fail-under", 0.5, task=None, status=1)
    assert (shop.column("success"), shop.column("correct")) == (["true", "true", "false"], ["true", "false", ""])


@pytest.mark.parametrize("rows", [["Canberra,canberra", "Sydney,Canberra"], ["12,12.0", "13,14"]])
def test_expected_answers_grade_a_table_with_a_template_too(shop, rows):
    shop.before_replying("return answer(name)")
    shop.table("name,Expected", *rows)

    assert "1 of 2 passed" in shop.run("--fail-under", 0.9, status=1)
    assert shop.column("correct") == ["true", "false"]
    shop.run("--fail-under", 1, task="Say <<{name}>> by {expected}.")
    assert "correct" not in shop.rows()[0]


@pytest.mark.parametrize("column", ["criteria", "expected"])
def test_a_spreadsheets_error_is_no_criterion_and_no_expected_answer(shop, column):
    shop.table(f"name,{column}", "mug,#N/A")

    assert "#N/A" in shop.run(status=2)
    assert shop.calls == []


def test_a_rows_criteria_add_to_the_agents_own_and_the_flag_replaces_those(shop):
    shop.edit("max_trials=1", """max_trials=1, success_criteria='Mentions "mug"'""")
    shop.table("name,criteria", "mug,At most 1 word", "pot,At most 2 words", "mug,At most 2 words")
    shop.run()
    assert shop.column("success") == ["false", "false", "true"]
    shop.run("--criteria", "At least 1 word")
    assert shop.column("success") == ["false", "true", "true"]


@pytest.mark.parametrize(("rate", "status"), [(0, 0), (0.7, 0), (0.71, 1), (90, 2), ("nan", 2)])
def test_the_gate(shop, rate, status):
    shop.table("name", *["mug"] * 7, *["pot"] * 3)
    shop.run("--criteria", 'Mentions "mug"', "--fail-under", rate, status=status)
    assert len(shop.calls) == (0 if status == 2 else 10)


def test_json_is_all_that_is_printed(shop):
    shop.table("name", "mug")
    summary = json.loads(shop.reflexion(*shop.arguments("--json"))[1])
    assert [summary[name] for name in ("rows", "passed", "replayed", "calls", "out")] == [1, 1, 0, 1, "out.csv"]


def test_a_dry_run_shows_the_rows_as_filled_and_runs_nothing(shop):
    shop.table("name", "mug")
    printed = shop.run("--dry-run", "--criteria", "It mentions {name}.")
    assert printed == 'task:      Describe <<mug>>.\ncriterion: It mentions "mug".\n\nRows: 1.\n'
    assert shop.calls == []
