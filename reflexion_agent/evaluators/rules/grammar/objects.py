"""What an answer can have: "3 bullets of 10 words each", "no commas or colons", '"tax" at least twice'."""

from dataclasses import replace
from functools import partial

from reflexion_agent.evaluators.rules.counts import Count, Mentions, Tally
from reflexion_agent.evaluators.rules.formats import LetterCase
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Unclear, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Either,
    Joint,
    Region,
    Scoped,
    at_most,
    both,
    bounded,
    ceiling,
    either,
    followed_by,
    is_ceiling,
    leaves,
    negated,
    parts_of,
    placed,
    require,
    same,
    so_often,
    some,
    unit_of,
    unrepeated,
)
from reflexion_agent.evaluators.rules.grammar.nouns import MAY_BE_DISTINCT
from reflexion_agent.evaluators.rules.grammar.phrases import Listing, each_of, heading
from reflexion_agent.evaluators.rules.grammar.quantities import compared
from reflexion_agent.evaluators.rules.positions import Reads
from reflexion_agent.evaluators.rules.prose import has_word
from reflexion_agent.evaluators.rules.units import PARTS, UNITS

TEXT_UNITS = ("words", "characters", "non-space characters", "sentences", "lines", "paragraphs")
LAYOUT = ("Markdown marks", "bullets", "lists", "items", "headings", "tables", "spans", "code blocks")
_LENGTHS = (*TEXT_UNITS, "letters", "sections", "bullets", "numbered items", "list items")


def _unquantified(unit: Draft) -> Draft:
    """A phrase such as "write a sentence" does not mean at least one."""
    return either(unit) if isinstance(unit, Count) and unit.unit in TEXT_UNITS else unit


def _such_a_part(part: str, draft: Draft) -> Draft:
    """Something to forbid. One that "has a link and a comma" is not forbidden for having either."""
    require(not isinstance(draft, Joint))
    return either(Scoped(Region("any", part), draft))


def _length(amount: Draft) -> Draft:
    require(unit_of(amount) in _LENGTHS)
    return amount


def as_a_whole(draft: Draft) -> Draft:
    """An answer that is one paragraph has no list beside it."""
    return both(draft, Count("list items", at_most=0)) if draft == Count("paragraphs", at_least=1, at_most=1) else draft


def _each_of_them(amount: Draft, draft: Draft) -> Draft:
    part = UNITS[unit_of(amount)].singular
    require(part in PARTS)
    require(not (isinstance(draft, LetterCase) and unit_of(amount) in TEXT_UNITS))  # That is said of the whole.
    return both(amount, Scoped(Region("any" if is_ceiling(amount) else "each", part), draft))


def the_only_one(amount: Draft, length: Draft) -> Draft:
    require(isinstance(amount, Tally) and amount.at_most == 1)
    return _each_of_them(amount, length)


def _so_often(thing: Draft, bounds: Bounds) -> Draft:
    require(not isinstance(thing, Joint) or bounds == Bounds(1, None))  # Twice each, or twice between them?
    return so_often(thing, bounds)


def _each_so_often(things: Draft, bounds: Bounds) -> Draft:
    require(isinstance(things, Joint))
    return so_often(things, bounds)


def _all_of(things: Draft) -> Draft:
    """Marked so that it cannot be negated: "do not use both" allows one."""
    require(not isinstance(things, Either))
    return Joint((both(things), things))


def _listed(first: Draft, rest: Draft) -> Draft:
    is_choice = isinstance(rest, Either) and len(rest.options) > 1
    return either(*parts_of(first), rest) if is_choice else both(first, rest)


def _followed_by_number(first: Draft, rest: Draft) -> Draft:
    """In "at least 3 headings and 2 tables", "at least" may cover the tables too."""
    require(is_exact(parts_of(first)[0]) or not is_exact(parts_of(rest)[0]))
    return followed_by(first, rest)


def is_exact(draft: Draft) -> bool:
    if isinstance(draft, Scoped):
        return is_exact(draft.draft)
    return isinstance(draft, Tally) and draft.low == draft.at_most


def _symbol_count(mark: str) -> Draft:
    require(not has_word(mark))
    return Mentions(mark)


def _all_different(amount: Draft) -> Draft:
    return both(amount, unrepeated(amount))


def _counted_once(amount: Draft) -> Draft:
    if not isinstance(amount, Count):
        raise Unclear
    require(amount.unit in MAY_BE_DISTINCT)
    return replace(amount, distinct=True)


