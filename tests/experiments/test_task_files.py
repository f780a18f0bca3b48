import pickle

import pytest

from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.experiments.tasks import Task

TASKS = (
    Task("1", "Halve 5.", ("No words", "Be brief"), "2.5"),
    Task("2", "Is it day?", ("One word",), "false"),
    Task("3", "Greet Zoë.", ("Be kind",)),
)


@pytest.fixture
def load(tmp_path):
    def load(name, text):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return load_tasks(tmp_path / name)

    return load


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "mine.csv",
            'task,criteria,expected\nHalve 5.,"1. No words\n2. Be brief",2.5\n'
            "Is it day?,One word,false\nGreet Zoe\u0308.,Be\xa0kind,\n",
        ),
        (
            "mine.csv",
            "Task;Criteria;Expected\nHalve 5.;['No words', 'Be brief'];2,5\n"
            'Is it day?;["One word"];false\nGreet Zoë.;Be kind;\n',
        ),
        (
            "mine.csv",
            'task,Success Criteria,expected\nHalve 5.,"No words\nBe brief",2.5\n'
            "Is it day?,One word,false\nGreet Zoë.,Be kind\n",
        ),
        (
            "mine.yaml",
            "- {task: Halve 5., success_criteria: [No words, Be brief], expected: 2.5}\n"
            "- {task: 'Is it day?', criterion: One word, expected: false}\n"
            "- {task: Greet Zoë., success-criteria: Be kind}\n",
        ),
        (
            "mine.jsonl",
            '{"id": 1.0, "task": "Halve 5.", "criteria": ["No words", "Be brief"], "expected": 2.5}\n'
            '{"task": "Is it day?", "criteria": "One word", "expected": false}\n'
            '{"task": " Greet Zoë.", "criteria": "Be kind", "expected": null}\n',
        ),
        (
            "mine.yaml",
            "- task: Halve 5.\n  criteria: [No words, Be brief]\n  expected: 2.5\n"
            "- task: Is it day?\n  criteria: One word\n  expected: false\n"
            "- task: Greet Zoë.\n  criteria: Be kind\n  expected:\n",
        ),
    ],
)
def test_every_format_gives_the_same_tasks(load, name, text):
    loaded = load(name, text)
    assert (loaded.name, loaded.tasks) == ("mine", TASKS)
    assert "1 of 3 tasks have no expected answer, so nothing hidden grades them." in loaded.notes


@pytest.mark.parametrize("separator", ",;\t")
def test_a_row_may_stop_before_its_optional_cells(load, separator):
    loaded = load("a.csv", "task,criteria,expected,id\na,b,c,d\ne,f\ng\n".replace(",", separator))
    assert loaded.tasks == (Task("d", "a", ("b",), "c"), Task("2", "e", ("f",)), Task("3", "g"))
    assert loaded.notes[0] == "Rows that lack their last cells were read without them: line 3, 4."


def test_a_task_grades_only_when_it_hides_an_answer():
    assert [(task.gradable, task.grade(2.5)) for task in TASKS] == [(True, True), (True, False), (False, None)]
    assert Task("1", "Subtract 1 from 1.", expected=0).grade("0")
    assert TASKS[0].evaluators() == TASKS[0].tools() == []


def test_a_fingerprint_survives_pickling_and_follows_the_hidden_answer():
    assert pickle.loads(pickle.dumps(TASKS[0])).fingerprint() == TASKS[0].fingerprint()
    assert Task("1", "a", expected="1").fingerprint() != Task("1", "a", expected="2").fingerprint()


def test_decimal_commas_settle_how_the_rest_of_a_file_is_read(load):
    loaded = load("a.csv", "task;expected\na;1.234,5\nb;1,234\nc;25\xa0000\n")
    assert [task.expected for task in loaded.tasks] == ["1234.5", "1.234", "25000"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", 'task,expected\na,"1,234"\n', "line 2: the expected answer 1,234 can be read in two ways"),
        ("a.csv", 'task,expected\na,"3,5"\n', "two ways"),
        ("a.csv", "task;expected\na;1,234\n", "two ways"),
        ("a.csv", "task;expected\na;2,5\nb;1.234\n", "line 3: .* two ways"),
        ("a.csv", "task,expected\n,3\n", "line 2: 'task' is empty"),
        ("a.csv", "task,expected\na,3\nTotal,3\n", "line 3: 'Total' looks like a spreadsheet's total"),
        ("a.csv", "id,task\n2,a\n,b\n", "line 3: the id '2' is also on line 2"),
        ("a.jsonl", '{"task": ["a"]}', "'task' must be text"),
        ("a.jsonl", '{"task": "a", "id": [1]}', "'id' must be text or a number"),
        ("a.jsonl", '{"task": "a", "criteria": 0}', "the criterion 0 is not text"),
        ("a.yaml", "- task: a\n  criteria:\n  - Tone: warm\n", "line 1: the criterion .* Put it in quotes"),
        pytest.param("a.csv", "task\n" + "x" * 200_001, "line 2: The task has 200,001 characters", id="long"),
    ],
)
def test_a_task_that_cannot_be_read_for_sure_is_refused(load, name, text, message):
    with pytest.raises(ValueError, match=message):
        load(name, text)


@pytest.mark.parametrize("expected", ["$5.00", "15%", "1/2/2024", "31 Jan 2024", "1 234"])
def test_a_formatted_value_is_kept_as_text_with_a_note(load, expected):
    loaded = load("a.csv", f"task,criteria,expected\na,b,{expected}\n")
    assert loaded.tasks[0].expected == expected
    assert loaded.notes == (
        f"The expected answer {expected!r} on line 2 is compared as text, not as a number or a date.",
    )


def test_tasks_that_the_loop_cannot_check_are_noted(load):
    assert "never retries" in load("a.csv", "task,expected\na,b\n").notes[0]


def test_an_unknown_source_lists_the_suites():
    with pytest.raises(ValueError, match="writing, invoices, tools"):
        load_tasks("writting")
