"""Prices, Claude's prompt cache and the rate limit, through real LiteLLM."""

import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from smolagents import LiteLLMModel, OpenAIModel

from reflexion_agent import Budget, ModelError
from reflexion_agent.core.budget import Meter
from reflexion_agent.core.usage import Usage
from reflexion_agent.models.chat import message
from reflexion_agent.models.metered import RunModels
from reflexion_agent.models.prices import dollars
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.testing import answer, code
from tests.helpers import make_agent, never
from tests.mock_provider import KEY, AnthropicCache, Fault, MockProvider, Said
from tests.models.test_agent_routes import TASK, agent_on
from tests.models.test_routes import HELLO

pytestmark = pytest.mark.usefixtures("only_mocks")

BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"


def retrying(model, **options):
    return agent_on(model, success_criteria=None, evaluators=[never], strategy="retry", **options)


@pytest.mark.parametrize(
    "model_id", [BEDROCK, BEDROCK.replace("/", "/converse/"), "vertex_ai/gemini-2.5-flash", "azure/gpt-4.1-mini"]
)
def test_a_cloud_providers_model_is_priced(model_id):
    model = LiteLLMModel(model_id)
    assert dollars(model, 3000, 500) == pytest.approx(sum(model.client.cost_per_token(model_id, 3000, 500)))
    assert dollars(model, 3000, 500) > 0


def test_the_openai_client_is_priced_like_litellms():
    own = OpenAIModel("gpt-4.1-mini", api_key=KEY)
    assert dollars(own, 3000, 500) == dollars(LiteLLMModel("openai/gpt-4.1-mini"), 3000, 500) > 0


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
    assert expected < dollars(model, 10_000, 7) / 3


def test_a_dollar_budget_that_cannot_be_counted_says_so_once_before_the_first_call(caplog):
    said_before = []
    make_agent(lambda _: said_before.append(caplog.text) or answer(1), budget=Budget(dollars=1)).run("Go.")
    assert "their price is unknown" in said_before[0]
    assert caplog.text.count("is unknown") == 1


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
    assert read[2] == read[4] > 0.9 * written[0]
    assert result.metrics["dollars"] == pytest.approx(dollars(model, 1, 0) * cache.billed + dollars(model, 0, 6 * 7))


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
