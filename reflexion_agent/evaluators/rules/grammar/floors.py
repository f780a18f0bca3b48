"""The "at least 3 strategies" in a criterion whose things only a reader can pick out."""

import re
from itertools import takewhile
from typing import NamedTuple

from reflexion_agent.evaluators.rules.grammar import GRAMMAR, MAX_RULE_TOKENS
from reflexion_agent.evaluators.rules.grammar.tokens import significant, tokens_of

# Few enough to be named one by one.
_NAMEABLE = range(2, 10)
# With any of these, the number is not one that the whole answer must reach.
_QUALIFIER = re.compile("not|no|never|without|avoids?|each|every|per|if|unless|either|or")
_MEASURE = re.compile(
    "(time|second|minute|hour|day|night|week|month|year|dollar|euro|pound|degree|mile|cup|gram|(kilo)?met(er|re))s?"
)


class Floor(NamedTuple):
    least: int
    things: str


def floor_in(criterion: str) -> Floor | None:
    """The first number that the criterion sets, if it is a floor under things that have names.

    A bare number is none, since it may count nothing, as in "grade 5 students".
    """
    tokens = significant(tokens_of(criterion))[:MAX_RULE_TOKENS]
    spans = ((start, end) for start in range(len(tokens)) for end in range(len(tokens), start, -1))
    for start, end in spans:
        if readings := GRAMMAR.readings("quantity", tokens[start:end]):
            least = min(0 if bounds.bare else bounds.low for bounds in readings)
            things = list(takewhile(lambda token: token.kind == "word", tokens[end:]))
            is_qualified = any(_QUALIFIER.fullmatch(token.key) for token in tokens[:start] + things)
            if least not in _NAMEABLE or is_qualified or not things or _MEASURE.fullmatch(things[0].key):
                return None
            return Floor(least, " ".join(token.text for token in things))
    return None
