"""A loopback server that speaks just enough of the Gemini, Anthropic, OpenAI and Ollama protocols for real clients.

with MockProvider(Fault(429, headers={"Retry-After": "3"}), "Hello") as provider:
    provider.model("gemini").generate(...)
    provider.requests[0].text
"""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from smolagents import LiteLLMModel

import reflexion_agent.models  # noqa: F401  (keeps LiteLLM's import off the network)

ROUTES = {
    "gemini": "gemini/gemini-flash-latest",
    "anthropic": "anthropic/claude-haiku-4-5",
    "openai": "openai/gpt-4.1-mini",
    "ollama": "ollama_chat/x",
}
KEY = "mock-key-7f3a9c1e5b"
INPUT_TOKENS, OUTPUT_TOKENS = 11, 7

_PARAMETER_NAMES = {
    "max_tokens": ("max_tokens", "max_completion_tokens", "maxOutputTokens", "max_output_tokens", "num_predict"),
    "stop": ("stop", "stop_sequences", "stopSequences"),
}


@dataclass(frozen=True)
class Fault:
    status: int
    message: str = "Something went wrong."
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CutOff:
    """A reply that ends at the token limit."""

    text: str


class HangUp:
    """Closes the connection with no reply."""


class Silence:
    """Keeps the connection open with no reply, until the provider is closed."""


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: dict[str, Any]

    @property
    def text(self) -> str:
        """Every string in the body, whatever the protocol."""
        return "\n".join(_strings(self.body))

    def parameter(self, name: str) -> Any:
        """A sampling parameter by its OpenAI name, or None if it was not sent."""
        sent = self.body | self.body.get("generationConfig", {}) | self.body.get("options", {})
        return next((sent[each] for each in _PARAMETER_NAMES.get(name, [name]) if each in sent), None)


Reply = str | CutOff | Fault | HangUp | Silence


class MockProvider(ThreadingHTTPServer):
    """Gives its replies in order, then repeats the last. A function is called with the request."""

    def __init__(self, *replies: Reply | Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.closing = threading.Event()
        self._replies = replies
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.002], daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.closing.set()
        self.shutdown()
        self.server_close()

    def model(self, route: str, **settings: Any) -> LiteLLMModel:
        """A real LiteLLM model that talks to this server. `route` is a key of ROUTES, or a model id."""
        return LiteLLMModel(ROUTES.get(route, route), **{"api_base": self.url, "api_key": KEY} | settings)

    def reply_to(self, request: Request) -> Reply:
        with self._lock:
            reply = self._replies[min(len(self.requests), len(self._replies) - 1)]
            self.requests.append(request)
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    server: MockProvider

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.endswith("/api/show"):
            return self._send(200, json.dumps({"model_info": {}, "template": ""}))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        match self.server.reply_to(request):
            case Fault(status, message, headers):
                self._send(status, json.dumps({"error": {"code": status, "message": message}}), headers)
            case CutOff(text):
                self._answer(request, text, cut=True)
            case str(text):
                self._answer(request, text, cut=False)
            case Silence():
                self.server.closing.wait()
        return None

    def log_message(self, *args: Any) -> None:
        pass

    def _answer(self, request: Request, text: str, cut: bool) -> None:
        protocol = next(protocol for ending, protocol in _PROTOCOLS.items() if ending in request.path)
        if not (request.body.get("stream") or "streamGenerateContent" in request.path):
            return self._send(200, json.dumps(protocol(text, cut)))
        events = _STREAMS[protocol]([text[start : start + 5] for start in range(0, len(text), 5)], cut)
        line = "{}\n" if protocol is _ollama else "data: {}\n\n"
        lines = "".join(line.format(json.dumps(event)) for event in events)
        return self._send(200, lines, {"Content-Type": "text/event-stream"})

    def _send(self, status: int, body: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        defaults = {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


def _gemini(text: str, cut: bool) -> dict[str, Any]:
    content = {"role": "model", "parts": [{"text": text}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return {
        "candidates": [{"content": content, "finishReason": "MAX_TOKENS" if cut else "STOP"}],
        "usageMetadata": usage | {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS},
    }


def _gemini_stream(pieces: list[str], cut: bool) -> list[dict[str, Any]]:
    parts = [{"candidates": [{"content": {"role": "model", "parts": [{"text": piece}]}}]} for piece in pieces]
    return [*parts, _gemini("", cut)]


def _anthropic(text: str, cut: bool) -> dict[str, Any]:
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [{"type": "text", "text": text}],
        "stop_reason": "max_tokens" if cut else "end_turn",
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def _anthropic_stream(pieces: list[str], cut: bool) -> list[dict[str, Any]]:
    whole = _anthropic("", cut)
    return [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": p}} for p in pieces),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]},
        {"type": "message_stop"},
    ]


def _openai(text: str, cut: bool) -> dict[str, Any]:
    message = {"role": "assistant", "content": text}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4.1-mini",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut else "stop"}],
        "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS},
    }


def _openai_stream(pieces: list[str], cut: bool) -> list[dict[str, Any]]:
    chunk = _openai("", cut) | {"object": "chat.completion.chunk"}
    choices = [{"index": 0, "delta": {"role": "assistant", "content": piece}} for piece in pieces]
    choices.append({"index": 0, "delta": {}, "finish_reason": chunk["choices"][0]["finish_reason"]})
    return [*(chunk | {"choices": [choice], "usage": None} for choice in choices), chunk | {"choices": []}]


def _ollama(text: str, cut: bool) -> dict[str, Any]:
    return {
        "model": "x",
        "created_at": "2026-01-01T00:00:00Z",
        "message": {"role": "assistant", "content": text},
        "done": True,
        "done_reason": "length" if cut else "stop",
        "prompt_eval_count": INPUT_TOKENS,
        "eval_count": OUTPUT_TOKENS,
    }


def _ollama_stream(pieces: list[str], cut: bool) -> list[dict[str, Any]]:
    parts = [{"model": "x", "message": {"role": "assistant", "content": piece}, "done": False} for piece in pieces]
    return [*parts, _ollama("", cut)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


_PROTOCOLS = {"enerateContent": _gemini, "/messages": _anthropic, "/chat/completions": _openai, "/api/chat": _ollama}
_STREAMS = {_gemini: _gemini_stream, _anthropic: _anthropic_stream, _openai: _openai_stream, _ollama: _ollama_stream}
