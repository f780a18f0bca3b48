"""The `repair` strategy, through a real agent whose judge confirms every edit."""

import pytest
from smolagents import tool

from reflexion_agent import Budget, ModelError, ReflexionAgent, Strategy
from reflexion_agent.evaluators import Grounded, Panel
from reflexion_agent.evaluators.rules import Count, Mentions
from reflexion_agent.strategies.editing.editor import MAX_MISSES
from reflexion_agent.testing import ScriptedModel, answer, code, cut_off

BREAD = 'Contains the word "bread"'
NO_PLEASE = 'Never says "please"'


def repairing(model, *criteria, tools=(), **options):
    options = {
        "strategy": "repair",
        "max_trials": 2,
        "verbosity_level": -1,
        "judge_model": ScriptedModel("Yes"),
    } | options
    return ReflexionAgent(list(tools), model, success_criteria=list(criteria), **options)


def run(model, *criteria, **options):
    return repairing(model, *criteria, **options).run("Announce a bakery.")


def test_an_edit_by_code_is_a_trial_that_costs_the_actor_nothing():
    model = ScriptedModel(answer("We open today!"))
    result = run(model, "No exclamation marks")
    assert (result.success, result.output, len(model.calls)) == (True, "We open today.", 1)
    assert [(each["answer"], each["edits"]) for each in result.history] == [
        ("We open today!", []),
        ("We open today.", ["Took out the exclamation marks."]),
    ]


@pytest.mark.parametrize(
    ("text", "criteria", "reply", "expected"),
    [
        ("We open today.", [BREAD], 'Here it is:\n> "Try our bread."', "We open today. Try our bread."),
        ("We open today.", [BREAD], cut_off("We open today. Try our bread.\nAnd ca"), "We open today. Try our bread."),
        ("We open. Bye.", [BREAD, 'Ends with "Bye."'], "Try our bread.", "We open. Try our bread. Bye."),
        ("We open.\n\nYours,\nAda", [BREAD], "Try our bread.", "We open. Try our bread.\n\nYours,\nAda"),
        ("We open today. Do come.", [BREAD, "Exactly 2 sentences"], "Try bread.", "We open today. Try bread."),
        ("We open today.", [BREAD], "<think>\nNo bread.\n</think>Try our bread.", "We open today. Try our bread."),
        ("Hi. Please pay $40 by Friday.", [NO_PLEASE], "Sure!\nPay $40 by Friday.", "Hi. Pay $40 by Friday."),
        ("我们今天开门。", ['Contains "面包"'], "请吃面包。", "我们今天开门。 请吃面包。"),
        ("We open today.", [BREAD, "No commas"], "Come, try bread.", "We open today. Come try bread."),
        ("We open. Please come. Bye.", [NO_PLEASE], "Do come.", "We open. Do come. Bye."),
        ("We open. Do come.", ['Starts with "Today"'], "Today we open.", "Today we open. Do come."),
        ("Hi. We do open up today.", ["Each sentence has at most 3 words"], "We open today.", "Hi. We open today."),
        ("We open today.", ["Contains a question mark"], "Will you come?", "We open today. Will you come?"),
        ("We open.", ["Has a title in double angular brackets"], "Title: Buns", "<<Buns>>\n\nWe open."),
    ],
)  # fmt: skip
def test_the_model_writes_only_the_part_that_is_wanted(text, criteria, reply, expected):
    model = ScriptedModel(answer(text), reply)
    result = run(model, *criteria)
    assert (result.success, result.output) == (True, expected)
    assert result.metrics["usage"]["actor"]["calls"] == 2 and "final_answer" not in model.prompts[1]


@pytest.mark.parametrize("reply", ["Try our cake.", cut_off("Try our bread."), answer("Try bread."), "bread", "", None])
def test_replies_that_do_not_help_are_dropped_and_the_trial_starts_afresh(reply):
    model = ScriptedModel(answer("We open today."), *[reply] * MAX_MISSES, answer("Fresh bread today."))
    result = run(model, BREAD)
    assert (result.output, result.trials, result.history[1]["edits"]) == ("Fresh bread today.", 2, [])
    assert f"Not met: {BREAD}" in model.prompts[-1]


