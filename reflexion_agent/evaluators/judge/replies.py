"""Taking a model's reply apart into its JSON and its prose, less whatever it merely quotes from the answer."""

import json
import re
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.text import MAX_CRITERIA

MAX_SEARCHES = 4 * MAX_CRITERIA

_OPENING = re.compile(r'(?:\[\s*+)?\{\s*+"')
_INTRODUCTION = re.compile(r"\b(?:here|verdicts?|evaluation|review|final|json)\b", re.IGNORECASE)
_LAYOUT = re.compile(r"[\W_]+")


class Unreadable(Exception):
    """The reply cannot be read without guessing. The message completes "The reply could not be used: ..."."""


class Hedged(Unreadable):
    """The reply weighs the answer, but comes down on neither side."""


class Echoes:
    """Tells whether a piece of the reply stands in the answer too, whatever its case, spacing and quotes."""

    def __init__(self, answer: str) -> None:
        self._answer = _squash(answer)
        self._searches = 0

    def __contains__(self, piece: str) -> bool:
        # Each search reads the whole answer, so their number is bounded to keep the time linear.
        self._searches += 1
        if self._searches > MAX_SEARCHES:
            raise Unreadable("it holds far more verdicts than were asked for")
        return _squash(piece) in self._answer


@dataclass(frozen=True)
class Parts:
    data: list[Any]
    """The JSON values that the model presents as its own."""
    prose: str
    afterthought: str
    """The prose that follows the first of those values."""


def parts_of(reply: str, echoes: Echoes) -> Parts:
    """Broken JSON spoils the whole reply: its sound parts prove nothing."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_with_plain_keys)
    data: list[Any] = []
    before: list[str] = []
    after: list[str] = []
    position = 0
    while opening := _OPENING.search(reply, position):
        lead = reply[position : opening.start()]
        try:
            value, position = decoder.raw_decode(reply, opening.start())
        except (ValueError, RecursionError):
            raise Unreadable("its JSON is malformed, or cut off by a max_tokens that is too low") from None
        written, said = reply[opening.start() : position], after if data else before
        said.append(lead)
        if written in echoes:
            said.append("(quoted from the answer)")
        elif _ends_mid_sentence(lead):
            said.append(written)
        else:
            data.append(value)
    (after if data else before).append(reply[position:])
    return Parts(data, "".join(before + after), "".join(after))


def _ends_mid_sentence(text: str) -> bool:
    """Whether the JSON that follows is talked about, as in 'It should be {...}', and not presented."""
    line = text.rpartition("\n")[2].rstrip(" `*:")
    return line[-1:].isalpha() and not _INTRODUCTION.search(line)


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {key.strip().casefold(): value for key, value in pairs}
    if len(record) < len(pairs):
        raise Unreadable("its JSON gives the same key twice")
    return record


def _squash(text: str) -> str:
    return _LAYOUT.sub("", text).casefold()
