"""The "at least 3 strategies" in a criterion whose things only a reader can pick out."""

from itertools import takewhile
from typing import NamedTuple

from reflexion_agent.evaluators.rules.grammar import GRAMMAR, MAX_RULE_TOKENS
from reflexion_agent.evaluators.rules.grammar.tokens import significant, tokens_of

# Few enough to be named one by one.
_NAMEABLE = range(2, 10)
# After any of these, the number is not one that the whole answer must reach.
_QUALIFIERS = {"not", "no", "never", "without", "avoid", "avoids", "each", "every", "per", "if", "unless", "either"}


class Floor(NamedTuple):
    least: int
    things: str


def floor_in(criterion: str) -> Floor | None:
    """The first number that the criterion sets, if it is a floor under a plural noun."""
    tokens = significant(tokens_of(criterion))[:MAX_RULE_TOKENS]
    spans = ((start, end) for start in range(len(tokens)) for end in range(len(tokens), start, -1))
    for start, end in spans:
        if readings := GRAMMAR.readings("quantity", tokens[start:end]):
            least = min(bounds.low for bounds in readings)
            things = [token.text for token in takewhile(lambda token: token.kind == "word", tokens[end:])]
            is_plain = _QUALIFIERS.isdisjoint(token.key for token in tokens[:start] + tokens[end:])
            is_plural = any(word.endswith("s") for word in things[:3])
            return Floor(least, " ".join(things)) if least in _NAMEABLE and is_plain and is_plural else None
    return None
