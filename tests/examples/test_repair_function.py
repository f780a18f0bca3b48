from examples import repair_function
from reflexion_agent.testing import ScriptedModel, answer


def test_the_failing_calls_reach_the_actor():
    model = ScriptedModel(
        answer("def average(numbers):\n    return sum(numbers) / (len(numbers) + 1)"),
        "I must not change the divisor of a full list.",
        answer("def average(numbers):\n    return sum(numbers) / max(len(numbers), 1)"),
    )
    result = repair_function.main(model)
    assert (result.success, result.trials) == (True, 2)
    assert "average([1, 2]): expected 1.5, found 1." in model.prompts[0]
    assert "average([-5])" not in model.prompts[0]
    assert "average([-5]): expected -5, found -2.5" in model.prompts[-1]
