"""Prices, Claude's prompt cache and the rate limit, through real LiteLLM."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from smolagents import (
    AmazonBedrockModel,
    AzureOpenAIModel,
    ChatMessage,
    LiteLLMModel,
    LiteLLMRouterModel,
    OpenAIModel,
    TokenUsage,
)

from reflexion_agent import Budget, ModelError
from reflexion_agent.core.budget import Meter
from reflexion_agent.core.usage import Usage
from reflexion_agent.models.chat import message
from reflexion_agent.models.metered import RunModels
from reflexion_agent.models.prices import usage_of
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.testing import answer, code
from tests.helpers import never
from tests.mock_provider import KEY, AnthropicCache, Fault, MockProvider, Said, Verbatim, chunk
from tests.models.test_agent_routes import TASK, agent_on
from tests.models.test_routes import HELLO, on_route

pytestmark = pytest.mark.usefixtures("only_mocks")

BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


def retrying(model, **options):
    return agent_on(model, success_criteria=None, evaluators=[never], strategy="retry", **options)


def list_price(model, read, written):
    return sum(model.client.cost_per_token(model.model_id, read, written))


def cost_of_a_call(model, stream_outputs=False):
    return retrying(model, max_trials=1, stream_outputs=stream_outputs).run(TASK).metrics["dollars"]


either_way = pytest.mark.parametrize("stream_outputs", [False, True])


@either_way
@pytest.mark.parametrize("route", ["gemini", "anthropic", "openai", "gemini/gemini-2.5-pro"])
def test_a_reply_costs_what_litellm_says(route, stream_outputs):
    with MockProvider(answer(1)) as provider:
        model = provider.model(route)
        assert cost_of_a_call(model, stream_outputs) == pytest.approx(list_price(model, 11, 7))


@either_way
@pytest.mark.parametrize(("settings", "times"), [({}, 1), ({"service_tier": "priority"}, 1.75)])
def test_a_service_tier_is_priced_on_either_client(settings, times, stream_outputs):
    with MockProvider(Said(answer(1), usage={"prompt_tokens_details": {"cached_tokens": 0}})) as provider:
        through_litellm = provider.model("openai", **settings)
        own = OpenAIModel("gpt-4.1-mini", api_base=provider.url, api_key=KEY, **settings)
        costs = [cost_of_a_call(model, stream_outputs) for model in (through_litellm, own)]
    assert costs == pytest.approx([times * list_price(through_litellm, 11, 7)] * 2)


@either_way
@pytest.mark.parametrize("route", ["openrouter/a/b", "own client"])
def test_a_replys_own_cost_counts_against_the_budget(route, stream_outputs):
    with MockProvider(Said(answer(1), usage={"cost": 0.5})) as provider:
        result = retrying(on_route(provider, route), budget=Budget(dollars=1), stream_outputs=stream_outputs).run(TASK)
    assert (result.stop_reason, result.metrics["dollars"], len(provider.requests)) == ("budget", 1, 2)


@either_way
@pytest.mark.parametrize(
    ("route", "settings", "dollars"),
    [
        ("ollama", {}, 0),
        ("hosted_vllm/mine", {}, None),
        ("hosted_vllm/free", {"input_cost_per_token": 0, "output_cost_per_token": 0}, 0),
        ("hosted_vllm/rated", {"input_cost_per_token": 1, "output_cost_per_token": 2}, 25),
    ],
)
def test_prices_of_ollama_of_unlisted_models_and_of_a_users_own_rates(route, settings, dollars, stream_outputs):
    with MockProvider(answer(1)) as provider:
        assert cost_of_a_call(provider.model(route, **settings), stream_outputs) == dollars


def unpriced_model(provider, kind):
    if kind != "router":
        return on_route(provider, kind)
    deployment = {"model": "hosted_vllm/routed", "api_base": provider.url, "api_key": KEY}
    return LiteLLMRouterModel("group", [{"model_name": "group", "litellm_params": deployment}], api_base=provider.url)


@pytest.mark.parametrize("kind", ["openrouter/a/b", "own client", "router", "fireworks_ai/foo"])
def test_a_dollar_budget_stops_the_run_at_the_first_reply_with_no_price(kind):
    choice = {"index": 0, "message": {"role": "assistant", "content": answer(1)}, "finish_reason": "stop"}
    usage = {"prompt_tokens": 11, "completion_tokens": 7, "total_tokens": 18}
    with MockProvider(Verbatim({"id": "1", "model": "x", "choices": [choice], "usage": usage})) as provider:
        result = retrying(unpriced_model(provider, kind), budget=Budget(dollars=100)).run(TASK)
    assert (result.stop_reason, result.output, len(provider.requests)) == ("budget", 1, 1)
    assert "price of a call is unknown" in result.error


@pytest.mark.parametrize("route", ["own client", "hosted_vllm/x"])
@pytest.mark.parametrize("pieces", [5, 2])
def test_running_totals_in_a_stream_are_counted_once(route, pieces):
    texts = [answer(1), *" " * (pieces - 1)]
    totals = [{"prompt_tokens": 1000, "completion_tokens": n, "total_tokens": 1000 + n} for n in range(1, pieces + 1)]
    events = [chunk(text, usage=total) for text, total in zip(texts, totals, strict=True)]
    with MockProvider(Verbatim(events=(*events, chunk(None, "stop", usage=totals[-1])))) as provider:
        agent = retrying(on_route(provider, route), max_trials=1, stream_outputs=True)
        spent = agent.run(TASK).metrics["usage"]["actor"]
    assert (spent["input_tokens"], spent["output_tokens"]) == (1000, pieces)
    assert agent.monitor.total_input_token_count == 1000


def test_a_run_on_bedrock_stops_at_its_dollar_budget():
    with MockProvider(Said(code("1"), usage={"inputTokens": 2000})) as provider:
        result = retrying(provider.model(BEDROCK), budget=Budget(dollars=0.005)).run(TASK)
    assert (result.stop_reason, len(provider.requests)) == ("budget", 3)


@pytest.mark.parametrize("stream_outputs", [False, True])
@pytest.mark.parametrize(
    ("route", "usage"),
    [
        ("openai", {"prompt_tokens": 10_000, "prompt_tokens_details": {"cached_tokens": 9_728}}),
        ("anthropic", {"input_tokens": 272, "cache_read_input_tokens": 9_728}),
        ("gemini", {"promptTokenCount": 10_000, "cachedContentTokenCount": 9_728, "totalTokenCount": 10_007}),
    ],
)
def test_cached_tokens_are_priced_as_litellm_prices_them(route, usage, stream_outputs):
    with MockProvider(Said(answer(1), usage=usage)) as provider:
        model = provider.model(route)
        result = retrying(model, max_trials=1, stream_outputs=stream_outputs).run(TASK)
        expected = model.client.completion_cost(model.generate(HELLO).raw, model.model_id)
    assert result.metrics["dollars"] == pytest.approx(expected)
    assert expected < list_price(model, 10_000, 7) / 3


def test_a_run_with_no_model_fails_only_if_one_is_asked_for():
    models = RunModels(Meter(Budget(dollars=1), threading.Event(), spent=Usage(), seconds=0), None)
    with pytest.raises(ModelError, match="The judge needs a model"):
        models.judge(1)


def test_claude_reads_earlier_steps_and_the_fixed_prompt_of_earlier_trials_from_its_cache():
    cache, usages = AnthropicCache(), []

    def claude(request):
        usages.append(cache.usage(request))
        return Said(code("1") if len(usages) % 2 else answer(len(usages)), usage=usages[-1])

    with MockProvider(claude) as provider:
        model = provider.model("anthropic")
        result = agent_on(model, success_criteria=None, evaluators=[never], strategy="feedback", max_trials=3).run(TASK)
    read, written = ([usage[f"cache_{kind}_input_tokens"] for usage in usages] for kind in ("read", "creation"))
    assert read[1] == written[0]
    assert read[4] > read[2] > 0.9 * written[0]
    assert result.metrics["dollars"] == pytest.approx(list_price(model, 1, 0) * cache.billed + list_price(model, 0, 42))


@pytest.mark.parametrize(("route", "mark", "marks"), [(BEDROCK, "cachePoint", 2), ("openai", "cache_control", 0)])
def test_only_claude_is_sent_cache_marks(route, mark, marks):
    with MockProvider("Hello.") as provider:
        ReliableModel(provider.model(route), role="actor", notify=print).generate(HELLO)
    assert str(provider.requests[0].body).count(mark) == marks


@pytest.mark.parametrize(("role", "marks"), [("actor", 2), ("judge", 1)])
def test_claude_on_vertex_is_marked_too_and_a_judges_question_is_not(role, marks):
    sent = []
    model = LiteLLMModel("vertex_ai/claude-haiku-4-5")
    response = model.client.ModelResponse(usage={"prompt_tokens": 1, "completion_tokens": 1})
    model.client = SimpleNamespace(completion=lambda **request: sent.append(request) or response)
    ReliableModel(model, role=role, notify=print).generate(HELLO)
    assert str(sent[0]["messages"]).count("cache_control") == marks


def test_a_gateway_that_refuses_cache_marks_is_asked_without():
    def gateway(request):
        return Fault(400, "cache_control is not permitted") if "ephemeral" in request.text else "Hello."

    with MockProvider(gateway) as provider:
        model = ReliableModel(provider.model("anthropic"), role="actor", notify=print)
        assert [model.generate([message("user", "Hi.")]).content for _ in range(2)] == ["Hello."] * 2
    assert len(provider.requests) == 3


def test_judges_that_share_a_rate_limit_wait_in_turn(monkeypatch):
    now, sleepers, is_crowded = [1000.0], [], threading.Event()

    def sleep(seconds):
        sleepers.append(due := now[0] + seconds)
        if len(sleepers) > 1:
            is_crowded.set()
        is_crowded.wait(0.05)  # Only gives the others the chance to come in.
        now[0] = sleepers.pop() if not is_crowded.is_set() else due

    monkeypatch.setattr("smolagents.utils.time", SimpleNamespace(time=lambda: now[0], sleep=sleep))
    with MockProvider("Yes") as provider, ThreadPoolExecutor(4) as pool:
        shared = provider.model("openai", requests_per_minute=60)
        judges = [ReliableModel(shared, role="judge", notify=print) for _ in range(4)]
        list(pool.map(lambda judge: judge.generate(HELLO), judges))
    assert (now[0], is_crowded.is_set()) == (1003, False)


@pytest.mark.parametrize("name", ["meta-llama/Llama-3.1-8B", "huggingface/a/b", "qwen3:8b", "lemonade/x"])
def test_an_unknown_model_on_the_openai_client_is_unpriced_without_a_look_up_or_a_banner(name, capsys):
    reply = ChatMessage("assistant", "Hi.", token_usage=TokenUsage(11, 7))
    assert usage_of(OpenAIModel(name, api_key=KEY), reply).unpriced_calls == 1
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("kind", "name", "listed"),
    [
        (AmazonBedrockModel, BEDROCK.partition("/")[2], BEDROCK),
        (AzureOpenAIModel, "gpt-4.1-mini", "azure/gpt-4.1-mini"),
    ],
)
def test_a_reply_through_a_clouds_own_client_is_priced(kind, name, listed):
    model = kind(name, client=object())
    reply = ChatMessage("assistant", "Hi.", token_usage=TokenUsage(3000, 500))
    assert usage_of(model, reply).dollars == pytest.approx(list_price(LiteLLMModel(listed), 3000, 500))


@either_way
@pytest.mark.parametrize("route", ["openrouter/a/b", "own client"])
@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.5}}, 0.75),
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": 0, "is_byok": True}, None),
        ({"cost": 0, "is_byok": False}, 0),
    ],
)
def test_what_the_users_own_key_is_charged_behind_openrouter_counts(route, usage, dollars, stream_outputs):
    with MockProvider(Said(answer(1), usage=usage)) as provider:
        assert cost_of_a_call(on_route(provider, route), stream_outputs) == dollars


@pytest.mark.parametrize(("route", "dollars"), [("openrouter/a/b", None), ("openrouter/a/b:free", 0)])
def test_a_zero_in_litellms_stream_is_a_price_only_for_a_free_model(route, dollars):
    with MockProvider(Said(answer(1), usage={"cost": 0})) as provider:
        assert cost_of_a_call(provider.model(route), stream_outputs=True) == dollars
