"""Closed choices among given words: 'one of "red", "green" or "blue"', "the first word is Yes or No"."""

from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Either,
    Region,
    bounded,
    chosen,
    either,
    leaves,
    negated,
    require,
    same,
    within,
)
from reflexion_agent.evaluators.rules.grammar.phrases import Listing, each_of
from reflexion_agent.evaluators.rules.positions import Reads, StartsWith, Titled


def _one_of(listing: Listing) -> Listing:
    require(len(listing.texts) > 1)
    return Listing(listing.texts, is_choice=True)


def _alternatives(listing: Listing) -> Listing:
    require(listing.is_choice)
    return listing


def _so_many_of(bounds: Bounds, things: Draft) -> Draft:
    require(bounds.low < len(leaves(things)))
    return bounded(chosen(tuple(leaves(things))), bounds)


def _just_one(things: Draft) -> Draft:
    require(isinstance(things, Either) and len(things.options) == 2)
    return _so_many_of(Bounds(1, 1), things)


def _reads_one_of(scope: Region, listing: Listing) -> Draft:
    require(scope.kind == "nth" and (scope.part != "word" or all(len(text.split()) == 1 for text in listing.texts)))
    return within(scope, each_of(Titled if scope.part in ("heading", "section") else Reads, listing))


grammar = Grammar()
grammar.names(
    "yes_or_no",
    {Listing(("yes", "no"), True): "yes (or | /) no", Listing(("true", "false"), True): "true (or | /) false"},
)
grammar.define("or_list", {"[either] <quoted>": _alternatives, "[either] <yes_or_no>": same})
grammar.define("one_of", {"[exactly] one of ([{these}] <quoted> | {these} {text} <words>)": _one_of})
grammar.define("candidates", {"<phrase> | <headings>": same})
grammar.define("thing", {"(one | any) of <candidates>": lambda things: either(*leaves(things))})
grammar.define(
    "counted",
    {
        "<quantity> of <candidates>": _so_many_of,
        "any <number> of <candidates>": lambda number, things: _so_many_of(Bounds(number, None), things),
        "[either] <phrase> [,] [but] not both": _just_one,
    },
)
grammar.define("opening", {"[either] [a] <yes_or_no>": lambda listing: each_of(StartsWith, listing)})
grammar.define(
    "sole_choice",
    {
        "(only | just | exactly | nothing but) [with] [the word | a] <or_list>"
        " | <or_list> [,] (only | [and] nothing else)": same,
        "(a single | one) word [, | -] <or_list>": same,
    },
)
grammar.define(
    "action",
    {"({reply} [with] | {be}) <sole_choice> | {be} <one_of>": lambda listing: each_of(Reads, listing)},
)
grammar.define(
    "sentence",
    {
        "<one_part> [{is}] (<or_list> | <one_of>)": _reads_one_of,
        "<one_part> {is_not} <or_list>": lambda scope, listing: negated(_reads_one_of(scope, listing)),
    },
)
