"""Finds the templates behind criteria that a program filled in, as with `f'It mentions "{sku}".'` in a loop.

Two runs come from one loop if their checks pair up in order, and each pair differs only in values. So two checks of
one run are never taken for the same, however alike they are.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

# A loop's runs are stored close together. Comparing a run with every earlier one would take quadratic time.
MAX_OPEN_LOOPS = 16
# "It is red." and "It is blue." look just like "It is polite." and "It is brief.". A few such wordings do no harm as
# separate causes. This many, on tasks that are alike, come from a column.
WORDINGS_OF_A_COLUMN = 5

_QUOTATION = r"""\"[^"]*"|“[^“”]*”|«[^«»]*»|「[^「」]*」|(?<!\w)['‘].*?['’](?!\w)"""
_TOKEN = re.compile(rf"(?P<quoted>{_QUOTATION})|(?P<word>\w+(?:[-'’./@:,]\w+)*|[<>≤≥=]+)|\S")
_STATES_THE_RULE = re.compile(
    r"(?i)not?|never|\w+n['’]t|with(?:out)?|only|each|every|all|any|and|or|most|least|more|less|fewer|over|under|exactly"
    r"|before|after|first|last|(?:start|begin|end|word|character|sentence|paragraph|line|item|section)s?|[<>≤≥=]+"
)


@dataclass
class _Task:
    text: str

    def holds(self, words: Sequence[str], criterion: str) -> bool:
        """A task that quotes the whole criterion says nothing about which of its words are values."""
        return _spaced(" ".join(words)) in self._words.replace(_spaced(criterion), " ")

    def resembles(self, other: "_Task") -> bool:
        """Whether one template may have given both."""
        mine, theirs = set(self._words.split()), set(other._words.split())
        return self.text != other.text and 2 * len(mine & theirs) >= min(len(mine), len(theirs))

    @cached_property
    def _words(self) -> str:
        return _spaced(self.text)


class _Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))

    def is_value(self, span: range, task: _Task) -> bool:
        """Whether these tokens are quotations, numbers, codes and names, or else words that the task supplies."""
        return self.may_be_value(span) and (not self._ordinary_words(span) or task.holds(self._words(span), self.text))

    def may_be_value(self, span: range) -> bool:
        if span.start < 0 or span.stop > len(self.tokens) or not self._words(span):
            return False
        ordinary = self._ordinary_words(span)
        return not (ordinary and all(map(_STATES_THE_RULE.fullmatch, ordinary)))

    def has_words_besides(self, places: set[int]) -> bool:
        return bool(self._words(place for place in range(len(self.tokens)) if place not in places))

    def _words(self, places: Iterable[int]) -> list[str]:
        return [self.tokens[place][0] for place in places if self.tokens[place].lastgroup]

    def _ordinary_words(self, span: range) -> list[str]:
        return self._words(place for place in span if not self._is_plainly_a_value(place))

    def _is_plainly_a_value(self, place: int) -> bool:
        token = self.tokens[place]
        opens_a_sentence = place == 0 or self.tokens[place - 1][0] in ".!?"
        is_name = token[0][0].isupper() and not (opens_a_sentence or _STATES_THE_RULE.fullmatch(token[0]))
        return token.lastgroup == "quoted" or is_name or any(map(str.isdigit, token[0]))


@dataclass(eq=False)
class Pattern:
    """One check of a loop: how its first run worded it, and which of those tokens have differed since."""

    first: _Wording
    siblings: list["Pattern"]
    varying: set[int] = field(default_factory=set)
    free: set[int] = field(default_factory=set)
    """Those of them that have been seen to take ordinary words."""
    absorbed_by: "Pattern | None" = None

    def __str__(self) -> str:
        """Each slot shows its first value, which tells `"{A-1, …}"` from `"{red, …}"`."""
        return str(self.absorbed_by) if self.absorbed_by else self._with_slots("{{{}, …}}")

    @property
    def key(self) -> object:
        """The same for this check in another loop. That of a check which never varied is its text."""
        if self.absorbed_by:
            return self.absorbed_by.key
        template = self._with_slots("{{}}")
        twins = [each for each in self.siblings if each._with_slots("{{}}") == template]
        return (template, twins.index(self), len(twins)) if self.varying else template

    def _with_slots(self, slot: str) -> str:
        text, tokens, written, pieces = self.first.text, self.first.tokens, 0, []
        for varies, group in groupby(range(len(tokens)), self.varying.__contains__):
            if varies:
                places = list(group)
                quote = len(places) == 1 and tokens[places[0]].lastgroup == "quoted"
                start, end = tokens[places[0]].start() + quote, tokens[places[-1]].end() - quote
                pieces += [text[written:start], slot.format(text[start:end])]
                written = end
        return "".join((*pieces, text[written:]))


