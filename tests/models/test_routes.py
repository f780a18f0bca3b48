"""Each provider's route, through the real LiteLLM and OpenAI clients."""

import traceback

import pytest
from smolagents import OpenAIModel
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent.core.errors import ModelError
from reflexion_agent.models import CachedModel, choose_model
from reflexion_agent.models.cache import was_cached
from reflexion_agent.models.chat import message, was_cut_off
from reflexion_agent.models.prices import dollars
from reflexion_agent.models.reliable import ATTEMPTS, ReliableModel
from reflexion_agent.models.sample import current_sample
from tests.mock_provider import KEY, ROUTES, CutOff, Fault, HangUp, MockProvider, Silence

HELLO = [message("system", "Be brief."), message("user", "Say hello.")]

pytestmark = pytest.mark.usefixtures("only_mocks")
every_route = pytest.mark.parametrize("route", ROUTES)


class Watched(ReliableModel):
    def __init__(self, model, role="actor", **options):
        self.notices, self.waits = [], []
        super().__init__(model, role=role, notify=self.notices.append, pause=self.waits.append, **options)


@every_route
def test_a_reply_arrives_with_its_tokens_and_finish_reason(route):
    with MockProvider("Hello.", CutOff("Hel")) as provider:
        model = Watched(provider.model(route))
        whole, cut = model.generate(HELLO), model.generate(HELLO)
    assert (whole.content, whole.token_usage.input_tokens, whole.token_usage.output_tokens) == ("Hello.", 11, 7)
    assert (was_cut_off(whole), was_cut_off(cut)) == (False, True)
    assert "Be brief." in provider.requests[0].text
    assert "Say hello." in provider.requests[0].text
    assert "max_retries" not in str(provider.requests[0].body)
    assert provider.requests[0].parameter("temperature") is None


@every_route
def test_a_stream_is_retried_before_its_first_delta(route):
    with MockProvider(Fault(503), "Hello there, reader.") as provider:
        model = Watched(provider.model(route))
        reply = agglomerate_stream_deltas(list(model.generate_stream(HELLO)))
    assert reply.content == "Hello there, reader."
    assert reply.token_usage.output_tokens == 7
    assert (len(provider.requests), len(model.notices)) == (2, 1)


@every_route
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_honoured(route, status):
    with MockProvider(Fault(status, headers={"Retry-After": "17"}), "Hello.") as provider:
        model = Watched(provider.model(route))
        assert model.generate(HELLO).content == "Hello."
    assert model.waits == [17]
    assert "17.0 s" in model.notices[0]


@every_route
@pytest.mark.parametrize("fault", [Fault(429), Fault(500), Fault(529), HangUp()], ids=["429", "500", "529", "hang-up"])
def test_an_outage_gets_only_our_attempts_and_prints_nothing(route, fault, capsys):
    with MockProvider(fault) as provider, pytest.raises(ModelError, match=f"after {ATTEMPTS} attempts"):
        Watched(provider.model(route, num_retries=5)).generate(HELLO)
    assert len(provider.requests) == ATTEMPTS
    assert capsys.readouterr().out == ""


@every_route
def test_a_time_out_is_retried(route):
    with MockProvider(Silence()) as provider, pytest.raises(ModelError, match=r"attempts: .*timed out.*timeout="):
        Watched(provider.model(route, timeout=0.02)).generate(HELLO)


@every_route
@pytest.mark.parametrize(("status", "fix"), [(401, "api_key="), (403, "permissions"), (404, "Check the model id")])
def test_a_lasting_fault_fails_after_one_request_and_shows_no_key(route, status, fix):
    with MockProvider(Fault(status, f"No luck with {KEY}.")) as provider, pytest.raises(ModelError) as raised:
        Watched(provider.model(route)).generate(HELLO)
    assert len(provider.requests) == 1
    assert ROUTES[route] in str(raised.value)
    assert fix in str(raised.value)
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("route", ["gemini", "anthropic", "openai"])
def test_a_missing_key_is_named_and_not_retried(route):
    with MockProvider(Fault(401)) as provider:
        model = Watched(provider.model(route, api_key=None))
        with pytest.raises(ModelError, match=f"Set {route.upper()}_API_KEY") as raised:
            model.generate(HELLO)
    assert model.waits == []
    assert "Traceback" not in str(raised.value)


def test_an_id_with_no_provider_is_explained():
    with MockProvider("Hello.") as provider, pytest.raises(ModelError, match="provider/name"):
        Watched(provider.model("no-such-thing")).generate(HELLO)


@every_route
def test_the_actors_limits_do_not_reach_the_judge(route):
    with MockProvider("Hello.") as provider:
        model = provider.model(route, max_tokens=50, stop=["END"])
        for each in (Watched(model), Watched(model, "judge"), Watched(model, "judge", keep_limits=True)):
            each.generate(HELLO)
    actor, judge, own_judge = ((sent.parameter("max_tokens"), sent.parameter("stop")) for sent in provider.requests)
    assert actor == own_judge == (50, ["END"])
    assert judge[0] is None or judge[0] >= 4096
    assert judge[1] is None
    assert model.kwargs == {"max_tokens": 50, "stop": ["END"]}


