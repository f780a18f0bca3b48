"""How the meanings of phrases combine: conjunction, negation, quantity and scope."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from reflexion_agent.evaluators.rules.base import AllOf, Rule
from reflexion_agent.evaluators.rules.counts import (
    Choice,
    ConsistsOf,
    Count,
    Heading,
    LinksTo,
    Mentions,
    Repeats,
    Tally,
)
from reflexion_agent.evaluators.rules.document import document_of
from reflexion_agent.evaluators.rules.formats import LetterCase, TitleCase, ValidJson
from reflexion_agent.evaluators.rules.grammar.engine import Unclear
from reflexion_agent.evaluators.rules.positions import (
    Condition,
    EndsWith,
    HeadingsInOrder,
    OpensWith,
    PhrasesInOrder,
    StartsWith,
    Titled,
)
from reflexion_agent.evaluators.rules.scopes import Each, InSection, Nth, Some

T = TypeVar("T")

# "A 200-word essay" means about 200, and "include 2 links" may allow a third.
_LARGEST_EXACT_LENGTH = 20
_OFTEN_A_MINIMUM = ("links", "URLs", "figures", "percentages", "domains", "dollar amounts", "dates", "italic spans")
# "At least 3 characters" is about people.
_LARGEST_CAST = 7
# American punctuation puts the criterion's own full stop inside the quotes: Mention "Paris."
_ENDS_THE_CRITERION = re.compile(r"[^.]{2,}[^\W\d]\.")
_MARKUP = ("spans", "images", "links", "domains", "bare URLs", "Markdown marks")
_SIZED = ("bullets", "numbered items", "list items", "paragraphs", "sections", "lines")
_SIZE_OF_ONE_PART = {"words": 25, "sentences": 4, "characters": 100}
# One comma is like another, but "a word more than twice" is about the same word, and not about how many words.
_TOLD_APART = (
    *(
        "words",
        "characters",
        "letters",
        "sentences",
        "lines",
        "paragraphs",
        "headings",
        "questions",
        "bullets",
        "items",
    ),
    *("links", "URLs", "domains", "addresses", "figures", "digits", "percentages", "amounts", "dates", "hashtags"),
    *("emoji", "placeholders", "punctuation marks"),
)
_FORMS = ("bullets", "numbered items", "list items", "lists", "bulleted lists", "numbered lists", "tables")
_KNOWN_BY_FORM = ("<<titles>>", "placeholders", "spans")
_SIZES = ("word", "sentence", "line", "paragraph", "section")


class Bounds(NamedTuple):
    low: int
    high: int | None
    bare: bool = False
    """A number with no "exactly", "at least" or the like."""


@dataclass(frozen=True)
class Either:
    """Alternatives. They become a rule when negated, as in "no commas or colons", or as a choice of given words."""

    options: tuple["Draft", ...]


@dataclass(frozen=True)
class Joint:
    parts: tuple["Draft", ...]


@dataclass(frozen=True)
class Region:
    """The answer itself ("whole"), or "each", "any", the "nth" or a named "section" of its parts."""

    kind: str
    part: str = ""
    position: int = 0
    inside: "Region | None" = None


@dataclass(frozen=True)
class Scoped:
    scope: Region
    draft: "Draft"


Draft = Rule | Either | Joint | Scoped
WHOLE = Region("whole")


def same(meaning: T) -> T:
    return meaning


def require(condition: object) -> None:
    if not condition:
        raise Unclear


def parts_of(draft: Draft) -> tuple[Draft, ...]:
    return draft.parts if isinstance(draft, Joint) else (draft,)


def leaves(draft: Draft) -> list[Draft]:
    """The rules in a draft, however they are joined or scoped."""
    match draft:
        case Joint(inner) | Either(inner):
            return [leaf for each in inner for leaf in leaves(each)]
        case Scoped(_, scoped):
            return leaves(scoped)
    return [draft]


def both(*drafts: Draft | None) -> Draft:
    merged: dict[object, Draft] = {}
    for part in (part for draft in drafts if draft for part in parts_of(draft)):
        key = (part.unit, part.distinct) if isinstance(part, Count) else part
        merged[key] = _narrowed(merged.get(key), part)
    parts = tuple(merged.values())
    return parts[0] if len(parts) == 1 else Joint(parts)


def _narrowed(earlier: Draft | None, later: Draft) -> Draft:
    """Two counts of one unit as one, so that equal meanings compare equal."""
    if not (isinstance(earlier, Count) and isinstance(later, Count)):
        return later
    highs = [count.at_most for count in (earlier, later) if count.at_most is not None]
    stricter = earlier if isinstance(earlier, ConsistsOf) else later
    return bounded(stricter, Bounds(max(earlier.low, later.low), min(highs, default=None)))


def either(*drafts: Draft) -> Either:
    return Either(tuple(each for draft in drafts for each in (draft.options if isinstance(draft, Either) else [draft])))


def is_presence(draft: Draft) -> bool:
    return isinstance(draft, Tally) and (draft.low, draft.at_most) == (1, None)


def _is_only_forbidden(draft: Draft) -> bool:
    return isinstance(draft, Either) and len(draft.options) == 1


def is_ceiling(draft: Draft) -> bool:
    if isinstance(draft, Scoped):
        return is_ceiling(draft.draft)
    return all(isinstance(part, Tally) and part.low == 0 for part in parts_of(draft))


def is_scoped(draft: Draft) -> bool:
    return any(isinstance(part, Scoped) and part.scope != WHOLE for part in parts_of(draft))


def negated(draft: Draft) -> Draft:
    match draft:
        case Either(options):
            return both(*map(negated, options))
        case Joint(parts) if all(is_presence(part) or _is_only_forbidden(part) for part in parts):
            return both(*map(negated, parts))
        case Scoped(scope, inner) if scope.kind != "each":  # "Do not start every line with..." allows some.
            return Scoped(scope, negated(inner))
        case ConsistsOf(unit):
            return negated(Count(unit, at_least=draft.at_least, at_most=draft.at_most))
        case Tally(at_most=None) if draft.low > 0:
            return replace(draft, at_least=0, at_most=draft.low - 1)
        case Tally(at_least=0, at_most=int(high)) if high > 0:
            return replace(draft, at_least=high + 1, at_most=None)
        case Condition(forbidden=False) if not isinstance(draft, HeadingsInOrder | PhrasesInOrder):
            return replace(draft, forbidden=True)
    raise Unclear


def bounded(draft: Draft, bounds: Bounds | None) -> Draft:
    """So many of each thing named."""
    if bounds is None:
        return draft
    if isinstance(draft, Joint):
        return both(*(bounded(part, bounds) for part in draft.parts))
    if isinstance(draft, Either) and len(draft.options) == 1:
        return bounded(draft.options[0], bounds)
    if not isinstance(draft, Tally) or bounds.low < 0 or (bounds.high is not None and bounds.high < bounds.low):
        raise Unclear
    require(not (bounds.bare and isinstance(draft, LinksTo | Choice)))
    if bounds.bare and isinstance(draft, Count):
        require(not draft.unit.endswith(_OFTEN_A_MINIMUM))
        require(not draft.unit.endswith(("words", "characters")) or bounds.low <= _LARGEST_EXACT_LENGTH)
    if isinstance(draft, Count) and draft.unit == "characters":
        require(max(bounds.low, bounds.high or 0) > _LARGEST_CAST)
    return replace(draft, at_least=bounds.low, at_most=bounds.high)


def wholly(draft: Draft) -> Draft:
    """To be a table is more than to hold one."""
    match draft:
        case Joint(parts):
            return Joint(tuple(map(wholly, parts)))
        case Count(unit) if unit in _FORMS and draft.low:
            return ConsistsOf(unit, at_least=draft.at_least, at_most=draft.at_most)
    return draft


def so_often(things: Draft, bounds: Bounds | None) -> Draft:
    """Each thing so many times."""
    is_counted = bounds not in (None, Bounds(1, None))
    require(
        not (is_counted and any(isinstance(leaf, Count) and leaf.unit.endswith(_TOLD_APART) for leaf in leaves(things)))
    )
    return bounded(things, bounds)


def repeats(unit: Draft, bounds: Bounds) -> Repeats:
    require(unit_of(unit).endswith(_TOLD_APART))
    return Repeats(unit_of(unit), at_least=bounds.low, at_most=bounds.high)


def unrepeated(unit: Draft) -> Draft:
    return repeats(unit, Bounds(0, 1))


def exemplified(draft: Draft, examples: str) -> Draft:
    """Examples add nothing if they show the form of something that is asked for. After a ban they may narrow it."""
    forms = [leaf.unit for leaf in leaves(draft) if isinstance(leaf, Count) and leaf.low]
    require(
        not examples or any(Count(unit).count(document_of(examples)) for unit in forms if unit.endswith(_KNOWN_BY_FORM))
    )
    return draft


def at_most(number: int, unit: Draft) -> Draft:
    return bounded(unit, Bounds(0, number))


def ceiling(draft: Draft) -> Draft:
    """The draft, if it only sets a maximum: "may have at most 3 links" is a rule, "may have links" is not."""
    require(is_ceiling(draft))
    return draft


def unit_of(draft: Draft) -> str:
    if isinstance(draft, Either) and len(draft.options) == 1:
        return unit_of(draft.options[0])
    if not isinstance(draft, Count):
        raise Unclear
    return draft.unit


def placed(draft: Draft, scope: Region | None) -> Draft:
    return within(scope, draft)


def within(scope: Region | None, draft: Draft) -> Draft:
    if scope is None:
        return draft
    return within(scope.inside, Scoped(replace(scope, inside=None), draft))


def followed_by(first: Draft, second: Draft) -> Draft:
    """Both, unless the second might share the first one's scope: "start each line with X and use no commas"."""
    require(not is_scoped(parts_of(first)[-1]) or isinstance(parts_of(second)[0], Scoped))
    require(not _may_size_each(parts_of(first)[-1], parts_of(second)[0]))
    return both(first, second)


