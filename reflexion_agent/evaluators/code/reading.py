"""Finding the code in an answer, and the examples in a docstring."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile


@dataclass(frozen=True)
class Example:
    source: str
    result: tuple[str, ...]
    """The lines under the source, up to a blank one."""


def code_blocks(text: str, languages: tuple[str, ...]) -> list[str]:
    """The fenced blocks that are unlabelled or in one of the languages."""
    from markdown_it import MarkdownIt

    fences = [token for token in MarkdownIt().parse(text) if token.type == "fence"]
    return [fence.content for fence in fences if re.split(r"[\s,]", fence.info.strip().lower())[0] in ("", *languages)]


def code_in(answer: str, languages: tuple[str, ...], definition: re.Pattern[str]) -> str:
    """The answer's code. Of several blocks, those count that define something which no later one defines again."""
    blocks = code_blocks(answer, languages)
    kept: list[str] = []
    defined: set[str] = set()
    for block in reversed(blocks):
        names = set(definition.findall(block))
        if names - defined:
            kept.insert(0, block)
            defined |= names
    return "\n".join(kept or blocks[:1] or [answer])


def examples_in(text: str) -> Iterator[Example]:
    """The `>>>` examples. Unlike doctest, this takes ragged indentation and text that is not a docstring."""
    for chunk in re.split(r"(?m)^[ \t]*>>> ?", text)[1:]:
        first, *rest = chunk.splitlines() or [""]
        lines = [line.strip() for line in rest]
        more = [line[4:] for line in takewhile(lambda line: line.startswith("..."), lines)]
        result = "\n".join(takewhile(bool, lines[len(more) :]))
        result = re.split(r"\"\"\"|'''|```", result)[0]
        yield Example("\n".join([first.strip(), *more]), tuple(result.splitlines()))
