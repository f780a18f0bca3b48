"""What can be known about evaluators before any is asked, from the optional attributes that `Evaluator` lists."""

from collections.abc import Iterable

from reflexion_agent.evaluators.functions import name_of
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.evaluators.rules import Rule


def needs_judge(evaluators: Iterable[Evaluator]) -> bool:
    """Whether any of them says that it will call the run's judge model."""
    return any(getattr(_unwrapped(each), "needs_judge", False) for each in evaluators)


def verdict_names(evaluator: Evaluator) -> tuple[str, ...]:
    """The criteria of the verdicts that it will give, as far as it says."""
    evaluator = _unwrapped(evaluator)
    if isinstance(evaluator, Rule):
        return (evaluator.requirement,)
    return tuple(getattr(evaluator, "verdict_names", [name_of(evaluator)]))


def _unwrapped(evaluator: Evaluator) -> Evaluator:
    inner = getattr(evaluator, "__wrapped__", None)
    return _unwrapped(inner) if isinstance(inner, Evaluator) else evaluator