def _may_size_each(parts: Draft, size: Draft) -> bool:
    """In "3 bullets, 10 words max", the length is too short to be surely that of them all."""
    if not (isinstance(parts, Count) and isinstance(size, Count) and size.at_most and parts.unit in _SIZED):
        return False
    several = max(parts.low, parts.at_most or 0) > 1
    return several and size.at_most <= _SIZE_OF_ONE_PART.get(size.unit, 0)


def accompanied(first: Draft, second: Draft) -> Draft:
    """One demand "with" another, unless that may describe a part, as in "3 bullets with at most 10 words"."""
    last = parts_of(first)[-1]
    if isinstance(last, Count) and last.unit in ("sentences", "lines", "paragraphs"):
        require(all(isinstance(part, Tally) and part.at_most == 0 for part in parts_of(second)))
    else:
        is_length = isinstance(last, Count) and last.unit in ("words", "characters")
        require(is_length or isinstance(last, LetterCase | ValidJson))
        require(not (isinstance(last, ValidJson) and second == Count("code blocks", at_most=0)))  # Said already.
    return both(first, second)


def settled(draft: Draft, part: str | None = None) -> Rule:
    """The finished rule, for the whole answer or for a part of the given kind."""
    match draft:
        case Either(options):
            return chosen(options, part)
        case Joint(parts):
            require(not _may_regroup(parts))
            rules = [settled(each, part) for each in parts]
            flat = [each for rule in rules for each in (rule.rules if isinstance(rule, AllOf) else [rule])]
            return AllOf(*dict.fromkeys(flat)) if len(set(flat)) > 1 else flat[0]
        case Scoped(scope, inner):
            return _settled_scope(scope, inner, part)
    require(not isinstance(draft, Titled) or part in ("section", "heading"))
    require(not isinstance(draft, TitleCase) or part in ("heading", "title"))
    require(not (isinstance(draft, Count) and draft.unit == "letters") or part == "word")
    require(part is None or _can_hold(part, draft))
    require(not isinstance(draft, Repeats) or not draft.low)
    if isinstance(draft, StartsWith | EndsWith) and draft.text.isalpha() and part:
        # Words start with letters, and so do lines that start with "B".
        is_letter = len(draft.text) == 1 and draft.text not in "AaI"
        draft = replace(draft, as_letters=draft.as_letters or is_letter or part == "word")
    require(not (isinstance(draft, Mentions) and part == "word" and draft.text.isalpha() and len(draft.text) < 4))
    if isinstance(draft, Mentions | StartsWith) and _ENDS_THE_CRITERION.fullmatch(draft.text):
        return replace(draft, text=draft.text[:-1])
    return draft


