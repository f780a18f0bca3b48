"""Rules about the form of a whole passage."""

import json
import re
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NoReturn

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.rules.base import Rule, checked_text, excerpt
from reflexion_agent.evaluators.rules.counts import Tally
from reflexion_agent.evaluators.rules.document import Passage

_SHAPES = {None: object, "object": dict, "array": list, "string": str, "number": float}
_LONGEST_ACRONYM = 5
# Style guides differ on these, so either case will do.
_MINOR_WORD = re.compile(
    r"a|an|the|and|but|or|nor|so|yet|as|if|than|at|by|for|in|of|off|on|out|per|to|up|via|vs?|from|into|onto|over|upon"
    r"|with|about|above|across|after|against|along|among|around|before|behind|below|between|beyond|down|during|like"
    r"|near|since|through|towards?|under|until|versus|within|without|de|van|von"
)


@dataclass(frozen=True)
class LetterCase(Rule):
    """Only lowercase letters, or only capitals, outside addresses and code blocks."""

    case: Literal["lower", "upper"]

    def __post_init__(self) -> None:
        if self.case not in ("lower", "upper"):
            raise ValueError(f"LetterCase takes 'lower' or 'upper', not {self.case!r}.")

    def stated(self, subject: str) -> str:
        return f"{subject} must be all in {self.case}case"

    def findings(self, passage: Passage) -> list[Finding]:
        is_wrong = str.isupper if self.case == "lower" else str.islower
        wrong = [word for word in passage.wording.split() if any(map(is_wrong, word))]
        if not wrong:
            return []
        repair = f"Write every letter in {self.case}case."
        return [Finding(passage.name, f"only {self.case}case letters", excerpt(" ".join(wrong)), repair)]


@dataclass(frozen=True)
class TitleCase(Rule):
    """A capital in the first word, and in every other but articles, conjunctions and prepositions."""

    def stated(self, subject: str) -> str:
        return f"{subject} must be in title case"

    def findings(self, passage: Passage) -> list[Finding]:
        words = [word.strip("\"'“”‘’()[].,:;!?") for word in passage.words]
        words = [word for word in words if re.fullmatch(r"[^\W\d_]+(?:['’-][^\W\d_]+)*", word)]
        major = words[:1] + [word for word in words[1:] if not _MINOR_WORD.fullmatch(word)]
        is_shouted = passage.text.isupper() and any(len(word) > _LONGEST_ACRONYM for word in words)
        if not is_shouted and not any(word.islower() and f"`{word}" not in passage.blocks[0].source for word in major):
            return []
        return [Finding(passage.name, "title case", excerpt(passage.text), "Start Each Main Word With a Capital.")]


@dataclass(frozen=True)
class ValidJson(Rule):
    """JSON and nothing else; optionally of a given shape, or an object with the given keys."""

    shape: Literal["object", "array"] | None = None
    _: KW_ONLY
    keys: tuple[str, ...] = ()
    other_keys: bool = True
    allow_fence: bool = False

    def __post_init__(self) -> None:
        if self.shape not in (None, "object", "array") or (self.keys and self.shape == "array"):
            raise ValueError(f"shape must be None, 'object' or (without keys) 'array', not {self.shape!r}.")
        if isinstance(self.keys, str):
            raise TypeError(f"keys must be a list of names, such as [{self.keys!r}].")
        object.__setattr__(self, "keys", tuple(map(checked_text, self.keys)))
        if self.keys:
            object.__setattr__(self, "shape", "object")

    @property
    def _expected(self) -> str:
        return f"a valid JSON {self.shape}" if self.shape else "valid JSON"

    def stated(self, subject: str) -> str:
        names = ", ".join(f'"{key}"' for key in self.keys)
        keys = f" with {'' if self.other_keys else 'only '}the keys {names}" if names else ""
        return f"{subject} must be {self._expected}{keys}{', bare or in a code block' if self.allow_fence else ''}"

    def findings(self, passage: Passage) -> list[Finding]:
        if _is_fenced(passage) and not self.allow_fence:
            return [Finding(passage.name, self._expected, "a code block", "Give the JSON without the ``` lines.")]
        try:
            value = _loaded(passage)
        except (ValueError, RecursionError) as error:
            repair = "Give only JSON, with double quotes and no text around it."
            return [Finding(passage.name, self._expected, f"an error ({error})", repair)]
        if not isinstance(value, _SHAPES[self.shape]):
            return [Finding(passage.name, self._expected, excerpt(passage.source), f"Give one JSON {self.shape}.")]
        return self.key_findings(value, passage.name) if self.keys and isinstance(value, dict) else []

    def key_findings(self, value: dict[str, Any], where: str) -> list[Finding]:
        missing = [key for key in self.keys if key not in value]
        surplus = [] if self.other_keys else [key for key in value if key not in self.keys]
        return [
            *(Finding(where, f'the key "{key}"', "no such key", f'Add "{key}".') for key in missing),
            *(Finding(where, "no other keys", excerpt(key), "Remove that key.") for key in surplus),
        ]

    def observed(self, passage: Passage) -> str:
        return f"found {self._expected}"


@dataclass(frozen=True)
class JsonSize(Tally):
    """How many items a JSON array has, or how many keys an object."""

    container: ValidJson

    def count(self, passage: Passage) -> int:
        return len(_loaded(passage))

    def amount(self, number: int) -> str:
        return f"{number:,} {'item' if self.container.shape == 'array' else 'key'}{'' if number == 1 else 's'}"

    def stated(self, subject: str) -> str:
        return f"{self.container.stated(subject)} with {self.expected}"

    def findings(self, passage: Passage) -> list[Finding]:
        return self.container.findings(passage) or super().findings(passage)


@dataclass(frozen=True)
class ArrayOf(Rule):
    """A JSON array whose items are all strings, numbers or objects; objects may need given keys."""

    kind: str
    item: ValidJson = ValidJson()

    def stated(self, subject: str) -> str:
        keys = f", and {self.item.stated('each')}" if self.item.keys else ""
        return f"{subject} must be a valid JSON array of {self.kind}s{keys}"

    def findings(self, passage: Passage) -> list[Finding]:
        if faults := ValidJson("array").findings(passage):
            return faults
        items = enumerate(_loaded(passage), start=1)
        return [finding for number, item in items for finding in self._item_findings(item, f"item {number}")]

    def _item_findings(self, item: Any, where: str) -> list[Finding]:
        if not isinstance(item, _SHAPES[self.kind]):
            return [Finding(where, f"a JSON {self.kind}", "another type", f"Make it a JSON {self.kind}.")]
        return self.item.key_findings(item, where) if isinstance(item, dict) else []


def _is_fenced(passage: Passage) -> bool:
    return [block.kind for block in passage.blocks] == ["code"]


def _loaded(passage: Passage) -> Any:
    return json.loads(passage.text if _is_fenced(passage) else passage.source, parse_constant=_refuse, parse_int=float)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


@dataclass(frozen=True)
class InQuotes(Rule):
    """Double quotation marks around everything."""

    def stated(self, subject: str) -> str:
        return f"{subject} must be wrapped in double quotation marks"

    def findings(self, passage: Passage) -> list[Finding]:
        if any(len(text) > 1 and text[0] in '"“' and text[-1] in '"”' for text in (passage.source, passage.text)):
            return []
        repair = 'Make " its first and last character.'
        return [Finding(passage.name, "quotation marks around it", excerpt(passage.source), repair)]
