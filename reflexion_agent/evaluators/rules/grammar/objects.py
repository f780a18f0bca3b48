"""What an answer can have, be, start with and end with."""

from dataclasses import replace

from reflexion_agent.evaluators.rules.counts import Count, Heading, Mentions, NoRepeats, Tally
from reflexion_agent.evaluators.rules.formats import InQuotes, LetterCase, ValidJson
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Either,
    Joint,
    Scope,
    Scoped,
    both,
    bounded,
    either,
    followed_by,
    is_ceiling,
    is_presence,
    negated,
    parts_of,
    require,
    same,
    within,
)
from reflexion_agent.evaluators.rules.grammar.nouns import Listing, each_of
from reflexion_agent.evaluators.rules.positions import (
    EDGES,
    ClosesWith,
    EndsWith,
    HeadingsInOrder,
    OpensWith,
    PhrasesInOrder,
    StartsWith,
    Titled,
)
from reflexion_agent.evaluators.rules.units import PARTS, UNITS

_LENGTHS = ("words", "characters", "non-space characters", "sentences", "lines", "paragraphs", "sections")
_ITEMS = ("bullets", "numbered items", "list items")


def unit_of(draft: Draft) -> str:
    if isinstance(draft, Either) and len(draft.options) == 1:
        return unit_of(draft.options[0])
    if not isinstance(draft, Count):
        raise Unclear
    return draft.unit


def part_of(draft: Draft) -> str:
    part = UNITS[unit_of(draft)].singular
    require(part in PARTS)
    return part


def in_order(draft: Draft) -> Draft:
    parts = draft.parts if isinstance(draft, Joint) else ()
    titles = [part.title for part in parts if isinstance(part, Heading) and not part.level]
    phrases = [part.text for part in parts if isinstance(part, Mentions)]
    require(parts and all(map(is_presence, parts)) and len(parts) in (len(titles), len(phrases)))
    return HeadingsInOrder(*titles) if titles else PhrasesInOrder(tuple(phrases))


def _length(amount: Draft) -> Draft:
    require(unit_of(amount) in _LENGTHS + _ITEMS)
    if amount == Count("paragraphs", at_least=1, at_most=1):
        return both(amount, Count("list items", at_most=0))
    return amount


def _each_of_them(amount: Draft, draft: Draft) -> Draft:
    kind = "any" if is_ceiling(amount) else "each"
    return both(amount, Scoped(Scope(kind, part_of(amount)), draft))


def _each_so_often(things: Draft, bounds: Bounds) -> Draft:
    require(isinstance(things, Joint))
    return bounded(things, bounds)


def _any_of(things: Draft) -> Draft:
    return either(*parts_of(things))


def _listed(first: Draft, rest: Draft) -> Draft:
    return either(*parts_of(first), rest) if isinstance(rest, Either) else both(first, rest)


def _in_any(draft: Draft, scope: Scope) -> Draft:
    require(is_ceiling(draft))
    return within(scope, draft)


def _with_keys(rule: ValidJson, only: bool | None, keys: Listing) -> ValidJson:
    require(not keys[1] and rule.shape != "array")
    return replace(rule, keys=keys[0], other_keys=not only)


def _edge(thing: Draft, at_end: bool) -> Draft:
    if isinstance(thing, Either) and len(thing.options) > 1:
        return either(*(_edge(option, at_end) for option in thing.options))
    if isinstance(thing, Mentions):
        return (EndsWith if at_end else StartsWith)(thing.text, match_case=thing.match_case)
    if isinstance(thing, Heading):
        return Scoped(Scope("nth", "heading", -1), Titled(thing.title)) if at_end else OpensWith(thing)
    require(unit_of(thing) in EDGES)
    return (ClosesWith if at_end else OpensWith)(unit_of(thing))


def _titled_section(title: str, at_end: bool) -> Draft:
    return Scoped(Scope("nth", "section", -1 if at_end else 1), Titled(title))


def _one_heading(draft: Draft) -> str:
    if not isinstance(draft, Heading) or draft.level:
        raise Unclear
    return draft.title


def _single(thing: Draft) -> Draft:
    require(isinstance(thing, Tally))
    return thing


grammar = Grammar()
grammar.words("and", "[,] (and | but | plus | as well as | and also) | ,")
grammar.words("at_all", "at all | whatsoever | of any kind | anywhere")

# Things named with no quantity: at least one of each is meant.
grammar.define(
    "thing",
    {
        "[a | any] <unit>": same,
        "<phrase>": same,
        "<headings>": same,
        "(any | either | any one) of <phrase> | either <phrase>": _any_of,
    },
)
grammar.define("next_thing", {"[a | any] <unit>": same, "{determined} <thing>": same})
grammar.terminals["determined"] = lambda tokens, start: iter(
    [(start, None)] * (tokens[start].key in ("the", "a", "an"))
)
for _symbol, _first in (("things", "thing"), ("more_things", "next_thing")):
    grammar.define(
        _symbol,
        {
            f"<{_first}>": same,
            f"<{_first}> [,] (or | nor) <more_things>": either,
            f"<{_first}> , <more_things>": _listed,
            f"<{_first}> [,] and <more_things>": both,
        },
    )

