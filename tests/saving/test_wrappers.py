import json

import pytest
from smolagents import CodeAgent, LiteLLMModel, tool

from reflexion_agent import LocalModel, Profile, ReflexionAgent
from reflexion_agent.core.profiles import DEFAULT, profile_of
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, code
from reflexion_agent.tools import checked, deferred, files_only, once, read_only, recorded, reused
from reflexion_agent.tools.wrappers import guard_of
from tests.helpers import capital


@pytest.fixture(params=["dict", "folder"])
def reload(request, tmp_path):
    def through(agent, **again):
        if request.param == "dict":
            return ReflexionAgent.from_dict(json.loads(json.dumps(agent.to_dict())), **again)
        agent.save(tmp_path / "saved")
        return ReflexionAgent.from_folder(tmp_path / "saved", **again)

    return through


@tool
@once
def append(path: str) -> str:
    """Adds a line.

    Args:
        path: To this file.
    """
    import pathlib

    file = pathlib.Path(path)
    file.write_text(file.read_text() + "line\n")
    return "Added."


def kind(agent):
    return guard_of(agent.tools["capital"]).kind


@pytest.mark.parametrize("wrap", [once, reused, deferred, recorded, read_only, files_only])
def test_a_tool_keeps_its_wrapper(reload, wrap):
    agent = ReflexionAgent([wrap(capital)], LocalModel())
    loaded = reload(agent)
    assert kind(loaded) == kind(agent) == wrap.__name__
    assert "Lima" in loaded.tools["capital"]("Peru")


def test_a_loaded_agent_does_an_effect_once(reload, tmp_path):
    (log := tmp_path / "log").touch()
    agent = ReflexionAgent([append], LocalModel(), success_criteria="At most 1 word.", strategy="retry", max_trials=2)
    model = ScriptedModel(code(f"append({str(log)!r})\nfinal_answer('two words')"))
    assert (reload(agent, model=model).run("Go.").trials, log.read_text()) == (2, "line\n")


def test_a_bare_tool_passed_again_gets_its_wrapper_and_a_wrapped_one_keeps_its_own(reload):
    agent = ReflexionAgent([once(capital)], LocalModel())
    assert kind(reload(agent, tools=[capital])) == "once"
    assert kind(reload(agent, tools=[reused(capital)])) == "reused"


def test_a_key_must_be_passed_again(reload):
    keyed = once(capital, key=lambda country: country)
    agent = ReflexionAgent([keyed], LocalModel())
    for again in ({}, {"tools": [capital]}):
        with pytest.raises(ValueError, match=r"capital was wrapped in once.*Pass tools="):
            reload(agent, **again)
    assert reload(agent, tools=[keyed]).tools["capital"] is keyed


def test_a_tools_checks_are_never_lost_silently(reload):
    guarded = checked(deferred(capital), country="At most 2 words.")
    agent = ReflexionAgent([guarded], LocalModel())
    for again in ({}, {"tools": [capital]}, {"tools": [deferred(capital)]}):
        with pytest.raises(ValueError, match=r"capital was wrapped in checked.*Pass tools="):
            reload(agent, **again)
    assert reload(agent, tools=[guarded]).tools["capital"] is guarded


@pytest.mark.parametrize("worker", [CodeAgent, ReflexionAgent])
def test_managed_agents_keep_theirs(reload, worker):
    def managing(wrapped):
        staff = [worker([wrapped], LocalModel(), name="worker", description="Works.")]
        return ReflexionAgent([], LocalModel(), managed_agents=staff), staff

    assert kind(reload(managing(deferred(capital))[0]).managed_agents["worker"]) == "deferred"
    agent, staff = managing(once(capital, key=lambda country: country))
    with pytest.raises(ValueError, match="with a key"):
        reload(agent)
    assert list(reload(agent, managed_agents=staff).managed_agents.values()) == staff


def test_a_profile_stays_with_its_model_and_goes_to_no_other(reload):
    small, terse = Profile.small(constraint="grammar"), Profile.small(reflection_tokens=7)
    model = ProfiledModel(LiteLLMModel("openai/small"), small)
    agent = ReflexionAgent([], model, judge_model=LocalModel(profile=terse))
    loaded = reload(agent)
    assert (type(loaded.model), loaded.model.profile, loaded.judge_model.profile) == (ProfiledModel, small, terse)
    assert profile_of(reload(agent, model=LiteLLMModel("openai/small")).model) == small
    assert profile_of(reload(agent, model=LiteLLMModel("openai/large")).model) == DEFAULT
    assert agent.model is model
