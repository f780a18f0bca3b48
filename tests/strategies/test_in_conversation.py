"""Where a reflection is asked for: after the trial's last step, or in a prompt of its own."""

import json

import pytest
from PIL import Image
from smolagents import ChatMessage, CodeAgent, ToolCallingAgent, tool

from reflexion_agent import CachedModel, Profile, Reflexion, ReflexionAgent
from reflexion_agent.models.chat import text_of
from reflexion_agent.testing import ScriptedModel, answer, code, cut_off
from reflexion_agent.tools import read_only
from tests.helpers import is_right, never, system_prompts
from tests.mock_provider import KEY, AnthropicCache, Fault, MockProvider, Said

NOTE = "Next time: say right."
SEPARATE = "You review an agent's attempt"


@tool
def page(number: int) -> str:
    """Reads a page.

    Args:
        number: Which.
    """
    return f"Page {number}. " * 110


TOOLS = [read_only(page)]
READING = [code(f"print(page({number}))") for number in range(4)]
FAILING = [*READING, answer("It costs 12.")]


def agent_with(model, **options):
    return ReflexionAgent(TOOLS, model, **{"evaluators": [is_right], "verbosity_level": -1} | options)


def separate_calls(model):
    return [index for index, system in enumerate(system_prompts(model)) if system.startswith(SEPARATE)]


@pytest.mark.parametrize("style", ["standard", "compact"])
def test_the_question_follows_what_the_actor_was_last_sent(style):
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    result = agent_with(model, prompt_style=style).run("Go.")
    *sent, reply, question = model.calls[5]
    assert sent == model.calls[4] and (reply.role, question.role) == ("assistant", "user")
    assert model.prompts[5].count("It costs 12.") == 1 and "it is not right" in text_of(question)
    assert model.options[5] == {}
    assert result.success and result.reflections == [NOTE]
    assert [result["metrics"]["usage"][role]["calls"] for role in ("actor", "reflector")] == [6, 1]
    assert system_prompts(model)[6].endswith(NOTE) and len(model.calls[6]) == 2


def test_a_plain_code_agent_is_asked_in_its_conversation_too():
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    result = Reflexion(CodeAgent(TOOLS, model, verbosity_level=-1), evaluators=[is_right]).run("Go.")
    assert result.reflections == [NOTE] and not separate_calls(model)


@pytest.mark.parametrize(
    ("ending", "options", "shown"),
    [
        ([code("print('p' * 3); final_answer('7' * 4)")], {}, ["ppp", "7777"]),
        ([code("print('p' * 3)"), "I give up."], {"max_steps": 5}, ["ppp", "I give up."]),
        ([code("1 / 0")] * 3, {}, ["ZeroDivisionError", "(no answer)"]),
    ],
)
def test_the_question_says_what_came_of_the_last_step(ending, options, shown):
    model = ScriptedModel(*READING, *ending, NOTE, answer("right"))
    assert agent_with(model, **options).run("Go.").reflections == [NOTE]
    assert not separate_calls(model)
    assert all(text in text_of(model.calls[-2][-1]) for text in shown)


A_CALL = {"id": "1", "type": "function", "function": {"name": "page", "arguments": {"number": 1}}}


@pytest.mark.parametrize(
    "reply",
    [
        f"Thought: I will mend it.\n{answer('right')}",
        "```python\nprint(page(9))\n```",
        "final_answer('right')",
        "Thought: I will mend it.\nfinal_answer('right')",
        "**Final answer:** It costs 13.",
        "Calling tools:\n[{'id': 'call_2', 'type': 'function'}]",
        '<tool_call>{"name": "page", "arguments": {"number": 1}}</tool_call>',
        '{"name": "page", "arguments": {"number": 1}}',
        ChatMessage.from_dict({"role": "assistant", "content": "Reading on.", "tool_calls": [A_CALL]}),
        cut_off("Known: page"),
        "",
    ],
)
def test_a_model_that_writes_no_note_there_is_asked_separately_from_then_on(reply):
    model = ScriptedModel(*FAILING, reply, NOTE, *FAILING, NOTE, answer("right"))
    result = agent_with(model).run("Go.")
    assert result.success and result.reflections == [NOTE, NOTE]
    assert separate_calls(model) == [6, 12]