grammar.words("of_them", "of which | of them | one")
grammar.words("list_of", "of | with | containing")
grammar.words("items", "item~ | entry | entries | point~ | step~")
grammar.names("list", {Count("bullets"): "{bulleted_list}", Count("numbered items"): "{numbered_list}"})
grammar.names("list", {Count("list items"): "list"})
grammar.define(
    "counted",
    {
        "<amount>": same,
        "<amount> [,] [with] (each [{of_them}] | all) <description>": _each_of_them,
        "<amount> [,] (of | with) <objects> (each | apiece)": _each_of_them,
        "<amount> , <objects> each": _each_of_them,
        "[a] <list> {list_of} <quantity> {items} | [a] <list> {list_of} <quantity> {bullet}": bounded,
        "<quantity> {items} in a <list> | a <quantity> {items} <list>": lambda bounds, items: bounded(items, bounds),
        "<thing> [[,] for] <frequency>": lambda thing, bounds: bounded(_single(thing), bounds),
        "(each | all) of <thing> <frequency> | <thing> (each <frequency> | <frequency> each)": _each_so_often,
        "(no | zero | neither) <things> [{at_all}] | none of <things> | not (a single | one) <unit>": negated,
        "no (repeated | duplicate | duplicated) <unit>": lambda unit: NoRepeats(unit_of(unit)),
        "no <part> [that (is | are) | of | with] <length>": (
            lambda part, length: Scoped(Scope("any", part), negated(length))
        ),
        "(both | all of | each of) <things>": lambda things: Joint((both(things), things)),
        "a <measure> of <quantity>": bounded,
        "a [total] length of <amount>": _length,
        "a (limit | cap) of <number> <unit> | a <number> <unit> (limit | cap | maximum)": (
            lambda number, unit: bounded(unit, Bounds(0, number))
        ),
        "<things> [,] in [(this | that) [exact] | the following | the given] order": in_order,
        "<thing> [,] (before | followed by | [and] then) <thing>": lambda first, second: in_order(both(first, second)),
        "<headings> [,] [and] then <title> [,] [and] then <title>": (
            lambda first, *others: HeadingsInOrder(_one_heading(first), *others)
        ),
        "[only] <case> [letters] only | (only | all | nothing but) <case> [letters | characters | text]": same,
    },
)
grammar.define(
    "object",
    {
        "<counted>": same,
        "<counted> <place>": lambda draft, scope: within(scope, draft),
        "<counted> <anywhere>": _in_any,
    },
)
grammar.define("later_object", {"<object>": same, "{determined} <things>": same})
grammar.define("first_object", {"<object>": same, "<things> [<place>]": lambda things, scope: within(scope, things)})
grammar.define("later_objects", {"<later_object>": same, "<later_object> {and} <later_objects>": followed_by})
grammar.define(
    "objects",
    {
        "<first_object>": same,
        "<first_object> {and} <later_objects>": followed_by,
        "<first_object> [,] or <object>": either,
    },
)
grammar.define(
    "measure",
    {
        "[total] <plain_unit> count | [total] (number | count) of <unit>": same,
        "[total] length in <plain_unit>": same,
    },
)
grammar.define("length", {"<amount> [long | in length]": _length})

grammar.names("case", {LetterCase("lower"): "lowercase | lower case | lowercased | lowercases"})
grammar.names("case", {LetterCase("upper"): "uppercase | upper case | caps | capitals | capital"})
grammar.words("entirely", "all | entirely | only | completely | fully | wholly | exclusively | strictly")
grammar.words("valid", "valid | well formed | parseable | parsable | raw | pure | plain | strict | syntactically valid")
grammar.names(
    "json_shape",
    {
        ValidJson(): "json [document | value]",
        ValidJson("object"): "json (object | dictionary)",
        ValidJson("array"): "json (array | list)",
        ValidJson(allow_fence=True): "json (format | [code] block)",
    },
)
grammar.names("only", {True: "exactly | only | just"})
grammar.words("keys", "key~ | field~ | property | properties")
grammar.words("alone", "[,] (only | [and | with] (nothing else | no (other | extra | surrounding | additional) text))")
grammar.define(
    "json_value", {"[only | just | nothing but] [a | one] [single] [{valid} [[,] {valid}]] <json_shape>": same}
)
grammar.words(
    "having", "with | containing | having | [,] (that | which | and) [must] (has | have | contain~ | include~)"
)
grammar.define(
    "json",
    {
        "<json_value> [{alone}]": same,
        "<json_value> {having} [<only>] [{these} | a] [top level] {keys} <words>": _with_keys,
        "<json_value> {having} [<only>] [the | a] <quotes> {keys}": _with_keys,
    },
)
grammar.define(
    "form",
    {
        "[{entirely}] [in] [{entirely}] <case> [letters | characters | text] [only | throughout]": same,
        "[in | as] <json>": same,
        "(in | with | inside | within) [double] (quotation marks | quotes)": InQuotes,
        "(in | as | in the form of) a <list> | a <list> | in <list> (form | format)": same,
        "(in | as) {bullet} [form | format]": lambda: Count("bullets"),
        "(in | as) a [markdown] table": lambda: Count("tables"),
    },
)

for _symbol, _at_end in (("opening", False), ("ending", True)):
    grammar.define(
        _symbol,
        {
            "[exactly] <things>": lambda thing, at_end=_at_end: _edge(thing, at_end),
            "(the | this) [{exact}] (sentence | line | question | phrase of) <quote>": (
                lambda text, at_end=_at_end: _edge(Mentions(text), at_end)
            ),
        },
    )
grammar.define("opening", {"a capital": lambda: OpensWith("capital letters")})
