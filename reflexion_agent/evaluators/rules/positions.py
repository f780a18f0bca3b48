"""Rules about what comes first, last or in order."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.rules.base import Rule, checked_text, excerpt
from reflexion_agent.evaluators.rules.counts import Heading
from reflexion_agent.evaluators.rules.document import Passage, plain, title_key
from reflexion_agent.evaluators.rules.prose import caseless, folded
from reflexion_agent.evaluators.rules.searching import Phrase
from reflexion_agent.evaluators.rules.units import UNITS

_OPENING = "\"'([ "
_CLOSING = "\"')] "
_STOPS = ".!?,;:…"


@dataclass(frozen=True, kw_only=True)
class Condition(Rule):
    """Something that a passage does or, if `forbidden`, must not do."""

    forbidden: bool = False
    looks_at_end: ClassVar[bool] = False

    @property
    @abstractmethod
    def action(self) -> str:
        """What the passage must do, such as 'start with "Dear"'."""

    @abstractmethod
    def holds(self, passage: Passage) -> bool: ...

    def seen(self, passage: Passage) -> str:
        return excerpt(passage.source, self.looks_at_end)

    def stated(self, subject: str) -> str:
        return f"{subject} must {'not ' if self.forbidden else ''}{self.action}"

    def findings(self, passage: Passage) -> list[Finding]:
        if self.holds(passage) != self.forbidden:
            return []
        expected = f"it {'not ' if self.forbidden else ''}to {self.action}"
        return [Finding(passage.name, expected, self.seen(passage), self.repair)]

    @property
    def repair(self) -> str:
        return f"{'Do not let' if self.forbidden else 'Make'} it {self.action}."

    def observed(self, passage: Passage) -> str:
        return f"found {self.seen(passage)}"


@dataclass(frozen=True)
class Wording(Condition):
    """A condition on given words. Markdown's marks, and quotes or a full stop around the words, do not spoil it."""

    text: str
    _: KW_ONLY
    match_case: bool = False
    as_letters: bool = False
    """Whether the text may be part of a word."""
    verb: ClassVar[str]

    def __post_init__(self) -> None:
        checked_text(self.text)

    @property
    def action(self) -> str:
        letters = f"the letter{'s' if len(self.text) > 1 else ''} " if self.as_letters else ""
        return f'{self.verb} {letters}"{self.text}"{" (same case)" if self.match_case else ""}'

    @property
    def phrase(self) -> Phrase:
        return Phrase(self.text, match_case=self.match_case, as_letters=self.as_letters)

    def forms(self, passage: Passage) -> set[str]:
        forms = set(passage.found(_seen_and_written, self.phrase.match_case))
        forms |= {form.rstrip(_CLOSING) for form in forms}
        if folded(self.text)[-1] not in _STOPS:
            forms |= {form.rstrip(_CLOSING + _STOPS) for form in forms}
        return forms | {form.lstrip(_OPENING) for form in forms}


def _seen_and_written(passage: Passage, match_case: bool) -> list[str]:
    return [folded(text) if match_case else caseless(folded(text)) for text in (passage.text, passage.source)]


class StartsWith(Wording):
    """The first words."""

    verb = "start with"

    def holds(self, passage: Passage) -> bool:
        phrase = self.phrase
        return any(phrase.stands_at(form, 0) for form in self.forms(passage))


class EndsWith(Wording):
    """The last words."""

    verb = "end with"
    looks_at_end = True

    def holds(self, passage: Passage) -> bool:
        phrase = self.phrase
        return any(phrase.stands_at(form, len(form) - len(phrase.text)) for form in self.forms(passage))


class Reads(Wording):
    """All the words."""

    verb = "be"

    def holds(self, passage: Passage) -> bool:
        return self.phrase.text in self.forms(passage)


class Titled(Wording):
    """The title of a section or heading."""

    verb = "be titled"

    def holds(self, passage: Passage) -> bool:
        return title_key(passage.title) == title_key(self.text)

    def seen(self, passage: Passage) -> str:
        return excerpt(passage.title)


def _edge_block(passage: Passage, at_end: bool) -> Passage:
    return Passage(passage.blocks[-1:] if at_end else passage.blocks[:1], "")


def _edge_word(passage: Passage, at_end: bool) -> Passage:
    words = passage.text.split()
    return plain("".join(words[-1:] if at_end else words[:1]))


