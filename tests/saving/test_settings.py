import json

import pytest
from smolagents import CodeAgent, LiteLLMModel, LocalPythonExecutor

from reflexion_agent import Budget, LocalModel, Profile, ReflexionAgent, Strategy
from reflexion_agent.extending import Feedback
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, answer
from tests.helpers import make_agent, never

SETTINGS = {
    "max_trials": 2,
    "max_reflections": 1,
    "max_steps": 3,
    "success_criteria": ["At most 5 words."],
    "reflection_prompt_template": "{task} {error}",
    "strategy": Feedback("warm", temperatures=(0.1, 0.8)),
    "patience": 2,
    "instructions": "Be brief.",
    "code_block_tags": ("<py>", "</py>"),
    "prompt_style": "compact",
    "track_metrics": False,
}


def test_settings_survive_json_and_overrides_spare_managed_agents():
    worker = CodeAgent([], LocalModel(), name="worker", description="Works.")
    agent = ReflexionAgent(
        [], LocalModel(), judge_model=LocalModel(), budget=Budget(calls=9), managed_agents=[worker], **SETTINGS
    )
    loaded = ReflexionAgent.from_dict(json.loads(json.dumps(agent.to_dict())), max_trials=7)
    assert {name: getattr(loaded, name) for name in SETTINGS} == SETTINGS | {"max_trials": 7}
    assert loaded.budget["calls"] == 9
    assert isinstance(loaded.judge_model, LocalModel)
    assert loaded.system_prompt == agent.system_prompt


def test_it_loads_as_a_managed_agent_and_from_a_folder(tmp_path):
    worker = ReflexionAgent([], LocalModel(), max_trials=2, name="worker", description="Works.")
    manager = CodeAgent([], LocalModel(), managed_agents=[worker])
    assert CodeAgent.from_dict(manager.to_dict()).managed_agents["worker"].max_trials == 2
    worker.save(tmp_path)
    assert ReflexionAgent.from_folder(tmp_path).max_trials == 2


@pytest.mark.parametrize(
    "unsaved", [{"evaluators": [never]}, {"executor": LocalPythonExecutor([])}], ids=["check", "sandbox"]
)
def test_a_check_or_a_sandbox_is_never_lost_silently(unsaved):
    saved = make_agent("unused", reflection_model=None, max_trials=1, **unsaved).to_dict()
    model = ScriptedModel(answer("x"))
    with pytest.raises(ValueError, match=f"Pass {next(iter(unsaved))}="):
        ReflexionAgent.from_dict(saved, model=model)
    assert ReflexionAgent.from_dict(saved, model=model, **unsaved).run("Go.").output == "x"


@pytest.mark.parametrize("name", ["store", "lessons"])
def test_a_file_that_was_set_as_an_attribute_is_saved(tmp_path, name):
    agent = ReflexionAgent([], LocalModel())
    setattr(agent, name, tmp_path / "kept.db")
    assert getattr(ReflexionAgent.from_dict(agent.to_dict()), name).path == tmp_path / "kept.db"


def test_a_strategy_of_the_users_own_must_be_passed_again():
    class Feedback(Strategy):
        pass

    saved = ReflexionAgent([], LocalModel(), strategy=Feedback("mine")).to_dict()
    with pytest.raises(ValueError, match="Pass strategy="):
        ReflexionAgent.from_dict(saved)


def test_the_stronger_model_is_saved_without_its_key():
    stronger = LiteLLMModel("openai/large", api_key="sk-" + "x7" * 20)
    saved = json.dumps(ReflexionAgent([], LocalModel(), escalate_to=stronger, escalate_after=2).to_dict())
    loaded = ReflexionAgent.from_dict(json.loads(saved))
    assert (loaded.escalate_to.model_id, loaded.escalate_after) == ("openai/large", 2) and "x7x7" not in saved


@pytest.mark.parametrize(("chosen", "is_standard"), [(None, True), ("compact", False)])
@pytest.mark.parametrize("role", ["model", "escalate_to"])
def test_only_a_prompt_style_that_the_user_chose_is_kept(tmp_path, role, chosen, is_standard):
    ReflexionAgent([], LocalModel(), prompt_style=chosen, max_trials=2, strategy="retry").save(tmp_path)
    large, small = ScriptedModel(answer("x")), ProfiledModel(ScriptedModel("x"), Profile.small())
    loaded = ReflexionAgent.from_folder(tmp_path, **{"model": small, role: large}, evaluators=[never], max_steps=2)
    loaded.run("Go.")
    assert ("You are an expert assistant" in large.prompts[0]) is is_standard


def test_the_users_own_templates_are_saved():
    templates = CodeAgent([], LocalModel()).prompt_templates | {"system_prompt": "Be a pirate."}
    saved = ReflexionAgent([], LocalModel(), prompt_templates=templates).to_dict()
    assert ReflexionAgent.from_dict(saved, model=ScriptedModel("x")).system_prompt == "Be a pirate."