def not_even_one(unit: Draft) -> Draft:
    """An answer that must not be "a single paragraph" needs more of them."""
    require(not isinstance(unit, Count) or unit.unit not in TEXT_UNITS)
    return negated(unit)


def _allowance(amount: Draft) -> Draft:
    require(isinstance(amount, Tally) and amount.at_most)
    return ceiling(amount)


def _counted_afterwards(unit: Draft, bounds: Bounds) -> Draft:
    """In "numbers over 100" and "sentences under 20", the limit is on their size."""
    require(unit_of(unit) not in (*TEXT_UNITS, "figures", "percentages", "digits"))
    return bounded(unit, bounds)


def _but_not(first: Draft, things: Draft) -> Draft:
    return followed_by(first, negated(things))


def _in_place_of(first: Draft, things: Draft) -> Draft:
    """In "commas, not dashes" there may be neither, and in "digits, not words" there will be both."""
    require(all(not isinstance(leaf, Count) or leaf.unit.endswith(LAYOUT) for leaf in leaves(both(first, things))))
    require(not any(leaf.unit.endswith("spans") for leaf in leaves(things) if isinstance(leaf, Count)))
    return _but_not(first, things)


def _named_in_full(amount: Draft, titles: Listing) -> Draft:
    require(not titles.is_choice)
    return _among_them(amount, each_of(heading, titles))


def _in_unit(unit: str, amount: Draft) -> Draft:
    require(unit_of(amount) == unit)
    return amount


def _among_them(amount: Draft, headings: Draft) -> Draft:
    require(unit_of(amount).endswith(("headings", "sections")))
    return both(amount, headings)


grammar = Grammar(
    terminals={
        "determiner": ahead(lambda token: token.key in ("the", "a")),
        "not_saying": ahead(lambda token: token.key != "says"),
    }
)
grammar.words("and", "[,] (and | but | plus | as well as | and also | along with | together with) | ,")
grammar.words("at_all", "[,] (at all | whatsoever | of any (kind | sort) | anywhere | entirely | altogether | ever)")
grammar.words("repeats", "duplicates | repeats | repetitions | (duplicate | repeated) (ones | links | urls)")
grammar.words(
    "counted_once",
    "{repeats} ((do | will) not count | [are] (not counted | excluded | ignored) | [only] count [only] (one time"
    " | as one)) | (not counting | excluding | ignoring) {repeats}",
)
grammar.define(
    "length",
    {
        "<amount> [long | in length]": _length,
        "<amount> [total | in total] {spaces_too}": partial(_in_unit, "characters"),
    },
)
grammar.define("measure", {"[total] <plain_unit> count | [total] (number | count | # | no [.]) of <unit>": same})

# Things named with no quantity: at least one of each is meant.
grammar.define(
    "unit_thing",
    {
        "[a | any | any (kind | sort | form | type) of] <unit> | a <unit> of (some | any) (kind | sort)": _unquantified,
        "[a | any] <part> (<length> | <qualified>)": _such_a_part,
    },
)
grammar.define(
    "thing",
    {
        "<unit_thing> | <phrase> | <headings>": same,
        "(any | either | any one) of <phrase> | (either | any) <phrase>": lambda texts: either(*parts_of(texts)),
    },
)
# A bare quotation continues the list before it: in 'the headings "A" and "B"', "B" is a heading too.
grammar.define("next_thing", {"<unit_thing> | {determiner} <thing>": same})
for _symbol, _first in (("things", "thing"), ("more_things", "next_thing")):
    grammar.define(
        _symbol,
        {
            f"<{_first}>": same,
            f"<{_first}> [,] (or | nor | /) <more_things>": either,
            f"<{_first}> , <more_things>": _listed,
            f"<{_first}> [,] and <more_things>": both,
        },
    )

