"""Taking a model's reply apart into its JSON and its prose, less whatever it merely quotes from the answer."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.text import MAX_CRITERIA

MAX_DEPTH = 20
MAX_PIECES = 4 * MAX_CRITERIA

_OPENING = re.compile(r"""\[\s*+(?:\{|true\b|false\b)|\{\s*+["']""")
_TOKEN = re.compile(r"""\s++|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\w++|.""", re.DOTALL)
_INTRODUCTION = re.compile(r"\b(?:here|verdicts?|evaluation|review|final|json)\b", re.IGNORECASE)
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_LAYOUT = re.compile(r"[\W_]+")


class Unreadable(Exception):
    """The reply cannot be read without guessing. The message completes "The reply could not be used: ..."."""


class Echoes:
    """Tells whether a piece of the reply stands in the answer too, whatever its case, spacing and quotes."""

    def __init__(self, answer: str) -> None:
        self._answer = _squash(answer)
        self._searches = 0

    def __contains__(self, piece: str) -> bool:
        # Each search reads the whole answer, so their number is bounded to keep the time linear.
        self._searches += 1
        if self._searches > MAX_PIECES:
            raise Unreadable("it holds far more verdicts than were asked for")
        return _squash(piece) in self._answer


@dataclass(frozen=True)
class Piece:
    """A stretch of the reply. `data` is what it says if it is JSON, and None if it is prose."""

    text: str
    data: Any = None
    in_a_sentence: bool = False
    """Whether its line talks about this JSON, as in 'It should be {...}', and does not present it."""


def pieces_of(reply: str) -> Iterator[Piece]:
    """The reply in order. Broken JSON spoils the whole reply: its sound parts prove nothing."""
    reply = reply.strip()
    position = 0
    while opening := _OPENING.search(reply, position):
        before = reply[position : opening.start()]
        yield Piece(before)
        data, position = _read_json(reply, opening.start())
        yield Piece(reply[opening.start() : position], data, in_a_sentence=_ends_mid_sentence(before))
    yield Piece(reply[position:])


def _ends_mid_sentence(text: str) -> bool:
    line = text.rpartition("\n")[2].rstrip(" `*:")
    return line[-1:].isalpha() and not _INTRODUCTION.search(line)


def _read_json(reply: str, start: int) -> tuple[Any, int]:
    """The value that opens at `start`, and where it ends. Python's spelling and trailing commas are accepted."""
    tokens: list[str] = []
    depth = 0
    for match in _TOKEN.finditer(reply, start):
        token = match[0]
        if token.isspace():
            continue
        if token in ("[", "{"):
            depth += 1
        elif token in ("]", "}"):
            depth -= 1
            if tokens[-1] == ",":
                tokens.pop()
        if depth > MAX_DEPTH:
            raise Unreadable("its JSON is nested too deeply")
        if token in ('"', "'"):
            break
        tokens.append(_as_json(token))
        if depth == 0:
            return _parse("".join(tokens)), match.end()
    raise Unreadable("its JSON never closes, as happens when max_tokens is too low")


def _as_json(token: str) -> str:
    if token.startswith("'"):
        return json.dumps(token[1:-1].replace("\\'", "'"))
    return _PYTHON_WORDS.get(token, token)


def _parse(source: str) -> Any:
    try:
        return json.loads(source, strict=False, object_pairs_hook=_with_plain_keys)
    except ValueError:
        raise Unreadable("its JSON is malformed") from None


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {key.strip().casefold(): value for key, value in pairs}
    if len(record) < len(pairs):
        raise Unreadable("its JSON gives the same key twice")
    return record


def _squash(text: str) -> str:
    return _LAYOUT.sub("", text).casefold()
