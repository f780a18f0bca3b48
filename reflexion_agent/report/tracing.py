"""A run as one OpenTelemetry trace: run → trial → attempt, verdict and reflection."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from opentelemetry.trace import (
    INVALID_SPAN,
    INVALID_SPAN_CONTEXT,
    NonRecordingSpan,
    Span,
    SpanContext,
    Status,
    StatusCode,
    Tracer,
    get_current_span,
    set_span_in_context,
    use_span,
)

from reflexion_agent.core.events import AttemptFinished, Event, ReflectionWritten, VerdictGiven
from reflexion_agent.core.results import result_of
from reflexion_agent.core.seams import Hook, Phase
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.usage import Usage, total
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.phrases import excerpt
from reflexion_agent.support.redaction import redact_data

MAX_TEXT_CHARS = 10_000
_PARTS_OF_A_SPAN = (
    "name",
    "context",
    "parent",
    "resource",
    "links",
    "kind",
    "start_time",
    "end_time",
    "instrumentation_scope",
)

# OpenTelemetry would record an exception's message, which may quote a key.
_current = partial(use_span, record_exception=False, set_status_on_exception=False)


class Tracing(Hook):
    """Follows the GenAI conventions, under which texts are recorded only on request.

    Under OpenInference, texts also go in its own two attributes, which its settings can hide.
    """

    def __init__(self, tracer: Tracer, agent_name: str | None, *, openinference: bool, captures_content: bool) -> None:
        self._tracer, self._agent_name = tracer, agent_name or "reflexion"
        self._openinference, self._captures_content = openinference, captures_content
        self._state = Progress()
        self._open_trial = ExitStack()
        self._trial = 0
        self._trial_span: Span = INVALID_SPAN
        self._phase_span: Callable[[], Span] = lambda: INVALID_SPAN
        self._spent = self._spent_on_trial = Usage()

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        self._state, started = state, state.started
        attributes = {
            "gen_ai.operation.name": "invoke_agent",
            "gen_ai.agent.name": self._agent_name,
            "reflexion.actor": _text(started.model),
            "reflexion.run_id": _text(started.run_id),
            "reflexion.strategy": started.strategy,
        }
        span = self._start(f"invoke_agent {self._agent_name}", "AGENT", attributes)
        self._say(span, "input", started.task)
        with _current(span, end_on_exit=True), _noting_errors(lambda: span), self._open_trial:
            try:
                yield
            finally:
                self._sum_up_run(span)

    @contextmanager
    def during_phase(self, phase: Phase, trial: int) -> Iterator[None]:
        if trial != self._trial:
            self._open_trial.close()
            self._open_trial.enter_context(self._during_trial(trial))
        kind = "EVALUATOR" if phase == "verdict" else "CHAIN"
        span = _Pending(partial(self._start, phase, kind, {"reflexion.trial": trial}, self._trial_span, time.time_ns()))
        self._phase_span = span.started
        # Most trials that pass, and last ones, have no reflection, but the loop knows that only afterwards.
        current = span if phase == "reflection" else span.started()
        try:
            with _current(current), _noting_errors(span.started):
                yield
        finally:
            span.end()

    def on_event(self, event: Event) -> None:
        used = total(event.usage)
        self._spent, self._spent_on_trial = self._spent + used, self._spent_on_trial + used
        if not isinstance(event, AttemptFinished | VerdictGiven | ReflectionWritten):
            return
        span = self._phase_span()
        span.set_attributes(_tokens("reflexion", used))
        match event:
            case AttemptFinished(attempt=attempt):
                span.set_attributes({"reflexion.move": attempt.move, "reflexion.tool_calls": len(attempt.tool_calls)})
                if attempt.answered:
                    self._say(span, "output", attempt.answer)
                else:
                    _fail(span, attempt.error_type)
            case VerdictGiven(verdicts=verdicts):
                span.set_attributes(_standing(self._state.trials[-1]))
                for verdict in verdicts:
                    span.add_event("gen_ai.evaluation.result", self._evaluation(verdict))
                self._say(span, "output", "\n".join(f"{v.label}: {v.criterion} {v.reason}" for v in verdicts))
            case ReflectionWritten(note=note):
                self._say(span, "output", note.text)

    @contextmanager
    def _during_trial(self, number: int) -> Iterator[None]:
        """It lasts until the next begins, so the calls that a passing trial queued are made inside it."""
        self._trial, self._spent_on_trial = number, Usage()
        self._trial_span = span = self._start(f"trial {number}", "CHAIN", {"reflexion.trial": number})
        with _current(span, end_on_exit=True):
            try:
                yield
            finally:
                span.set_attributes(_tokens("reflexion", self._spent_on_trial))
                if number <= len(self._state.trials):
                    span.set_attributes(_standing(self._state.trials[number - 1]))

    def _sum_up_run(self, span: Span) -> None:
        result = result_of(self._state, track_metrics=False)
        span.set_attributes({f"reflexion.{key}": result[key] for key in ("success", "stop_reason", "trials")})
        # Only here under the conventions' names, since backends add those up.
        span.set_attributes(_tokens("gen_ai", self._spent))
        if self._state.best:
            self._say(span, "output", result.output)
        if not result.success:
            _fail(span, result.stop_reason)

    def _start(
        self, name: str, kind: str, attributes: dict[str, Any], parent: Span | None = None, at: int | None = None
    ) -> Span:
        if self._openinference:
            attributes = attributes | {"openinference.span.kind": kind}
        context = set_span_in_context(parent or get_current_span())
        return self._tracer.start_span(name, context, attributes=attributes, start_time=at)

    def _say(self, span: Span, direction: str, value: object) -> None:
        if self._openinference and span.is_recording():
            span.set_attribute(f"{direction}.value", _text(value))
        if self._captures_content and span.is_recording():
            speaker = {"role": "user"} if direction == "input" else {"role": "assistant", "finish_reason": "stop"}
            message = {**speaker, "parts": [{"type": "text", "content": _text(value)}]}
            span.set_attribute(f"gen_ai.{direction}.messages", json.dumps([message], ensure_ascii=False))

    def _evaluation(self, verdict: Verdict) -> dict[str, Any]:
        fields: dict[str, Any] = {"name": _text(verdict.criterion), "score.label": verdict.label}
        if verdict.passed is not None:
            fields["score.value"] = verdict.points
        if self._captures_content:
            fields["explanation"] = _text(verdict.reason)
        return {f"gen_ai.evaluation.{name}": value for name, value in fields.items()}


def remove_keys_from_spans_of(tracer: Any) -> None:
    """OpenInference records what a tool takes, returns and raises before a run can remove a key from it."""
    tracer = getattr(tracer, "_tracer", tracer)  # It is a proxy if it was made before its provider was set.
    processor = getattr(tracer, "span_processor", None)
    if processor and not isinstance(processor, _WithoutKeys):
        tracer.span_processor = _WithoutKeys(processor)


class _WithoutKeys:
    """Stands before a span processor of the SDK, which gives it a read-only copy of each span that ends."""

    def __init__(self, processor: Any) -> None:
        self._processor = processor

    def __getattr__(self, name: str) -> Any:
        return getattr(self._processor, name)

    def on_end(self, span: Any) -> None:
        parts = {name: getattr(span, name) for name in _PARTS_OF_A_SPAN}
        events = [type(each)(each.name, redact_data(dict(each.attributes)), each.timestamp) for each in span.events]
        status = Status(span.status.status_code, redact_data(span.status.description))
        attributes = redact_data(dict(span.attributes))
        self._processor.on_end(type(span)(**parts, attributes=attributes, events=events, status=status))


class _Pending(NonRecordingSpan):
    """A span that comes to be only once it has a child, or something to say."""

    def __init__(self, start: Callable[[], Span]) -> None:
        super().__init__(INVALID_SPAN_CONTEXT)
        self._start = start
        self._span: Span | None = None

    def started(self) -> Span:
        self._span = self._span or self._start()
        return self._span

    def get_span_context(self) -> SpanContext:
        return self.started().get_span_context()

    def end(self, end_time: int | None = None) -> None:
        if self._span:
            self._span.end(end_time)


@contextmanager
def _noting_errors(span: Callable[[], Span]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _fail(span(), type(error).__name__)
        raise


def _fail(span: Span, cause: str) -> None:
    span.set_attribute("error.type", cause)
    span.set_status(StatusCode.ERROR, cause)


def _standing(trial: Trial) -> dict[str, Any]:
    return {"reflexion.status": trial.status, "reflexion.score": trial.score}


def _tokens(namespace: str, used: Usage) -> dict[str, int]:
    return {
        f"{namespace}.usage.input_tokens": used.input_tokens,
        f"{namespace}.usage.output_tokens": used.output_tokens,
    }


def _text(value: object) -> str:
    return excerpt(value, MAX_TEXT_CHARS)
