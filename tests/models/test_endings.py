"""Replies that think, stop early or do not end by themselves, through real clients."""

import json
from contextlib import suppress

import pytest
from smolagents import OpenAIModel, ToolCallingAgent, tool

from reflexion_agent import ModelError, Reflexion, ReflexionAgent
from reflexion_agent.models import CachedModel
from reflexion_agent.models.chat import ending_of
from reflexion_agent.models.failures import diagnose
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.testing import ScriptedModel, answer, cut_off
from tests.helpers import is_right, make_agent
from tests.mock_provider import KEY, CutOff, Fault, MockProvider, Said, Verbatim, chunk, honouring_stop
from tests.models.test_agent_routes import CRITERION, TASK, agent_on, verdict
from tests.models.test_routes import HELLO, on_route

pytestmark = pytest.mark.usefixtures("only_mocks")
either_way = pytest.mark.parametrize("stream_outputs", [False, True])

SPOILT = [
    ("openai", Said("Yes", "content_filter"), "filtered"),
    ("openai", Said("Yes", extras={"refusal": "I cannot help."}), "refused"),
    ("openai", Said("Yes", "error"), "cut_off"),
    ("anthropic", Said("Yes", "refusal"), "filtered"),
    ("gemini", Said("Yes", "SAFETY"), "filtered"),
    ("bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0", Said("Yes", "guardrail_intervened"), "filtered"),
]


def judged_by(judge, text="31 euros"):
    return agent_on(ScriptedModel(answer(text)), judge_model=judge, max_trials=1).run(TASK)


@pytest.mark.parametrize(("route", "said", "ending"), SPOILT)
def test_a_verdict_that_did_not_end_by_itself_is_no_pass_and_is_not_cached(route, said, ending, tmp_path):
    with MockProvider(said) as provider:
        assert judged_by(provider.model(route)).stop_reason == "unjudged"
        provider.requests.clear()
        for _ in range(2):
            model = ReliableModel(CachedModel(provider.model(route), tmp_path / "cache.db"), role="judge", notify=print)
            assert ending_of(model.generate(HELLO)) == ending
    assert len(provider.requests) == 2


def test_a_reflection_holds_no_thinking():
    reflector = ScriptedModel("Hmm, musing.\n</think>\nCheck the units.")
    agent = make_agent(answer("wrong"), answer("right"), evaluators=[is_right], reflection_model=reflector)
    assert agent.run("Go.").reflections == ["Check the units."]


@either_way
@pytest.mark.parametrize(
    ("route", "said", "cause"),
    [
        ("anthropic", Said(None, "refusal"), "refused"),
        ("openai", Said(answer(1), "content_filter"), "filter"),
        ("openai", Said(None, "length", extras={"reasoning_content": "Hmm"}), "max_tokens"),
        ("ollama", CutOff(f"Perhaps {answer(1)} or"), "max_tokens"),
        ("gemini", Said(None), "empty"),
    ],
)
def test_useless_replies_end_the_run_soon_and_name_the_cause(route, said, cause, stream_outputs):
    with MockProvider(said) as provider, pytest.raises(ModelError, match=cause) as raised:
        agent_on(provider.model(route, max_tokens=1000), stream_outputs=stream_outputs).run(TASK)
    assert raised.value.result["metrics"]["usage"]["actor"]["calls"] == len(provider.requests) <= 6


@either_way
@pytest.mark.parametrize("route", ["openai", "ollama"])
@pytest.mark.parametrize("rambling", ["\nObservation: 1", "\n\nThought: Again.\n<code>final_answer(2"])
def test_a_step_is_run_if_only_what_follows_its_code_is_cut_off(route, rambling, stream_outputs):
    with MockProvider(CutOff(f"Thought: Go.\n{answer(1)}{rambling}")) as provider:
        result = agent_on(provider.model(route), success_criteria=None, stream_outputs=stream_outputs).run(TASK)
    assert (result.output, len(provider.requests)) == (1, 1)


def test_useless_replies_that_are_not_in_a_row_end_nothing():
    assert make_agent(*[None, None, None, "<code>1</code>"] * 2, answer(2)).run("Go.").output == 2


@either_way
def test_a_server_that_stops_inside_reasoning_is_asked_again_without_stops(stream_outputs):
    def vllm(request):
        return Said(None if request.parameter("stop") else answer(4), extras={"reasoning_content": "Perhaps"})

    with MockProvider(vllm) as provider:
        result = agent_on(provider.model("openai"), success_criteria=None, stream_outputs=stream_outputs).run(TASK)
    assert (result.output, result.metrics["trials"][0]["steps"]) == (4, 1)
    assert result.metrics["usage"]["actor"]["calls"] == len(provider.requests) == 2


