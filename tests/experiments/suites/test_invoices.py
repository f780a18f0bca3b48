import json
from datetime import date

from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.task_files import load_tasks

TASKS = load_tasks("invoices").tasks


def check(task, answer):
    (evaluator,) = task.evaluators()
    return evaluator.evaluate(answer, Context())


def test_the_true_values_pass_the_loop_and_the_grader():
    for task in TASKS:
        assert check(task, task.expected).passed
        assert task.grade(json.dumps(task.expected))


def test_a_plain_call_is_given_the_document_and_graded_on_its_json():
    task = TASKS[0]
    assert "final_answer" not in task.plain_prompt() and task.expected["number"] in task.plain_prompt()
    assert task.grade(task.plain_answer(f"```json\n{json.dumps(task.expected)}\n```"))


def test_every_true_value_can_be_read_from_the_document():
    for task in TASKS:
        truth, text = task.expected, task.task.replace(",", ".")
        issued = date.fromisoformat(truth["issued"])
        dates = [f"{issued}", f"{issued:%d/%m/%Y}", f"{issued.day} {issued:%B %Y}", f"{issued:%B} {issued.day}."]
        assert any(each in text for each in dates)
        assert truth["number"] in text and truth["tax"] in text
        assert (truth["total"] in text) == ("unsummed" not in task.id)
        for line in truth["lines"]:
            assert any(line["unit_price"] in row and str(line["quantity"]) in row for row in text.splitlines())


def test_amounts_are_compared_by_value():
    task = TASKS[0]
    assert task.grade(task.expected | {"tax": float(task.expected["tax"]), "total": task.expected["total"] + "0"})


def test_the_loop_catches_arithmetic_but_only_the_grader_knows_the_date():
    task = TASKS[0]
    assert [finding.where for finding in check(task, task.expected | {"tax": 0}).findings] == ["total"]
    misdated = task.expected | {"issued": "1999-01-01"}
    assert check(task, misdated).passed
    assert task.grade(misdated) is False


def test_an_empty_or_unreadable_answer_fails_both():
    for answer in (TASKS[0].expected | {"lines": [], "tax": 0, "total": 0}, "no idea", None):
        assert check(TASKS[0], answer).passed is False
        assert TASKS[0].grade(answer) is False


def test_the_loops_checks_are_the_same_for_every_invoice():
    assert len({(repr(each), each.requirement) for task in TASKS for each in task.evaluators()}) == 1
