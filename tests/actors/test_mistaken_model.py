import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.testing import answer


def test_an_actor_given_as_the_model_is_refused_before_any_call():
    with pytest.raises(TypeError, match=r"Reflexion\(function\)"):
        ReflexionAgent([], lambda task, guidance: "Lima")


def test_a_function_that_answers_is_told_once_before_its_second_call(caplog):
    told = []

    def capital(task):
        told.append(caplog.text.count("Reflexion(function)"))
        return "Lima"

    agent = ReflexionAgent([], capital, success_criteria="At most 2 words.", max_steps=2, verbosity_level=-1)
    assert (agent.run("What is the capital of Peru?").success, told) == (True, [0, 1, 1])


@pytest.mark.parametrize(
    "model",
    [
        lambda messages: answer("Lima"),
        lambda messages, stop_sequences: answer("Lima"),
        lambda messages, temperature=0: answer("Lima"),
        lambda messages, **options: answer("Lima"),
        lambda *args, **options: answer("Lima"),
    ],
)
def test_real_function_models_are_left_alone(model, caplog):
    assert ReflexionAgent([], model, verbosity_level=-1).run("Go.").output == "Lima"
    assert "Reflexion(function)" not in caplog.text
