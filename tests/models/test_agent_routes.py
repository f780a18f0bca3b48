"""Whole runs of the agent, through real LiteLLM, against a mock of each provider."""

import json

import pytest

from reflexion_agent import ModelError, ReflexionAgent
from reflexion_agent.models import CachedModel
from reflexion_agent.testing import answer
from tests.mock_provider import INPUT_TOKENS, KEY, ROUTES, CutOff, Fault, MockProvider

TASK = "Quote a price for the blue kettle."
CRITERION = "The price is believable and has a currency."
REASON = "the price has no currency"
REFLECTION = "Next time I will say that the price is in euros."

pytestmark = pytest.mark.usefixtures("only_mocks")
every_route = pytest.mark.parametrize("route", ROUTES)


def verdict(passed):
    return json.dumps({"verdicts": [{"criterion": 1, "reason": "fine" if passed else REASON, "passed": passed}]})


TWO_TRIALS = [answer("It costs 31"), verdict(False), REFLECTION, answer("It costs 31 euros"), verdict(True)]


def agent_on(model, **options):
    return ReflexionAgent([], model, **{"success_criteria": CRITERION, "verbosity_level": -1} | options)


@every_route
@pytest.mark.parametrize("stream_outputs", [False, True])
def test_every_roles_request_arrives_with_its_full_text(route, stream_outputs):
    with MockProvider(*TWO_TRIALS) as provider:
        result = agent_on(provider.model(route), stream_outputs=stream_outputs).run(TASK)
    assert (result["output"], result["success"], result["trials"]) == ("It costs 31 euros", True, 2)
    _, judge, reflector, second_actor, _ = texts = [request.text for request in provider.requests]
    assert all(TASK in text and CRITERION in text for text in texts)
    assert "It costs 31" in judge
    assert "It costs 31" in reflector
    assert REASON in reflector
    assert REFLECTION in second_actor
    usage = result["metrics"]["usage"]
    assert {role: usage[role]["calls"] for role in usage} == {"actor": 2, "judge": 2, "reflector": 1}
    assert all(spent["input_tokens"] == spent["calls"] * INPUT_TOKENS for spent in usage.values())


@every_route
@pytest.mark.parametrize(("status", "fix"), [(401, "api_key="), (404, "Check the model id")])
def test_a_bad_key_or_a_retired_id_ends_the_run_after_one_request(route, status, fix):
    with MockProvider(Fault(status, f"No luck with {KEY}.")) as provider, pytest.raises(ModelError) as raised:
        agent_on(provider.model(route), max_trials=5).run(TASK)
    assert len(provider.requests) == 1
    assert ROUTES[route] in str(raised.value)
    assert fix in str(raised.value)
    assert (raised.value.result["stop_reason"], raised.value.result["trials"]) == ("model_error", 0)
    assert KEY not in str(raised.value) + json.dumps(raised.value.result)


def test_a_rate_limit_is_waited_out_in_sight_and_costs_no_trial(caplog):
    with MockProvider(Fault(429, headers={"Retry-After": "0.1"}), answer("31 euros"), verdict(True)) as provider:
        result = agent_on(provider.model("gemini")).run(TASK)
    assert (result["success"], result["trials"]) == (True, 1)
    assert "rate limited (HTTP 429). Trying again in 0.1 s" in caplog.text


def test_a_very_long_wait_ends_the_run_with_the_work_so_far():
    limit = Fault(429, headers={"Retry-After": "7200"})
    with MockProvider(*TWO_TRIALS[:3], limit) as provider, pytest.raises(ModelError, match="7200 s") as raised:
        agent_on(provider.model("anthropic")).run(TASK)
    assert len(provider.requests) == 4
    assert (raised.value.result["output"], raised.value.result["reflections"]) == ("It costs 31", [REFLECTION])


@every_route
def test_a_small_max_tokens_does_not_cut_off_the_judge(route):
    def judge(request):
        return CutOff(verdict(True)[:20]) if request.parameter("max_tokens") == 30 else verdict(True)

    with MockProvider(answer("31 euros"), judge) as provider:
        assert agent_on(provider.model(route, max_tokens=30)).run(TASK)["success"]
    assert provider.requests[0].parameter("max_tokens") == 30


def test_a_judges_own_max_tokens_is_kept_and_named_when_it_cuts():
    with MockProvider(answer("31 euros"), CutOff(verdict(True)[:-3])) as provider:
        result = agent_on(provider.model("openai"), judge_model=provider.model("openai", max_tokens=30)).run(TASK)
    assert provider.requests[1].parameter("max_tokens") == 30
    assert (result["stop_reason"], result["output"]) == ("unjudged", "31 euros")
    assert "max_tokens" in result["error"]


@pytest.mark.parametrize("stream_outputs", [False, True])
def test_a_cached_rerun_of_plain_retry_replays_three_samples_for_nothing(tmp_path, stream_outputs):
    def retrying_agent(seed):
        model = CachedModel(provider.model("openai"), tmp_path / "cache.db", seed=seed)
        return agent_on(model, strategy="retry", max_trials=3, stream_outputs=stream_outputs)

    def answers(result):
        return [trial["answer"] for trial in result["history"]]

    with MockProvider(*(reply for text in "abcdef" for reply in (answer(text), verdict(False)))) as provider:
        agent = retrying_agent(seed=0)
        first, same_agent, new_agent = agent.run(TASK), agent.run(TASK), retrying_agent(seed=0).run(TASK)
        assert len(provider.requests) == 6
        assert answers(retrying_agent(seed=1).run(TASK)) == list("def")
    assert provider.requests[0].body == provider.requests[2].body
    assert answers(first) == answers(same_agent) == answers(new_agent) == list("abc")
    paid, free = first["metrics"], new_agent["metrics"]
    assert (paid["cached_calls"]["actor"], free["cached_calls"]["actor"], free["dollars"]) == (0, 3, 0)
    assert paid["dollars"] > 0
    assert paid["usage"] == free["usage"]
