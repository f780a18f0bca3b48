"""The arms of an experiment: strategies that differ in what they are told after a failure, and in nothing else."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Move
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.prompts import render
from reflexion_agent.strategies.base import Strategy
from reflexion_agent.strategies.built_in import STRATEGIES, Retry

SINGLE = Strategy("single")
"""One try. Its attempt and verdict are also the first of every other arm."""

ARMS: dict[str, Strategy] = {
    "single": SINGLE,
    "retry": STRATEGIES["retry"],
    "generic": Retry("generic", notice=render("experiment.failed")),
} | STRATEGIES


def as_arms(arms: str | Sequence[str | Strategy]) -> tuple[Strategy, ...]:
    listed = [name.strip() for name in arms.split(",") if name.strip()] if isinstance(arms, str) else arms
    chosen = tuple(_as_arm(arm) for arm in listed)
    names = [arm.name.lower() for arm in chosen]
    if not names:
        raise ValueError(f"Name at least one arm: {', '.join(ARMS)}.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"The arm {twice!r} is listed twice. Give each arm its own name.")
    return chosen


def _as_arm(arm: str | Strategy) -> Strategy:
    if isinstance(arm, str) and arm in ARMS:
        return ARMS[arm]
    if not isinstance(arm, Strategy):
        raise ValueError(f"An arm is one of {', '.join(ARMS)} or a Strategy object, not {arm!r}.")
    if arm.name in ARMS and not is_built_in(arm):
        raise ValueError(f"{arm.name!r} names a built-in arm. Give your strategy another name.")
    if not re.fullmatch(r"\w[\w .+-]{0,39}", arm.name):
        raise ValueError(f"An arm's name is up to 40 letters, digits, spaces or any of . + - _, unlike {arm.name!r}.")
    return arm


def is_built_in(arm: Strategy) -> bool:
    return arm in ARMS.values()


def seed_of(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()) >> 1


@dataclass(frozen=True, kw_only=True)
class Controlled(Strategy):
    """An arm under an experiment's controls: a common first prompt, temperature schedule and seeds."""

    arm: Strategy
    common: Strategy
    sample: str

    @classmethod
    def of(cls, arm: Strategy, temperatures: tuple[float, ...], sample: str) -> Self:
        common = Strategy("common", temperatures=temperatures)
        return cls(arm.name, arm=arm, common=common, sample=sample)

    @property
    def reflects(self) -> bool:  # type: ignore[override]
        return self.arm.reflects

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return self.arm.note(trial, reflect)

    def move(self, state: Progress) -> Move:
        return (self.arm if state.trials else self.common).move(state)

    def sampling(self, trial: int) -> dict[str, Any]:
        own = self.arm.sampling(trial) if trial > 1 else {}
        return {"seed": seed_of(self.sample, trial)} | self.common.sampling(trial) | own
