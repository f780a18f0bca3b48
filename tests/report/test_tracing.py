import asyncio
import json
import subprocess
import sys

import pytest
from openinference.instrumentation import TraceConfig
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from smolagents import ActionStep, CodeAgent, ToolCallingAgent, tool

from reflexion_agent import ModelError, Reflexion
from reflexion_agent.core.events import VerdictGiven
from reflexion_agent.report.tracers import tracing_hooks
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred, read_only
from tests.helpers import capital, is_right, make_agent, never

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
KEY = "a-key-that-must-stay-secret-1234"
RUN = "invoke_agent reflexion"
TWO_TRIALS = [
    RUN,
    f"{RUN}/trial 1",
    f"{RUN}/trial 1/attempt",
    f"{RUN}/trial 1/reflection",
    f"{RUN}/trial 1/verdict",
    f"{RUN}/trial 2",
    f"{RUN}/trial 2/attempt",
    f"{RUN}/trial 2/verdict",
]


class Recording:
    def __init__(self):
        self.exporter, self.provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
        self.provider.add_span_processor(SimpleSpanProcessor(self.exporter))
        self.span = self.provider.get_tracer("test").start_as_current_span

    @property
    def spans(self):
        return self.exporter.get_finished_spans()

    @property
    def paths(self):
        return sorted(map(self.path_of, self.spans))

    def path_of(self, span):
        if span.parent is None:
            return span.name
        (parent,) = (each for each in self.spans if each.context.span_id == span.parent.span_id)
        return f"{self.path_of(parent)}/{span.name}"

    def __getitem__(self, path):
        (span,) = (each for each in self.spans if self.path_of(each) == RUN + path)
        return span

    @property
    def text(self):
        return "".join(span.to_json() for span in self.spans)


@pytest.fixture
def recording(monkeypatch, caplog):
    monkeypatch.delenv(CAPTURE, raising=False)
    yield Recording()
    assert not trace.get_current_span().get_span_context().is_valid
    assert [each.message for each in caplog.get_records("call") if each.name.startswith("opentelemetry")] == []


@pytest.fixture
def traced(recording, monkeypatch):
    # A global provider can be set only once in a process.
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: recording.provider)
    return recording


@pytest.fixture
def instrument(recording):
    yield lambda **options: SmolagentsInstrumentor().instrument(tracer_provider=recording.provider, **options)
    SmolagentsInstrumentor().uninstrument()


def two_trials(**options):
    return make_agent(answer("wrong"), answer("right"), **{"evaluators": [is_right]} | options)


def round_a_function():
    answers = iter(["wrong", "right"])
    return Reflexion(lambda task, guidance: next(answers), ScriptedModel("Think."), evaluators=[is_right])


def round_an_agent():
    actor = CodeAgent([], ScriptedModel(answer("wrong"), answer("right")), verbosity_level=-1)
    return Reflexion(actor, ScriptedModel("Think."), evaluators=[is_right])


