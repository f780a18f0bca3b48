import asyncio
import copy
import json
import threading

import pytest
from PIL import Image
from smolagents import ActionStep, ChatMessage, ChatMessageStreamDelta, CodeAgent, FinalAnswerStep, TokenUsage

from reflexion_agent import ReflexionAgent
from reflexion_agent.core.events import RunComplete, VerdictGiven
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import is_right, make_agent, never

WRONG, RIGHT, PRINT = answer("wrong"), answer("right"), code("print(1)")


def calls(agent):
    return len(agent.model.calls) + len(agent.reflection_model.calls)


@pytest.mark.parametrize("reply", [RIGHT, ChatMessage("assistant", [{"type": "text", "text": RIGHT}])])
def test_a_plain_function_is_a_model(reply):
    agent = ReflexionAgent([], lambda messages: reply, verbosity_level=-1)
    assert isinstance(agent, CodeAgent)
    assert agent.run("Go.")["output"] == "right"


@pytest.mark.parametrize(
    "arguments",
    [
        {"max_trials": 0},
        {"max_trials": 2.5},
        {"max_reflections": -1},
        {"max_steps": 0},
        {"patience": 0},
        {"strategy": "reflexion"},
        {"prompt_style": "tiny"},
        {"budget": {"euros": 1}},
        {"on_event": "print"},
        {"store": 5},
        {"lessons": 5},
    ],
    ids=str,
)
def test_a_bad_argument_is_refused_by_name(arguments):
    with pytest.raises((ValueError, TypeError), match=next(iter(arguments))):
        make_agent("unused", **arguments)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("task", "options", "cause"),
    [
        (" \n", {}, "empty"),
        (None, {}, "string"),
        ("x" * 200_001, {}, "limit is 200,000"),
        ("Go.", {"max_steps": 0}, "max_steps"),
        ("Go.", {"run_id": "a"}, "store="),
    ],
    ids=["blank", "none", "long", "steps", "run_id"],
)
def test_a_bad_request_is_refused_at_once(task, options, cause, stream):
    with pytest.raises((ValueError, TypeError), match=cause):
        make_agent("unused").run(task, stream=stream, **options)


def test_every_run_gets_all_its_trials_and_leaves_earlier_results_alone():
    agent = make_agent(WRONG, evaluators=[never], max_trials=2)
    first = agent.run("Go.")
    before = copy.deepcopy(first)
    second = agent.run("Go.", reset=False)
    assert (first.trials, second.trials, agent.trial_count) == (2, 2, 2)
    assert first == before
    assert second.reflections == ["Reflection 1.", "Reflection 2."]
    assert agent.run("Go.").reflections == ["Reflection 3."]


def test_reflections_can_be_seeded():
    agent = make_agent(RIGHT)
    agent.reflections.append("Mind the units.")
    assert agent.initialize_system_prompt().endswith("Mind the units.")
    agent.run("Go.", reset=False)
    assert "Mind the units." in agent.model.prompts[0]


def test_a_stream_has_each_step_once_and_one_final_answer():
    agent = make_agent(PRINT, "wrong", RIGHT, evaluators=[is_right], max_steps=1)
    events = list(agent.run("Go.", stream=True))
    assert [event.output for event in events if isinstance(event, FinalAnswerStep)] == ["right"]
    assert [type(event) for event in events[-2:]] == [RunComplete, FinalAnswerStep]
    assert sum(isinstance(event, ActionStep) for event in events) == 2
    assert agent.result.success


@pytest.mark.parametrize("taken", range(16))
def test_a_stream_can_be_closed_after_any_event(taken):
    agent = make_agent(WRONG, evaluators=[never], max_trials=2)
    model = agent.model
    stream = agent.run("Go.", stream=True)
    for _ in range(taken):
        next(stream, None)
    made = len(model.calls) + len(agent.reflection_model.calls)
    stream.close()
    assert agent.model is model
    assert calls(agent) == made == sum(used["calls"] for used in agent.metrics["usage"].values())
    assert agent.run("Go.").trials == 2


def test_an_abandoned_stream_does_not_block_the_next_run():
    agent = make_agent(RIGHT)
    stream = agent.run("Go.", stream=True)
    next(stream), next(stream)
    agent.model = ScriptedModel(answer("new"))
    assert agent.run("Go.").output == "new"


def test_step_callbacks_hear_of_one_final_answer():
    finals = []
    callbacks = {FinalAnswerStep: lambda step: finals.append(step.output)}
    make_agent(WRONG, RIGHT, evaluators=[is_right], step_callbacks=callbacks).run("Go.")
    assert finals == ["right"]


def test_streamed_model_output_is_passed_on_and_counted():
    class Streaming(ScriptedModel):
        def generate_stream(self, messages, **options):
            yield ChatMessageStreamDelta("<code>\nfinal_")
            yield ChatMessageStreamDelta("answer('right')\n", token_usage=TokenUsage(7, 3))

    agent = ReflexionAgent([], Streaming("unused"), stream_outputs=True, verbosity_level=-1)
    assert any(isinstance(event, ChatMessageStreamDelta) for event in list(agent.run("Go.", stream=True)))
    assert agent.metrics["usage"]["actor"] == {"calls": 1, "input_tokens": 7, "output_tokens": 3}


