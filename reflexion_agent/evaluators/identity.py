"""How a stored run recognises its evaluators."""

from reflexion_agent.evaluators.functions import Check, describe
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.support.identity import built_with, digest
from reflexion_agent.support.source import source_of


def identify_evaluator(evaluator: Evaluator) -> str:
    """Its description, and a digest of what that leaves out. A named function can be mended and stay the same."""
    source = evaluator.function if isinstance(evaluator, Check) else evaluator
    if source is evaluator and type(evaluator).__repr__ is not object.__repr__:
        return describe(evaluator)
    # Anything else is as likely to be a log or a switch, which a run may change.
    traits = {name: value for name, value in built_with(source).items() if type(value) in (str, int, float, tuple)}
    if getattr(source, "__name__", "") == "<lambda>":
        return f"{describe(evaluator)} source {digest([traits, source_of(source)])}"
    return f"{describe(evaluator)} {digest(traits)}" if traits else describe(evaluator)
