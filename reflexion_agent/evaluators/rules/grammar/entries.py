"""Measurements and terse entries: "the word count is under 50", "Max words: 100", "Links: none"."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Region,
    at_most,
    bounded,
    ceiling,
    negated,
    require,
    same,
    unit_of,
    within,
)
from reflexion_agent.evaluators.rules.grammar.phrases import Listing, each_of, heading
from reflexion_agent.evaluators.rules.units import PARTS

_LONGEST_WORD = 20


def _measured(unit: Draft, scope: Region | None, bounds: Bounds) -> Draft:
    return within(scope, bounded(unit, bounds))


def _not_measured(unit: Draft, scope: Region | None, bounds: Bounds) -> Draft:
    return negated(_measured(unit, scope, bounds))


def _capped(unit: Draft, scope: Region | None, number: int) -> Draft:
    return within(scope, at_most(number, unit))


def _floored(unit: Draft, scope: Region | None, number: int) -> Draft:
    return _measured(unit, scope, Bounds(number, None))


def _at_least(number: int, unit: Draft) -> Draft:
    return bounded(unit, Bounds(number, None))


def _not_one_over(unit: Draft, number: int) -> Draft:
    """In "not one sentence over 20" and "not one word over 10", the limit is on their size."""
    require(unit_of(unit) in ("words", "characters") and number > _LONGEST_WORD)
    return at_most(number, unit)


def _one_per(unit: Draft, part: str) -> Draft:
    return _measured(unit, Region("each", part), Bounds(1, 1))


def _in_unit(unit: Draft, amount: Draft) -> Draft:
    require(unit_of(unit) == unit_of(amount))
    return amount


def _several_headings(titles: Listing) -> Draft:
    require(len(titles.texts) > 1)
    return each_of(heading, titles)


# "Sections: 3" is a count; "Section 3" is not.
grammar = Grammar(terminals={"unnumbered": ahead(lambda token: token.key not in PARTS)})
grammar.words("the", "the | its | your | my | our | [the] {answer_s} | [the] {answer}")
grammar.words("most", "maximum | max [.] | upper (limit | bound) | [hard | strict] (limit | cap | ceiling)")
grammar.words("least", "minimum | min [.] | lower (limit | bound) | floor")
grammar.words("equals", "{is} | of | - | =")
grammar.define("of_scope", {"(of | in | for) <scope>": same, "per <part>": lambda part: Region("each", part)})
grammar.define("measured", {"<measure> | <plain_unit>": same})
grammar.define(
    "sentence",
    {
        "[{the}] <measure> [<of_scope>] [{equals} | [{must}] {stay} | [{must}] equal~ | range] <quantity>": _measured,
        "[{the}] <measure> [<of_scope>] ({is_not} | {not} {stay}) <quantity>": _not_measured,
        "[{the}] <measure> [<of_scope>] {not} {exceed} <number>": _capped,
        "[{the}] [total | overall | target | required] length [<of_scope>] [- | =] <description>": within,
        "[the] <part> length [-] <description>": lambda part, draft: within(Region("each", part), draft),
        "[the | my | our | your] ({most} [[{answer}] length] | length limit) [<of_scope>] [{equals}] <cap>": within,
        "[the | a] ({least} [{answer}] length | floor) [<of_scope>] [{equals}] <number> <unit>": (
            lambda scope, number, unit: within(scope, _at_least(number, unit))
        ),
        "the longest <part> {is} <length>": lambda part, length: within(Region("any", part), ceiling(length)),
        "(anything | [a | any] {answer}) <length> ({is} (rejected | {banned}) | [will] fail~)": negated,
        "anything <length> {is} too long": lambda length: ceiling(negated(length)),
        "not (a | one) [single] <unit> (over | more than) <number>": _not_one_over,
        "[the] {most} <part> length [{equals}] <cap>": lambda part, draft: within(Region("any", part), draft),
        "<number> <unit> is (the | your) [absolute] {most} [length]": at_most,
        "<number> <unit> is (the | your) [absolute | bare] {least} [length]": _at_least,
        "[{the}] ({most} <measured> | <measured> (limit | cap | budget)) [<of_scope>] [{equals}] <number>": _capped,
        "[{the}] {least} <measured> [<of_scope>] [{equals}] <number>": _floored,
        "[{the}] <plain_unit> (limit | cap | budget) [{equals}] <cap>": _in_unit,
    },
)

grammar.words("all_needed", "[, | -] (all | each | both) [{must}] ({appear} | [{be}] required)")
grammar.words("needed", "required | mandatory | must (have | use | include)")
grammar.define(
    "entry",
    {
        "{unnumbered} <unit> [<of_scope>] [- | = | allowed | required] <quantity>": _measured,
        "bullet points [- | =] <quantity>": lambda bounds: bounded(Count("bullets"), bounds),
        "(one | 1) <unit> per <part>": _one_per,
        "<measure> [-] <amount>": _in_unit,
        "<things> [- | = | ?] (none [{allowed}] | no | off | never | not {allowed} | {banned}) [{at_all}]": negated,
        "({banned} {text} | blacklist | blocklist"
        " | {text} (to avoid | not to use | to exclude | that {not} {appear})) <mentions>"
        " | {banned} <things>": negated,
        "({needed} {text} | keywords [required] | {text} (to (include | use | mention) | that {must} {appear}))"
        " <mentions> [{all_needed}]": same,
        "({needed} {section} | {section} (required | needed | to include)) <titles> [{all_needed}]": (
            lambda titles: each_of(heading, titles)
        ),
        "[the] [section] {heading} [{must}] include <title_list>": same,
        "prefix <opening> | (suffix | sign off) <ending>": same,
        "(sections | headings | headers) <titles>": _several_headings,
    },
)
