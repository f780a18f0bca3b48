"""Profiles: whose a model gets, and what a server is sent under one."""

import json

import pytest
from smolagents import tool

from reflexion_agent import LocalModel, Profile, ReflexionAgent
from reflexion_agent.core.profiles import JudgeMarks
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.testing import ScriptedModel, answer
from tests.evaluators.judge.scripted import odds, shows_a_decoy
from tests.helpers import make_agent, never
from tests.mock_provider import MockProvider

ANSWER = 'Observation: the moon\'s "pull".'


@tool
def look_up(topic: str) -> str:
    """Finds a fact.

    Args:
        topic: What to find.
    """
    return f"The moon causes {topic}."


def run(route, constraint, call, **options):
    with MockProvider(call, ANSWER) as server:
        model = ProfiledModel(server.model(route), Profile.small(constraint=constraint))
        result = ReflexionAgent([look_up], model, verbosity_level=-1, **options).run("Explain tides.")
    first, second = server.requests
    assert result.output == ANSWER and "The moon causes tides." in second.text and "reply with just that" in first.text
    assert second.parameter("stop") == ["</code>"]
    return first.body, second.body


@pytest.mark.parametrize("streamed", [False, True])
def test_a_llama_cpp_server_is_sent_the_grammar(streamed):
    first, second = run("openai/small", "grammar", "<code>\nprint(look_up('tides'))\n", stream_outputs=streamed)
    assert '"look_up("' in first["grammar"] and second["grammar"].startswith("root ::=") and "dialect" not in first


def test_ollama_is_held_to_a_schema_for_the_first_call():
    first, second = run("ollama", "json_schema", json.dumps({"name": "look_up", "arguments": {"topic": "tides"}}))
    assert first["format"]["anyOf"][0]["properties"]["name"] == {"const": "look_up"}
    assert not second.get("format") and "grammar" not in json.dumps([first, second])


def test_any_other_server_is_steered_by_words_alone():
    first, _ = run("openai/small", "none", "<code>\nprint(look_up('tides'))\n")
    assert not first.keys() & {"grammar", "response_format"}


@pytest.mark.parametrize(("pass_from", "stop_reason"), [(1, "passed"), (3, "unjudged")])
def test_a_judge_is_held_to_its_own_marks(pass_from, stop_reason):
    judge = ScriptedModel(lambda prompt: odds(-5 if shows_a_decoy(prompt) else 2))
    judge = ProfiledModel(judge, Profile.small(judge_marks=JudgeMarks(fail_below=0, pass_from=pass_from)))
    actor = ProfiledModel(ScriptedModel("Hello."), Profile.small())
    agent = ReflexionAgent([], actor, judge_model=judge, success_criteria="It is polite.", verbosity_level=-1)
    assert agent.run("Greet me.").stop_reason == stop_reason


def test_only_a_model_that_was_measured_has_judge_marks():
    assert LocalModel().profile.judge_marks != LocalModel("HuggingFaceTB/SmolLM2-1.7B-Instruct").profile.judge_marks
    for name in ("some.gguf", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        assert LocalModel(name).profile.judge_marks is None and LocalModel(name).profile.takes_decoy_test


def test_a_local_models_own_profile_is_saved_with_it():
    model = LocalModel("some.gguf", profile=Profile(judge_marks=JudgeMarks(fail_below=0, pass_from=1)))
    assert LocalModel.from_dict(json.loads(json.dumps(model.to_dict()))).profile == model.profile


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Profile(constraint="gbnf"), "grammar, json_schema, none"),
        (lambda: JudgeMarks(fail_below=2, pass_from=1), "must not be above"),
        (lambda: ProfiledModel(ScriptedModel(""), "small"), "must be a Profile"),
    ],
)
def test_a_bad_profile_is_refused_at_once(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


def test_a_small_reflector_behind_a_server_is_sent_its_stop_and_grammar():
    with MockProvider("Next time, count.") as server:
        reflector = ProfiledModel(server.model("openai/small"), Profile.small(constraint="grammar", wordy=True))
        make_agent(answer(1), evaluators=[never], reflection_model=reflector, max_trials=2).run("Go.")
    assert server.requests[0].parameter("stop") and server.requests[0].body["grammar"].startswith("root ::=")
