"""Finding the program's tracer, without importing OpenTelemetry: whoever has set one has imported it already."""

import os
import sys
from typing import Any

from reflexion_agent.core.seams import Hook


def tracing_hooks(agent_name: str | None) -> list[Hook]:
    """One hook if a tracer is set, and none otherwise."""
    if not (trace := sys.modules.get("opentelemetry.trace")):
        return []
    tracer = theirs = _tracer_of_openinference()
    if tracer is None:
        provider = trace.get_tracer_provider()
        if isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
            return []
        tracer = provider.get_tracer("reflexion_agent")

    from reflexion_agent.report.tracing import Tracing, remove_keys_from_spans_of

    if theirs:
        remove_keys_from_spans_of(theirs)
    capture = os.environ.get("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "").lower()
    captures = capture in ("true", "span_only", "span_and_event")
    return [Tracing(tracer, agent_name, openinference=theirs is not None, captures_content=captures)]


def _tracer_of_openinference() -> Any:
    """It is often given a provider that is not the global one, and has no public way to say which."""
    module = sys.modules.get("openinference.instrumentation.smolagents")
    instrumentor = module and module.SmolagentsInstrumentor()  # There is only ever one.
    return (
        getattr(instrumentor, "_tracer", None)
        if instrumentor and instrumentor.is_instrumented_by_opentelemetry
        else None
    )
