"""Making data fit to be written down."""

from collections.abc import Iterator
from typing import Any

from reflexion_agent.support.redaction import redact


def scrubbed(data: dict[str, Any]) -> dict[str, Any]:
    """JSON data without keys. Data that holds none comes back as the same object."""
    text = "\n".join(_strings(data))
    return data if redact(text) == text else dict(_redacted(data))


def column_text(text: str) -> str:
    """Text without keys, and with what SQLite cannot hold spelled out."""
    return redact(text).replace("\0", r"\x00").encode(errors="backslashreplace").decode()


def _strings(data: Any) -> Iterator[str]:
    waiting = [data]
    while waiting:
        match waiting.pop():
            case str() as text:
                yield text
            case list() as items:
                waiting += items
            case dict() as mapping:
                waiting += [*mapping, *mapping.values()]


def _redacted(data: Any) -> Any:
    match data:
        case str():
            return redact(data)
        case list():
            return [_redacted(item) for item in data]
        case dict():
            return {redact(key): _redacted(value) for key, value in data.items()}
    return data