@pytest.mark.parametrize(
    ("text", "criteria", "options"),
    [
        ("We open today.", ["Cites at least 1 link"], {}),
        ("We open today.", ["Has at least 2 percentages", BREAD], {}),
        ("We open today.", ["At least 30 words"], {}),
        ("1. Bread\n2. Cake", ["Exactly 3 numbered items"], {}),
        ("We open, at last.", ["No commas", "Cites at least 1 link"], {}),
        ("No. " * 7 + "Yes.", ['Never says "no"'], {}),
        ("We open today.", [BREAD], {"evaluators": [lambda text: "Friday" in text]}),
        ("x = 1\ny = 2\nprint(x + y)", ["At most 2 lines"], {}),
        ("We open today!", ["No exclamation marks"], {"final_answer_checks": [lambda text, *_, **__: text[-1] != "."]}),
    ],
)
def test_what_editing_cannot_honestly_mend_gets_a_fresh_attempt(text, criteria, options):
    model = ScriptedModel(answer(text), answer("Second try"))
    result = run(model, *criteria, **options)
    assert (result.history[1]["answer"], len(model.calls)) == ("Second try", 2)


def test_the_rules_in_a_panel_are_mended():
    panel = Panel([Panel([Count("commas", at_most=0)]), lambda text: True])
    result = run(ScriptedModel(answer("Today, we open.")), BREAD.replace("bread", "open"), evaluators=[panel])
    assert (result.success, result.output) == (True, "Today we open.")


def test_a_rule_that_its_panel_outvoted_is_left_broken():
    panel = Panel([Count("links"), Mentions("open"), Mentions("we")], combine="consensus")
    result = run(ScriptedModel(answer("Today, we open.")), "No commas", evaluators=[panel])
    assert (result.success, result.output) == (True, "Today we open.")


def test_an_interrupt_in_the_last_trials_edit_leaves_a_run_that_resumes(tmp_path):
    def interrupting(prompt):
        agent.interrupt()
        return "Try bread."

    criteria, store = (BREAD, 'Contains "cake"'), tmp_path / "runs.db"
    agent = repairing(ScriptedModel(answer("We open."), interrupting), *criteria, store=store)
    assert agent.run("Go.", run_id="a").stop_reason == "interrupted"
    assert repairing(ScriptedModel("Try bread and cake."), *criteria, store=store).run("Go.", run_id="a").success


def test_a_fresh_attempt_is_tidied_too():
    model = ScriptedModel(answer("We open."), answer("Bread, today."))
    result = run(model, BREAD, "No commas", strategy=Strategy("tidy", tidies=True))
    assert (result.success, result.output) == (True, "Bread today.")
    assert model.prompts[0] == model.prompts[1]


def test_an_edited_answer_faces_every_check_with_the_observations_behind_it():
    @tool
    def look_up() -> str:
        """Finds the bakery."""
        return "https://bakery.example/hours"

    replies = code("print(look_up())"), answer("See https://bakery.example/hours now.")
    options = {"tools": [look_up], "evaluators": [Grounded(), Mentions("bread")]}
    assert run(ScriptedModel(*replies, "Try our bread."), **options).success
    assert not run(ScriptedModel(*replies, "Try https://made.example/up for bread."), **options).success


def test_a_conversation_goes_on_from_the_edited_answer():
    model = ScriptedModel(answer("We open today!"), answer("Done."))
    agent = repairing(model, "No exclamation marks")
    agent.run("Announce a bakery.")
    agent.run("Again.", reset=False)
    assert model.prompts[-1].rindex("We open today.") > model.prompts[-1].rindex("We open today!")


def test_a_repeated_request_gets_a_new_seed():
    class Seeded(Strategy):
        def sampling(self, trial):
            return {"seed": 7}

    model = ScriptedModel(answer("We open."), "No.", "Try bread.")
    assert run(model, BREAD, strategy=Seeded("seeded", rewords=True)).success
    assert [options["seed"] for options in model.options[1:]] == [7, 8]


def test_a_budget_or_an_outage_during_an_edit_leaves_the_attempt_and_the_run_resumes(tmp_path):
    result = run(ScriptedModel(answer("We open."), "No."), BREAD, budget=Budget(calls=2))
    assert (result.stop_reason, result.output) == ("budget", "We open.")

    store = tmp_path / "runs.db"
    with pytest.raises(ModelError) as failure:
        repairing(ScriptedModel(answer("We open."), ModelError("Down.")), BREAD, store=store).run("Go.", run_id="a")
    assert failure.value.result.output == "We open."
    for model in (ScriptedModel("Try bread."), ScriptedModel(AssertionError("A replay makes no call."))):
        resumed = repairing(model, BREAD, store=store).run("Go.", run_id="a")
        assert (resumed.output, resumed.history[1]["edits"]) == ("We open. Try bread.", ['Added "Try bread."'])
