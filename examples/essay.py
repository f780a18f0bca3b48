"""Revise an essay. Each new trial gets the last draft, the teacher's critique and a reflection on it."""

from smolagents import Model

from reflexion_agent import ReflexionAgent, ReflexionResult, choose_model, show_result
from reflexion_agent.evaluators import Critic

TASK = "Write a one-paragraph essay on why cities should plant more trees."


def main(model: Model) -> ReflexionResult:
    teacher = Critic("The essay takes a clear position and backs it with concrete reasons.", name="Teacher")
    agent = ReflexionAgent(
        [],
        model,
        success_criteria="It has between 30 and 120 words.",
        evaluators=[teacher],
        strategy="revise",
        max_trials=3,
        max_steps=3,
    )
    result = agent.run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(choose_model())
