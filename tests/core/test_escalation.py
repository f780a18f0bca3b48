"""A cheap model first, a strong one when it is due, and what each cost."""

import pytest

from reflexion_agent import ModelError, Profile, Reflexion, ReflexionAgent, current_trial, show_result
from reflexion_agent.core.state import Progress
from reflexion_agent.evaluators import Agreement
from reflexion_agent.models.chat import message
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.report.pages import run_page
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer
from tests.helpers import is_right
from tests.store.helpers import BadKey


def cheap(*answers):
    return ScriptedModel(*map(answer, answers), model_id="cheap")


def strong(*answers):
    return ScriptedModel(*map(answer, answers), model_id="[strong]")


def agent_of(first, second, **options):
    options = {"evaluators": [is_right], "strategy": "feedback", "verbosity_level": -1} | options
    return ReflexionAgent([], first, escalate_to=second, **options)


def models_of(result):
    return [entry["model"] for entry in result.history]


def calls_of(result):
    return {model: used["calls"] for model, used in result.metrics["models"].items()}


def test_a_pass_never_calls_the_strong_model(capsys):
    result = agent_of(cheap("right"), strong("right")).run("Go.")
    assert calls_of(result) == {"cheap": 1}
    show_result(result)
    assert "cheap" not in capsys.readouterr().out


@pytest.mark.parametrize("after", [1, 2])
def test_it_takes_over_after_that_many_failures_and_stays(after):
    result = agent_of(cheap("wrong"), strong("close", "right"), escalate_after=after).run("Go.")
    assert (result.success, models_of(result)) == (True, ["cheap"] * after + ["[strong]"] * 2)


def test_it_takes_over_once_votes_differ():
    result = agent_of(cheap(1, 1, 2), strong(1), evaluators=[Agreement(3)]).run("Go.")
    assert (result.success, result.output, models_of(result)) == (True, 1, ["cheap"] * 3 + ["[strong]"])


def test_the_next_run_begins_with_the_cheap_model_again():
    agent = agent_of(cheap("wrong", "right"), strong("right"))
    assert [models_of(agent.run("Go.")) for _ in range(2)] == [["cheap", "[strong]"], ["cheap"]]


def test_a_resumed_run_goes_on_with_the_strong_model_and_keeps_each_cost(tmp_path):
    store, down = tmp_path / "runs.db", ScriptedModel(answer("close"), BadKey(), model_id="[strong]")
    with pytest.raises(ModelError) as outage:
        agent_of(cheap("wrong"), down, store=store).run("Go.", run_id="one")
    before, first = outage.value.result, cheap("wrong")

    result = agent_of(first, strong("right"), store=store).run("Go.", run_id="one")

    assert (models_of(result), first.calls) == (["cheap", "[strong]", "[strong]"], [])
    assert result.metrics["models"]["cheap"] == before.metrics["models"]["cheap"]
    assert calls_of(result)["[strong]"] == calls_of(before)["[strong]"] + 1
    page = run_page(Progress(RunStore(store).events("one")))
    assert "cheap" in page.partition("Cost by model")[2].partition("</table>")[0]


def test_after_a_steered_model_a_large_one_gets_its_own_prompt_and_the_reflections():
    small, large = ScriptedModel("wrong"), strong("right")
    options = {"strategy": "reflect", "reflection_model": ScriptedModel("Spell it r-i-g-h-t.")}

    result = agent_of(ProfiledModel(small, Profile.small()), large, max_steps=2, **options).run("Go.")

    assert result.success and result.reflections and result.reflections[0] in large.prompts[0]
    assert "You are an expert assistant" in large.prompts[0] and "You are an expert assistant" not in small.prompts[0]


def test_a_function_takes_each_trials_model():
    def act(task, guidance):
        return current_trial().model.generate([message("user", task)]).content

    first, second = ScriptedModel("wrong", model_id="cheap"), ScriptedModel("right", model_id="strong")
    result = Reflexion(act, first, escalate_to=second, evaluators=[is_right], strategy="retry").run("Go.")
    assert (models_of(result), calls_of(result)) == (["cheap", "strong"], {"cheap": 1, "strong": 1})


def test_the_cost_by_model_covers_every_role(capsys):
    first = ScriptedModel(answer("wrong"), "Try the other.", model_id="cheap")
    result = agent_of(first, strong("right"), strategy="reflect").run("Go.")

    assert calls_of(result) == {"cheap": 2, "[strong]": 1}
    for figure in ("input_tokens", "output_tokens"):
        by_model, by_role = ([used[figure] for used in result.metrics[key].values()] for key in ("models", "usage"))
        assert sum(by_model) == sum(by_role) > 0
    show_result(result)
    assert "[strong]" in capsys.readouterr().out


def test_calls_that_a_function_reports_have_no_known_model():
    def act(task, guidance):
        current_trial().add_usage(10, 2, dollars=0.5)
        return "right"

    result = Reflexion(act, evaluators=[is_right], strategy="retry").run("Go.")
    assert result.metrics["models"] == {"unknown": {"calls": 1, "input_tokens": 10, "output_tokens": 2, "dollars": 0.5}}
