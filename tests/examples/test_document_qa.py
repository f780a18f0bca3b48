import pytest

from examples import document_qa
from reflexion_agent.testing import ScriptedModel, answer, code


@pytest.mark.parametrize(
    "first_try",
    [answer("Three years. https://docs.example/warranty"), code("final_answer(search('toaster warranty'))")],
    ids=["never retrieved", "wrong document"],
)
def test_it_retrieves_again_when_the_sources_fall_short(first_try):
    model = ScriptedModel(first_try, "I must search for the kettle.", code("final_answer(search('heron warranty'))"))
    result = document_qa.main(model)
    assert (result.success, result.trials) == (True, 2)
    assert "three years" in result.output
    assert "Search again" in model.prompts[-1]


@pytest.mark.parametrize(
    ("words", "passes"),
    [
        ("", False),
        ("One year.", False),
        ("One year. https://docs.example/toaster", False),
        ("Three years or six months.", False),
        ("Three years.", True),
    ],
)
def test_the_right_link_needs_the_right_answer_beside_it(words, passes):
    assert document_qa.repeats_its_source(f"{words} https://docs.example/warranty")[0] is passes
