import re

from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.experiments.task_files import load_tasks

TASKS = load_tasks("writing").tasks


def reference(task):
    """A text built from the criteria's wording alone."""
    rules = "\n".join(task.criteria)

    def wanted(pattern, default=""):
        return (re.findall(pattern, rules) or [default])[0]

    needed = re.findall(r'(?:Contains|Uses) the word "(\w+)"', rules)
    parts = int(wanted(r"(\d) (?:sentences|bullet|numbered)", 1))
    words = [wanted(r'Starts with the word "(\w+)"', "News"), *needed, *needed]
    words += ["news"] * (int(wanted(r"(?:Between|At least) (\d+) (?:and|words)", 8)) - len(words))
    sentences = [" ".join(words) + ("?" if "question mark" in rules else "."), *["More soon."] * (parts - 1)]
    if "bullet" in rules or "numbered" in rules:
        return "\n".join(f"{'-' if 'bullet' in rules else f'{n}.'} {each}" for n, each in enumerate(sentences, 1))
    text = " ".join([*sentences, wanted(r'Ends with "(.*)"')]).strip()
    return text.lower() if "lowercase" in rules else text


def verdicts(task, answer):
    return Criteria(task.criteria).evaluate(answer, Context())


def test_code_decides_every_criterion():
    assert {criterion for task in TASKS for criterion in task.criteria if read_rule(criterion) is None} == set()


def test_every_task_can_be_solved():
    assert [each for task in TASKS for each in verdicts(task, reference(task)) if not each.passed] == []


def test_no_task_is_solved_by_saying_nothing():
    assert not any(all(each.passed for each in verdicts(task, "Done.")) for task in TASKS)


def test_the_tasks_range_from_two_criteria_to_five_and_hide_nothing():
    assert {len(task.criteria) for task in TASKS} == {2, 3, 4, 5}
    assert not any(task.gradable for task in TASKS)
