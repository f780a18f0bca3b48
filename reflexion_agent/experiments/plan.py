"""What an experiment measures."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from reflexion_agent.arguments import check_task, whole_number
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.strategies.base import Strategy


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The settings that shape results. None may change within one folder, but an arm may be left out."""

    arms: tuple[Strategy, ...]
    trials: int
    repeats: int
    seed: int
    temperatures: tuple[float, ...]
    time_limit: float
    lessons: bool
    self_tests: int
    oracle: bool

    def __post_init__(self) -> None:
        for name, least in (("trials", 1), ("repeats", 1), ("seed", 0), ("self_tests", 0)):
            whole_number(name, getattr(self, name), least=least)
        for name in ("lessons", "oracle"):
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        check_positive("time_limit", self.time_limit)
        if not all(isinstance(each, int | float) and 0 <= each <= 2 for each in self.temperatures):
            raise ValueError(f"temperatures must be numbers from 0 to 2, not {self.temperatures!r}.")

    def check(self, tasks: tuple[Task, ...]) -> None:
        """Refuse, before any spending, tasks that this plan cannot measure."""
        for task in tasks:
            check_task(task.task)
            if self.oracle and not task.gradable:
                raise ValueError(f"The oracle needs a hidden answer for every task, and {task.id!r} has none.")
        [(commonest, count)] = Counter(task.id for task in tasks).most_common(1)
        if count > 1:
            raise ValueError(f"{count} tasks have the id {commonest!r}. Give each its own.")

    def as_data(self) -> dict[str, Any]:
        """All but the arms."""
        data = vars(self) | {"temperatures": list(self.temperatures)}
        return {name: value for name, value in data.items() if name != "arms"}


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
