"""How often one and the same thing may occur: "no word appears more than twice", "never repeat a link"."""

from reflexion_agent.evaluators.rules.counts import Repeats
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import Bounds, Draft, negated, repeats, require, same, unrepeated

_TWICE = Bounds(2, None)


def _too_often(bounds: Bounds) -> Bounds:
    """Whoever forbids "twice" forbids three times too."""
    require(bounds.low > 1 and (bounds.high is None or bounds == Bounds(2, 2, bare=True)))
    return Bounds(bounds.low, None)


def _repeated(bounds: Bounds | None) -> Bounds:
    """To repeat a word "more than once" may be to use it twice, or three times."""
    require(bounds != _TWICE)
    return bounds or _TWICE


def _never(unit: Draft, bounds: Bounds) -> Draft:
    return negated(repeats(unit, bounds))


def _each_at_most(unit: Draft, bounds: Bounds) -> Repeats:
    require(bounds.low <= 1 and bounds.high)
    return repeats(unit, Bounds(0, bounds.high))


grammar = Grammar()
grammar.define("too_often", {"<frequency>": _too_often})
grammar.define("any_one", {"(a | any [single | one] | the same) <unit>": same})
grammar.define("recur", {"{appear} <too_often>": same, "({be} repeated | repeat~) [<too_often>]": _repeated})
grammar.define(
    "counted",
    {
        "<any_one> <too_often>": repeats,
        "no [single | one] <unit> [used] <too_often>": _never,
        "no (repeated | duplicate | duplicated) <unit>": unrepeated,
    },
)
grammar.define(
    "action",
    {
        "(repeat* | reuse*) (<any_one> | <unit>) [<too_often>]": lambda unit, bounds: repeats(unit, _repeated(bounds)),
        "{avoid} (repeated | duplicate) <unit>": unrepeated,
        "use~ (each | every) <unit> <frequency>": _each_at_most,
    },
)
grammar.define(
    "sentence",
    {
        "no [single | one] <unit> [{must} | may | can] <recur> | <any_one> {not} <recur>": _never,
        "<unit> {not} (be repeated | repeat) | [all | the | each | every] <unit> {is} (unique | distinct)": unrepeated,
        "(each | every) <unit> [{must} | may | can] [only] {appear} <frequency>": _each_at_most,
    },
)
