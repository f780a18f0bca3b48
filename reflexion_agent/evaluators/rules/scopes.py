"""Rules that apply another rule to parts of a passage."""

import re
from dataclasses import KW_ONLY, dataclass

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.rules.base import NeedsAReader, Rule, checked_rule, checked_text
from reflexion_agent.evaluators.rules.counts import Heading, Tally
from reflexion_agent.evaluators.rules.document import Passage, title_key
from reflexion_agent.evaluators.rules.units import PARTS, UNITS

_MAY_BE_CHAT = re.compile(r"""[\n:"“«!?–—]|(?<!\w)['‘]|(?i:\b(?:i|me|your?|here|sure|certainly|hope|enjoy)\b)""")


def _check(part: str, rule: Rule) -> None:
    if part not in PARTS:
        raise ValueError(f"An answer has no part called {part!r}. Choose from: {', '.join(PARTS)}.")
    checked_rule(rule)


def _of(name: str, whole: str) -> str:
    return name if whole == "the answer" else f"{name} of {whole}"


def _parts(part: str, passage: Passage) -> list[Passage]:
    return passage.found(_named_parts, part)


def _named_parts(passage: Passage, part: str) -> list[Passage]:
    found = enumerate(PARTS[part](passage), start=1)
    return [each.named(_of(part if part == "title" else f"{part} {number}", passage.name)) for number, each in found]


def _titled(passage: Passage, title: str) -> list[Passage]:
    key = title_key(title)
    return [part.named(f'section "{title}"') for part in passage.titled_parts if title_key(part.title) == key]


def _is_one_piece(passage: Passage) -> bool:
    """Whether it is one list, or one paragraph with no sign of chat around what was asked for."""
    if all(block.items for block in passage.body):
        return True
    return len(passage.body) == 1 and not _MAY_BE_CHAT.search(passage.body[0].source.strip())


def _too_few(part: str, needed: int, found: int, passage: Passage) -> Finding:
    hint = UNITS[f"{part}s"].hint if f"{part}s" in UNITS else ""
    expected = f"at least {needed} {part}{'' if needed == 1 else 's'}"
    return Finding(passage.name, expected, str(found), f"Write {expected}. {hint}".strip())


@dataclass(frozen=True)
class Each(Rule):
    """A rule for every sentence, bullet or other part. An answer with no such part fails, unless `allow_none`."""

    part: str
    rule: Rule
    _: KW_ONLY
    allow_none: bool = False

    def __post_init__(self) -> None:
        _check(self.part, self.rule)

    def stated(self, subject: str) -> str:
        return self.rule.stated(_of(f"each {self.part}", subject) + (" (if any)" if self.allow_none else ""))

    def findings(self, passage: Passage) -> list[Finding]:
        parts = _parts(self.part, passage)
        if not parts and not self.allow_none:
            return [_too_few(self.part, 1, 0, passage)]
        return [finding for part in parts for finding in self.rule.findings(part)]

    def observed(self, passage: Passage) -> str:
        count = len(_parts(self.part, passage))
        return f"checked {count:,} {self.part}{'' if count == 1 else 's'}"


@dataclass(frozen=True)
class Nth(Rule):
    """A rule for one part, by position: 1 is the first and -1 the last."""

    part: str
    position: int
    rule: Rule

    def __post_init__(self) -> None:
        _check(self.part, self.rule)
        if type(self.position) is not int or self.position == 0:
            raise ValueError(f"position counts from 1, or back from -1 for the last; it cannot be {self.position!r}.")

    def stated(self, subject: str) -> str:
        if self.part == "title":
            name = "the title"
        elif self.position in (1, -1):
            name = f"the {'first' if self.position == 1 else 'last'} {self.part}"
        else:
            name = f"{self.part} {abs(self.position)}{' from the end' if self.position < 0 else ''}"
        return self.rule.stated(_of(name, subject))

    def _chosen(self, parts: list[Passage]) -> Passage:
        return parts[self.position - 1 if self.position > 0 else self.position]

    def findings(self, passage: Passage) -> list[Finding]:
        parts = _parts(self.part, passage)
        if len(parts) < abs(self.position):
            return [_too_few(self.part, abs(self.position), len(parts), passage)]
        return self.rule.findings(self._chosen(parts))

    def observed(self, passage: Passage) -> str:
        return self.rule.observed(self._chosen(_parts(self.part, passage)))


@dataclass(frozen=True)
class InSection(Rule):
    """A rule for the text under a heading.

    Without the heading the answer fails. With `or_whole`, a lone paragraph or list stands in for the section.
    """

    title: str
    rule: Rule
    _: KW_ONLY
    or_whole: bool = False

    def __post_init__(self) -> None:
        checked_text(self.title)
        checked_rule(self.rule)

    def stated(self, subject: str) -> str:
        name = _of(f'the section "{self.title}"', subject)
        return self.rule.stated(f"{subject} (or {name}, if it has one)" if self.or_whole else name)

    def _sections(self, passage: Passage) -> list[Passage]:
        found = passage.found(_titled, self.title)
        if found or not self.or_whole:
            return found
        if not _is_one_piece(passage):
            raise NeedsAReader(f'no heading says which part of {passage.name} is the "{self.title}"')
        return [passage]

    def findings(self, passage: Passage) -> list[Finding]:
        sections = self._sections(passage)
        if not sections:
            return Heading(self.title).findings(passage)
        return [finding for section in sections for finding in self.rule.findings(section)]

    def observed(self, passage: Passage) -> str:
        return self.rule.observed(self._sections(passage)[0])


@dataclass(frozen=True)
class Some(Tally):
    """How many parts keep a rule."""

    part: str
    rule: Rule

    def count(self, passage: Passage) -> int:
        return sum(not self.rule.findings(part) for part in _parts(self.part, passage))

    def amount(self, number: int) -> str:
        return f"{number:,} {self.part}{'' if number == 1 else 's'} ({self.rule.stated('which')})"