@pytest.mark.parametrize(
    "options",
    [
        {"lessons": "lessons.db"},
        {"budget": {"tokens": 10**6}},
        {"budget": {"calls": 7}},
        {"reflection_prompt_template": SEPARATE + ": {error}"},
    ],
)
def test_some_settings_keep_the_separate_prompt(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    assert agent_with(model, **options).run("Go.").success
    assert separate_calls(model) == [5]


def test_a_short_trial_is_cheaper_to_retell():
    model = ScriptedModel(answer("wrong"), NOTE, answer("right"))
    agent_with(model).run("Go.")
    assert separate_calls(model) == [1]


def test_so_is_a_very_long_one():
    model = ScriptedModel(*[code("print('z' * 40_000)")] * 2, answer("wrong"), NOTE, answer("right"))
    agent_with(model).run("Go.")
    assert separate_calls(model) == [3]


def test_pictures_are_not_sent_again():
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    agent_with(model).run("Go.", images=[Image.new("RGB", (2, 2))])
    assert separate_calls(model) == [5]


def test_a_steered_model_keeps_its_own_prompt():
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    model.profile = Profile.small(account_chars=8_000)
    agent_with(model).run("Go.")
    assert separate_calls(model) == [5]


def test_a_tool_calling_agent_is_reflected_on_separately():
    def call(name, arguments):
        return ChatMessage.from_dict(
            {"role": "assistant", "tool_calls": [A_CALL | {"function": {"name": name, "arguments": arguments}}]}
        )

    reading = [call("page", {"number": number}) for number in range(4)]
    wrong, right = (call("final_answer", {"answer": text}) for text in ("wrong", "right"))
    model = ScriptedModel(*reading, wrong, NOTE, right)
    assert Reflexion(ToolCallingAgent(TOOLS, model, verbosity_level=-1), evaluators=[is_right]).run("Go.").success
    assert separate_calls(model) == [5]


def test_an_agent_that_replies_in_json_is_reflected_on_separately():
    actions = [*(f"print(page({number}))" for number in range(4)), "final_answer('wrong')", "final_answer('right')"]
    *failing, passing = (json.dumps({"thought": "Next.", "code": action}) for action in actions)
    model = ScriptedModel(*failing, NOTE, passing)
    assert agent_with(model, use_structured_outputs_internally=True).run("Go.").success
    assert separate_calls(model) == [5]


def test_only_the_model_that_made_the_trial_is_shown_its_conversation():
    cheap, strong = ScriptedModel(*FAILING, NOTE), ScriptedModel(*FAILING, answer("right"))
    assert agent_with(cheap, escalate_to=strong).run("Go.").success
    assert len(cheap.calls) == 7 and separate_calls(cheap) == [6]


def test_a_reflection_model_is_asked_separately_even_if_it_is_the_actors():
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    agent_with(model, reflection_model=model).run("Go.")
    assert separate_calls(model) == [5]


def test_a_reopened_run_does_not_reflect_in_the_conversation_of_a_later_one(tmp_path):
    model = ScriptedModel(*FAILING, *FAILING, NOTE, answer("right"))
    agent = agent_with(model, store=tmp_path / "runs.db", max_trials=1)
    agent.run("The first task.", run_id="first")
    agent.run("Another task.")
    assert agent.reopen("first", more_trials=1).success
    assert separate_calls(model) == [10] and "Another task." not in model.prompts[10]


def test_a_rerun_is_answered_from_the_reply_cache(tmp_path):
    model = ScriptedModel(*FAILING, NOTE, answer("right"))
    for _ in range(2):
        assert agent_with(CachedModel(model, tmp_path / "replies.db")).run("Go.").reflections == [NOTE]
    assert len(model.calls) == 7 and not separate_calls(model)


def test_claude_reads_the_conversation_from_its_cache_even_after_a_trial_that_was_retold():
    cache, usages = AnthropicCache(), []
    replies = iter([answer("wrong"), NOTE, *FAILING, NOTE, answer("right")])

    def claude(request):
        usages.append(cache.usage(request))
        return Said(next(replies), usage=usages[-1])

    with MockProvider(claude) as provider:
        assert agent_with(provider.model("anthropic/claude-sonnet-4-6")).run("Go.").success
    last_step, reflection = usages[6:8]
    assert SEPARATE in provider.requests[1].text
    assert reflection["cache_read_input_tokens"] == sum(last_step.values())


@pytest.mark.parametrize(
    ("route", "settings", "is_separate"),
    [
        ("openai/gpt-5", {}, False),
        ("openai/served-by-me", {}, False),
        ("openai/served-by-me", {"stop": ["\n\n"]}, True),
        ("openai/gpt-4-turbo", {}, True),  # It has no cache.
        ("anthropic/claude-haiku-4-5", {}, True),  # It caches nothing this short.
        ("ollama", {}, True),
    ],
)
def test_the_conversation_is_sent_again_only_where_it_is_cached(route, settings, is_separate):
    with MockProvider(*FAILING, NOTE, answer("right")) as provider:
        assert agent_with(provider.model(route, **settings)).run("Go.").reflections == [NOTE]
    assert (SEPARATE in provider.requests[5].text) is is_separate


def test_a_conversation_with_no_room_for_the_question_is_retold():
    too_long = Fault(400, "This model's maximum context length is 4096 tokens.")
    with MockProvider(*FAILING, too_long, NOTE, answer("right")) as provider:
        result = agent_with(provider.model("openai/served-by-me")).run("Go.")
    assert result.success and result.reflections == [NOTE]
    assert [SEPARATE in request.text for request in provider.requests[5:7]] == [False, True]


def test_an_outage_there_leaves_the_findings_and_the_run_goes_on():
    model = ScriptedModel(*FAILING, PermissionError("no"), answer("right"))
    result = agent_with(model).run("Go.")
    assert result.success and result.reflections == ["- Not met: is_right\n  it is not right"]


def test_a_key_in_the_last_step_is_not_sent_again():
    with MockProvider(*READING, answer(f"Use {KEY}."), NOTE) as provider:
        agent_with(provider.model("openai/served-by-me"), evaluators=[never], max_trials=2, max_steps=5).run("Go.")
    assert SEPARATE not in provider.requests[5].text and KEY not in provider.requests[5].text