def chosen(options: tuple[Draft, ...], part: str | None = None) -> Choice:
    """A closed choice among things of one kind. An "or" between different requirements is left to the judge."""
    require(len(options) > 1 and len(set(map(type, options))) == 1)
    for option in options:
        is_named = isinstance(option, Mentions | Heading | LinksTo) and is_presence(option)
        require(is_named or (isinstance(option, Condition) and not option.forbidden))
    return Choice(tuple(settled(option, part) for option in options))


def _may_regroup(parts: tuple[Draft, ...]) -> bool:
    """Whether "a and b or c" may mean "a and b, or else c"."""
    choices = [part for part in parts if isinstance(part, Either) and any(map(is_presence, part.options))]
    return bool(choices) and len(choices) + sum(map(is_presence, parts)) > 1


def _can_hold(part: str, rule: Rule) -> bool:
    """Whether the part, as it is measured, could hold what the rule looks for. A section lacks its own heading."""
    sought = rule.unit if isinstance(rule, Count) else rule.what if isinstance(rule, OpensWith) else rule
    sought = "links" if isinstance(sought, LinksTo) else sought
    if not isinstance(sought, str):
        return not isinstance(sought, Heading)
    if sought.endswith(("headings", "sections")) or sought == f"{part}s":
        return False
    if sought.endswith(("bullets", "items", "lists", "code blocks", "tables")):
        return part == "section" or (part.endswith(("bullet", "item")) and isinstance(rule, Count))
    if sought in ("figures", "digits") and isinstance(rule, OpensWith):
        return part in ("sentence", "word")  # "Each line starts with a number" may mean a list's marker.
    return not sought.endswith(_MARKUP) or part not in ("word", "sentence", "line", "title")