@pytest.mark.parametrize("at_call", range(1, 7))
def test_an_interrupt_during_any_call_makes_it_the_last(at_call):
    script = [PRINT, WRONG, "No", "A reflection.", PRINT, WRONG, "No"]

    def reply(_):
        if len(model.calls) == at_call:
            agent.interrupt()
        return script[len(model.calls) - 1]

    model = ScriptedModel(reply)
    agent = ReflexionAgent([], model, success_criteria="It is kind.", verbosity_level=-1)
    result = agent.run("Go.")
    assert (result.stop_reason, len(model.calls)) == ("interrupted", at_call)
    assert result.output == (None if at_call == 1 else "wrong")


def test_an_interrupt_does_not_carry_over_to_the_next_run():
    agent = make_agent(RIGHT)
    agent.interrupt()
    assert agent.run("Go.").success
    agent.interrupt()
    assert agent.run("Go.").success


def test_arun_can_be_cancelled_and_run_again():
    entered, release = threading.Event(), threading.Event()

    def slow(_):
        entered.set()
        release.wait(600)
        return WRONG

    agent = make_agent(slow, RIGHT, evaluators=[is_right])

    async def scenario():
        running = asyncio.create_task(agent.arun("Go."))
        await asyncio.to_thread(entered.wait)
        with pytest.raises(RuntimeError, match="already running"):
            await agent.arun("Another.")
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        release.set()
        return await agent.arun("Go.")

    assert asyncio.run(scenario()).trials == 1
    assert calls(agent) == 2


def test_images_reach_every_trial_and_the_full_result_is_json():
    image = Image.new("RGB", (2, 2))
    agent = make_agent(WRONG, RIGHT, evaluators=[is_right])
    result = agent.run("Look.", images=[image], return_full_result=True)
    assert [call[-1].content[-1]["image"] for call in agent.model.calls] == [image, image]
    assert (result.state, result.success, len(result.steps)) == ("success", True, 2)
    assert result.token_usage.input_tokens == sum(used["input_tokens"] for used in result.metrics["usage"].values())
    assert json.loads(json.dumps(result))["timing"]["duration"] == result.timing.duration


def test_an_answer_that_contains_itself_is_returned():
    agent = make_agent(code("a = []\na.append(a)\nfinal_answer(a)"), evaluators=[bool], return_full_result=True)
    result = agent.run("Go.")
    assert result.output[0] is result.output


@pytest.mark.parametrize("manager_class", [CodeAgent, ReflexionAgent])
def test_a_manager_gets_the_answer_and_is_told_of_unmet_criteria(manager_class):
    worker = make_agent(answer("Nile"), evaluators=[never], max_trials=2, name="rivers", description="Names rivers.")
    model = ScriptedModel(code("final_answer(rivers('Name three rivers.'))"))
    report = manager_class([], model, managed_agents=[worker], verbosity_level=-1).run("Go.")
    report = report if isinstance(report, str) else report.output
    assert "Nile" in report
    assert "criteria were not met" in report
    assert "Reflection 1." not in report
    assert "{" not in report


def test_a_managed_agents_calls_count_as_the_actors():
    worker = CodeAgent([], ScriptedModel(PRINT, RIGHT), name="worker", description="Works.", verbosity_level=-1)
    agent = make_agent(code("final_answer(worker('Work.'))"), managed_agents=[worker])
    assert agent.run("Go.").metrics["usage"]["actor"]["calls"] == 3
    assert isinstance(worker.model, ScriptedModel)


def test_text_is_printed_exactly_at_full_verbosity(capsys):
    text = "Read [/srv/menu] and use items[k]"
    reflector = ScriptedModel(text + "\x1b[2J")
    agent = make_agent(
        answer("\x1b[2J\ud800"), RIGHT, evaluators=[is_right], reflection_model=reflector, verbosity_level=4
    )
    assert agent.run("Mind [/this].").success
    printed = capsys.readouterr().out
    assert text in printed
    assert "\x1b[2J" not in printed


def test_a_failing_listener_loses_nothing():
    def listener(event):
        if isinstance(event, VerdictGiven):
            raise OSError("the listener broke")

    agent = make_agent(WRONG, evaluators=[never], on_event=listener)
    with pytest.raises(OSError, match="listener"):
        agent.run("Go.")
    assert agent.result.output == "wrong"


def test_a_key_is_not_printed(capsys, monkeypatch):
    key = "zq81plain77xSecret9"
    monkeypatch.setenv("SOME_API_KEY", key)
    agent = make_agent(answer(key), evaluators=[lambda text: (False, text)], max_trials=1, verbosity_level=2)
    assert agent.run(f"Repeat {key}.").output == "[redacted]"
    assert key not in capsys.readouterr().out


def test_a_shallow_copy_runs_on_its_own_model():
    twin = copy.copy(make_agent(answer("original")))
    twin.model = ScriptedModel(answer("copy"))
    assert twin.run("Go.").output == "copy"
