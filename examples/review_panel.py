"""Write a function for three reviewers. Two of them must approve, and the tests must pass whatever they say."""

from smolagents import Model

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Critic, Panel, PythonTests

TASK = "Write a Python function is_palindrome(text) that ignores letter case."

TESTS = """
assert is_palindrome("Level")
assert not is_palindrome("Lever")
"""


def main(model: Model) -> ReflexionResult:
    reviewers = [
        Critic("The function does what the task asks.", name="Correctness"),
        Critic("The code is short and easy to read.", name="Readability"),
        Critic("The function has a docstring that says what it returns.", name="Documentation"),
    ]
    tests = PythonTests(TESTS, entry_point="is_palindrome")
    panel = Panel(reviewers, combine="consensus")
    agent = ReflexionAgent([], model, evaluators=[tests, panel], max_trials=3, max_steps=3)
    result = agent.run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
