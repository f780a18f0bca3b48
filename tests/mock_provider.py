"""A loopback server that speaks just enough of the Gemini, Anthropic, Bedrock, OpenAI and Ollama protocols.

with MockProvider(Fault(429, headers={"Retry-After": "3"}), "Hello") as provider:
    provider.model("gemini").generate(...)
    provider.requests[0].text
"""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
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

_AWS = {"aws_access_key_id": "mock-id", "aws_secret_access_key": KEY, "aws_region_name": "us-east-1"}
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


@dataclass(frozen=True)
class Said:
    """A reply in detail. `reason` is the provider's own word for why it ended, and `usage` is in its own fields."""

    text: str | None
    reason: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)
    """More of an OpenAI message, such as `reasoning_content` or `refusal`."""
    is_cut: bool = False


@dataclass(frozen=True)
class Verbatim:
    """A body to send with HTTP 200, and the events that stand for it in a stream."""

    body: dict[str, Any] = field(default_factory=dict)
    events: tuple[dict[str, Any], ...] = ()


def chunk(text: str | None = None, reason: str | None = None, **more: Any) -> dict[str, Any]:
    """An event of an OpenAI stream."""
    choice = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": reason}
    return {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "x", "choices": [choice]} | more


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
        sent |= self.body.get("inferenceConfig", {})
        return next((sent[each] for each in _PARAMETER_NAMES.get(name, [name]) if each in sent), None)


Reply = str | CutOff | Said | Verbatim | Fault | HangUp | Silence


def honouring_stop(text: str) -> Callable[[Request], str]:
    """A reply that ends at the request's first stop sequence, wherever that stands."""
    return lambda request: min((text.partition(stop)[0] for stop in request.parameter("stop") or [text + "."]), key=len)


@dataclass
class AnthropicCache:
    """Bills input by Anthropic's rules for its five-minute cache. A token is counted as four characters.

    A prefix is written only where a block is marked, and only from `least_tokens` on. It is read if it ends at a marked
    block, or at most 20 blocks before one. Writing costs 1.25 times the plain rate, and reading 0.1 times.
    """

    least_tokens: int = 1024
    billed: float = 0
    """In tokens at the plain rate."""
    _held: set[tuple[Any, ...]] = field(default_factory=set)

    def usage(self, request: Request) -> dict[str, int]:
        turns = [{"role": "system", "content": request.body.get("system", [])}, *request.body["messages"]]
        blocks = [(turn["role"], block) for turn in turns for block in turn["content"]]
        prompt = tuple((role, block["text"]) for role, block in blocks)
        marks = [index for index, (_, block) in enumerate(blocks, 1) if "cache_control" in block]
        assert len(marks) <= 4

        def tokens(end: int) -> int:
            return sum(len(text) for _, text in prompt[:end]) // 4

        hits = (end for mark in marks for end in range(max(mark - 19, 1), mark + 1) if prompt[:end] in self._held)
        read = tokens(max(hits, default=0))
        marks = [mark for mark in marks if tokens(mark) >= self.least_tokens]
        self._held.update(prompt[:mark] for mark in marks)
        written = tokens(max(marks, default=0)) - read
        plain = tokens(len(prompt)) - read - written
        self.billed += plain + 1.25 * written + 0.1 * read
        return {"input_tokens": plain, "cache_creation_input_tokens": written, "cache_read_input_tokens": read}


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
        if route.startswith("bedrock/"):
            settings = _AWS | settings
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
                self._answer(request, Said(text, is_cut=True))
            case str(text):
                self._answer(request, Said(text))
            case Said() as said:
                self._answer(request, said)
            case Verbatim(whole, events):
                if body.get("stream") or "streamGenerateContent" in request.path:
                    self._stream("data: {}\n\n", events or [whole])
                else:
                    self._send(200, json.dumps(whole))
            case Silence():
                self.server.closing.wait()
        return None

    def log_message(self, *args: Any) -> None:
        pass

    def _answer(self, request: Request, said: Said) -> None:
        protocol = next(protocol for ending, protocol in _PROTOCOLS.items() if ending in request.path)
        if not (request.body.get("stream") or "streamGenerateContent" in request.path):
            return self._send(200, json.dumps(protocol(said)))
        text = said.text or ""
        events = _STREAMS[protocol](
            [text[start : start + 5] for start in range(0, len(text), 5)], replace(said, text="")
        )
        return self._stream("{}\n" if protocol is _ollama else "data: {}\n\n", events)

    def _stream(self, line: str, events: Iterable[dict[str, Any]]) -> None:
        lines = "".join(line.format(json.dumps(event)) for event in events)
        self._send(200, lines, {"Content-Type": "text/event-stream"})

    def _send(self, status: int, body: str, headers: dict[str, str] | None = None) -> None:
        self.send_response(status)
        defaults = {"Content-Type": "application/json", "Content-Length": str(len(body.encode()))}
        for name, value in (defaults | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())


