"""Write a function for three reviewers. By their weights, it needs the tester's vote and one other."""

from smolagents import Model

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Critic, Panel, PythonTests

TASK = "Write a Python function is_palindrome(text) that ignores letter case. Give it a one-line docstring."

TESTS = """
assert is_palindrome("Level")
assert not is_palindrome("Lever")
"""


def documented(source: str) -> tuple[bool, str]:
    return (True, "It has a docstring.") if '"""' in source else (False, "Add a docstring.")


def main(model: Model) -> ReflexionResult:
    tester = PythonTests(TESTS, entry_point="is_palindrome")
    stylist = Critic("The code is short and easy to read.", name="Stylist")
    panel = Panel([tester, stylist, documented], combine="weighted", weights=[2, 1, 1])
    agent = ReflexionAgent([], model, evaluators=[panel], max_trials=3, max_steps=3)
    result = agent.run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