@dataclass
class _Difference:
    """Where another wording differs from a pattern's first, as places among the first's tokens."""

    values: set[int] = field(default_factory=set)
    words: set[int] = field(default_factory=set)
    """Ordinary words, which may be values or may make it another criterion."""


class _Loop:
    def __init__(self, checks: Sequence[str], task: str) -> None:
        self.task = _Task(task)
        self.patterns: list[Pattern] = []
        self.patterns += (Pattern(_Wording(check), self.patterns) for check in checks)

    def differences(self, other: "_Loop") -> list[_Difference] | None:
        """None if the two cannot be one loop."""
        if len(other.patterns) != len(self.patterns):
            return None
        found = []
        for mine, theirs in zip(self.patterns, other.patterns, strict=True):
            difference = self._difference(mine.first, theirs.first, other.task)
            if difference is None or (difference.words and not self.task.resembles(other.task)):
                return None
            found.append(difference)
        return found

    def explains(self, differences: Sequence[_Difference]) -> bool:
        return all(each.words <= pattern.free for pattern, each in zip(self.patterns, differences, strict=True))

    def absorb(self, other: "_Loop", differences: Sequence[_Difference]) -> None:
        for mine, theirs, difference in zip(self.patterns, other.patterns, differences, strict=True):
            mine.varying |= difference.values | difference.words
            mine.free |= difference.words
            theirs.absorbed_by = mine

    def _difference(self, first: _Wording, other: _Wording, task: _Task) -> _Difference | None:
        difference = _Difference()
        if first.text == other.text:
            return difference
        old, new = ([token[0] for token in wording.tokens] for wording in (first, other))
        for kind, start, end, other_start, other_end in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "equal":
                continue
            # Where one value is part of the other, as "Kettle" is of "Kettle Pro", a neighbour belongs to both.
            margins = [(0, 0)] if kind == "replace" else [(1, 0), (0, 1)]
            spans = [
                (range(start - left, end + right), range(other_start - left, other_end + right))
                for left, right in margins
            ]
            if values := [
                mine for mine, theirs in spans if first.is_value(mine, self.task) and other.is_value(theirs, task)
            ]:
                difference.values.update(values[0])
            elif kind == "replace" and first.may_be_value(spans[0][0]) and other.may_be_value(spans[0][1]):
                difference.words.update(spans[0][0])
            else:
                return None
        return difference if first.has_words_besides(difference.values | difference.words) else None


class PatternFinder:
    def __init__(self) -> None:
        self._loops: deque[_Loop] = deque(maxlen=MAX_OPEN_LOOPS)

    def patterns_of(self, checks: Sequence[str], task: str) -> list[Pattern]:
        """A pattern for each of one run's checks. Later runs of the same loop get the same objects."""
        new = _Loop(checks, task)
        loop = self._take_loop_of(new) or self._with_lookalikes(new)
        self._loops.appendleft(loop)
        return loop.patterns

    def _take_loop_of(self, new: _Loop) -> _Loop | None:
        for loop in self._loops:
            if (differences := loop.differences(new)) is not None and loop.explains(differences):
                loop.absorb(new, differences)
                self._loops.remove(loop)
                return loop
        return None

    def _with_lookalikes(self, new: _Loop) -> _Loop:
        """Joins the loops that differ from the new one in the same ordinary words, once there are enough of them."""
        by_place = defaultdict(list)
        for loop in self._loops:
            if differences := new.differences(loop):
                by_place[tuple(frozenset(each.words) for each in differences)].append((loop, differences))
        lookalikes = max(by_place.values(), key=len, default=[])
        if len(lookalikes) + 1 >= WORDINGS_OF_A_COLUMN:
            for loop, differences in lookalikes:
                new.absorb(loop, differences)
                self._loops.remove(loop)
        return new


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
