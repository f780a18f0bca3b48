"""Finding the code in an answer, and the examples in a docstring."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from textwrap import dedent

_SENTENCE = re.compile(r"[A-Z][a-z']*[,!]? [^=].*[.:!]")
_IMPORTS = re.compile(r"(?:(?:import|from|use) .*\n|\n)+")


@dataclass(frozen=True)
class Example:
    source: str
    result: tuple[str, ...]
    """The lines under the source, up to a blank one."""


def code_blocks(text: str, languages: tuple[str, ...]) -> list[str]:
    """The fenced blocks that are unlabelled or in one of the languages."""
    from markdown_it import MarkdownIt

    fences = [token for token in MarkdownIt(options_update={"html": False}).parse(text) if token.type == "fence"]
    return [fence.content for fence in fences if re.split(r"[\s,]", fence.info.strip().lower())[0] in ("", *languages)]


def code_in(answer: str, languages: tuple[str, ...], definition: re.Pattern[str]) -> str:
    """The answer's code. Of several blocks, those count that define something which no later one defines again."""
    blocks = code_blocks(_with_proper_fences(answer), languages)
    kept: list[str] = []
    defined: set[str] = set()
    for block in reversed(blocks):
        names = set(definition.findall(block))
        if names - defined or (kept and _IMPORTS.fullmatch(block)):
            kept.insert(0, block)
            defined |= names
    return "\n".join(kept or blocks[:1] or [answer])


def without_prose(answer: str) -> str:
    """Unfenced code less the sentences before and after it."""
    lines = answer.split("\n")
    code = [number for number, line in enumerate(lines) if line.strip() and not _SENTENCE.fullmatch(line)]
    return "\n".join(lines[code[0] : code[-1] + 1]) if code else answer


def _with_proper_fences(answer: str) -> str:
    """Models also indent a fence, share its line with prose or code, or use the tags in which they write actions."""
    text = re.sub(r"(?m)^</?code>$", "```", dedent(answer.replace("\r\n", "\n")))
    text = re.sub(r"(?m)^(\w.*[:.]) ?(```\w+)$", r"\1\n\2", text)
    return re.sub(r"(?<=[^\s`])```\s*\Z", "\n```", text)


def examples_in(text: str) -> Iterator[Example]:
    """The `>>>` examples. Unlike doctest, this takes ragged indentation and text that is not a docstring."""
    for chunk in re.split(r"(?m)^[ \t]*>>> ?", text)[1:]:
        first, *rest = chunk.splitlines() or [""]
        lines = [line.strip() for line in rest]
        more = [line[4:] for line in takewhile(lambda line: line.startswith("..."), lines)]
        result = "\n".join(takewhile(bool, lines[len(more) :]))
        result = re.split(r"\"\"\"|'''|```", result)[0]
        yield Example("\n".join([first.strip(), *more]), tuple(result.splitlines()))
