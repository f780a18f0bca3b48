import pytest

from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import is_right, make_agent, never, search, system_prompts


def test_the_reflector_sees_the_task_criteria_findings_and_answer():
    judge = ScriptedModel("No, the price has no currency", "Yes")
    agent = make_agent(answer("It costs 12."), success_criteria="The price is clear.", judge_model=judge)
    agent.run("Quote a price.")
    for text in ("Quote a price.", "The price is clear.", "the price has no currency", "It costs 12."):
        assert text in agent.reflection_model.prompts[0]
    assert "The price is clear." in agent.model.prompts[0]


def test_the_account_is_bounded_and_keeps_its_errors():
    task, flood = "Begin " + "long task " * 2000 + "end.", code("print('z' * 40000)")
    steps = [flood, flood, code("search('rivers')"), flood, flood, answer("wrong")]
    agent = make_agent(
        *steps, tools=[search], evaluators=[never], max_trials=2, reflection_prompt_template="{task}|{memory_text}"
    )
    agent.run(task)
    shown_task, account = agent.reflection_model.prompts[0].split("|")
    assert shown_task == task
    assert len(account) <= 8000
    assert "[...cut...]" in account
    assert "Error (tool_error): RuntimeError: No results found." in account


def test_a_long_reflection_is_cut_and_marked():
    agent = make_agent(answer("x"), evaluators=[never], max_trials=2, reflection_model=ScriptedModel("y" * 9000))
    (reflection,) = agent.run("Go.").reflections
    assert len(reflection) == 2000
    assert "[...cut...]" in reflection


@pytest.mark.parametrize("reply", [None, "", "<think>Only thoughts", PermissionError("no")])
def test_a_reflector_that_gives_nothing_leaves_the_findings(reply):
    agent = make_agent(answer("wrong"), answer("right"), evaluators=[is_right], reflection_model=ScriptedModel(reply))
    result = agent.run("Go.")
    assert result.success
    assert result.reflections == ["- Not met: is_right\n  it is not right"]


def test_inserted_text_is_never_expanded_again():
    task, reflection = "Mind {error} and {{ city }}.", "Use {{ x }}, {% raw %} and {task}."
    agent = make_agent(
        answer("x"),
        evaluators=[never],
        max_trials=2,
        reflection_model=ScriptedModel(reflection),
        reflection_prompt_template='Task: {task} Reply like {{"tip": "..."}}',
    )
    agent.run(task)
    assert agent.reflection_model.prompts == [f'Task: {task} Reply like {{"tip": "..."}}']
    assert system_prompts(agent.model)[1].endswith(reflection)
    assert task in agent.model.prompts[1]


@pytest.mark.parametrize(
    "template", ['Task: {task}. Reply like {"tip": "..."}', "{tsak}", "{}", "{task", "{task.upper}", "{task:d}"]
)
def test_a_template_that_cannot_be_filled_is_refused_at_construction(template):
    with pytest.raises(ValueError, match=r"Use only \{task\}"):
        make_agent("unused", reflection_prompt_template=template)


def test_reflections_reach_the_planner_and_the_out_of_steps_call():
    step = code("print(1)")
    trial = ["A plan.", step, "A new plan.", step, "Still going."]
    agent = make_agent(*trial, *trial, planning_interval=1, max_steps=2, max_trials=2)
    agent.run("Go.")
    assert ["Reflection 1." in prompt for prompt in agent.model.prompts] == [False] * 5 + [True] * 5