@every_route
def test_a_calls_temperature_beats_the_constructors(route):
    with MockProvider("Hello.") as provider:
        model = Watched(provider.model(route, temperature=0.2))
        model.generate(HELLO, temperature=0.9)
        model.generate(HELLO)
    assert [sent.parameter("temperature") for sent in provider.requests] == [0.9, 0.2]


@pytest.mark.parametrize("model_id", ["gemini/gemini-3.8-flash", "anthropic/claude-haiku-5-5", "openai/gpt-6-luna"])
def test_parameters_that_litellm_refuses_are_dropped(model_id):
    with MockProvider("Hello.</code>And more.") as provider:
        model = Watched(provider.model(model_id))
        replies = [model.generate(HELLO, stop_sequences=["</code>"], temperature=0.3, seed=4) for _ in range(2)]
    assert [reply.content for reply in replies] == ["Hello.", "Hello."]
    assert [sent.parameter("temperature") for sent in provider.requests] == [None, None]
    assert sum("temperature" in notice for notice in model.notices) == 1


def test_a_stop_that_the_server_refuses_is_applied_by_us():
    def refuse_stop(request):
        return Fault(400, "Unsupported parameter: 'stop'.") if request.parameter("stop") else "Hello.</code>And more."

    with MockProvider(refuse_stop) as provider:
        model = Watched(provider.model("openai"))
        streamed = agglomerate_stream_deltas(list(model.generate_stream(HELLO, stop_sequences=["</code>"])))
        whole = model.generate(HELLO, stop_sequences=["</code>"])
    assert streamed.content == whole.content == "Hello."
    assert streamed.token_usage.output_tokens == 7
    assert len(provider.requests) == 3


def test_a_fixed_seed_does_not_make_every_trial_the_same_sample():
    with MockProvider("Hello.") as provider:
        model = Watched(provider.model("ollama", seed=5))
        for trial in (1, 2, 3, 2):
            label = current_sample.set(f"trial {trial} actor call 1")
            model.generate(HELLO)
            current_sample.reset(label)
    first, second, third, second_again = (sent.parameter("seed") for sent in provider.requests)
    assert first == 5
    assert len({first, second, third}) == 3
    assert second_again == second


def test_a_chosen_ollama_model_asks_for_a_roomy_window_and_the_seed():
    with MockProvider("Hello.") as provider:
        Watched(choose_model("ollama_chat/x", api_base=provider.url, seed=3)).generate(HELLO)
    assert [provider.requests[0].parameter(name) for name in ("num_ctx", "seed")] == [16_384, 3]


def test_the_openai_client_is_copied_without_its_own_retries():
    with MockProvider(Fault(500)) as provider:
        own = OpenAIModel("gpt-4.1-mini", api_base=provider.url, api_key=KEY)
        model = Watched(own)
        with pytest.raises(ModelError, match="HTTP 500"):
            model.generate(HELLO)
    assert len(provider.requests) == ATTEMPTS
    assert (own.client.max_retries, own.retryer.max_attempts) == (2, 3)
    assert model.rate_limiter.limiter is own.rate_limiter


def test_a_model_inside_a_cache_is_tuned_too_and_its_key_is_not_stored(tmp_path):
    with MockProvider(Fault(429), CutOff("Hel")) as provider:
        own = provider.model("openai", max_tokens=50)
        first = Watched(CachedModel(own, tmp_path / "cache.db"), "judge")
        first.generate(HELLO)
        rotated = provider.model("openai", max_tokens=50, api_key="another-key-41c9e2")
        again = Watched(CachedModel(rotated, tmp_path / "cache.db"), "judge").generate(HELLO)
    assert (len(provider.requests), len(first.waits)) == (2, 1)
    assert provider.requests[1].parameter("max_tokens") is None
    assert was_cached(again)
    assert was_cut_off(again)
    assert own.kwargs == {"max_tokens": 50}
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize("route", ["gemini", "anthropic", "openai"])
def test_prices_agree_with_litellms_own_sums(route):
    with MockProvider("unused") as provider:
        model = Watched(provider.model(route))
    expected = sum(model.client.cost_per_token(ROUTES[route], prompt_tokens=3000, completion_tokens=500))
    assert dollars(model, 3000, 500) == pytest.approx(expected)
    assert expected > 0


def test_a_long_prompt_is_priced_at_its_tier():
    with MockProvider("unused") as provider:
        model = provider.model("gemini/gemini-2.5-pro")
    expected = sum(model.client.cost_per_token(model.model_id, prompt_tokens=300_000, completion_tokens=500))
    assert dollars(model, 300_000, 500) == pytest.approx(expected)
    assert expected > 100 * dollars(model, 3000, 5)


def test_prices_of_ollama_of_unlisted_models_and_of_a_users_own_rates():
    with MockProvider("unused") as provider:
        assert dollars(provider.model("ollama"), 10, 10) == 0.0
        assert dollars(provider.model("openai/my-own-model"), 10, 10) is None
        assert dollars(provider.model("hosted_vllm/gpt-4.1-mini"), 10, 10) is None
        assert dollars(provider.model("openai/mine", input_cost_per_token=1, output_cost_per_token=2), 10, 5) == 20
