"""What model calls cost."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["actor", "judge", "reflector"]
ROLES: tuple[Role, ...] = get_args(Role)
UNKNOWN_MODEL = "unknown"
"""Stands for the id of a model whose calls the run did not make itself."""


@dataclass(frozen=True)
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_calls: int = 0
    """How many of `calls` the reply cache answered. Their tokens are counted; they cost no dollars."""
    dollars: float = 0.0
    unpriced_calls: int = 0
    """How many of `calls` are missing from `dollars` because their price is unknown."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: amount + getattr(other, name) for name, amount in vars(self).items()})


Spending = Mapping[Role, Usage]


def add_up(spendings: Iterable[Spending]) -> dict[Role, Usage]:
    totals = dict.fromkeys(ROLES, Usage())
    for spending in spendings:
        for role, usage in spending.items():
            totals[role] += usage
    return totals


def total(spending: Spending) -> Usage:
    return sum(spending.values(), Usage())