def _may_describe_each(draft: Draft) -> bool:
    """In "the Key Points are under 10 words" or "start with a capital", each point may be meant."""
    if isinstance(draft, Count) and draft.unit in _SIZE_OF_ONE_PART:
        return (draft.at_most or draft.low) <= _SIZE_OF_ONE_PART[draft.unit]
    return isinstance(draft, Condition | Either)


def _settled_scope(scope: Region, draft: Draft, outer: str | None) -> Rule:
    if scope == WHOLE:
        require(outer is None)
        return settled(draft)
    require(scope.kind != "plural section" or not any(map(_may_describe_each, parts_of(draft))))
    part = "section" if scope.kind in ("section", "plural section", "summary") else scope.part
    require(part != outer and not (part in _SIZES and outer in _SIZES and _SIZES.index(part) > _SIZES.index(outer)))
    rule = settled(draft, part)
    match scope.kind:
        case "each" | "any":
            return Each(part, rule, allow_none=scope.kind == "any")
        case "nth":
            return Nth(part, scope.position, rule)
    return InSection(scope.part, rule, or_whole=scope.kind == "summary")


def some(bounds: Bounds, part: str, draft: Draft) -> Draft:
    """So many parts do something, as in "at least 2 paragraphs contain a link"."""
    require(not bounds.bare and part != "word")
    return bounded(Some(part, settled(draft, part)), bounds)
