"""The words in which judges say yes and no."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

YES = r"yes|pass(?:ed|es)?|met|satisfied|approved?|accept(?:ed)?|true"
NO = r"no|fail(?:ed|s)?|unmet|not[ _](?:met|satisfied|passed|approved)|unsatisfied|reject(?:ed)?|false"

_WORD = re.compile(rf"(?:(?P<yes>{YES})|{NO})[.!]?", re.IGNORECASE)
_NUMBER = re.compile(r"(?:criterion|criteria|item|c)?[ _#]*+(\d{1,4})(?:[.):] .*)?", re.IGNORECASE | re.DOTALL)
_HEDGE = re.compile(
    r"\?|\b(?:but|however|except|although|though|unless|apart from|aside from|other than|if|partly|partial(?:ly)?"
    r"|mostly|almost|maybe|probably|actually|wait|fail(?:s|ed)?|unmet|not (?:met|satisfied))\b",
    re.IGNORECASE,
)
_ONE_CRITERION = re.compile(
    r"\b(?:(?:criterion|criteria|item) #?\d|(?:first|second|third|last|one) (?:criterion|item))", re.IGNORECASE
)
_NO_FAULT = re.compile(
    r"\b(?:nothing (?:is |was )?(?:missing|wrong|lacking|to (?:fix|add|change))"
    r"|(?:there (?:are|is) )?no (?:issues?|problems?|errors?|faults?|mistakes?)(?: (?:were |was )?found)?)\b"
)
_AFFIRMING = re.compile(
    r"yes|it|it's|this|that|they|the|of|and|is|are|was|were|has|have|been|does|do|answer|response|output|text"
    r"|all|both|each|every|everything|success|stated|given|criteri(?:a|on)|requirements?|meets?|met|satisf(?:y|ies|ied)"
    r"|fulfill?(?:s|ed)?|pass(?:es|ed)?|approved|fully|clearly|completely?|correct|right|looks?|good|great|fine|well|done"
)


@dataclass(frozen=True)
class Ruling:
    """What a judge said about criterion `number`, or with no number about the whole answer."""

    passed: bool | None
    """None where it hedged."""
    reason: str = ""
    repair: str = ""
    number: int | None = None


class Labels:
    """The ways to name a criterion: by its number, or by its whole text."""

    def __init__(self, items: Sequence[str]) -> None:
        self.items = items
        self._by_text = {_plain(item): number for number, item in enumerate(items, 1)}

    def number_of(self, label: object) -> int | None:
        text = _plain(str(label))
        numbered = _NUMBER.fullmatch(text)
        return self._by_text.get(text, int(numbered[1]) if numbered else None)


def as_bool(value: object) -> bool | None:
    """What a value that is only a verdict word means. Anything else is None."""
    if isinstance(value, bool):
        return value
    word = _WORD.fullmatch(value.strip()) if isinstance(value, str) else None
    return bool(word["yes"]) if word else None


def hedges(text: str) -> bool:
    return bool(_HEDGE.search(text))


def singles_out_a_criterion(text: str) -> bool:
    return bool(_ONE_CRITERION.search(text))


def plainly_affirms(text: str) -> bool:
    """Whether the words after a "Yes" only say yes again. A list of safe words, since objections cannot be listed."""
    words = re.findall(r"[^\s.,;:!()\"—–-]+", _NO_FAULT.sub(" ", text.casefold()))
    return all(_AFFIRMING.fullmatch(word) for word in words)


def _plain(text: str) -> str:
    return text.strip().rstrip(".").casefold()
