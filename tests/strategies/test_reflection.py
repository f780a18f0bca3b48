import re

import pytest
from smolagents import tool

from reflexion_agent import Finding, LocalModel, Verdict
from reflexion_agent.store import LessonStore
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import read_only
from tests.helpers import capital, is_right, make_agent, never, search, system_prompts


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


def test_the_reflector_reads_the_answer_once_and_only_part_of_a_long_output():
    agent = make_agent(code("print('z' * 2000)"), answer("It costs 12."), evaluators=[never], max_trials=2)
    agent.run("Go.")
    prompt = agent.reflection_model.prompts[0]
    assert prompt.count("It costs 12.") == 1 and 500 < prompt.count("z") < 800


def test_code_that_works_the_answer_out_is_shown_to_the_reflector():
    agent = make_agent(code("final_answer('7' * 2)"), evaluators=[never], max_trials=2)
    agent.run("Go.")
    assert "final_answer('7' * 2)" in agent.reflection_model.prompts[0]


def test_a_judges_objection_is_passed_on_without_repeating_the_criterion():
    ruling = '{"verdicts": [{"criterion": 1, "reason": "No currency.", "passed": false, "repair": "Add one."}]}'
    agent = make_agent(answer("12"), success_criteria="It is clear.", judge_model=ScriptedModel(ruling), max_trials=2)
    agent.run("Go.")
    assert "- Not met: It is clear.\n  No currency.\n  Add one.\n" in system_prompts(agent.model)[1]


def test_the_prompt_keeps_its_fixed_part_and_stops_growing_when_the_memory_is_full():
    agent = make_agent(answer("x"), evaluators=[never], max_trials=6, max_reflections=2)
    agent.run("Go.")
    first, second, *full = system_prompts(agent.model)
    assert all(prompt.startswith(first) for prompt in (second, *full))
    assert len(first) < len(second) < len(full[0]) and len(set(map(len, full))) == 1


@pytest.mark.parametrize(("template", "is_held"), [(None, True), ("List what went wrong: {error}", False)])
def test_a_wordy_model_is_held_to_one_sentence_of_advice_unless_the_prompt_is_the_users(template, is_held):
    reflector = ScriptedModel("Next time, check it.")
    reflector.profile = LocalModel.profile
    options = {"reflection_model": reflector, "reflection_prompt_template": template}
    make_agent(answer("wrong"), evaluators=[never], max_trials=2, **options).run("Go.")
    assert reflector.options[0].get("grammar", "").startswith('root ::= "Next time, "') is is_held


def says_how(answer):
    return Verdict(False, findings=(Finding("the door", "north", "south", "Go north."),))


