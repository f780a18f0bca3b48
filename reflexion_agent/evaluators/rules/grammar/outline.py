"""The depth of headings: "nothing deeper than H3", "only level-2 headings"."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import Draft, either, negated, require

_LEVELS = range(1, 7)


def _any_of(*levels: int) -> Draft:
    return either(*(Count(f"level-{level} headings") for level in levels))


def _deeper_than(level: int) -> Draft:
    require(0 < level < _LEVELS[-1])
    return _any_of(*_LEVELS[level:])


def _as_deep_as(level: int) -> Draft:
    return _deeper_than(level - 1)


def _no_deeper_than(level: int) -> Draft:
    return negated(_deeper_than(level))


def _only(*levels: int | None) -> Draft:
    return negated(_any_of(*(level for level in _LEVELS if level not in levels)))


grammar = Grammar()
grammar.words("deeper", "deeper than | below | beyond | past")
grammar.define("depth", {"<level> | <simple_number> levels": int})
grammar.define(
    "thing",
    {
        "[a | any] {heading} [level~ | nested] {deeper} <depth>": _deeper_than,
        "<level> or (deeper | below) {heading} | <level> {heading} or (deeper | below)": _as_deep_as,
        "[a | any] <level> or <level> {heading}": _any_of,
    },
)
grammar.define(
    "sentence",
    {
        "{heading} [level~] ({not} (go | be [nested]) {deeper} | [[{must} | may] (go | {be})] no deeper than) <depth>"
        " | ({not} go | nothing) {deeper} (<level_tag> | <level> {heading})": _no_deeper_than,
        "[the] ({most} heading (depth | level) [{equals}] | heading depth [{is}] (at most | no more than))"
        " (<simple_number> | <level>)": _no_deeper_than,
        "[all [the] | every | each] {heading} [{must}] ({be} [a | at] | use~) <level> [(or | and) <level>] [{heading}]"
        " | ([use] only | only use) <level> [(or | and) <level>] {heading}"
        " | use <level> [(or | and) <level>] for (all | every | each) [the] {heading}"
        " | [use] <level> [(or | and) <level>] {heading} only": _only,
    },
)
