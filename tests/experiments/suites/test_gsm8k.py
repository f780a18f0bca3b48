import json

import pytest

from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments import load_tasks

QUESTION = "A crate holds 600 eggs. How many eggs are in two crates?"
WORKED = {"question": QUESTION, "answer": "600 * 2 = <<600*2=1200>>1200\n#### 1,200"}


def load(folder, *records):
    (path := folder / "problems.jsonl").write_text("\n".join(map(json.dumps, records)))
    return load_tasks(path)


@pytest.fixture
def problem(tmp_path):
    return load(tmp_path, WORKED).tasks[0]


@pytest.mark.parametrize("record", [WORKED, {"id": "gsm8k-test-7", "question": QUESTION, "answer": 1200}])
def test_both_layouts_are_read(tmp_path, record):
    read = load(tmp_path, record)
    (task,) = read.tasks
    assert (read.name, task.task, task.expected) == ("gsm8k", f"{QUESTION}\nGive only the number.", "1200")
    assert not task.tools() and "1200" not in task.plain_prompt()


@pytest.mark.parametrize("given", [1200, "Paris"])
def test_other_questions_and_answers_are_not_taken_for_it(tmp_path, given):
    with pytest.raises(ValueError, match="task"):
        load(tmp_path, {"question": QUESTION, "answer": given})


def test_an_answer_that_is_no_number_is_refused(tmp_path):
    with pytest.raises(ValueError, match="'many' is not a number"):
        load(tmp_path, WORKED, {"question": QUESTION, "answer": "Lots.\n#### many"})


@pytest.mark.parametrize(
    ("given", "is_number", "is_right"),
    [
        (1200, True, True),
        (1200.0, True, True),
        ("1,200", True, True),
        ("1200.", True, True),
        ("120", True, False),
        ("There are 1200 eggs.", False, False),
        ("final_answer(1200)", False, False),
        (None, False, False),
    ],
)
def test_the_whole_answer_must_be_the_number(problem, given, is_number, is_right):
    (check,) = problem.evaluators()
    assert (check.evaluate(given, Context()).passed, problem.grade(given)) == (is_number, is_right)


def test_answers_agree_by_value(problem):
    assert problem.agreement_key("1,200") == problem.agreement_key(1200.0) != problem.agreement_key("12")


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("600 * 2 = 1200.", "1200"),
        ("2 crates hold **$1,200.50**", "1200.50"),
        (r"So \boxed{1{,}200}", "1200"),
        ("It falls to -3 degrees.", "-3"),
        ("That is 10-3", "3"),
    ],
)
def test_a_plain_reply_is_read_by_its_last_number(problem, reply, number):
    assert problem.plain_answer(reply) == number
