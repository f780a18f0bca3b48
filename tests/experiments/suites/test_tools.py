import re
from dataclasses import replace

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.text import as_text
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.testing import ScriptedModel, code

TASKS = load_tasks("tools").tasks
FAMILIES = sorted({task.family for task in TASKS})

SPELLINGS = {
    "stock": str.upper,
    "staff": lambda name: ", ".join(reversed(name.split())),
    "visitors": lambda day: day.replace("-", ""),
}
OPERATIONS = {
    "differ": lambda numbers: max(numbers) - min(numbers),
    "How many (orders|trips)": len,
    "heavier|largest|greatest": max,
    "scarcer|lowest|short": min,
    "": sum,
}


def solve(task, *, informed):
    """The answer and the observations of a solver that reads only the question, and knows the quirks or not."""
    (tool,), seen, numbers = task.tools(), [], []

    def call(*args, **kwargs):
        seen.append(as_text(result := tool(*args, **kwargs)))
        return result

    for name in re.findall(r'(?<=")\w+(?=")|\d{4}-\d\d-\d\d|[A-Z][a-z]+ [A-Z][a-z]+', task.task):
        result = call(SPELLINGS.get(task.family, str)(name) if informed else name)
        numbers += result if isinstance(result, list) else [result]
        if informed and task.family in ("orders", "trips"):
            numbers += [number for page in (2, 3, 4) for number in call(name, page=page)]
    if informed:
        scale = {"kilograms": 1000, "dollars": 100, "minutes": 60}.get(task.task.partition("many ")[2].split(" ")[0], 1)
        numbers = [number / scale for number in numbers if number != -999]
    operation = next(operation for words, operation in OPERATIONS.items() if re.search(words, task.task))
    return operation(numbers), tuple(seen)


def check(task, answer, observations):
    (evaluator,) = task.evaluators()
    return evaluator.evaluate(answer, Context(observations=observations))


def test_every_task_is_solved_by_one_who_knows_the_quirk():
    for task in TASKS:
        answer, observations = solve(task, informed=True)
        assert task.grade(answer), task
        assert check(task, answer, observations).passed, task


@pytest.mark.parametrize("family", FAMILIES)
def test_not_knowing_the_quirk_fails_several_tasks_and_the_failure_reveals_it(family):
    reveals = []
    for task in (task for task in TASKS if task.family == family):
        try:
            answer, observations = solve(task, informed=False)
        except ValueError as error:
            reveals.append(str(error).partition("unknown. ")[2])
            continue
        if not task.grade(answer):
            reveals += [finding.repair for finding in check(task, answer, observations).findings]
            assert check(task, answer, observations).passed is False, task
    assert len(reveals) >= 3
    (lesson,) = set(reveals)
    assert lesson and lesson not in task.task + task.tools()[0].to_code_prompt()


def test_some_tasks_do_not_meet_their_quirk():
    raising = ("staff", "visitors")
    assert sum(task.grade(solve(task, informed=False)[0]) for task in TASKS if task.family not in raising) == 23


def test_the_loops_verdict_does_not_depend_on_the_hidden_data():
    for task in TASKS:
        answer, observations = solve(task, informed=True)
        blind = replace(task, expected=None, table=dict.fromkeys(task.table))
        for given in (answer, answer + 1, -1, "many"):
            assert check(task, given, observations) == check(blind, given, observations)


def test_an_answer_that_is_made_up_or_has_words_fails():
    task = TASKS[0]
    answer, observations = solve(task, informed=True)
    assert check(task, answer, ()).passed is False
    assert check(task, answer + 0.5, observations).passed is False
    assert check(task, f"about {answer}", observations).passed is False


def test_the_loop_accepts_a_real_number_that_answers_another_question():
    task = next(task for task in TASKS if task.family == "staff" and len(task.table) == 2)
    _, observations = solve(task, informed=True)
    assert (check(task, observations[0], observations).passed, task.grade(observations[0])) == (True, False)


def test_a_tool_takes_its_argument_by_name_and_keeps_its_data_to_itself():
    task = next(task for task in TASKS if task.family == "gauges")
    (tool,), (gauge,) = task.tools(), task.table
    tool(gauge=gauge).clear()
    assert -999 in tool(gauge)
    with pytest.raises(TypeError, match="takes one gauge"):
        tool(3)


def test_an_agent_learns_the_quirk_from_its_first_trial():
    task = TASKS[0]

    def actor(prompt):
        return code(f'final_answer(parcel_weight("K12") / {1000 if "returns grams" in prompt else 1})')

    agent = ReflexionAgent(
        task.tools(), ScriptedModel(actor), evaluators=task.evaluators(), strategy="feedback", verbosity_level=-1
    )
    result = agent.run(task.task)
    assert (result.trials, result.success, task.grade(result.output)) == (2, True, True)
