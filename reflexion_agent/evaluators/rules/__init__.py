"""Requirements that code can decide, read from plain English or built in Python."""

from functools import lru_cache

from reflexion_agent.evaluators.rules.base import AllOf, Rule
from reflexion_agent.evaluators.rules.counts import Count, Heading, Mentions, Quota
from reflexion_agent.evaluators.rules.document import links_in
from reflexion_agent.evaluators.rules.formats import LetterCase, ValidJson
from reflexion_agent.evaluators.rules.positions import EndsWith, HeadingsInOrder, StartsWith
from reflexion_agent.evaluators.rules.scopes import Each, InSection, Nth
from reflexion_agent.evaluators.rules.units import measured_facts

__all__ = [
    "AllOf",
    "Count",
    "Each",
    "EndsWith",
    "Heading",
    "HeadingsInOrder",
    "InSection",
    "LetterCase",
    "Mentions",
    "Nth",
    "Rule",
    "StartsWith",
    "ValidJson",
    "links_in",
    "measured_facts",
    "read_quotas",
    "read_rule",
]

MAX_RULE_CHARS = 1_000


def read_rule(text: str) -> Rule | None:
    """The rule that a criterion states, or None unless all of it is understood and it has only one reading."""
    from reflexion_agent.evaluators.rules import grammar  # Slow to build, so kept out of the package's import.

    if not isinstance(text, str):
        raise TypeError(f"A criterion must be a string, not {type(text).__name__}.")
    return grammar.read(text) if len(text) <= MAX_RULE_CHARS else None


@lru_cache(maxsize=1_024)
def read_quotas(text: str) -> tuple[Quota, ...]:
    """What code can count of a criterion that is no rule, once a judge has marked the parts."""
    from reflexion_agent.evaluators.rules.grammar.quotas import quotas_in  # Slow to build.

    return tuple(quotas_in(text)) if len(text) <= MAX_RULE_CHARS else ()
