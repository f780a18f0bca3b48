"""Rules about how many of something a passage holds."""

import re
from abc import abstractmethod
from collections import Counter
from dataclasses import dataclass

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.rules.addresses import hosts, leads_somewhere
from reflexion_agent.evaluators.rules.base import NeedsAReader, Rule, checked_text, excerpt
from reflexion_agent.evaluators.rules.document import Passage, title_key
from reflexion_agent.evaluators.rules.prose import folded
from reflexion_agent.evaluators.rules.searching import Phrase
from reflexion_agent.evaluators.rules.units import UNITS, amount, identity

_ADDRESSES = ("links", "URLs", "Markdown links", "bare URLs", "HTTPS links")


@dataclass(frozen=True, kw_only=True)
class Tally(Rule):
    """A number that must lie within bounds. With neither bound given, it must be at least 1."""

    at_least: int | None = None
    at_most: int | None = None

    def __post_init__(self) -> None:
        for bound in (self.at_least, self.at_most):
            if bound is not None and (type(bound) is not int or bound < 0):
                raise ValueError(f"at_least and at_most must be whole numbers from 0 up, not {bound!r}.")
        if self.at_least is None:
            object.__setattr__(self, "at_least", 1 if self.at_most is None else 0)
        if self.at_most is not None and self.low > self.at_most:
            raise ValueError(f"at_least={self.at_least} is more than at_most={self.at_most}: nothing could pass.")

    @property
    def low(self) -> int:
        return self.at_least or 0

    @abstractmethod
    def count(self, passage: Passage) -> int: ...

    @abstractmethod
    def amount(self, number: int) -> str:
        """So many of what is counted, such as "3 words"."""

    def repair(self, found: int) -> str:
        if found < self.low:
            return f"Add {'' if self.low == self.at_most else 'at least '}{self.amount(self.low - found)}."
        surplus = self.amount(found - (self.at_most or 0))
        return f"Remove {'' if self.low == self.at_most else 'at least '}{surplus}."

    @property
    def expected(self) -> str:
        if self.at_most is None:
            return f"at least {self.amount(self.low)}"
        if self.at_most == 0:
            return "no" + self.amount(0).removeprefix("0")
        if self.low == self.at_most:
            return f"exactly {self.amount(self.low)}"
        return f"{self.low:,} to {self.amount(self.at_most)}" if self.low else f"at most {self.amount(self.at_most)}"

    def stated(self, subject: str) -> str:
        return f"{subject} must have {self.expected}"

    def findings(self, passage: Passage) -> list[Finding]:
        found = self.count(passage)
        if found >= self.low and (self.at_most is None or found <= self.at_most):
            return []
        return [Finding(passage.name, self.expected, f"{found:,}", self.repair(found))]

    def observed(self, passage: Passage) -> str:
        return f"found {self.amount(self.count(passage))}"


@dataclass(frozen=True)
class Count(Tally):
    """How many words, sentences, headings, links or other units: `Count("words", at_most=100)`."""

    unit: str
    distinct: bool = False

    def __post_init__(self) -> None:
        if self.unit not in UNITS:
            raise ValueError(f"Cannot count {self.unit!r}. Choose from: {', '.join(UNITS)}.")
        super().__post_init__()

    def count(self, passage: Passage) -> int:
        unit = UNITS[self.unit]
        found = passage.found(unit.find_forbidden if unit.find_forbidden and self.at_most == 0 else unit.find)
        # One address written four times is not the four that were asked for, and nor are four that lead nowhere.
        if self.unit in _ADDRESSES and (real := passage.found(_real_addresses, self.unit)) < self.low:
            return real
        return len(passage.found(_uses, self.unit) if self.distinct else found)

    def amount(self, number: int) -> str:
        return amount(number, self.unit).replace(" ", " distinct " if self.distinct else " ", 1)

    def repair(self, found: int) -> str:
        if self.unit in _ADDRESSES and 0 < found < self.low:
            return f"{super().repair(found)} A repeated address counts once."
        return f"{super().repair(found)} {UNITS[self.unit].hint if found == 0 else ''}".strip()


@dataclass(frozen=True)
class ConsistsOf(Count):
    """The list items or tables that a passage must be. Whether it still is, amid other text, is for a reader to say."""

    def stated(self, subject: str) -> str:
        return f"{subject} must consist of {self.expected}" if self.low else super().stated(subject)

    def findings(self, passage: Passage) -> list[Finding]:
        findings = super().findings(passage)
        belongs = (block.kind == "table" if self.unit == "tables" else block.items for block in passage.body)
        if self.low and not findings and not all(belongs):
            raise NeedsAReader(f"{passage.name} has other text beside its {self.unit}")
        return findings