@pytest.mark.parametrize(
    ("options", "reflects"),
    [
        ({"success_criteria": "No exclamation marks"}, False),
        ({"evaluators": [says_how]}, False),
        ({"evaluators": [says_how, never]}, True),
        ({"evaluators": [says_how], "reflection_prompt_template": "Why? {error}"}, True),
        ({"evaluators": [says_how], "lessons": "lessons.db"}, True),
        ({"success_criteria": "It is polite.", "judge_model": ScriptedModel("No, it shouts")}, True),
    ],
)
def test_a_model_that_would_restate_a_repair_reflects_only_where_code_gave_none(
    options, reflects, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    reflector = ScriptedModel("Next time, check it.")
    reflector.profile = LocalModel.profile
    agent = make_agent(answer("Go away!"), reflection_model=reflector, max_trials=2, **options)
    agent.run("Go.")
    assert bool(reflector.prompts) is reflects
    assert "Not met" in system_prompts(agent.model)[1]


QUERY = "SELECT name FROM singer WHERE age > 30 AND country = 'france' ORDER BY age"


@pytest.mark.parametrize(
    ("failed", "written", "kept"),
    [
        (QUERY, f'You gave "{QUERY}". Drop "ORDER BY age".', 'You gave "...". Drop "ORDER BY age".'),
        (QUERY, "Use WHERE age >= 30 AND country = 'France' ORDER BY age.", None),
        ("See https://a.example/b/c/d/e/f/g/h.", "Known: https://a.example/b/c/d/e/f/g/h is the source.", None),
        (QUERY, f"**Known:**\n- {QUERY}\nNext time: not {QUERY}", f"**Known:**\n- {QUERY}\nNext time: not ..."),
    ],
)
def test_a_reflection_keeps_its_corrections_and_facts_but_no_passage_of_the_failed_answer(failed, written, kept):
    agent = make_agent(answer(failed), evaluators=[never], reflection_model=ScriptedModel(written), max_trials=2)
    agent.run("Go.")
    assert (kept or written) in system_prompts(agent.model)[1]


@pytest.mark.parametrize("written", [QUERY, f"Next time, {QUERY}."])
def test_a_reflection_that_only_quotes_the_answer_leaves_the_findings(written):
    agent = make_agent(answer(QUERY), answer("right"), evaluators=[is_right], reflection_model=ScriptedModel(written))
    assert agent.run("Go.").reflections == ["- Not met: is_right\n  it is not right"]


def test_a_failed_answer_that_was_tried_with_a_tool_is_not_shown_again():
    @tool
    def run_sql(query: str) -> str:
        """Runs a query.

        Args:
            query: Its text.
        """
        return "No rows."

    steps = code(f'run_sql("SELECT 1"); run_sql("{QUERY}")'), answer(QUERY), answer("right")
    agent = make_agent(*steps, tools=[read_only(run_sql)], evaluators=[is_right])
    agent.run("Go.")
    told = system_prompts(agent.model)[-1]
    assert "run_sql(query='SELECT 1') returned: No rows." in told and "'france'" not in told


@pytest.mark.parametrize("gap", ["\n", " "])
def test_a_lesson_leaves_out_the_facts_of_its_own_task(tmp_path, gap):
    reflector = ScriptedModel(f"Known: order 4411 weighs 1200 g.{gap}Next time: divide by 1000.")
    lessons = LessonStore(tmp_path / "lessons.db")
    options = {"evaluators": [is_right], "reflection_model": reflector, "lessons": lessons}
    agent = make_agent(answer(1200), answer("right"), **options)
    agent.run("Weigh the parcel of order 4411.")
    assert "weighs 1200 g" in system_prompts(agent.model)[1]
    assert lessons.recall("Weigh the parcel of order 9002.") == ["Next time: divide by 1000."]


def told_of_look_ups(results, *trials):
    """What each later trial is told of the look-ups. `results` are what the tool returns, in order."""
    results = iter(results)

    @tool
    def look_up(topic: str) -> str:
        """Looks something up.

        Args:
            topic: What.
        """
        return next(results)

    steps = [code(f"for topic in {topics!r}: look_up(topic)\nfinal_answer(1)") for topics in (*trials, [])]
    agent = make_agent(*steps, tools=[read_only(look_up)], evaluators=[never], max_trials=len(steps))
    agent.run("Go.")
    return [re.search(r"<look-ups-\w+>\n(.*)\n</look-ups", each, re.S)[1] for each in system_prompts(agent.model)[1:]]


def test_look_ups_once_told_stay_as_they_are_and_later_ones_get_the_room_that_is_left():
    first, second, third = told_of_look_ups(["a" * 2000, "b" * 2000, "c" * 2000], ["A"], ["B"], ["C"])
    assert "a" * 2000 in first and second.startswith(first) and "b" * 500 in second
    assert third == second and len(third) <= 3000


def test_a_look_up_that_was_made_again_is_told_with_its_latest_result():
    *_, told = told_of_look_ups(["pending " * 500, "shipped"], ["order"], ["order"])
    assert told == "look_up(topic='order') returned: shipped"


@pytest.mark.parametrize(("action", "is_warned"), [("capital('Peru'); pay(30)", True), ("capital('Peru')", False)])
def test_a_look_up_is_not_passed_off_as_current_once_a_call_has_had_an_effect(action, is_warned):
    agent = make_agent(code(f"{action}\nfinal_answer(1)"), tools=[read_only(capital)], evaluators=[never], max_trials=2)
    agent.run("Go.", additional_args={"pay": [].append})
    told = system_prompts(agent.model)[1]
    assert "<look-ups" in told and ("may have changed these results" in told) == is_warned
