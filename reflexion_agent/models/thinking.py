"""Telling a model's thinking from what it has to say."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import filterfalse

Tags = Sequence[tuple[str, str]]
Mark = re.Match[str]

_JSON_OBJECT = re.compile(r'\{\s*+"')


def after_thinking(text: str, tags: Tags, quoting: Callable[[str], Callable[[Mark], bool]] | None = None) -> str:
    """The text without its blocks of thinking, closed or not. `quoting(text)` tells which tags are just text.

    A lone closing tag ends a block that began with the reply, since many chat templates write the opening one.
    """
    marks = list(_marks(tags).finditer(text))
    if marks and quoting:
        marks = list(filterfalse(quoting(text), marks))
    said: list[str] = []
    start, opened = 0, None
    for mark in marks:
        if mark["opening"]:
            if opened is None and _starts_a_line(mark, start):
                opened = mark.start()
        else:
            said = [] if opened is None else [*said, text[start:opened]]
            start, opened = mark.end(), None
    return text if (start, opened) == (0, None) else "".join([*said, text[start:opened]]).strip()


def quoted_in_prose(text: str, prompt: str, tags: Tags) -> Callable[[Mark], bool]:
    """Tells a tag that the text speaks of, or repeats from the prompt, from one that marks thinking."""
    opening = _marks(tags).match(text, len(text) - len(text.lstrip()))
    leading = [opening.start()] if opening else []
    if opening and opening["opening"]:
        closings = (mark.start() for mark in _marks(tags).finditer(text) if mark["closing"])
        leading.append(next(closings, -1))

    def is_quoted(mark: Mark) -> bool:
        if mark.start() in leading:
            return False
        before, after = text[: mark.start()].rpartition("\n")[2], text[mark.end() :]
        earlier = _marks(tags).search(before)
        if (earlier and earlier["opening"] and earlier.start()) or before[-1:] == after[:1] == "`":
            return True
        is_alone = not before.strip() and not after.partition("\n")[0].strip()
        return mark[0] in prompt and (not is_alone or after.lstrip().partition("\n")[0] in prompt)

    return is_quoted


def is_still_thinking(text: str, tags: Tags) -> bool:
    """Whether the start of a streamed reply is, or may turn out to be, thinking."""
    start = text.lstrip().lower()
    return any(
        opening.lower().startswith(start) or (start.startswith(opening.lower()) and closing.lower() not in start)
        for opening, closing in tags
    )


def json_objects(text: str) -> Iterator[range]:
    """Where the text holds JSON, whose strings may say anything."""
    position, decoder = 0, json.JSONDecoder(strict=False)
    while opening := _JSON_OBJECT.search(text, position):
        position = opening.end()
        with suppress(ValueError, RecursionError):
            position = decoder.raw_decode(text, opening.start())[1]
            yield range(opening.start(), position)


def _marks(tags: Tags) -> re.Pattern[str]:
    opening, closing = ("|".join(re.escape(pair[side]) for pair in tags) or "(?!)" for side in (0, 1))
    return re.compile(f"(?P<opening>{opening})|(?P<closing>{closing})", re.IGNORECASE)


def _starts_a_line(mark: Mark, start: int) -> bool:
    return not mark.string[start : mark.start()].rpartition("\n")[2].strip()
