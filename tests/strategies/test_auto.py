from reflexion_agent.evaluators import Grounded, Schema
from reflexion_agent.testing import ScriptedModel, answer
from tests.helpers import is_right, make_agent, system_prompts


def run(*answers, **options):
    agent = make_agent(*map(answer, answers), strategy="auto", **options)
    return agent, agent.run("Go.")


def test_a_fault_of_form_is_mended_in_the_conversation_and_then_afresh():
    agent, result = run("a b c", "a b", "a", success_criteria="At most 1 word")
    assert [entry["move"] for entry in result.history] == ["afresh", "continue", "afresh"]
    assert "form" in result.history[1]["why"] and "approach" in result.history[2]["why"]
    assert len(agent.reflection_model.calls) == 1


def test_a_broken_schema_is_a_fault_of_form():
    _, result = run({"n": "x"}, {"n": 1}, evaluators=[Schema({"properties": {"n": {"type": "integer"}}})])
    assert (result.success, result.history[1]["move"]) == (True, "continue")


def test_an_invented_source_is_no_fault_of_form():
    _, result = run("See https://made.example/up", "No source.", evaluators=[Grounded()])
    assert result.history[1]["move"] == "afresh"


def test_a_repeat_is_sampled_again_with_no_notes():
    agent, result = run("wrong", "wrong", "right", evaluators=[is_right])
    first, second, third = system_prompts(agent.model)
    assert "Reflection 1." in second and third == first
    assert "repeated" in result.history[2]["why"] and len(agent.reflection_model.calls) == 1


def test_the_judge_is_not_asked_about_a_repeat_but_functions_are():
    checked, judge = [], ScriptedModel("No", "Yes")
    checks = {"success_criteria": "It is kind.", "evaluators": [lambda text: not checked.append(text)]}
    _, result = run("rude", "rude", "kind", judge_model=judge, **checks)
    assert [entry["status"] for entry in result.history] == ["failure", "failure", "success"]
    assert (len(judge.calls), checked) == (2, ["rude", "rude", "kind"])
