"""The "at least 3 strategies" in a criterion whose things only a reader can pick out."""

import re
from itertools import takewhile
from typing import NamedTuple

from reflexion_agent.evaluators.rules.grammar import GRAMMAR, MAX_RULE_TOKENS
from reflexion_agent.evaluators.rules.grammar.tokens import significant, tokens_of

# Few enough to be named one by one.
_NAMEABLE = range(2, 10)
# After any of these, the number is not one that the whole answer must reach.
_QUALIFIER = re.compile("not|no|never|without|avoids?|each|every|per|if|unless|either|or")
# After these, it is part of a fact that the answer must state.
_REPORTING = re.compile("says?|that")
# Only after these is a bare number a count, unlike that in "grade 5 students".
_OFFERING = re.compile(
    "(give|list|name|offer|propose|suggest|provide|include|contain|mention|describe|explain|compare|present|cite"
    "|cover|discuss|recommend|show|state|use)(e?s)?|identif(y|ies)|has|have|with"
)
_PAST_THE_NOUN = re.compile("an?|the|as|is|was|has|does|its|his|this|and|of|for|in|on|to|because")
_MEASURE = re.compile(
    "(time|second|minute|hour|day|night|week|month|year|dollar|euro|pound|degree|mile|cup|gram|(kilo)?met(er|re))s?"
)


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
            before, after = ([token.key for token in part] for part in (tokens[:start], tokens[end:]))
            is_plain = not any(map(_QUALIFIER.fullmatch, before + after)) and not any(map(_REPORTING.fullmatch, before))
            is_count = not (before and all(bounds.bare for bounds in readings)) or _OFFERING.fullmatch(before[-1])
            is_floor = least in _NAMEABLE and is_plain and is_count and _have_names(things)
            return Floor(least, " ".join(things)) if is_floor else None
    return None


def _have_names(things: list[str]) -> bool:
    """Whether the words begin with a plural noun that is no unit of measure."""
    for word in map(str.lower, things[:3]):
        if _PAST_THE_NOUN.fullmatch(word) or _MEASURE.fullmatch(word):
            return False
        if word.endswith("s"):
            return True
    return False
