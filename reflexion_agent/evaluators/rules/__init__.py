"""Requirements that code can decide, read from plain English or built in Python."""

from reflexion_agent.evaluators.rules.base import AllOf, Rule
from reflexion_agent.evaluators.rules.counts import Count, Heading, Mentions
from reflexion_agent.evaluators.rules.document import links_in
from reflexion_agent.evaluators.rules.formats import LetterCase, ValidJson
from reflexion_agent.evaluators.rules.positions import EndsWith, HeadingsInOrder, StartsWith
from reflexion_agent.evaluators.rules.reading import read_rule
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
    "read_rule",
]
