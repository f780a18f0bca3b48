"""A text that can be changed one sentence at a time, leaving the rest as it was written."""

import ast
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from reflexion_agent.evaluators.rules.document import Passage, document_of
from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.text import python_statements

LIST_MARKER = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) +", re.MULTILINE)
_LINE = re.compile(r"^(?![ \t]*#)[ \t]*(?:(?:[-*+•>]|\d{1,3}[.)]) +)*(.*)$", re.MULTILINE)
_WRAPPED = re.compile(r'"([^"]+)"')
_CODE_OR_TABLE = re.compile(r"^[ \t]*(?:```|~~~|\||<\w+[ >])|[{}][,;]?[ \t]*$|\);[ \t]*$", re.MULTILINE)

# Finding the sentence at fault takes time quadratic in the length.
MAX_EDITED_CHARS = 12_000


def is_prose(answer: object) -> bool:
    """Code, data and tables are never edited: one line less may keep a rule and ruin the answer."""
    if not isinstance(answer, str) or not 0 < len(answer.strip()) <= MAX_EDITED_CHARS or _CODE_OR_TABLE.search(answer):
        return False
    match python_statements(answer.strip()):
        case [] | [ast.Expr(ast.Constant(str()))]:
            return True
    return False


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Draft:
    body: str
    in_quotes: bool = False
    """Quotation marks around everything stay outside whatever is added."""
    edits: tuple[str, ...] = ()
    """What has been done to it, in words."""

    @classmethod
    def of(cls, text: str) -> Self:
        text = text.replace("\r\n", "\n").strip()
        wrapped = _WRAPPED.fullmatch(text)
        return cls(wrapped[1].strip(), in_quotes=True) if wrapped else cls(text)

    @property
    def text(self) -> str:
        return f'"{self.body}"' if self.in_quotes else self.body

    @cached_property
    def passage(self) -> Passage:
        return document_of(self.text)

    @cached_property
    def sentences(self) -> list[Span]:
        """Outside headings, and without the markers of lists. None runs past the end of its line."""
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
        pattern = rf"{LIST_MARKER.pattern}.*(?:\n+[ \t]+\S.*)*"
        return [Span(*item.span()) for item in re.finditer(pattern, self.body, re.MULTILINE)]

    def __getitem__(self, span: Span) -> str:
        return self.body[span.start : span.end]

    def rewritten(self, body: str, edit: str) -> Self:
        return replace(self, body=body.strip(), edits=(*self.edits, edit))

    def replaced(self, span: Span, text: str, edit: str) -> Self:
        return self.rewritten(self.body[: span.start] + text + self.body[span.end :], edit)

    def inserted(self, position: int, text: str, edit: str) -> Self:
        return self.replaced(Span(position, position), text, edit)

    def without(self, span: Span, edit: str) -> Self:
        """A line that is left with no words goes too."""
        above, _, before = self.body[: span.start].rpartition("\n")
        after, _, below = self.body[span.end :].partition("\n")
        line = (before + after.lstrip()).rstrip() if after.strip() or LIST_MARKER.sub("", before.lstrip()) else None
        body = "\n".join([above, below] if line is None else [above, line, below])
        return self.rewritten(_renumbered(re.sub(r"\n{3,}", "\n\n", body), self.body), edit)


def _renumbered(body: str, original: str) -> str:
    """Closes the gap that a removed item leaves in a list that ran 1, 2, 3."""
    number = re.compile(r"^\d{1,3}(?=[.)] )", re.MULTILINE)
    if any(int(found) != place for place, found in enumerate(number.findall(original), start=1)):
        return body
    places = iter(range(1, len(original) + 1))
    return number.sub(lambda _: str(next(places)), body)