def test_an_open_model_is_sent_stops_only_after_a_reply_without_thinking():
    thinks = honouring_stop(f"Perhaps {answer('draft')}\nObservation: no.\n</think>\n<code>1</code>")
    with MockProvider(thinks, "<code>2</code>", answer(3)) as provider:
        assert agent_on(provider.model("hosted_vllm/qwen"), success_criteria=None).run(TASK).output == 3
    assert ["stop" in sent.body for sent in provider.requests] == [False, False, True]


@either_way
@pytest.mark.parametrize("route", ["openai", "anthropic", "gemini", "ollama"])
def test_an_answer_may_hold_the_stop_words(route, stream_outputs):
    text = "Observation: the pump leaks. Calling tools: <code>fix()</code>"
    with MockProvider(honouring_stop(answer(text) + "\nObservation: made up")) as provider:
        result = agent_on(provider.model(route), success_criteria=None, stream_outputs=stream_outputs).run(TASK)
    assert (result.output, len(provider.requests)) == (text, 1)


def test_a_streamed_plan_holds_no_thinking():
    with MockProvider("Musing at length.\n</think>\nLook it up.<end_plan>", answer(1)) as provider:
        agent = ReflexionAgent(
            [], provider.model("ollama"), planning_interval=5, stream_outputs=True, verbosity_level=-1
        )
        agent.run(TASK)
    assert (provider.requests[1].text.count("Look it up."), "Musing" in provider.requests[1].text) == (1, False)


@pytest.mark.parametrize("route", ["openai", "anthropic", "gemini", "ollama"])
def test_an_answer_with_half_a_surrogate_pair_is_judged(route):
    with MockProvider(verdict(True)) as provider:
        result = judged_by(provider.model(route), "31 euros \ud83d")
    assert (result.success, result.output) == (True, "31 euros \ud83d")
    assert CRITERION in provider.requests[0].text


@pytest.mark.parametrize(("read", "stop_reason"), [(4096, "unjudged"), (2050, "unjudged"), (15_500, "passed")])
def test_an_ollama_judge_is_given_room_and_rules_only_on_a_whole_prompt(read, stop_reason):
    with MockProvider(Said(verdict(True), usage={"prompt_eval_count": read})) as provider:
        result = judged_by(provider.model("ollama"), "the tide " * 7_500)
    assert provider.requests[0].parameter("num_ctx") == 32_768
    assert result.stop_reason == stop_reason
    assert result.success or "context window" in result.error


@pytest.mark.parametrize(
    "complaint",
    [
        "This model's maximum context length is 4096 tokens. However, you requested 5000 tokens.",
        "The decoder prompt (length 5000) is longer than the maximum model length of 4096.",
        "the request exceeds the available context size, try increasing it",
        "Input length (5000 tokens) exceeds the maximum allowed length (4090 tokens).",
        "Please reduce the length of the messages or completion.",
    ],
)
def test_an_open_servers_complaint_of_length_is_a_context_error(complaint):
    with MockProvider(Fault(400, complaint)) as provider, pytest.raises(Exception, match="400") as raised:
        OpenAIModel("qwen", api_base=provider.url, api_key=KEY).generate(HELLO)
    assert diagnose(raised.value).kind == "context"


@pytest.mark.parametrize(
    ("route", "settings", "sent"),
    [
        ("gemini/gemini-3.5-flash", {}, False),
        ("gemini/gemini-flash-latest", {}, False),
        ("gemini/gemini-flash-latest", {"temperature": 0.5}, True),
        ("gemini/gemini-2.5-flash", {}, True),
    ],
)
def test_gemini_3_keeps_its_own_temperature_unless_the_model_was_given_one(route, settings, sent):
    with MockProvider("Hello.") as provider:
        ReliableModel(provider.model(route, **settings), role="actor", notify=print).generate(HELLO, temperature=0.2)
    assert (provider.requests[0].parameter("temperature") == 0.2) is sent


def calling(name, arguments, reason="tool_calls"):
    call = {"id": "1", "type": "function", "function": {"name": name, "arguments": arguments}}
    return Said(None, reason, extras={"tool_calls": [call]})


