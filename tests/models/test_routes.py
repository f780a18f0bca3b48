"""Each provider's route, through the real LiteLLM and OpenAI clients."""

import traceback

import pytest
from smolagents import FinalAnswerTool, OpenAIModel
from smolagents.models import agglomerate_stream_deltas

from reflexion_agent import CachedModel, ModelError, ReflexionAgent, choose_model
from reflexion_agent.models.chat import message, was_cut_off
from reflexion_agent.models.reliable import ATTEMPTS, ReliableModel
from reflexion_agent.testing import answer
from tests.helpers import never
from tests.mock_provider import KEY, ROUTES, CutOff, Fault, HangUp, MockProvider, Silence, Verbatim, chunk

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
    with MockProvider(answer(1)) as provider:
        options = {"evaluators": [never], "strategy": "retry", "max_trials": 3, "verbosity_level": -1}
        for _ in range(2):
            ReflexionAgent([], provider.model("ollama", seed=5), **options).run("Go.")
    seeds = [sent.parameter("seed") for sent in provider.requests]
    assert (seeds[0], len(set(seeds)), seeds[3:]) == (5, 3, seeds[:3])


def test_a_chosen_ollama_model_asks_for_a_roomy_window_and_the_seed():
    with MockProvider("Hello.") as provider:
        Watched(choose_model("ollama_chat/x", api_base=provider.url, seed=3)).generate(HELLO)
    assert [provider.requests[0].parameter(name) for name in ("num_ctx", "seed")] == [16_384, 3]


def test_the_openai_client_is_copied_without_its_own_retries():
    with MockProvider(Fault(500)) as provider:
        own = OpenAIModel("gpt-4.1-mini", api_base=provider.url, api_key=KEY)
        with pytest.raises(ModelError, match="HTTP 500"):
            Watched(own).generate(HELLO)
    assert len(provider.requests) == ATTEMPTS
    assert (own.client.max_retries, own.retryer.max_attempts) == (2, 3)


def test_a_model_inside_a_cache_is_tuned_too_and_its_key_is_not_stored(tmp_path):
    with MockProvider(Fault(429), "Hello.") as provider:
        own = provider.model("openai", max_tokens=50)
        first = Watched(CachedModel(own, tmp_path / "cache.db"), "judge")
        first.generate(HELLO)
        rotated = provider.model("openai", max_tokens=50, api_key="another-key-41c9e2")
        again = Watched(CachedModel(rotated, tmp_path / "cache.db"), "judge").generate(HELLO)
    assert (len(provider.requests), len(first.waits)) == (2, 1)
    assert provider.requests[1].parameter("max_tokens") is None
    assert (again.cached, again.content) == (True, "Hello.")
    assert own.kwargs == {"max_tokens": 50}
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


def on_route(provider, route):
    return OpenAIModel("x", api_base=provider.url, api_key=KEY) if route == "own client" else provider.model(route)


def said(model, streamed, **options):
    if streamed:
        return agglomerate_stream_deltas(list(model.generate_stream(HELLO, **options)))
    return model.generate(HELLO, **options)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("route", "error"),
    [
        *((route, {"code": 502, "message": "Upstream."}) for route in ("own client", "openrouter/a/b", "gemini")),
        *((route, {"type": "server_error", "message": "Busy."}) for route in ("own client", "openai", "hosted_vllm/x")),
    ],
)
def test_an_error_inside_a_200_is_retried(route, error, streamed):
    with MockProvider(Verbatim({"error": error}), "Hello.") as provider:
        model = Watched(on_route(provider, route))
        assert (said(model, streamed).content, len(model.waits)) == ("Hello.", 1)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_lasting_error_inside_a_200_is_named_and_not_retried(streamed):
    refusal = Verbatim({"error": {"code": 401, "message": f"{KEY} has expired."}})
    with MockProvider(refusal) as provider, pytest.raises(ModelError, match=r"(?s)api_key=.*has expired") as raised:
        said(Watched(on_route(provider, "own client")), streamed)
    assert len(provider.requests) == 1
    assert KEY not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("route", ["own client", "openrouter/a/b"])
def test_a_402_is_retried_only_if_it_names_a_wait(route):
    with MockProvider(Fault(402, headers={"Retry-After": "3"}), "Hello.", Fault(402)) as provider:
        model = Watched(on_route(provider, route))
        assert model.generate(HELLO).content == "Hello."
        with pytest.raises(ModelError, match="out of credit"):
            model.generate(HELLO)
    assert model.waits == [3]


@pytest.mark.parametrize("route", ["own client", "openai"])
@pytest.mark.parametrize(
    "events",
    [
        (chunk(""), {"error": {"code": 503, "message": "Busy."}}),
        (chunk(""),),
        (chunk("<think>Hm"), {"error": {"a": 1}}),
    ],
    ids=["an error", "an end", "an error in its thinking"],
)
def test_a_stream_that_fails_before_any_text_is_retried(route, events):
    with MockProvider(Verbatim(events=events), "Hello.") as provider:
        model = Watched(on_route(provider, route))
        assert (said(model, streamed=True).content, len(model.waits)) == ("Hello.", 1)


@pytest.mark.parametrize(
    ("route", "complaint"),
    [
        ("gemini", 'quotaId: GenerateRequestsPerDayPerProjectPerModel-FreeTier, "retryDelay": "12s"'),
        ("openrouter/a/b", "Rate limit exceeded: free-models-per-day."),
    ],
)
def test_a_daily_quota_is_named_and_not_retried(route, complaint):
    with MockProvider(Fault(429, complaint)) as provider, pytest.raises(ModelError, match="daily quota") as raised:
        Watched(provider.model(route)).generate(HELLO)
    assert (len(provider.requests), "requests_per_minute" in str(raised.value)) == (1, False)


def test_a_quota_by_the_minute_is_waited_out():
    complaint = "quotaId: GenerateRequestsPerMinutePerProjectPerModel-FreeTier"
    with MockProvider(Fault(429, complaint), "Hello.") as provider:
        assert Watched(provider.model("gemini")).generate(HELLO).content == "Hello."


def test_a_refusal_of_any_tool_choice_ends():
    with MockProvider(Fault(400, "tool_choice is not supported")) as provider, pytest.raises(ModelError):
        Watched(provider.model("openai")).generate(HELLO, tools_to_call_from=[FinalAnswerTool()])
    assert [sent.body["tool_choice"] for sent in provider.requests] == ["required", "auto"]


@pytest.mark.parametrize("route", ["own client", "openai"])
def test_a_key_in_the_address_is_not_shown(route):
    secret = f"address-{len(route)}-4be19c07"
    with MockProvider(Fault(401, f"me:{secret} is wrong")) as provider, pytest.raises(ModelError) as raised:
        provider.url = provider.url.replace("//", f"//me:{secret}@")
        Watched(on_route(provider, route)).generate(HELLO)
    assert secret not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("route", ["own client", "openrouter/a/b"])
def test_an_error_in_a_choice_is_retried_and_an_empty_one_beside_a_reply_is_not(route):
    def body(text, **more):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"} | more
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        return Verbatim({"choices": [choice], "usage": usage, "error": {"message": "", "code": None}})

    with MockProvider(body("Hel", finish_reason="error", error={"code": 502}), body("Hello.")) as provider:
        model = Watched(on_route(provider, route))
        assert (model.generate(HELLO).content, len(model.waits)) == ("Hello.", 1)
