"""Reading a rule from plain English: all of it, in exactly one way, or not at all."""

import re
from contextlib import suppress
from functools import lru_cache, reduce
from operator import or_

from reflexion_agent.evaluators.rules.base import Rule
from reflexion_agent.evaluators.rules.grammar import (
    clauses,
    forms,
    nouns,
    objects,
    order,
    parts,
    phrases,
    quantities,
    verbs,
)
from reflexion_agent.evaluators.rules.grammar.engine import Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import settled
from reflexion_agent.evaluators.rules.grammar.tokens import significant, tokens_of

MAX_RULE_CHARS = 1_000
MAX_RULE_TOKENS = 60

_SOURCES = (quantities, nouns, phrases, parts, objects, order, forms, verbs, clauses)
GRAMMAR = reduce(or_, (each.grammar for each in _SOURCES))

# Wordings that the grammar could parse, but whose meaning depends on more than it sees.
_DOUBTFUL = re.compile(
    r"""
      \b(?:heading|header|title|section|paragraph|sentence|line|bullet|item|list|block|table|link|summary)\b.*\bit\b
    | [:(].*[.;]\ [^)]                                                 # How far does the lead-in reach?
    | (?<!hundred\ and\ )\b(?:one|two|three|four|five|six|seven|eight)\ (?:and|to|or|-)\ \w+\ (?:hundred|thousand)\b
    """,
    re.VERBOSE,
)


def read_rule(text: str) -> Rule | None:
    """The rule that a criterion states, or None unless all of it is understood and it has only one reading."""
    if not isinstance(text, str):
        raise TypeError(f"A criterion must be a string, not {type(text).__name__}.")
    return _read(text) if len(text) <= MAX_RULE_CHARS else None


@lru_cache(maxsize=256)
def _read(text: str) -> Rule | None:
    written = tokens_of(text.lower() if text.isupper() else text)
    tokens = significant(written)
    if len(tokens) > MAX_RULE_TOKENS or _DOUBTFUL.search(" ".join(token.key or '"' for token in written)):
        return None
    rules = set()
    for draft in GRAMMAR.readings("criterion", tokens):
        with suppress(Unclear):
            rules.add(settled(draft))
    return rules.pop() if len(rules) == 1 else None
