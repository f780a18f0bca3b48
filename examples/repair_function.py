"""Repair a function from its failing tests, each of which gives the call, the expected value and the actual one."""

from smolagents import Model

from reflexion_agent import Context, ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import PythonTests

BROKEN = """def average(numbers):
    return sum(numbers) // len(numbers)"""

TESTS = """
assert average([2, 4]) == 3
assert average([1, 2]) == 1.5
assert average([-5]) == -5
assert average([]) == 0
"""


def main(model: Model) -> ReflexionResult:
    tests = PythonTests(TESTS, entry_point="average")
    failures = "\n".join(str(finding) for finding in tests.evaluate(BROKEN, Context()).findings)
    agent = ReflexionAgent([], model, evaluators=[tests], max_trials=3, max_steps=3)
    result = agent.run(f"Repair this function.\n\n{BROKEN}\n\nIt fails these tests:\n{failures}")
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