def _edge_sentence(passage: Passage, at_end: bool) -> Passage:
    passage = _edge_block(passage, at_end) if at_end else passage
    sentences = passage.sentences or passage.headings or [plain("")]
    return sentences[-1 if at_end else 0]


def _edge_character(passage: Passage, at_end: bool) -> Passage:
    text = folded(passage.text)
    return plain(text.rstrip(_CLOSING)[-1:] if at_end else text.lstrip(_OPENING)[:1])


def _edge_in_bold(passage: Passage, at_end: bool) -> Passage:
    source = passage.source.removeprefix(passage.marker)
    edge = source.rstrip(_STOPS)[-2:] if at_end else source.lstrip()[:2]
    return _edge_block(passage, at_end) if edge in ("**", "__") else plain("")


EDGES: dict[str, Callable[[Passage, bool], Passage]] = {
    **{unit: _edge_block for unit in UNITS if unit.endswith(("headings", "lists"))},
    **dict.fromkeys(("bullets", "numbered items", "code blocks", "tables"), _edge_block),
    **dict.fromkeys(("hashtags", "emoji", "URLs", "figures"), _edge_word),
    **dict.fromkeys(("capital letters", "lowercase letters", "digits", "punctuation marks"), _edge_character),
    **dict.fromkeys(("full stops", "question marks", "exclamation marks"), _edge_character),
    **dict.fromkeys(("commas", "colons", "semicolons"), _edge_character),
    "questions": _edge_sentence,
    "bold spans": _edge_in_bold,
}


@dataclass(frozen=True)
class OpensWith(Condition):
    """The kind of thing that comes first: one of `EDGES`, or a given heading."""

    what: str | Heading

    @property
    def action(self) -> str:
        if isinstance(self.what, Heading):
            level = f"level-{self.what.level} " if self.what.level else ""
            name = f'the {level}Markdown heading "{self.what.title}"'
        else:
            singular = UNITS[self.what].singular
            name = f"{'an' if singular[0] in 'aeiou' else 'a'} {singular}"
        return f"{'end' if self.looks_at_end else 'start'} with {name}"

    @property
    def repair(self) -> str:
        if isinstance(self.what, Heading) and not self.forbidden:
            return f'Make its first line "{"#" * (self.what.level or 1)} {self.what.title}".'
        return super().repair

    def holds(self, passage: Passage) -> bool:
        if isinstance(self.what, Heading):
            return self.what.count(_edge_block(passage, self.looks_at_end)) > 0
        return bool(UNITS[self.what].find(EDGES[self.what](passage, self.looks_at_end)))


class ClosesWith(OpensWith):
    """The kind of thing that comes last."""

    looks_at_end = True


@dataclass(frozen=True, init=False)
class HeadingsInOrder(Condition):
    """These headings, in this order. Others may stand between them."""

    titles: tuple[str, ...]

    def __init__(self, *titles: str) -> None:
        if len(titles) < 2:
            raise ValueError("HeadingsInOrder needs at least two titles; for one, use Heading.")
        object.__setattr__(self, "titles", tuple(map(checked_text, titles)))

    def __repr__(self) -> str:
        return f"HeadingsInOrder({', '.join(map(repr, self.titles))})"

    @property
    def action(self) -> str:
        return "have the headings " + ", then ".join(f'"{title}"' for title in self.titles)

    def holds(self, passage: Passage) -> bool:
        remaining = (title_key(heading.title) for heading in passage.headings)
        return all(title_key(title) in remaining for title in self.titles)

    def seen(self, passage: Passage) -> str:
        return ", ".join(excerpt(heading.title) for heading in passage.headings[:12]) or "no headings"


@dataclass(frozen=True)
class PhrasesInOrder(Condition):
    """These phrases, first used in this order."""

    phrases: tuple[str, ...]

    @property
    def action(self) -> str:
        return "mention " + ", then ".join(f'"{phrase}"' for phrase in self.phrases)

    def _starts(self, passage: Passage) -> dict[str, int]:
        places = {phrase: Phrase(phrase).places_in(passage) for phrase in self.phrases}
        return {phrase: found[0] for phrase, found in places.items() if found}

    def holds(self, passage: Passage) -> bool:
        starts = list(self._starts(passage).values())
        return len(starts) == len(self.phrases) and starts == sorted(starts)

    def seen(self, passage: Passage) -> str:
        starts = self._starts(passage)
        return ", then ".join(map(excerpt, sorted(starts, key=starts.__getitem__))) or "none of them"
