"""Lists, by their kind and size: "a numbered list of 5 items", "steps numbered 1 to 4", "numbered, not bulleted"."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    both,
    bounded,
    negated,
    require,
    same,
    unit_of,
)
from reflexion_agent.evaluators.rules.grammar.quantities import compared


def _list_of(items: Draft, bounds: Bounds) -> Draft:
    return both(items, bounded(items, bounds))


def _listed_items(amount: Draft) -> Draft:
    require(unit_of(amount) == "numbered items")
    return amount


def _from_one(first: int, last: int) -> Draft:
    require(first == 1 < last)
    return Count("numbered items", at_least=last, at_most=last)


def _marked(kind: Draft, other: Draft | None) -> Draft:
    require(kind != other)
    return both(kind, negated(other) if other else None)


grammar = Grammar()
grammar.words("items", "item~ | entry | entries | point~ | step~ | bullet~ | bullet point~")
grammar.words(
    "the_items",
    "[all] [the | your] (items | points | steps | instructions | list [items]) | (each | every) (item | step)",
)
grammar.names("list", {Count("bullets"): "{bulleted_list}", Count("numbered items"): "{numbered_list}"})
grammar.names("list", {Count("list items"): "list"})
grammar.names("marking", {Count("bullets"): "bulleted", Count("numbered items"): "numbered"})
grammar.define(
    "item_count",
    {
        "<quantity> {items}": same,
        "<number> {items} <afterthought>": lambda number, relation: compared(relation, number),
    },
)
grammar.define("numbering", {"[from] <simple_number> (to | - | through) <simple_number>": _from_one})
grammar.define(
    "counted_list",
    {
        "[a] <list> (of | with | containing | [required] (, | -)) <item_count>": _list_of,
        "a list (of | with | containing) <amount>": _listed_items,
        "<quantity> (item~ | point~) as {bullet}": lambda bounds: bounded(Count("bullets"), bounds),
        "<item_count> [,] ((in | as) a <list> | , <marking>) | a <quantity> {items} <list>": (
            lambda bounds, items: _list_of(items, bounds)
        ),
        "<item_count> in the <list>": lambda bounds, items: bounded(items, bounds),
        "<item_count> [,] numbered <numbering>": lambda bounds, items: both(items, bounded(items, bounds)),
        "({items} | a list) numbered <numbering> | a {numbered_list} [running] <numbering>": same,
    },
)
grammar.define(
    "sentence",
    {
        "{the_items} {is} <marking> [[,] (not | rather than) <marking>]": _marked,
        "({the_items} {is} numbered | number {the_items}) <numbering>": same,
        "{the_items} {is} [{written}] (in | as) a <list>": same,
        "(the | your) <list> [{must}] ({have} | consist~ of | {be}) <item_count> [long]": bounded,
        "number {the_items}": lambda: Count("numbered items"),
    },
)