WAYS = {
    "run": lambda: two_trials().run("Go."),
    "stream": lambda: list(two_trials().run("Go.", stream=True)),
    "arun": lambda: asyncio.run(two_trials().arun("Go.")),
    "function": lambda: round_a_function().run("Go."),
    "function-arun": lambda: asyncio.run(round_a_function().arun("Go.")),
    "agent": lambda: round_an_agent().run("Go."),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_run_is_one_tree_under_the_callers_span(way, traced):
    with traced.span("request"):
        WAYS[way]()
    assert traced.paths == ["request", *(f"request/{path}" for path in TWO_TRIALS)]


@pytest.mark.parametrize("way", WAYS)
def test_under_openinference_with_a_provider_of_its_own_it_is_still_one_trace(way, recording, instrument):
    instrument()
    WAYS[way]()
    assert len({span.context.trace_id for span in recording.spans}) == 1
    assert [path for path in recording.paths if "/attempt/" not in path] == TWO_TRIALS
    assert sum(path.endswith(".run/Step 1") for path in recording.paths) == (0 if "function" in way else 2)
    assert recording[""].attributes["output.value"] == "right"
    assert recording[""].attributes["openinference.span.kind"] == "AGENT"


def test_tools_the_judge_and_the_reflector_are_inside_their_phases(recording, instrument):
    def calling(*replies):
        remaining = iter(replies)

        def reply(prompt):
            with recording.span("model"):
                return next(remaining, replies[-1])

        return ScriptedModel(reply)

    instrument()
    models = {"judge_model": calling("Yes"), "reflection_model": calling("Think.")}
    replies = code("capital('Peru')"), answer("wrong"), answer("right")
    make_agent(*replies, tools=[capital], evaluators=[is_right], success_criteria="It is polite.", **models).run("Go.")
    inner = {"attempt/ReflexionAgent.run/Step 1/SimpleTool", "verdict/model", "reflection/model"}
    assert {f"{RUN}/trial 1/{path}" for path in inner} <= set(recording.paths)
    assert all(path.startswith(RUN) for path in recording.paths)


def test_spans_hold_the_outcome_and_the_tokens_but_no_text_unless_asked(traced):
    result = two_trials().run("A private task.")
    run, spent = traced[""], sum(used["input_tokens"] for used in result.metrics["usage"].values())
    assert run.status.is_ok
    assert run.attributes["gen_ai.operation.name"] == "invoke_agent"
    assert (run.attributes["reflexion.success"], run.attributes["reflexion.run_id"]) == (True, result.run_id)
    assert run.attributes["gen_ai.usage.input_tokens"] == spent > 0
    trials = [traced[f"/trial {number}"].attributes for number in (1, 2)]
    assert [trial["reflexion.status"] for trial in trials] == ["failure", "success"]
    assert sum(trial["reflexion.usage.input_tokens"] for trial in trials) == spent
    (event,) = traced["/trial 1/verdict"].events
    assert (event.name, event.attributes["gen_ai.evaluation.score.label"]) == ("gen_ai.evaluation.result", "fail")
    assert [text for text in ("private", "wrong", "not right", "Reflection 1") if text in traced.text] == []


def test_texts_are_recorded_on_request_without_keys(traced, monkeypatch):
    monkeypatch.setenv(CAPTURE, "SPAN_ONLY")
    monkeypatch.setenv("SOME_API_KEY", KEY)
    checks = [lambda _: (False, KEY)]
    make_agent(answer(KEY), evaluators=checks, max_trials=2, reflection_model=ScriptedModel(KEY)).run(KEY)
    for path in ("", "/trial 1/attempt", "/trial 1/reflection"):
        (message,) = json.loads(traced[path].attributes["gen_ai.output.messages"])
        assert message["parts"] == [{"type": "text", "content": "[redacted]"}]
    assert KEY not in traced.text


def test_openinferences_settings_hide_our_texts_too(recording, instrument):
    instrument(config=TraceConfig(hide_inputs=True, hide_outputs=True))
    round_a_function().run("A private task.")
    assert recording.paths == TWO_TRIALS
    assert [text for text in ("private", "wrong", "not right", "Think") if text in recording.text] == []


def test_a_run_that_fails_every_trial_is_an_error_and_has_no_empty_reflection(traced):
    two_trials(evaluators=[never], max_trials=2).run("Go.")
    assert traced.paths == TWO_TRIALS
    assert (traced[""].status.is_ok, traced[""].attributes["error.type"]) == (False, "max_trials")


def test_a_queued_call_is_made_inside_its_trial_and_its_failure_is_the_runs(traced):
    @deferred
    def mail():
        with traced.span("mail"):
            raise OSError("down")

    Reflexion(lambda task, guidance: mail() and "right", evaluators=[is_right], strategy="retry").run("Go.")
    assert f"{RUN}/trial 1/mail" in traced.paths
    assert traced[""].attributes["error.type"] == "effect_failed"


def test_a_models_failure_ends_every_span_and_shows_no_key(traced, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    with pytest.raises(ModelError):
        make_agent(ValueError(KEY)).run("Go.")
    assert traced.paths == TWO_TRIALS[:3]
    assert traced[""].attributes["reflexion.stop_reason"] == "model_error"
    assert not traced["/trial 1/attempt"].status.is_ok
    assert KEY not in traced.text


@pytest.mark.parametrize("last_read", [ActionStep, VerdictGiven])
def test_a_stream_keeps_its_spans_to_itself_and_ends_them_when_closed(last_read, recording, instrument):
    instrument()
    stream = two_trials().run("Go.", stream=True)
    next(event for event in stream if isinstance(event, last_read))
    assert not trace.get_current_span().get_span_context().is_valid
    stream.close()
    assert recording.paths[:3] == TWO_TRIALS[:3]
    assert recording[""].attributes["reflexion.stop_reason"] == "interrupted"


def test_concurrent_runs_have_a_trace_each(traced):
    async def three():
        loop = Reflexion(lambda task, guidance: "right", evaluators=[is_right], strategy="retry")
        await asyncio.gather(*(loop.arun("Go.") for _ in range(3)))

    asyncio.run(three())
    assert traced.paths == sorted([path for path in TWO_TRIALS[:5] if "reflection" not in path] * 3)


def test_without_a_tracer_there_is_no_hook_and_no_import():
    assert tracing_hooks(None) == []
    program = """
import sys
from reflexion_agent import Reflexion
assert Reflexion(lambda task, guidance: "right", strategy="retry").run("Go.").success
print(*(name for name in sys.modules if name.startswith(("opentelemetry", "gradio", "reflexion_agent.report.tracing"))))
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "\n"


@pytest.mark.parametrize("kind", [CodeAgent, ToolCallingAgent])
@pytest.mark.parametrize("wrap", [lambda tool: tool, read_only])
def test_a_key_that_a_tool_returns_or_raises_is_in_no_span(kind, wrap, recording, instrument, monkeypatch):
    @tool
    def settings(fails: bool) -> dict:
        """Reads the settings.

        Args:
            fails: Whether it raises.
        """
        if fails:
            raise PermissionError(f"{KEY} has expired")
        return {"key": KEY}

    def call(name, **arguments):
        return (
            code(f"{name}(**{arguments})") if kind is CodeAgent else json.dumps({"name": name, "arguments": arguments})
        )

    monkeypatch.setenv("SOME_API_KEY", KEY)
    instrument()
    model = ScriptedModel(call("settings", fails=False), call("settings", fails=True), call("final_answer", answer="x"))
    assert Reflexion(kind([wrap(settings)], model, verbosity_level=-1)).run("Go.").success
    returned, raised = (span for span in recording.spans if span.name == "SimpleTool")
    assert returned.attributes["output.value"] == '{"key": "[redacted]"}'
    assert raised.status.description == "PermissionError: [redacted] has expired"
    assert KEY not in recording.text
