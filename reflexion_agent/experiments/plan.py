"""What an experiment measures."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

from reflexion_agent.arguments import check_task, whole_number
from reflexion_agent.experiments.arms import AGREE, PLAIN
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
    agree: int = 3
    """The votes that the arm `agree` needs."""

    def __post_init__(self) -> None:
        for name, least in (("trials", 1), ("repeats", 1), ("seed", 0), ("self_tests", 0), ("agree", 2)):
            whole_number(name, getattr(self, name), least=least)
        for name in ("lessons", "oracle"):
            if not isinstance(getattr(self, name), bool):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}.")
        check_positive("time_limit", self.time_limit)
        if not all(isinstance(each, int | float) and 0 <= each <= 2 for each in self.temperatures):
            raise ValueError(f"temperatures must be numbers from 0 to 2, not {self.temperatures!r}.")
        if AGREE in self.arms and self.agree > self.trials:
            raise ValueError(f"The arm 'agree' needs {self.agree} trials that agree, and a run has only {self.trials}.")
        if AGREE in self.arms and self.oracle:
            raise ValueError("The oracle replaces every check, so the arm 'agree' cannot be run with it.")

    def check(self, tasks: tuple[Task, ...]) -> None:
        """Refuse, before any spending, tasks that this plan cannot measure."""
        for task in tasks:
            check_task(task.task)
            if self.oracle and not task.gradable:
                raise ValueError(f"The oracle needs a hidden answer for every task, and {task.id!r} has none.")
            if PLAIN in self.arms and task.plain_prompt() is None:
                raise ValueError(f"The arm 'plain' has no tools, and {task.id!r} needs them. Leave that arm out.")
        [(commonest, count)] = Counter(task.id for task in tasks).most_common(1)
        if count > 1:
            raise ValueError(f"{count} tasks have the id {commonest!r}. Give each its own.")

    def as_data(self) -> dict[str, Any]:
        """All but the arms and their own settings."""
        data = vars(self) | {"temperatures": list(self.temperatures)}
        return {name: value for name, value in data.items() if name not in ("arms", "agree")}


def check_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
        raise ValueError(f"{name} must be a number above 0, not {value!r}.")
