"""Numbers, and the bounds that people put around them."""

import re
from collections.abc import Iterator, Sequence

from reflexion_agent.evaluators.rules.grammar.engine import Grammar, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import Bounds, Draft, bounded, require, same, unit_of
from reflexion_agent.evaluators.rules.grammar.tokens import Token

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth"
_VALUES = {word: value for value, word in enumerate(_SMALL.split())}
_VALUES |= {word: 10 * value for value, word in enumerate(_TENS.split(), start=2)}
_POSITIONS = {word: position for position, word in enumerate(_ORDINALS.split(), start=1)}


def _simple_number(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, int]]:
    """A number in digits, or in words below a hundred."""
    key = tokens[start].key
    if tokens[start].kind == "number":
        yield start + 1, int(key.replace(",", ""))
    elif re.fullmatch(r"\d{1,3}k", key):
        yield start + 1, 1000 * int(key[:-1])
    elif key in _VALUES:
        ones = _VALUES.get(tokens[start + 1].key, 0) if start + 1 < len(tokens) else 0
        yield (start + 2, _VALUES[key] + ones) if _VALUES[key] >= 20 and 0 < ones < 10 else (start + 1, _VALUES[key])


def _ordinal(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, int]]:
    key = tokens[start].key
    if key in _POSITIONS:
        yield start + 1, _POSITIONS[key]
    elif re.fullmatch(r"[1-9]\d?(?:st|nd|rd|th)", key):
        yield start + 1, int(key[:-2])


def _scaled(count: int, scale: int, rest: int | None) -> int:
    require((rest or 0) < scale)
    return count * scale + (rest or 0)


def _repeated(number: int, again: int) -> int:
    require(number == again)
    return number


def compared(relation: str, number: int) -> Bounds:
    low = {">=": number, ">": number + 1, "==": number}.get(relation, 0)
    return Bounds(low, {"<=": number, "<": number - 1, "==": number}.get(relation))


def _range(low: int, high: int) -> Bounds:
    require(low < high)
    return Bounds(low, high)


def _neighbours(low: int, high: int) -> Bounds:
    require(high == low + 1)
    return Bounds(low, high)


def _overlap(first: Bounds, second: Bounds) -> Bounds:
    floor, ceiling = (first, second) if first.high is None else (second, first)
    require(floor.high is None and ceiling.low == 0)
    return Bounds(floor.low, ceiling.high)


def _neither(first: Bounds, second: Bounds) -> Bounds:
    require(first.high is None or second.high is None)
    under, over = (second, first) if first.high is None else (first, second)
    require(under.low == 0 and under.high is not None)
    return Bounds((under.high or 0) + 1, over.low - 1)


def _ranged(low: int, unit: Draft, high: int, again: Draft) -> Draft:
    require(unit == again)
    return bounded(unit, _range(low, high))


def _closed(bounds: Bounds) -> Bounds:
    """Bounds to which "no more" adds nothing."""
    require(bounds.high is not None and not bounds.bare)
    return bounds


def _around(number: int, margin: tuple[int, str], unit: str = "") -> Bounds:
    size, measure = margin
    require(measure in ("", "%", unit))
    slack = number * size // 100 if measure == "%" else size
    return Bounds(number - slack, number + slack)


def _amount_around(number: int, unit: Draft, margin: tuple[int, str]) -> Draft:
    return bounded(unit, _around(number, margin, unit_of(unit)))


def _is_number(token: Token) -> bool:
    return token.kind == "number" or token.key in _VALUES


