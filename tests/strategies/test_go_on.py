import pytest

from reflexion_agent import Reflexion
from reflexion_agent.testing import answer, code
from tests.helpers import capital, is_right, make_agent


def test_the_conversation_and_the_interpreter_go_on():
    first = code("word = 'right'\nprint(capital('Peru'))"), answer("wrong")
    seen = []
    checks = [is_right, lambda _, context: not seen.append((len(context.tool_calls), len(context.observations)))]
    agent = make_agent(*first, code("final_answer(word)"), tools=[capital], evaluators=checks, strategy="continue")
    result = agent.run("Go.")

    assert (result.output, [entry["move"] for entry in result.history]) == ("right", ["afresh", "continue"])
    _, before, after = agent.model.prompts
    assert after.startswith(before) and "it is not right" in after.removeprefix(before)
    assert (seen, result.history[1]["tool_calls"]) == ([(1, 1), (1, 1)], [])
    assert not agent.reflection_model.calls


def test_after_a_resume_it_is_told_what_it_did_and_answered(tmp_path):
    options = {"tools": [capital], "evaluators": [is_right], "strategy": "continue", "store": tmp_path / "runs.db"}
    with pytest.raises(KeyboardInterrupt):
        make_agent(code("capital('Peru')"), answer("my draft"), KeyboardInterrupt(), **options).run("Go.", run_id="r")
    agent = make_agent(answer("right"), **options)
    assert agent.run("Go.", run_id="r").trials == 2
    assert all(text in agent.model.prompts[0] for text in ("is Lima.", "my draft", "it is not right"))


def test_a_function_is_shown_its_answer():
    loop = Reflexion(lambda _, told: "right" if "my draft" in told else "my draft", evaluators=[is_right])
    loop.strategy = "continue"
    assert loop.run("Go.").trials == 2
