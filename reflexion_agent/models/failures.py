"""What a model's exception means, read without importing the library that raised it."""

import math
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Literal

from reflexion_agent.core.text import cut, printable
from reflexion_agent.models.chat import field
from reflexion_agent.support.redaction import redact

Kind = Literal[
    "key", "forbidden", "unknown_model", "credit", "daily_quota", "context", "policy", "request",
    "rate_limit", "server", "timeout", "connection", "other",
]  # fmt: skip

_CAUSES: dict[Kind, str] = {
    "key": "its key is missing or was refused",
    "forbidden": "the key is not allowed to use it",
    "unknown_model": "the provider knows no such model",
    "credit": "the account is out of credit",
    "daily_quota": "its daily quota is used up",
    "context": "the prompt is longer than its context window",
    "policy": "the provider's content policy refused the prompt",
    "request": "the request was refused",
    "rate_limit": "it is rate limited",
    "server": "the provider had a server error",
    "timeout": "the request timed out",
    "connection": "the connection failed",
    "other": "it raised an error",
}
_FIXES: dict[Kind, str] = {
    "key": "Set {key} in the environment or in .env, or pass api_key=.",
    "forbidden": "Check the permissions of {key}, or choose another model.",
    "unknown_model": "Check the model id (provider/name) and api_base; the model may have been retired.",
    "credit": "Check the account's billing, or choose another model.",
    "daily_quota": "Wait until the quota is reset, raise it in the provider's console, or choose another model.",
    "context": "Shorten the task or the tools' output, lower max_steps, or choose a model with a larger window.",
    "policy": "Reword the task, or choose another model.",
    "request": "Check the model's settings against the message below.",
    "rate_limit": "Try again later, set requests_per_minute= on the model, or raise the quota.",
    "server": "Try again later, or choose another model.",
    "timeout": "Try again, or give the model a larger timeout= in seconds.",
    "connection": "Check the network and api_base, and that the server is running.",
    "other": "Check the model's code and settings against the message below.",
}
_OLLAMA_FIXES: dict[Kind, str] = {
    "unknown_model": "Check the model id, or fetch the model with `ollama pull {name}`.",
    "connection": "Start the server with `ollama serve`, or check api_base.",
}
_BY_STATUS: dict[int | None, Kind] = {
    401: "key", 402: "credit", 403: "forbidden", 404: "unknown_model", 408: "timeout", 413: "context",
    429: "rate_limit",
}  # fmt: skip
_KEY_VARIABLES = {
    "gemini": "GEMINI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "openai": "OPENAI_API_KEY",
    "gpt": "OPENAI_API_KEY",
}

