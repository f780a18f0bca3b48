"""The built-in strategies, by name."""

from reflexion_agent.strategies.auto import Auto
from reflexion_agent.strategies.base import BaseStrategy
from reflexion_agent.strategies.feedback import Feedback
from reflexion_agent.strategies.go_on import Continue
from reflexion_agent.strategies.reflect import Reflect
from reflexion_agent.strategies.repair import Repair
from reflexion_agent.strategies.retry import Retry
from reflexion_agent.strategies.revise import Revise

STRATEGIES: dict[str, BaseStrategy] = {
    strategy.name: strategy
    for strategy in (
        Retry("retry"),
        Feedback("feedback"),
        Reflect("reflect"),
        Revise("revise"),
        Repair("repair"),
        Continue("continue"),
        Auto("auto"),
    )
}


def as_strategy(strategy: str | BaseStrategy) -> BaseStrategy:
    if isinstance(strategy, BaseStrategy):
        return strategy
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]
    raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)} or a Strategy object, not {strategy!r}.")