@dataclass(frozen=True)
class Mentions(Tally):
    """How often a whole word or phrase occurs; `at_most=0` forbids it. Case matters only if asked, or for acronyms."""

    text: str
    match_case: bool = False

    def __post_init__(self) -> None:
        checked_text(self.text)
        super().__post_init__()

    def count(self, passage: Passage) -> int:
        phrase = Phrase(self.text, match_case=self.match_case)
        found = len(phrase.places_in(passage))
        if re.fullmatch(r"[\w\s',-]+", folded(self.text)):
            return found
        return max(found, len(phrase.places_in(passage, as_written=True)))  # It may be an address, or Markdown.

    def amount(self, number: int) -> str:
        return f'{number:,} use{"" if number == 1 else "s"} of "{self.text}"{" (same case)" if self.match_case else ""}'

    def stated(self, subject: str) -> str:
        if self.match_case or (self.low, self.at_most) not in ((1, None), (0, 0)):
            return super().stated(subject)
        return f'{subject} must {"" if self.low else "not "}contain "{self.text}"'


@dataclass(frozen=True)
class Letter(Tally):
    """How often a letter occurs, in either case."""

    letter: str

    def count(self, passage: Passage) -> int:
        return passage.text.lower().count(self.letter.lower())

    def amount(self, number: int) -> str:
        return f'{number:,} use{"" if number == 1 else "s"} of the letter "{self.letter}"'


@dataclass(frozen=True)
class Heading(Tally):
    """A heading with this title, at any level unless one is given."""

    title: str
    level: int | None = None

    def __post_init__(self) -> None:
        checked_text(self.title)
        if self.level not in (None, *range(1, 7)):
            raise ValueError(f"A heading's level is from 1 to 6, not {self.level!r}.")
        super().__post_init__()

    def count(self, passage: Passage) -> int:
        return passage.found(_heading_titles, self.level)[title_key(self.title)]

    def amount(self, number: int) -> str:
        level = f"level-{self.level} " if self.level else ""
        return f'{number:,} {level}heading{"" if number == 1 else "s"} titled "{self.title}"'

    def repair(self, found: int) -> str:
        return super().repair(found) if found else f'Add the line "{"#" * (self.level or 2)} {self.title}".'


@dataclass(frozen=True)
class LinksTo(Tally):
    """How many links lead to a site or its subdomains."""

    site: str

    def count(self, passage: Passage) -> int:
        return sum(f".{host}".endswith(f".{self.site}") for host in passage.found(hosts))

    def amount(self, number: int) -> str:
        return f"{amount(number, 'links')} to {self.site}"


@dataclass(frozen=True)
class Choice(Tally):
    """How many of several rules are kept."""

    options: tuple[Rule, ...]

    def count(self, passage: Passage) -> int:
        return sum(not option.findings(passage) for option in self.options)

    def amount(self, number: int) -> str:
        options = (option.stated("it").removeprefix("it must ") for option in self.options)
        return f"{number:,} of these: {'; '.join(options)}"

    @property
    def expected(self) -> str:
        return super().expected.replace("no of", "none of", 1)

    def stated(self, subject: str) -> str:
        return f"{subject} must do {self.expected}"

    def repair(self, found: int) -> str:
        return f"Make it do {self.expected}."

    def observed(self, passage: Passage) -> str:
        return f"found {self.count(passage)} of the {len(self.options)}"


@dataclass(frozen=True)
class Repeats(Tally):
    """How often the commonest word, sentence, link or other unit occurs."""

    unit: str

    def count(self, passage: Passage) -> int:
        return max(passage.found(_uses, self.unit).values(), default=0)

    def amount(self, number: int) -> str:
        return f"{number:,} use{'' if number == 1 else 's'} of any one {UNITS[self.unit].singular}"

    def stated(self, subject: str) -> str:
        if self.at_most == 1:
            return f"{subject} must not repeat any {UNITS[self.unit].singular}"
        return super().stated(subject)

    def findings(self, passage: Passage) -> list[Finding]:
        return [
            Finding(passage.name, self.expected, f"{excerpt(text)} {uses} times", f"Keep only {self.at_most}.")
            for text, uses in passage.found(_uses, self.unit).items()
            if self.at_most is not None and uses > self.at_most
        ]

    def observed(self, passage: Passage) -> str:
        return f"found at most {self.amount(self.count(passage))}"


@dataclass(frozen=True)
class Quota:
    """A number that a criterion sets for parts that only a reader can pick out."""

    wording: str
    """As the criterion has it, such as "no more than four" or "2 to 3 sentences"."""
    low: int
    high: int | None
    unit: str = ""
    """What the length of each part is counted in. With none, the parts themselves are counted."""
    is_loose: bool = False
    """A bare number may allow more, as in "it gives 3 tips", or count no parts at all, as in "Python 3 style"."""
    stands_alone: bool = True
    """Whether the criterion adds no other demand, as "each tip has 2 sentences, in French" does."""

    @property
    def expected(self) -> str:
        if self.high is None:
            return f"at least {self.low:,}"
        if self.low == self.high:
            return f"{self.low:,}"
        return f"{self.low:,} to {self.high:,}" if self.low else f"at most {self.high:,}"


def _uses(passage: Passage, unit: str) -> Counter[str]:
    return Counter(map(identity, passage.found(UNITS[unit].find)))


def _real_addresses(passage: Passage, unit: str) -> int:
    return len(set(map(identity, filter(leads_somewhere, passage.found(UNITS[unit].find)))))


def _heading_titles(passage: Passage, level: int | None) -> Counter[str]:
    return Counter(title_key(block.text) for block in passage.of_kind("heading") if level in (None, block.level))