grammar = Grammar(
    terminals={
        "simple_number": _simple_number,
        "ordinal": _ordinal,
        "number_next": ahead(_is_number),
        "word_next": ahead(lambda token: not _is_number(token)),
    }
)
grammar.names("ordinal", {1: "very first | opening", -1: "[very] last | final | closing | concluding"})
grammar.names("ordinal", {-2: "penultimate | second [to] last | next to last"})
grammar.define("multiplier", {"<simple_number>": same, "a": lambda: 1})
grammar.define(
    "hundreds",
    {
        "<simple_number>": same,
        "<multiplier> hundred [[and] <simple_number>]": lambda count, rest: _scaled(count, 100, rest),
    },
)
grammar.define(
    "number",
    {
        "<hundreds>": same,
        "<multiplier> thousand [[and] <hundreds>]": lambda count, rest: _scaled(count, 1000, rest),
        "<multiplier> dozen": lambda count: 12 * count,
        "half a dozen": lambda: 6,
        "[a | one] single | one and only one": lambda: 1,
        "a pair of": lambda: 2,
        "<hundreds> <simple_number>": _repeated,
    },
)
grammar.words("more", "more | greater | longer | higher | further")
grammar.words("fewer", "fewer | less | shorter | lower")
grammar.names(
    "relation",
    {
        ">=": "at [the [very]] least | [a | at [a]] (minimum | min [.]) [of] | (no | not) ({fewer} than"
        " | under | below)"
        " | >= | {more} than or equal to | at or (above | over)",
        "<=": "at [the] [very] most | [a | at [a] | up to a] (maximum | max [.]) [of] | up to [and including]"
        " | within | <="
        " | (no | not) ({more} than | over | above) | {fewer} than or equal to | not (exceeding | to exceed)"
        " | at or (below | under) | nothing ({more} than | over)",
        ">": "[strictly] ({more} than | over | above) | in excess of | exceeding | beyond | >",
        "<": "[strictly] ({fewer} than | under | below) | sub | <",
        "==": "exactly | precisely | just | only | equal to | =",
    },
)
grammar.names(
    "afterthought",
    {
        ">=": "or ({more} | above | over) | [,] ([(at | as) [a | the]] (minimum | min) | at [the] [very] least)"
        " | and (up | above)",
        "<=": "or ({fewer} | under | below) | [,] ([(at | as) [a | the]] (maximum | max) | at [the] [very] most | tops)"
        " | [,] [and | but] (no | not) (more | longer)",
        "==": "[,] (exactly | precisely | only) | [,] (no | neither) more [,] [and] (no | nor) (less | fewer)",
    },
)
grammar.words("roughly", "about | around | roughly | approximately | approx [.] | ~")
grammar.words("either_way", "plus or minus | plus / minus | ± | + [/] - | give or take")
grammar.words("percent", "% | percent | per cent")
grammar.define(
    "margin",
    {
        "<number> [<plain_unit>]": lambda size, unit: (size, unit_of(unit) if unit else ""),
        "<number> {percent}": lambda size: (size, "%"),
    },
)
grammar.define(
    "tolerance",
    {"[,] ({either_way} | with a (tolerance | margin) of [{either_way}]) <margin> | [,] <margin> either way": same},
)
grammar.define("range", {"<number> (to | -) <number> | between <number> and <number>": _range})
grammar.define("limit", {"<relation> [,] [a total of] <number>": compared})
grammar.define(
    "quantity",
    {
        "<limit>": same,
        "<number>": lambda number: Bounds(number, number, bare=True),
        "[a] total of <number>": lambda number: Bounds(number, number),
        "multiple": lambda: Bounds(2, None),
        "<number> +": lambda number: Bounds(number, None),
        "<number> <afterthought>": lambda number, relation: compared(relation, number),
        "[{roughly}] <number> <tolerance>": _around,
        "within <margin> of <number>": lambda margin, number: _around(number, margin),
        "[anywhere | somewhere] between <number> (and | to | -) <number> [[,] inclusive]": _range,
        "[[anywhere] from | within | only | just | [somewhere] in the range [of]] <number> ([up] to | - | through)"
        " <number>"
        " [[,] inclusive]": _range,
        "[either | only | just] <number> or <number>": _neighbours,
        "<limit> [, | /] [and | but] <limit>": _overlap,
        "<number> <afterthought> [, | /] [and] <number> <afterthought>": (
            lambda one, first, other, second: _overlap(compared(first, one), compared(second, other))
        ),
        "(neither | not) <limit> nor <limit>": _neither,
    },
)
grammar.words("inclusive", "[,] (inclusive | inclusively)")
grammar.words("no_more_no_less", "[, | -] (no | neither) more [,] [and] (no | nor) (less | fewer)")

# A quantity wraps itself around what it counts, in the same ways for "3 words" as for "3 times".
grammar.words("times", "time~")
for _symbol, _noun, _apply in (("amount", "unit", bounded), ("frequency", "times", lambda _, bounds: bounds)):
    grammar.define(
        _symbol,
        {
            f"<quantity> <{_noun}> [[long] {{inclusive}} | {{no_more_no_less}}]": (
                lambda bounds, noun, apply=_apply: apply(noun, bounds)
            ),
            f"<quantity> <{_noun}> (, no more | [,] only)": lambda bounds, noun, apply=_apply: apply(
                noun, _closed(bounds)
            ),
            f"<number> <{_noun}> [long] <afterthought>": (
                lambda number, noun, relation, apply=_apply: apply(noun, compared(relation, number))
            ),
            f"<limit> <{_noun}> [long] [,] [and | but] <limit>": (
                lambda first, noun, second, apply=_apply: apply(noun, _overlap(first, second))
            ),
        },
    )
grammar.define(
    "amount",
    {
        "between <number> <unit> and <number> <unit>": _ranged,
        "[{roughly}] <number> <unit> [long] <tolerance>": _amount_around,
        "within <margin> of <number> <unit>": lambda margin, number, unit: _amount_around(number, unit, margin),
        "<relation> a <unit>": lambda relation, unit: bounded(unit, compared(relation, 1)),
        "<number> <unit> <afterthought> [,] [and] <number> <afterthought>": (
            lambda one, unit, first, other, second: bounded(
                unit, _overlap(compared(first, one), compared(second, other))
            )
        ),
    },
)
grammar.define(
    "frequency",
    {
        "<number> time or <number> times": _neighbours,
        "<limit> time~ [,] (and | but) <limit> time~": _overlap,
        "between <number> time~ and <number> times": _range,
        "one time and only one time": lambda: Bounds(1, 1),
    },
)
