"""The numbers in a criterion whose parts only a reader can pick out, as in "at most 4 tips". No rule is read here."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reflexion_agent.evaluators.rules.counts import Quota
from reflexion_agent.evaluators.rules.grammar import GRAMMAR, MAX_RULE_TOKENS
from reflexion_agent.evaluators.rules.grammar.engine import Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import Bounds, unit_of
from reflexion_agent.evaluators.rules.grammar.quantities import compared
from reflexion_agent.evaluators.rules.grammar.tokens import Token, significant, tokens_of

_LENGTHS = ("words", "characters", "sentences", "lines", "paragraphs")
_LONGEST_PHRASE = 10

# These are matched against the keys of the tokens, with a space between them.
_CONDITIONAL = re.compile(r"\b(?:if|unless|when|except|without|or (?:a|the|it|else|no|none))\b")
_EXAMPLES = re.compile(r"\b(?:such as|like|eg|for (?:example|instance))\b")
_DENIAL = re.compile(r"\b(?:not|no|none|never|nothing|avoids?)\b")
_CLAUSE_BREAK = re.compile(r"[;.]|\b(?:and|but)\b")
_ANOTHER_DEMAND = re.compile(r"[,;]|\b(?:and|but|that|which|with|using|in(?! length))\b")
_EACH = re.compile(r"\b(?:each|every|per|apiece)\b|\b(?:all|no|none) \w+ \w")
_CEILING = re.compile(r"\b(?:limit|cap|max|confin|constrain|restrict)")
_EXCEEDS = re.compile(r"\bexceeds?$")
_SETS_NO_BOUND = re.compile(r"\b(?:the|first|last|top|next|or|about|around|roughly|approximately|nearly|some)$|~$")
_NOT_PARTS = re.compile(
    r"(?:time|second|minute|hour|day|night|week|month|year|dollar|euro|pound|degree|mile|cup|gram|(?:kilo)?met(?:er|re)"
    r"|percent|digit)s?\b|(?:\W|$|(?:out|is|as|for|and|or|in|to)\b)"
)
_PLAIN = ("full", "complete", "whole", "short", "brief", "concise", "clear")
# Any other words after a unit may pick out some of them, as in "2 sentences that rhyme".
_ENDS_A_LENGTH = re.compile(
    r"$|[,.;?!]|(?:long|and|or (?:more|fewer|less|under)|at|max\w*|min\w*|in (?:length|total|all))\b"
)


def quotas_in(criterion: str) -> list[Quota]:
    """How many parts it asks for, how long each must be, or both. A number with any other reading is left out."""
    tokens = significant(tokens_of(criterion))
    if len(tokens) > MAX_RULE_TOKENS or _CONDITIONAL.search(_EXAMPLES.split(_keys(tokens))[0]):
        return []
    quotas = [quota for found in _quantities(tokens) if (quota := _quota(tokens, *found))]
    lengths = [quota for quota in quotas if quota.unit]
    # One set of marks cannot serve two kinds of part.
    return quotas if len(lengths) <= 1 and len(quotas) - len(lengths) <= 1 else []


def _quantities(tokens: Sequence[Token]) -> Iterator[tuple[int, int, Bounds]]:
    """Where each starts and ends, at its longest."""
    start = 0
    while start < len(tokens):
        for end in range(min(len(tokens), start + _LONGEST_PHRASE), start, -1):
            if readings := set(GRAMMAR.readings("quantity", tokens[start:end])):
                if len(readings) == 1:
                    yield start, end, readings.pop()
                start = end - 1
                break
        start += 1


def _quota(tokens: Sequence[Token], start: int, end: int, written: Bounds) -> Quota | None:
    before, after = _CLAUSE_BREAK.split(_keys(tokens[:start]))[-1].strip(), _keys(tokens[end:])
    if (
        _SETS_NO_BOUND.search(before)
        or _NOT_PARTS.match(after)
        or not (bounds := _meant(written, before, tokens[end:]))
    ):
        return None
    noun = end + (tokens[end].key in _PLAIN)
    unit, rest = _length_unit(tokens[noun : noun + 1]), _keys(tokens[noun + 1 :])
    is_for_each = bool(_EACH.search(before) or _EACH.search(_CLAUSE_BREAK.split(after)[0]))
    is_adjective = bounds.high != 1 and not tokens[noun - 1 : noun + 1][-1].key.endswith("s")  # "A 50-word summary".
    is_whole = _ENDS_A_LENGTH.match(rest) or _EACH.search(rest) or (is_for_each and rest.startswith("of "))
    others = _EXAMPLES.split(after)[0].rstrip(" ,")
    alone = not _CLAUSE_BREAK.search(_keys(tokens[:start])) and not _ANOTHER_DEMAND.search(others)
    if unit:
        quota = Quota(_text(tokens[start : noun + 1]), bounds.low, bounds.high, unit, stands_alone=alone)
        return quota if is_whole or is_adjective else None
    # In "3 tips of 2 sentences each", the "each" belongs to the length.
    has_length = any(_length_unit([token]) for token in tokens[noun + 1 :])
    if _EACH.search(before) or (is_for_each and not has_length) or (bounds.bare and bounds.low < 2):
        return None
    return Quota(_text(tokens[start:end]), bounds.low, bounds.high, is_loose=bounds.bare, stands_alone=alone)


def _meant(bounds: Bounds, before: str, after: Sequence[Token]) -> Bounds | None:
    """With what stands around the quantity, as in "limited to 4 tips", "4 tips at most" or "not more than 4 tips"."""
    if bounds.bare:
        spans = (after[start:end] for start in (1, 2, 3) for end in (start + 2, start + 1) if end <= len(after))
        if relation := next((each for span in spans for each in GRAMMAR.readings("afterthought", span)), None):
            bounds = compared(relation, bounds.low)
        elif _EXCEEDS.search(before):
            bounds = compared(">", bounds.low)
        elif _CEILING.search(f"{before} {_keys(after[:2])}"):
            bounds = compared("<=", bounds.low)
    match len(_DENIAL.findall(before)), bounds:
        case 0, _:
            return bounds if bounds.high is None or bounds.low <= bounds.high else None
        case 1, Bounds(low, None) if low > 0:
            return compared("<", low)
        case 1, Bounds(0, int(high)):
            return compared(">", high)
    return None


def _length_unit(tokens: Sequence[Token]) -> str:
    for reading in GRAMMAR.readings("plain_unit", tokens) if tokens else ():
        with suppress(Unclear):
            if unit_of(reading) in _LENGTHS:
                return unit_of(reading)
    return ""


def _keys(tokens: Sequence[Token]) -> str:
    return " ".join(token.key or '"' for token in tokens)


def _text(tokens: Sequence[Token]) -> str:
    return _keys(tokens).replace(" - ", " to ")
