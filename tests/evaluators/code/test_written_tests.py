import json

import pytest

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.evaluators import PythonTests
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.testing import ScriptedModel, cut_off

PROMPT = 'import math\n\ndef add(a, b):\n    """The sum."""\n'
RIGHT, WRONG = "    return a + b", "    return a * b"
BROKEN = """Here you are:
```python
assert add(1, 2) ==
assert True
assert add(1) == 1
assert add(1, 2) == expected
assert add(1, 2) == add(1, 2)
assert (add(1, 2) == 4, "always true")
assert add(1, 2) == 4 or True
assert add(1, 2) == 3; import os
"""
GOOD = """assert add(2, 2) == 4
assert add(2, 2) == 4
2. `assert math.isclose(add(1, b=2), 3)`
assert add(5, 5) == 10
```"""


def written_by(*replies, **options):
    return PythonTests(prompt=PROMPT, generate=2, timeout=300, model=ScriptedModel(*replies), **options)


def test_tests_are_written_once_and_the_broken_ones_dropped():
    tests, context = written_by(BROKEN + GOOD), Context(task="Add two numbers.")
    assert tests.evaluate(WRONG, context).findings[0].where == "model-written test add(1, b=2)"
    assert list(context.memo.values()) == [["assert add(2, 2) == 4", "assert math.isclose(add(1, b=2), 3)"]]

    resumed = Context(memo=json.loads(json.dumps(context.memo)))
    assert tests.evaluate(RIGHT, resumed).reason == "2 of 2 tests passed."
    [prompt] = tests.model.prompts
    assert "Add two numbers." in prompt
    assert "The sum." in prompt
    assert WRONG not in prompt


def test_the_runs_judge_writes_them_by_default():
    context = Context(judge=lambda model: model or ScriptedModel(GOOD))
    assert PythonTests(prompt=PROMPT, generate=1, timeout=300).evaluate(RIGHT, context).reason == "1 of 1 tests passed."


@pytest.mark.parametrize("reply", [BROKEN, None, cut_off("assert add(60, 60) == 12"), ModelError("down")])
def test_no_usable_test_is_unjudged(reply):
    assert written_by(reply).evaluate(RIGHT, Context()).passed is None


def test_the_users_tests_can_still_fail_an_answer_when_none_were_written():
    tests = written_by(BROKEN, tests="assert add(1, 2) == 3")
    assert [tests.evaluate(answer, Context()).passed for answer in (WRONG, RIGHT)] == [False, None]


def test_a_spent_budget_stops_the_run():
    with pytest.raises(RunStopped):
        written_by(RunStopped("budget", "spent")).evaluate(RIGHT, Context())
