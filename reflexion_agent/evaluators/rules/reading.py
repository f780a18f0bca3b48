"""From plain English to a rule."""

from reflexion_agent.evaluators.rules.base import Rule

MAX_RULE_CHARS = 1_000


def read_rule(text: str) -> Rule | None:
    """The rule that a criterion states, or None unless all of it is understood and it has only one reading."""
    from reflexion_agent.evaluators.rules import grammar  # Slow to build, so kept out of the package's import.

    if not isinstance(text, str):
        raise TypeError(f"A criterion must be a string, not {type(text).__name__}.")
    return grammar.read(text) if len(text) <= MAX_RULE_CHARS else None
