"""The words in which judges say yes and no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from reflexion_agent.core.verdicts import Finding

YES = r"yes|pass(?:ed|es)?|met|satisfied|approved?|accept(?:ed)?|true"
NO = r"no|fail(?:ed|s)?|unmet|not[ _](?:met|satisfied|passed|approved)|unsatisfied|reject(?:ed)?|false"
UNSURE = r"unsure|not sure|uncertain|unclear|unknown|maybe|partly|partial(?:ly)?|can(?:not|'t) tell"

_WORD = re.compile(rf"(?:(?P<yes>{YES})|{NO})[.!]?", re.IGNORECASE)
_CLAUSE_END = re.compile(r"[\n.,;:!|/()—–]| - ")
_DENIAL = re.compile(
    r"\b(?:fail(?:s|ed)?|unmet|(?:not|doesn't|isn't) (?:really|met|meet|satisf(?:y|ied)|pass|hold)|cannot judge)\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\?|\b(?:but|however|except|although|though|unless|apart from|aside from|other than|(?<!know )if"
    r"|partly|partial(?:ly)?|mostly|almost|maybe|probably|actually|wait|correction)\b",
    re.IGNORECASE,
)
_NO_FAULT = re.compile(
    r"\b(?:nothing (?:is |was )?(?:missing|wrong|lacking|to (?:fix|add|change))"
    r"|(?:there (?:are|is) )?no (?:issues?|problems?|errors?|faults?|mistakes?)(?: (?:were |was )?found)?)\b"
)
_AFFIRMING = re.compile(
    r"yes|it|it's|this|that|they|the|of|and|is|are|was|were|has|have|been|does|do|answer|response|output|text"
    r"|all|everything|success|stated|given|criteria|requirements|meets?|met|satisf(?:y|ies|ied)"
    r"|true|ok|accept(?:ed)?|approve|overall|final|verdict|result|decision|status"
    r"|fulfill?(?:s|ed)?|pass(?:es|ed)?|approved|fully|clearly|completely?|correct|right|looks?|good|great|fine|well|done"
)
_COUNTS = {2: "both|all two", 3: "all three", 4: "all four", 5: "all five", 6: "all six"}
_STRESS = re.compile(
    rf"```(?:\w+$)?|(?<![\w*`])[*_`]{{1,3}}((?:{YES}|{NO})[.,!]?)[*_`]++(?!\w)|\*\*"
    rf"|[✅✓✔]\ufe0f?(?=[ *]{{0,3}}(?:{YES}))|[❌✗✘](?=[ *]{{0,3}}(?:{NO}))",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Ruling:
    """What a judge said about criterion `number`, or with no number about the whole answer."""

    passed: bool | None
    """None where it hedged."""
    reason: str = ""
    repair: str = ""
    number: int | None = None
    unsure: bool = False
    """With no verdict: the doubt is about this answer, so another may get one."""
    findings: tuple[Finding, ...] = ()
    marks: tuple[str, ...] = ()
    """Its quotations from the parts that the criterion counts."""
    doubts_the_count: bool = False
    """With no verdict: it has no other doubt."""


@dataclass(frozen=True)
class Review:
    """What a critic said."""

    score: float | None
    """None where it gave no verdict."""
    feedback: str = ""
    issues: tuple[Finding, ...] = ()
    unsure: bool = False


def plain_lines(prose: str) -> list[str]:
    """The lines that say something, less Markdown's fences, bullets and emphasis."""
    lines = (line.lstrip(" \t#|•*-").rstrip() for line in _STRESS.sub(r"\1", prose).splitlines())
    return [line for line in lines if line]


def as_bool(value: object) -> bool | None:
    """What a value that is only a verdict word means. Anything else is None."""
    if isinstance(value, bool):
        return value
    word = _WORD.fullmatch(value.strip()) if isinstance(value, str) else None
    return bool(word["yes"]) if word else None


def is_unsure(value: object) -> bool:
    """Whether a value that stands for a verdict says that there is none to give."""
    return value is None or bool(re.fullmatch(rf"(?i)\s*(?:{UNSURE})\.?\s*", str(value)))


def verdict_words(text: str) -> list[bool]:
    """The verdict words that make up a clause by themselves, as in "Yes, No" and "Price: FAIL"."""
    meanings = (as_bool(clause.strip(" \t*_`\"'{}[]")) for clause in _CLAUSE_END.split(text))
    return [meaning for meaning in meanings if meaning is not None]


def denies(text: str) -> bool:
    return bool(_DENIAL.search(text)) or False in verdict_words(text)


def hedges(text: str) -> bool:
    return bool(_HEDGE.search(text)) or denies(text)


def plainly_affirms(text: str, items: Sequence[str]) -> bool:
    """Whether the text only says yes to all the items. A list of safe words, since objections cannot be listed."""
    text = _NO_FAULT.sub(" ", text.casefold())
    if len(items) == 1:
        text = re.sub(r"\b(?:criterion|requirement)\b", " ", text)
    elif any(item.strip(" .").casefold() in text for item in items if " " in item):
        return False
    counted = _COUNTS.get(len(items), "all")
    all_of_them = rf"\b(?:(?:each|every)(?: criterion| requirement)?|all {len(items)}|{counted})\b"
    words = re.findall(r"[^\s.,;:!()\"“”—–*_`#{}\[\]-]+", re.sub(all_of_them, " ", text))
    return all(_AFFIRMING.fullmatch(word.strip("'")) for word in words)
