"""The model of an attempt: how it is reached, and what follows from its profile."""

import traceback
from dataclasses import replace
from pathlib import Path

import pytest

import reflexion_agent
from reflexion_agent import Profile, ReflexionAgent
from reflexion_agent.actors.agents import AgentActor
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, answer
from tests.helpers import is_right, make_agent, system_prompts

PACKAGE = Path(reflexion_agent.__file__).parent
STANDARD, COMPACT = "You are an expert assistant", "You are a helpful assistant"
KIND = "writing"  # A small model is first asked what kind of task it has.


def test_a_model_is_at_most_14_of_our_frames_from_the_user():
    def reply(prompt):
        ours = [frame for frame in traceback.extract_stack() if Path(frame.filename).is_relative_to(PACKAGE)]
        return answer([frame.name for frame in ours if Path(frame.filename).name != "testing.py"])

    frames = make_agent(reply).run("Go.").output
    assert frames[0] == "run" and len(frames) <= 14, frames


@pytest.fixture
def in_trial_2(monkeypatch):
    """Has the second trial's brief name another model."""

    def use(model, attempt=AgentActor.attempt):
        def briefed(actor, brief):
            return attempt(actor, replace(brief, model=model) if brief.trial == 2 else brief)

        monkeypatch.setattr(AgentActor, "attempt", briefed)

    return use


def run(model, **options):
    agent = ReflexionAgent([], model, evaluators=[is_right], verbosity_level=-1, **{"strategy": "feedback"} | options)
    result = agent.run("Go.")
    assert (result.output, result.trials, agent.model) == ("right", 3, model)
    return agent


@pytest.mark.parametrize("strategy", ["feedback", "continue"])
def test_a_hosted_model_is_not_steered_between_a_small_ones_trials(in_trial_2, strategy):
    small, hosted = ScriptedModel(KIND, "wrong", "right"), ScriptedModel(answer("also wrong"))
    in_trial_2(hosted)
    agent = run(ProfiledModel(small, Profile.small(constraint="grammar")), strategy=strategy)
    assert [prompt.startswith(COMPACT) for prompt in system_prompts(small)[1:]] == [True, True]
    assert [prompt.startswith(STANDARD) for prompt in system_prompts(hosted)] == [True]
    assert ["extra_body" in options for options in (*small.options, *hosted.options)] == [True] * 3 + [False]
    assert agent.system_prompt.startswith(COMPACT)


def test_a_small_model_is_steered_between_a_hosted_ones_trials(in_trial_2):
    small, hosted = ScriptedModel(KIND, "also wrong"), ScriptedModel(answer("wrong"), answer("right"))
    in_trial_2(ProfiledModel(small, Profile.small()))
    agent = run(hosted)
    assert agent.result["history"][1]["answer"] == "also wrong"
    assert system_prompts(small)[1].startswith(COMPACT) and system_prompts(hosted)[1].startswith(STANDARD)


def test_a_chosen_style_holds_for_every_model(in_trial_2):
    in_trial_2(hosted := ScriptedModel(answer("also wrong")))
    run(ProfiledModel(ScriptedModel(KIND, "wrong", "right"), Profile.small()), prompt_style="compact")
    assert system_prompts(hosted)[0].startswith(COMPACT)


def test_the_style_follows_a_model_that_is_set_later_but_the_users_own_prompt_stays():
    stock, edited = (ReflexionAgent([], ScriptedModel("")) for _ in range(2))
    edited.prompt_templates["system_prompt"] = "Mine."
    stock.model = edited.model = ProfiledModel(ScriptedModel(""), Profile.small())
    assert stock.system_prompt.startswith(COMPACT) and edited.system_prompt == "Mine."