grammar.define("one_or_more", {"<quantity>": same, "a": lambda: Bounds(1, None)})
grammar.define("number_of", {"<amount> | <counted_list>": same})
grammar.define(
    "counted",
    {
        "<number_of> | <ordered>": same,
        "<number_of> [, | -] [with | and] (each [one | of them | of which] | all) <description>": _each_of_them,
        "<number_of> (of | with | , | [,] containing) <objects> (each | apiece)": _each_of_them,
        "<number_of> <length> (each | apiece)": lambda amount, length: _each_of_them(amount, ceiling(length)),
        "<number_of> [, | -] [with] none [of them] <description>": lambda amount, draft: _each_of_them(
            amount, negated(draft)
        ),
        "<unit> [,] (<limit> | <range>) [of them]": _counted_afterwards,
        "<amount> [,] ((all | each) (different | distinct | unique)"
        " | [with] no (duplicates | repeats | two (the same | alike)))": _all_different,
        "<amount> [, | ; | - | .] {counted_once}": _counted_once,
        "<quantity> <quote>": lambda bounds, mark: bounded(_symbol_count(mark), bounds),
        "<amount> (of | with | containing) <length>": the_only_one,
        "<amount> [,] (including | one of (which | them) is | one) <headings>": _among_them,
        "<amount> [,] ({titled} | one of (which | them) is [{titled}]) <title_list>": _among_them,
        "<amount> [-] <several_titles>": _named_in_full,
        "no empty sections": lambda: Scoped(Region("any", "section"), Count("characters")),
        "<one_or_more> <part> (that | which) {not_saying} <predicate> | <one_or_more> <part> <participle>": some,
        "(a | the) title <quote>": lambda text: Scoped(Region("nth", "title", 1), Reads(text)),
        "<limit> or <limit> <unit>": lambda one, other, unit: either(bounded(unit, one), bounded(unit, other)),
        "<thing> [[,] for | in there] <frequency>": _so_often,
        "(each | all) of <thing> <frequency> | <thing> (each <frequency> | <frequency> each)": _each_so_often,
        "[absolutely] (no [use of] | zero | neither) <things> [left | remaining] [{at_all}]"
        " | (none | neither) of <things>": negated,
        "not (a single | [even] one) <unit>": not_even_one,
        "no (one | single) <unit> <plural>": lambda unit, scope: placed(bounded(unit, Bounds(2, None)), scope),
        "only ascii [characters] | ascii [characters] only": lambda: Count("non-ASCII characters", at_most=0),
        "no (capitals | caps | capitalization | capitalisation) [{at_all}]": lambda: Count(
            "capital letters", at_most=0
        ),
        "(both [of] | all [[three | four | five] of] | each of | every one of) <phrase>"
        " | (both | all of | each of) <headings>": _all_of,
        "both <unit_thing> and <unit_thing>": lambda one, other: _all_of(both(one, other)),
        "<amount> [,] [written] (in | as) (digits | numerals)": partial(_in_unit, "figures"),
        "a <measure> [of] <quantity>": bounded,
        "a [total] length of <amount>": _length,
        "a [hard | strict] (limit | cap | budget | (maximum | max) length) of <number> <unit>": at_most,
        "[a] <number> <unit> (limit | cap | budget)": at_most,
        "[a] <number> <unit> (limit | cap) {spaces_too}": lambda number, unit: _in_unit(
            "characters", at_most(number, unit)
        ),
        "(only | all | nothing but) <case> [letters | characters | text] | <case> [letters] only": same,
    },
)
grammar.define(
    "object",
    {
        "<counted> [<place>]": placed,
        "<number> <unit> per <part> <afterthought>": (
            lambda number, unit, part, relation: placed(bounded(unit, compared(relation, number)), Region("each", part))
        ),
        "<amount> in a <part>": lambda amount, part: placed(_allowance(amount), Region("any", part)),
        "<counted> <anywhere>": lambda draft, scope: placed(ceiling(draft), scope),
    },
)
# A place may cover both objects before it. If that makes sense too, the criterion has two readings and is declined.
grammar.define(
    "pair", {"<counted> and {word_next} <counted>": both, "<counted> and {number_next} <counted>": _followed_by_number}
)
grammar.define("object", {"<pair> <place>": placed})
grammar.define("loose_object", {"<object>": same, "<things> [[,] in (any | either) order] [<place>]": placed})
grammar.define("later_object", {"<object> | {determiner} <loose_object>": same})
for _symbol, _first in (("objects", "loose_object"), ("later_objects", "later_object"), ("lengths", "length")):
    grammar.define(
        _symbol,
        {
            f"<{_first}>": same,
            f"<{_first}> {{and}} {{word_next}} <later_objects>": followed_by,
            f"<{_first}> {{and}} {{number_next}} <later_objects>": _followed_by_number,
        },
    )
grammar.define(
    "objects",
    {
        "<loose_object> [,] or <object>": either,
        "<loose_object> [,] (but not | and not | but never) <things>": _but_not,
        "<loose_object> (([, | -] not | [, | -] [and] never) <things>"
        " | [,] (rather than | instead of) <unit_thing>)": _in_place_of,
    },
)
