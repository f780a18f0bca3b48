from textwrap import indent

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.evaluators import Panel, PythonTests
from reflexion_agent.testing import ScriptedModel, answer

PROMPT = 'def add(a, b):\n\n    """The sum of both."""\n'


def adder():
    return PythonTests("assert add(1, 2) == 3", prompt=PROMPT)


@pytest.mark.parametrize("task", ["Finish the function.", f"Finish this:\n{PROMPT}", indent(PROMPT, "  ")])
@pytest.mark.parametrize("evaluator", [adder, lambda: Panel([adder(), adder()])], ids=["alone", "in a panel"])
def test_the_actor_and_the_reflector_see_the_given_code_once(task, evaluator):
    model = ScriptedModel(answer(0), "Give source code.", answer(0))
    ReflexionAgent([], model, evaluators=[evaluator()], max_trials=2, verbosity_level=-1).run(task)
    assert [prompt.count("The sum of both.") for prompt in model.prompts] == [1, 1, 1]
