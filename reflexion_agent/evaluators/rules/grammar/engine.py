"""A small parser that finds every reading of a text, so that an ambiguous one can be declined.

A production is a pattern and a function that gives its meaning. In a pattern:

    at least      these words             a | b         either
    [the]         optional                (a | b) c     a group
    word~         "word" or "words"       use*          "use", "uses" or "using"
    <unit>        a symbol, whose meaning is passed to the function (None if it was optional and absent)
    {must}        a symbol whose meaning is not needed
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from reflexion_agent.evaluators.rules.grammar.tokens import Token

Meaning = Callable[..., Any]
"""Gives something hashable."""
Terminal = Callable[[Sequence[Token], int], Iterator[tuple[int, Hashable]]]
_Match = tuple[int, tuple[Any, ...]]
_Matcher = Callable[["_Chart", int], list[_Match]]

_PIECE = re.compile(r"<\w+>|\{\w+\}|[][()|]|[^\s\][()|]+")
_MAX_READINGS = 64


class Unclear(Exception):
    """The words fit a pattern, but have no single meaning that code could check."""


class _TooAmbiguous(Exception):
    """Giving up keeps the cost of a reading bounded."""


@dataclass
class Grammar:
    """Productions by symbol. None may start with its own symbol."""

    productions: dict[str, list[tuple[str, Meaning]]] = field(default_factory=lambda: defaultdict(list))
    terminals: dict[str, Terminal] = field(default_factory=dict)
    _openers: dict[str, frozenset[str]] = field(default_factory=dict, init=False, repr=False)

    def define(self, symbol: str, meanings: Mapping[str, Meaning]) -> None:
        self.productions[symbol] += meanings.items()

    def words(self, symbol: str, pattern: str) -> None:
        """A symbol that stands for any of several wordings."""
        self.define(symbol, {pattern: lambda: None})

    def names(self, symbol: str, patterns: Mapping[Any, str]) -> None:
        """A symbol whose wordings each name a fixed value."""
        self.define(symbol, {pattern: _constant(value) for value, pattern in patterns.items()})

    def __or__(self, other: "Grammar") -> "Grammar":
        merged = Grammar(terminals=self.terminals | other.terminals)
        for symbol, productions in (*self.productions.items(), *other.productions.items()):
            merged.productions[symbol] += productions
        return merged

    def openers(self, pattern: str) -> frozenset[str]:
        """The words and <terminals> with which a pattern can start; "" if it can match nothing."""
        if pattern not in self._openers:
            found = _leads(_PIECE.findall(pattern)[::-1])
            for symbol in [lead[1:-1] for lead in found if re.fullmatch(r"<\w+>|\{\w+\}", lead)]:
                found = found.union(
                    [f"<{symbol}>"], *(self.openers(each) for each, _ in self.productions.get(symbol, ()))
                )
            self._openers[pattern] = frozenset(found)
        return self._openers[pattern]

    def readings(self, symbol: str, tokens: Sequence[Token]) -> list[Any]:
        """Every meaning of all the tokens as the symbol."""
        try:
            return [meaning for end, meaning in _Chart(self, tokens).parse(symbol, 0) if end == len(tokens)]
        except _TooAmbiguous:
            return []


def ahead(test: Callable[[Token], bool]) -> Terminal:
    """A symbol that takes no tokens, and matches if the next one passes the test."""
    return lambda tokens, start: iter([(start, None)] if test(tokens[start]) else [])


def _constant(value: Hashable) -> Meaning:
    return lambda: value


class _Chart:
    """Remembers what each symbol can mean at each position, so that nothing is parsed twice."""

    def __init__(self, grammar: Grammar, tokens: Sequence[Token]) -> None:
        self.grammar, self.tokens = grammar, tokens
        self.keys = [*(token.key for token in tokens), ""]
        self.known: dict[tuple[str, int], list[tuple[int, Any]]] = {}
        self.next = [self._next(start) for start in range(len(tokens))]

    def _next(self, start: int) -> set[str]:
        """What stands at a position, so that patterns which cannot start there are not tried."""
        terminals = self.grammar.terminals.items()
        return {"", self.keys[start], *(f"<{name}>" for name, find in terminals if any(find(self.tokens, start)))}

    def parse(self, symbol: str, start: int) -> list[tuple[int, Any]]:
        if (symbol, start) not in self.known:
            found = list(dict.fromkeys(self._derive(symbol, start)))
            if len(found) > _MAX_READINGS:
                raise _TooAmbiguous
            self.known[symbol, start] = found
        return self.known[symbol, start]

    def _derive(self, symbol: str, start: int) -> Iterator[tuple[int, Any]]:
        if start == len(self.tokens):
            return
        if symbol in self.grammar.terminals:
            yield from self.grammar.terminals[symbol](self.tokens, start)
        for pattern, meaning in self.grammar.productions.get(symbol, ()):
            if self.next[start].isdisjoint(self.grammar.openers(pattern)):
                continue
            for end, parts in _compiled(pattern)(self, start):
                with suppress(Unclear):
                    yield end, meaning(*parts)


@cache
def _compiled(pattern: str) -> _Matcher:
    return _alternatives(_PIECE.findall(pattern)[::-1])


def _alternatives(pieces: list[str]) -> _Matcher:
    """Takes pieces from the end of the list, up to and including a closing bracket."""
    options: list[list[_Matcher]] = [[]]
    while pieces and (piece := pieces.pop()) not in (")", "]"):
        if piece == "|":
            options.append([])
        else:
            options[-1].append(_element(piece, pieces))

    def match(chart: _Chart, start: int) -> list[_Match]:
        found = []
        for steps in options:
            matches = steps[0](chart, start)
            for step in steps[1:] if matches else ():
                matches = [(end, parts + more) for middle, parts in matches for end, more in step(chart, middle)]
            found += matches
        return found

    return match


def _leads(pieces: list[str]) -> set[str]:
    """The pieces that can come first. Takes them from the list as `_alternatives` does."""
    leads: set[str] = set()
    is_first = True
    while pieces and (piece := pieces.pop()) not in (")", "]"):
        if piece == "|":
            leads |= {""} if is_first else set()
            is_first = True
            continue
        inner = _leads(pieces) if piece in ("(", "[") else _forms(piece)
        if is_first:
            leads |= inner
        is_first = is_first and piece == "["
    return leads | {""} if is_first else leads


def _element(piece: str, pieces: list[str]) -> _Matcher:
    if piece == "(":
        return _alternatives(pieces)
    if piece == "[":
        before = list(pieces)
        inner = _alternatives(pieces)
        absent = tuple(None for each in before[len(pieces) :] if re.fullmatch(r"<\w+>", each))
        return lambda chart, start: [*inner(chart, start), (start, absent)]
    if re.fullmatch(r"<\w+>", piece):
        return lambda chart, start: [(end, (meaning,)) for end, meaning in chart.parse(piece[1:-1], start)]
    if re.fullmatch(r"\{\w+\}", piece):
        return lambda chart, start: [(end, ()) for end, _ in chart.parse(piece[1:-1], start)]
    forms = _forms(piece)
    return lambda chart, start: [(start + 1, ())] if chart.keys[start] in forms else []


def _forms(word: str) -> frozenset[str]:
    stem = word[:-1]
    if not stem.isalpha() or word[-1] not in "~*":
        return frozenset([word])
    forms = {stem, f"{stem}s", f"{stem}es"}
    if word[-1] == "*":
        forms |= {f"{stem.removesuffix('e')}ing", f"{stem}{stem[-1]}ing"}
    return frozenset(forms)
