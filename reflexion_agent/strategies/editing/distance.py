"""How far a draft is from keeping its rules. An edit is kept only if it brings the draft closer."""

from collections.abc import Sequence
from typing import NamedTuple

from reflexion_agent.evaluators.rules import Count, Mentions, Rule
from reflexion_agent.strategies.editing.draft import Draft


class Distance(NamedTuple):
    broken_rules: int
    gaps: int


def distance(draft: Draft, rules: Sequence[Rule]) -> Distance:
    gaps = [gap(draft, rule) for rule in rules]
    return Distance(sum(map(bool, gaps)), sum(gaps))


def gap(draft: Draft, rule: Rule) -> int:
    """By how much a count is off, or else the number of faults: 0 if the rule is kept."""
    return shortfall(draft, rule) or surplus(draft, rule) or len(rule.findings(draft.passage))


def shortfall(draft: Draft, rule: Rule) -> int:
    return max(rule.low - rule.count(draft.passage), 0) if isinstance(rule, Count | Mentions) else 0


def surplus(draft: Draft, rule: Rule) -> int:
    if not isinstance(rule, Count | Mentions) or rule.at_most is None:
        return 0
    return max(rule.count(draft.passage) - rule.at_most, 0)
