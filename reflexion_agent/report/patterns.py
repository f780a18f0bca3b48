"""Finds the templates behind criteria that a program filled in, as with `f'It mentions "{sku}".'` in a loop.

Two runs come from one loop if their checks pair up in order, and each pair differs only in values. So two checks of
one run are never taken for the same, however alike they are.
"""

import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

# A loop's runs are stored close together. Comparing a run with every earlier one would take quadratic time.
MAX_OPEN_LOOPS = 16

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

    @cached_property
    def _words(self) -> str:
        return _spaced(self.text)


class _Wording:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))

    def is_value(self, start: int, end: int, task: _Task) -> bool:
        """Whether these tokens are quotations, numbers, codes and names, or else words that the task supplies."""
        places = [place for place in range(start, end) if self.tokens[place].lastgroup]
        bare = [self.tokens[place][0] for place in places if not self._is_plainly_a_value(place)]
        if not bare:
            return bool(places)
        if all(map(_STATES_THE_RULE.fullmatch, bare)):
            return False
        return task.holds([self.tokens[place][0] for place in places], self.text)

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

    def __str__(self) -> str:
        """Each slot shows its first value, which tells `"{A-1, …}"` from `"{red, …}"`."""
        return self._with_slots("{{{}, …}}")

    @property
    def key(self) -> object:
        """The same for this check in another loop. That of a check which never varied is its text."""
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


class _Loop:
    def __init__(self, wordings: Sequence[_Wording], task: _Task) -> None:
        self._task = task
        self.patterns: list[Pattern] = []
        self.patterns += (Pattern(wording, self.patterns) for wording in wordings)

    def takes(self, wordings: Sequence[_Wording], task: _Task) -> bool:
        if len(wordings) != len(self.patterns):
            return False
        found = []
        for pattern, wording in zip(self.patterns, wordings, strict=True):
            if (places := self._values_in(pattern.first, wording, task)) is None:
                return False
            found.append(places)
        for pattern, places in zip(self.patterns, found, strict=True):
            pattern.varying |= places
        return True

    def _values_in(self, first: _Wording, other: _Wording, task: _Task) -> set[int] | None:
        """The tokens of `first` in which the two differ, or None if they differ in more than values."""
        places: set[int] = set()
        if first.text == other.text:
            return places
        texts = ([token[0] for token in wording.tokens] for wording in (first, other))
        for kind, start, end, other_start, other_end in SequenceMatcher(None, *texts).get_opcodes():
            if kind == "equal":
                continue
            # Where one value is part of the other, as "Kettle" is of "Kettle Pro", a neighbour belongs to both.
            for left, right in [(0, 0)] if kind == "replace" else [(start > 0, 0), (0, end < len(first.tokens))]:
                mine, theirs = (start - left, end + right), (other_start - left, other_end + right)
                if first.is_value(*mine, self._task) and other.is_value(*theirs, task):
                    places.update(range(*mine))
                    break
            else:
                return None
        return places if len(places) < len(first.tokens) else None


class PatternFinder:
    def __init__(self) -> None:
        self._loops: deque[_Loop] = deque(maxlen=MAX_OPEN_LOOPS)

    def patterns_of(self, checks: Sequence[str], task_text: str) -> list[Pattern]:
        """A pattern for each of one run's checks. Later runs of the same loop get the same objects."""
        wordings, task = [_Wording(check) for check in checks], _Task(task_text)
        if loop := next((loop for loop in self._loops if loop.takes(wordings, task)), None):
            self._loops.remove(loop)
        self._loops.appendleft(loop := loop or _Loop(wordings, task))
        return loop.patterns


def _spaced(text: str) -> str:
    return " ".join(["", *re.findall(r"\w+", text.casefold()), ""])
