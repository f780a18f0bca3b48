import pytest
from markdown_it import MarkdownIt
from PIL import Image
from smolagents import ActionStep, ChatMessageStreamDelta, FinalAnswerStep, GradioUI, stream_to_gradio

from reflexion_agent import ReflexionAgent, Verdict
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import is_right, make_agent, never
from tests.report.test_pages import KEY, Page

MARKUP = "<img src=x>\n\n# ![a](b) *c* `d` $e$ \\(f\\)\n```\n&amp;"


@pytest.fixture(autouse=True)
def _no_analytics(monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")


def as_page(content):
    return Page(MarkdownIt().render(content))


def chat(agent):
    return [as_page(message.content).text.strip() for message in stream_to_gradio(agent, "Go.")]


def test_gradio_ui_shows_trials_verdicts_and_reflections_in_order():
    agent = make_agent(answer("wrong"), answer("right"), evaluators=[is_right])
    *_, messages = GradioUI(agent)._stream_response("Go.", [])
    texts = [as_page(message.content).text.strip() for message in messages if "<span" not in message.content]
    expected = [
        "Step 2: trial 1 failed",
        "❌ fail: is_right — it is not right",
        "Step 3: reflection on trial 1",
        "Reflection 1.",
        "Step 2: trial 2 met every check",
        "✅ pass: is_right",
        "Final answer:\nright",
    ]
    assert [text for text in texts if text in expected] == expected
    assert texts[-1] == expected[-1]
    assert sum(isinstance(step, ActionStep) for step in agent.memory.steps) == 1


@pytest.mark.parametrize("value", ["wrong", 42, {"a": 1}, None])
@pytest.mark.parametrize(("check", "reason"), [(never, "max_trials"), (lambda _: Verdict(None, "Away."), "unjudged")])
def test_a_run_that_did_not_pass_ends_by_saying_so(value, check, reason):
    last = chat(make_agent(answer(value), evaluators=[check], max_trials=2))[-1]
    assert last.startswith(f"Final answer:\n❌ None. Did not pass ({reason}).")
    assert ("Best attempt" in last) == (value is not None)


@pytest.mark.parametrize("passes", [True, False])
def test_an_image_is_shown_and_followed_by_its_failure(passes):
    agent = make_agent(code("final_answer(picture)"), evaluators=[lambda _: passes], max_trials=1)
    messages = stream_to_gradio(agent, "Go.", additional_args={"picture": Image.new("RGB", (2, 2))})
    *_, before, last = (message.content for message in messages)
    assert (last if passes else before)["mime_type"] == "image/png"
    assert ("Did not pass" in last) != passes


@pytest.mark.parametrize("passes", [True, False])
def test_text_stays_text_and_keys_are_hidden(passes, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    text, verdicts = f"{MARKUP} {KEY}", iter([False, passes])
    checks = [lambda _: (next(verdicts), text)]
    quoting = {"reflection_model": ScriptedModel(text), "reflection_prompt_template": "{error}"}
    agent = make_agent(code("final_answer(text)"), evaluators=checks, max_trials=2, **quoting)
    messages = stream_to_gradio(agent, "Go.", additional_args={"text": text})
    ours = [message.content for message in messages if "<div" in message.content]
    assert sum(MARKUP in as_page(content).text for content in ours) == (3 if passes else 4)
    for content in ours:
        assert as_page(content).tags <= {"div", "b", "i", "br", "p", "strong"}
        assert [each for each in (KEY, "$", "\\") if each in content] == []


def test_the_actors_plan_reply_and_error_stay_text():
    agent = make_agent(MARKUP, MARKUP, answer("right"), planning_interval=9)
    pages = [as_page(message.content) for message in stream_to_gradio(agent, "Go.")]
    assert sum(MARKUP in page.text for page in pages) == 3
    assert not any("img" in page.tags for page in pages)
    assert agent.memory.steps[2].model_output.startswith(MARKUP)


def test_checks_show_when_the_models_output_is_streamed():
    class Streaming(ScriptedModel):
        def generate_stream(self, messages, **options):
            yield ChatMessageStreamDelta(answer("wrong"))

    agent = ReflexionAgent([], Streaming("-"), 1, evaluators=[is_right], stream_outputs=True, verbosity_level=-1)
    *_, messages = GradioUI(agent)._stream_response("Go.", [])
    assert any("❌ <b>fail:</b> is_right" in message.content for message in messages)


def test_a_subclass_may_pass_the_stream_on():
    class Wrapping(ReflexionAgent):
        def run(self, *args, **kwargs):
            yield from super().run(*args, **kwargs)

    agent = Wrapping([], ScriptedModel(answer("wrong")), 1, evaluators=[never], verbosity_level=-1)
    assert "Did not pass" in chat(agent)[-1]


def test_a_program_that_streams_the_same_agent_sees_only_real_steps_and_the_bare_answer():
    agent = make_agent(answer("wrong"), evaluators=[never], max_trials=2)
    chat(agent)
    events = list(agent.run("Go.", stream=True))
    assert [event.step_number for event in events if isinstance(event, ActionStep)] == [1, 1]
    assert [event.output.to_string() for event in events if isinstance(event, FinalAnswerStep)] == ["wrong"]
