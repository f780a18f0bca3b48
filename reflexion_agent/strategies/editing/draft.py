"""A text that can be changed one sentence at a time, leaving the rest as it was written."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from reflexion_agent.evaluators.rules.document import Passage, document_of
from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.strategies.editing.prose import LIST_MARKER

_LINE = re.compile(r"^(?![ \t]*#)[ \t]*(?:(?:[-*+•>]|\d{1,3}[.)]) +)*(.*(?:(?<![.!?:\n])\n(?=[a-z]).*)*)", re.MULTILINE)
_ITEM = re.compile(rf"{LIST_MARKER.pattern}.*(?:\n+[ \t]+\S.*)*", re.MULTILINE)
_WRAPPED = re.compile(r'"([^"]+)"')


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Draft:
    original: str
    body: str
    in_quotes: bool = False
    """Quotation marks around everything stay outside whatever is added."""
    edits: tuple[str, ...] = ()
    """What has been done to it, in words."""

    @classmethod
    def of(cls, text: str) -> Self:
        body = text.replace("\r\n", "\n").strip()
        wrapped = _WRAPPED.fullmatch(body)
        return cls(text, wrapped[1].strip(), in_quotes=True) if wrapped else cls(text, body)

    @property
    def text(self) -> str:
        return f'"{self.body}"' if self.in_quotes else self.body

    @property
    def is_only_quoted(self) -> bool:
        """Whether it only quotes the original, to the letter. Any other edit could change the meaning."""
        return self.text == f'"{self.original.strip()}"'

    @property
    def words_changed(self) -> int:
        before, after = Counter(self.original.split()), Counter(self.text.split())
        return (before - after).total() + (after - before).total()

    @cached_property
    def passage(self) -> Passage:
        return document_of(self.text)

    @cached_property
    def sentences(self) -> list[Span]:
        """Outside headings, and without the markers of lists. One runs on to the next line only in lowercase."""
        spans = []
        for line in _LINE.finditer(self.body):
            end = line.start(1)
            for sentence in sentences_in(line[1]):
                if (start := self.body.find(sentence, end, line.end())) >= 0:
                    end = start + len(sentence)
                    spans.append(Span(start, end))
        return spans

    @cached_property
    def items(self) -> list[Span]:
        """The outermost list items, each with its marker and all that is indented under it."""
        return [Span(*item.span()) for item in _ITEM.finditer(self.body)]

    @cached_property
    def paragraphs(self) -> list[Span]:
        return [Span(*paragraph.span()) for paragraph in re.finditer(r".+(?:\n.+)*", self.body)]

    def __getitem__(self, span: Span) -> str:
        return self.body[span.start : span.end]

    def rewritten(self, body: str, edit: str) -> Self:
        return replace(self, body=body.strip(), edits=(*self.edits, edit))

    def replaced(self, span: Span, text: str, edit: str) -> Self:
        return self.rewritten(self.body[: span.start] + text + self.body[span.end :], edit)

    def inserted(self, position: int, text: str, edit: str) -> Self:
        return self.replaced(Span(position, position), text, edit)

    def without(self, span: Span) -> Self:
        """A line that is left with no words goes too."""
        above, _, before = self.body[: span.start].rpartition("\n")
        after, _, below = self.body[span.end :].partition("\n")
        line = [(before + after.lstrip()).rstrip()] if after.strip() or LIST_MARKER.sub("", before.lstrip()) else []
        body = re.sub(r"\n{3,}", "\n\n", "\n".join([above, *line, below]))
        return self.rewritten(body, f'Cut "{self[span]}"')