def _gemini(said: Said) -> dict[str, Any]:
    content = {"role": "model", "parts": [{"text": said.text or ""}]}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    return {
        "candidates": [{"content": content, "finishReason": said.reason or ("MAX_TOKENS" if said.is_cut else "STOP")}],
        "usageMetadata": usage | {"totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS} | said.usage,
    }


def _gemini_stream(pieces: list[str], said: Said) -> list[dict[str, Any]]:
    parts = [{"candidates": [{"content": {"role": "model", "parts": [{"text": piece}]}}]} for piece in pieces]
    return [*parts, _gemini(said)]


def _anthropic(said: Said) -> dict[str, Any]:
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [] if said.text is None else [{"type": "text", "text": said.text}],
        "stop_reason": said.reason or ("max_tokens" if said.is_cut else "end_turn"),
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS} | said.usage,
    }


def _anthropic_stream(pieces: list[str], said: Said) -> list[dict[str, Any]]:
    whole = _anthropic(said)
    return [
        {"type": "message_start", "message": whole | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": p}} for p in pieces),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": whole["stop_reason"]}, "usage": whole["usage"]},
        {"type": "message_stop"},
    ]


def _bedrock(said: Said) -> dict[str, Any]:
    usage = {"inputTokens": INPUT_TOKENS, "outputTokens": OUTPUT_TOKENS, "totalTokens": INPUT_TOKENS + OUTPUT_TOKENS}
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": said.text or ""}]}},
        "stopReason": said.reason or ("max_tokens" if said.is_cut else "end_turn"),
        "usage": usage | said.usage,
    }


def _openai(said: Said) -> dict[str, Any]:
    message = {"role": "assistant", "content": said.text} | said.extras
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "gpt-4.1-mini",
        "choices": [
            {"index": 0, "message": message, "finish_reason": said.reason or ("length" if said.is_cut else "stop")}
        ],
        "usage": usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS} | said.usage,
    }


def _openai_stream(pieces: list[str], said: Said) -> list[dict[str, Any]]:
    chunk = _openai(said) | {"object": "chat.completion.chunk"}
    choices = [{"index": 0, "delta": {"role": "assistant", "content": piece}} for piece in pieces]
    if calls := said.extras.get("tool_calls"):
        choices.append({"index": 0, "delta": {"tool_calls": [call | {"index": 0} for call in calls]}})
    choices.append({"index": 0, "delta": {}, "finish_reason": chunk["choices"][0]["finish_reason"]})
    return [*(chunk | {"choices": [choice], "usage": None} for choice in choices), chunk | {"choices": []}]


def _ollama(said: Said) -> dict[str, Any]:
    return {
        "model": "x",
        "created_at": "2026-01-01T00:00:00Z",
        "message": {"role": "assistant", "content": said.text or ""},
        "done": True,
        "done_reason": said.reason or ("length" if said.is_cut else "stop"),
        "prompt_eval_count": said.usage.get("prompt_eval_count", INPUT_TOKENS),
        "eval_count": OUTPUT_TOKENS,
    }


def _ollama_stream(pieces: list[str], said: Said) -> list[dict[str, Any]]:
    parts = [{"model": "x", "message": {"role": "assistant", "content": piece}, "done": False} for piece in pieces]
    return [*parts, _ollama(said)]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


_PROTOCOLS = {
    "enerateContent": _gemini,
    "/messages": _anthropic,
    "/chat/completions": _openai,
    "/api/chat": _ollama,
    "/converse": _bedrock,
}
_STREAMS = {_gemini: _gemini_stream, _anthropic: _anthropic_stream, _openai: _openai_stream, _ollama: _ollama_stream}
