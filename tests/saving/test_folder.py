import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from smolagents import CodeAgent, tool

from reflexion_agent import LocalModel, ReflexionAgent
from reflexion_agent.extending import Feedback, Reflect, Retry, Revise
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools.wrappers import guard_of
from tests.helpers import is_right, make_agent
from tests.mock_provider import KEY, MockProvider


@tool
def trial_number() -> int:
    """Which trial this is."""
    import reflexion_agent

    return reflexion_agent.current_trial().number


def test_reflections_are_kept_and_guide_the_next_run(tmp_path):
    agent = make_agent(answer("wrong"), answer("right"), evaluators=[is_right])
    agent.run("Go.")
    agent.save(tmp_path)
    model = ScriptedModel(answer("right"))
    loaded = ReflexionAgent.from_folder(tmp_path, model=model, reflection_model=None, evaluators=[is_right])
    assert loaded.reflections == ["Reflection 1."]
    loaded.run("Again.", reset=False)
    assert "Reflection 1." in model.prompts[0]


def test_the_app_runs_the_agent_and_makes_no_public_link(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    launches = []
    monkeypatch.setattr("gradio.Blocks.launch", lambda _, **options: launches.append(options["share"]))
    with MockProvider(code("final_answer(trial_number())")) as provider:
        ReflexionAgent([trial_number], provider.model("openai/gpt-4.1-mini"), name="counter").save(tmp_path)
        app = runpy.run_path(str(tmp_path / "app.py"), run_name="__main__")
        assert (launches, app["agent_counter"].run("Go.").output) == ([False], 1)
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())


def requirements(folder):
    return [line for line in (folder / "requirements.txt").read_text().splitlines() if not line.startswith("#")]


def test_requirements_name_only_installed_packages_and_a_wheel_of_this_code(tmp_path):
    saved, site = tmp_path / "saved", tmp_path / "site"
    imports = ["yaml", "os.path", "*"]
    ReflexionAgent([trial_number], LocalModel(), additional_authorized_imports=imports).save(saved)
    (wheel,) = saved.glob("*.whl")
    assert requirements(saved) == [f"./{wheel.name}[local]", "smolagents[gradio]", "PyYAML"]

    shutil.unpack_archive(wheel, site, "zip")
    program = "import app, reflexion_agent; print(reflexion_agent.__file__, *app.agent.tools)"
    environment = os.environ | {"PYTHONPATH": str(site)}
    done = subprocess.run([sys.executable, "-c", program], cwd=saved, env=environment, capture_output=True, text=True)
    assert str(site) in done.stdout and "trial_number" in done.stdout, done.stderr


def test_a_plain_manager_is_not_given_our_name_to_install(tmp_path):
    worker = ReflexionAgent([trial_number], LocalModel(), name="worker", description="Works.")
    CodeAgent([], LocalModel(), managed_agents=[worker]).save(tmp_path)
    assert requirements(tmp_path) == ["smolagents"]


def test_an_app_does_not_start_without_its_checks(tmp_path):
    ReflexionAgent([], LocalModel(), evaluators=[is_right]).save(tmp_path)
    with pytest.raises(ValueError, match="Pass evaluators="):
        runpy.run_path(str(tmp_path / "app.py"))


def test_an_agent_saved_by_the_first_release_loads(tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "fixture" / "version-1.zip", tmp_path)
    agent = ReflexionAgent.from_folder(tmp_path, model=ScriptedModel(code("final_answer(capital('Peru'))")))
    assert (agent.max_trials, agent.budget["calls"], agent.reflections) == (2, 9, [])
    assert agent.strategy == Feedback("warm", temperatures=(0.1, 0.8))
    assert (agent.judge_model.model_id, agent.managed_agents["worker"].max_trials) == ("openai/gpt-4.1", 4)
    result = agent.run("What is the capital of Peru?")
    assert (result.success, result.output) == (True, "Lima")


def test_an_agent_saved_with_repair_or_with_flags_loads_and_says_what_changed(tmp_path, caplog):
    shutil.unpack_archive(Path(__file__).parent / "fixture" / "version-2.zip", tmp_path)
    agent = ReflexionAgent.from_folder(tmp_path, model=ScriptedModel(code("final_answer(capital('Peru'))")))
    assert (agent.strategy, agent.reflections, agent.budget["calls"]) == ("feedback", ["Be brief."], 9)
    assert guard_of(agent.tools["capital"]).kind == "once"
    assert {name: getattr(each, "strategy", None) for name, each in agent.managed_agents.items()} == {
        "repair": "feedback",
        "bare": Retry("bare", notice="Try again."),
        "tidies": Feedback("tidies"),
        "reflects": Reflect("reflects", temperatures=(0.1, 0.8)),
        "revises": Revise("revises"),
        "plain": None,
    }
    assert ['"repair"' in message for message in caplog.messages] == [True, False, True]
    assert agent.run("What is the capital of Peru?").output == "Lima"