@either_way
@pytest.mark.parametrize("route", ["openai", "own client"])
@pytest.mark.parametrize(
    "spoilt",
    [
        calling("mail", '{"body": "Do not pay the', "length"),
        calling("mail", '{"body": "Pay."}', "length"),
        calling("mail", '{"body": "Do not pay the'),
        calling("final_answer", '{"answer": "Never do so if', "length"),
        CutOff('{"name": "mail", "arguments": {"body": "Pay."}} But first'),
    ],
)
def test_a_tool_call_that_was_cut_off_is_never_made(route, spoilt, stream_outputs):
    sent = []

    @tool
    def mail(body: str) -> None:
        """Sends a mail.

        Args:
            body: What it says.
        """
        sent.append(body)

    with MockProvider(spoilt, calling("final_answer", '{"answer": "whole"}')) as provider:
        agent = ToolCallingAgent([mail], on_route(provider, route), stream_outputs=stream_outputs, verbosity_level=-1)
        assert (Reflexion(agent).run(TASK).output, sent) == ("whole", [])
    assert "cut off at the token limit" in provider.requests[1].text


def test_any_agents_closing_answer_that_was_cut_off_is_no_pass():
    agent = ToolCallingAgent([], ScriptedModel("Hmm.", cut_off("Never do so if")), max_steps=1, verbosity_level=-1)
    result = Reflexion(agent, evaluators=[lambda _: True], max_trials=1).run(TASK)
    assert (result.success, result.output) == (False, "Never do so if")


@pytest.mark.parametrize("route", ["openai", "own client"])
@pytest.mark.parametrize("text", [answer("Half of"), "<code>\nfinal_answer(1)\n"])
def test_a_stream_with_no_finish_reason_is_never_run(route, text):
    with MockProvider(Verbatim(events=(chunk(text),))) as provider:
        agent = agent_on(on_route(provider, route), success_criteria=None, stream_outputs=True)
        with suppress(ModelError):
            agent.run(TASK)
    assert (agent.result.success, agent.result.output) == (False, None)
    assert not any(getattr(step, "code_action", None) for step in agent.memory.steps)


@either_way
@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("<code>\nfinal_answer(4)\n</code", None),
        ("Thought: Add.\n<code>final_answer(2 + 2)</ \n", None),
        ("```python\nfinal_answer(4)\n``", "markdown"),
    ],
)
def test_a_reply_that_ends_in_part_of_its_closing_tag_is_run(text, tags, stream_outputs):
    with MockProvider(text) as provider:
        options = {"success_criteria": None, "stream_outputs": stream_outputs, "code_block_tags": tags}
        assert (agent_on(provider.model("openai"), **options).run(TASK).output, len(provider.requests)) == (4, 1)


@pytest.mark.parametrize(
    ("route", "complaint"),
    [
        ("anthropic/claude-sonnet-5-5", "LiteLLM refuses it first."),
        ("anthropic", 'tool_choice: type "tool" and "any" are not supported for this model.'),
        ("anthropic", "Thinking may not be enabled when tool_choice forces tool use."),
    ],
)
def test_a_tool_calling_agent_runs_on_a_claude_that_cannot_be_forced_to_call(route, complaint):
    def claude(request):
        call = json.dumps({"name": "final_answer", "arguments": {"answer": "Done."}})
        return Fault(400, complaint) if request.body["tool_choice"]["type"] == "any" else call

    with MockProvider(claude) as provider:
        assert Reflexion(ToolCallingAgent([], provider.model(route), verbosity_level=-1)).run(TASK).output == "Done."


def gemini_calls(reason):
    content = {"role": "model", "parts": [{"functionCall": {"name": "final_answer", "args": {"answer": "Never if"}}}]}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return Verbatim({"candidates": [{"content": content, "finishReason": reason}], "usageMetadata": usage})


def claude_calls(reason):
    block = {"type": "tool_use", "id": "1", "name": "final_answer", "input": {"answer": "Never if"}}
    usage = {"input_tokens": 1, "output_tokens": 1}
    whole = {"id": "1", "type": "message", "role": "assistant", "model": "claude-haiku-4-5", "usage": usage}
    arguments = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    events = (
        {"type": "message_start", "message": whole | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | {"input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": arguments},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
        {"type": "message_stop"},
    )
    return Verbatim(whole | {"content": [block], "stop_reason": reason}, events)


@either_way
@pytest.mark.parametrize(
    ("route", "replies"),
    [
        ("gemini", [gemini_calls("MAX_TOKENS"), gemini_calls("STOP")]),
        ("anthropic", [claude_calls("max_tokens"), claude_calls("tool_use")]),
    ],
)
def test_a_tool_call_at_the_limit_is_not_made_though_its_provider_closed_the_json(route, replies, stream_outputs):
    with MockProvider(*replies) as provider:
        agent = ToolCallingAgent([], provider.model(route), stream_outputs=stream_outputs, verbosity_level=-1)
        assert (Reflexion(agent).run(TASK).output, len(provider.requests)) == ("Never if", 2)