_NO_KEY = re.compile(r"missing[\w ]{0,30}(?:api.?key|credentials)|api.?key[\w ]{0,30}must be set", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low", re.IGNORECASE)
_DAILY = re.compile(r"per.?day|daily", re.IGNORECASE)
_NO_MODEL = re.compile(r"LLM Provider NOT provided|model \S{1,200} not found", re.IGNORECASE)
_DROPPED = re.compile(r"Connect(?:ion)?Error|RemoteProtocolError|ReadError|WriteError|ChunkedEncoding|IncompleteRead")
_REFUSAL = re.compile(
    r"support|not (allowed|permitted|used|compatible)|unknown|unrecogni[sz]ed|unexpected|deprecated|only|cannot|may not"
)
_TOO_LONG = re.compile(
    r"context[ _](?:length|window|size|limit)|max(?:imum)?[ _](?:model|prompt|input|allowed)[ _]len"
    r"|reduce the length of the (?:messages|prompt)"
    r"|(?:prompt|input) (?:is )?too long|`inputs` (?:tokens|must have less)|input token count .{0,40}exceeds",
    re.IGNORECASE,
)
_RETRY_DELAY = re.compile(r"retryDelay\W{1,8}(\d+(?:\.\d+)?)s")
_GEMINIS_BODY = re.compile(r"Got=\{'error': \{'code': (\d{3}), ([^}]*)")


class APIError(Exception):
    """An error that came with HTTP 200. It is named and made as the clients' own are, and so diagnosed alike."""

    def __init__(self, body: object) -> None:
        super().__init__(body)
        self.body = body


class ContextWindowExceededError(Exception):
    """Named as LiteLLM's is, and so diagnosed alike."""


@dataclass(frozen=True)
class Failure:
    kind: Kind
    status: int | None
    detail: str
    retry_after: float | None

    @property
    def is_transient(self) -> bool:
        return self.kind in ("rate_limit", "server", "timeout", "connection")

    @property
    def cause(self) -> str:
        # LiteLLM gives its own failures a status, though no server answered.
        invented = self.kind in ("timeout", "connection") or (self.status == 500 and self.kind != "server")
        return _CAUSES[self.kind] + (f" (HTTP {self.status})" if self.status and not invented else "")

    def fix(self, model_id: str) -> str:
        provider = re.split(r"[/_-]", model_id)[0]
        fixes = _FIXES | _OLLAMA_FIXES if provider == "ollama" else _FIXES
        key = _KEY_VARIABLES.get(provider, "the provider's API key")
        return fixes[self.kind].format(key=key, name=model_id.partition("/")[2])

    def refuses(self, parameter: str) -> bool:
        """Whether the request failed because the model does not take this parameter."""
        # LiteLLM names what it refuses first, then goes on to advice that may name other parameters.
        complaint = self.detail.lower().partition("drop_params")[0]
        named = re.search(rf"\b{parameter}(?:_?sequences)?\b", complaint)
        # A model that runs in this process objects with a plain exception.
        is_objection = self.kind == "request" or self.detail.startswith(("ValueError:", "TypeError:"))
        return is_objection and bool(named and _REFUSAL.search(complaint))


def diagnose(error: BaseException) -> Failure:
    error = _from_a_200(error) or error
    text = str(error).partition("Traceback (most recent call last)")[0]
    status, wait = _status(error), _retry_after(error)
    detail = cut(printable(" ".join(redact(f"{type(error).__name__}: {text}").split())), 600)
    # OpenRouter answers so while the requests under way have reserved the account's credit.
    kind = "rate_limit" if status == 402 and wait is not None else _kind(error, status, text)
    return Failure(kind, status, detail, wait)


def _from_a_200(error: BaseException) -> APIError | None:
    """The provider's own error, where LiteLLM found one in a reply and reported it as a bad request, HTTP 422."""
    if quoted := _GEMINIS_BODY.search(str(error)):
        return APIError({"code": int(quoted[1]), "message": quoted[2]})
    root = _chain(error)[-1]
    if type(root) is Exception and field(root, "status_code") == 422:
        return APIError({"message": field(root, "message")})
    return None


def _kind(error: BaseException, status: int | None, text: str) -> Kind:
    classes = " ".join(cls.__name__ for cls in type(error).__mro__)
    if "ContextWindowExceeded" in classes or "context_length_exceeded" in text:
        return "context"
    if "ContentPolicyViolation" in classes:
        return "policy"
    if _NO_KEY.search(text):
        return "key"
    if _NO_CREDIT.search(text):
        return "credit"
    if status == 429 and _DAILY.search(text):
        return "daily_quota"
    if _NO_MODEL.search(text):
        return "unknown_model"
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    if _TOO_LONG.search(text):
        return "context"
    if status and 400 <= status < 500:
        return "request"
    if status and status >= 500:
        # LiteLLM reports a dropped connection as a 500, with the real fault further down the chain.
        return _network_fault(_chain(error)) or "server"
    return _network_fault([error, error.__cause__]) or ("server" if type(error).__name__ == "APIError" else "other")


def _network_fault(errors: Iterable[BaseException | None]) -> Kind | None:
    classes = " ".join(cls.__name__ for error in errors for cls in type(error).__mro__)
    if "Timeout" in classes:
        return "timeout"
    return "connection" if _DROPPED.search(classes) else None


def _status(error: BaseException) -> int | None:
    """The HTTP status, or the one in the body of an error that came with 200."""
    codes = field(error, "status_code"), field(error, "response", "status_code"), field(error, "body", "code")
    return next((code for code in codes if isinstance(code, int) and 300 <= code < 600), None)


def _retry_after(error: BaseException) -> float | None:
    """The wait that the provider asks for: in a header, as seconds or a date, or in the body, as Gemini does."""
    headers = {str(name).lower(): str(value) for link in _chain(error) for name, value in _headers(link)}
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return milliseconds / 1000
    if (seconds := _number(headers.get("retry-after", ""))) is not None:
        return seconds
    if date := parsedate_tz(headers.get("retry-after", "")):
        return max(mktime_tz(date) - time.time(), 0) if date[0] <= 9999 else None
    delay = _RETRY_DELAY.search(str(error))
    return float(delay[1]) if delay else None


def _headers(error: BaseException) -> Iterator[tuple[object, object]]:
    response = getattr(error, "response", None)
    for holder, name in ((response, "headers"), (error, "headers"), (error, "litellm_response_headers")):
        headers = getattr(holder, name, None)
        if headers is not None and hasattr(headers, "items"):
            yield from headers.items()


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and number >= 0 else None


def _chain(error: BaseException) -> list[BaseException]:
    """The error and those that it was raised from."""
    links = [error]
    while (cause := links[-1].__cause__ or links[-1].__context__) and cause not in links:
        links.append(cause)
    return links
