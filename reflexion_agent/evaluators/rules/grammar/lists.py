"""Lists, by their kind and size: "a numbered list of 5 items", "steps numbered 1 to 4", "numbered, not bulleted"."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Region,
    both,
    bounded,
    negated,
    require,
    same,
    unit_of,
    within,
)
from reflexion_agent.evaluators.rules.grammar.quantities import compared


def _list_of(items: Draft, bounds: Bounds) -> Draft:
    return both(items, bounded(items, bounds))


def _listed_items(kind: Draft, amount: Draft) -> Draft:
    require(unit_of(amount) in ("bullets", "numbered items") and unit_of(kind) in ("list items", unit_of(amount)))
    return amount


def _list_with(kind: Draft, amount: Draft) -> Draft:
    return both(Count(unit_of(amount)), _listed_items(kind, amount))


def _steps(amount: Draft) -> Draft:
    return within(Region("summary", "Instructions"), _listed_items(Count("list items"), amount))


def _from_one(first: int, last: int) -> Draft:
    require(first == 1 < last)
    return Count("numbered items", at_least=last, at_most=last)


def _marked(kind: Draft, other: Draft | None) -> Draft:
    require(kind != other)
    return both(kind, negated(other) if other else None)


grammar = Grammar()
grammar.words("items", "item~ | entry | entries | point~ | step~")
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
        "[a] <list> (of | with | containing | , | -) <amount>": _list_with,
        "<quantity> (item~ | point~) as {bullet}": lambda bounds: bounded(Count("bullets"), bounds),
        "<item_count> [,] ((in | as) a <list> | , <marking>) | a <quantity> {items} <list>": (
            lambda bounds, items: _list_of(items, bounds)
        ),
        "<amount> [,] (in | as) a <list> | a <amount> <list>": lambda amount, kind: _list_with(kind, amount),
        "<amount> in the <list>": lambda amount, kind: _listed_items(kind, amount),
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
        "(the | your) <list> [{must}] ({have} | consist~ of | {be}) <amount> [long]": _listed_items,
        "(the | your) instructions [{must}] ({have} | consist~ of | {be}) <amount>": _steps,
        "number {the_items}": lambda: Count("numbered items"),
    },
)
