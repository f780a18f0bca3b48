"""The arms of an experiment. Most are strategies that differ only in what they are told after a failure."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Move
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.experiments.recognition import describe_code
from reflexion_agent.prompts import render
from reflexion_agent.strategies.base import Strategy
from reflexion_agent.strategies.built_in import STRATEGIES, Retry

BUILT_IN = "built in"
SINGLE = Strategy("single")
"""One try. Its attempt and verdict are also the first of every arm but `plain`."""
PLAIN = Strategy("plain")
"""One direct call to the agent's model, with no agent."""
AGREE = replace(STRATEGIES["reflect"], name="agree")
"""`reflect`, with an `Agreement` after the other checks."""
ONE_TRIAL = (PLAIN.name, SINGLE.name)

ARMS: dict[str, Strategy] = {
    "plain": PLAIN,
    "single": SINGLE,
    "retry": STRATEGIES["retry"],
    "generic": Retry("generic", notice=render("experiment.failed")),
    **STRATEGIES,
    "agree": AGREE,
}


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
    if arm in ("repair", "tidy"):
        raise ValueError(
            f"There is no arm {arm!r}. Use 'continue' to have the model mend its own answer, or 'feedback'. "
            "To resume an experiment that had it, leave it out: its runs stay in the results."
        )
    if not isinstance(arm, Strategy):
        raise ValueError(f"An arm is one of {', '.join(ARMS)} or a Strategy object, not {arm!r}.")
    if arm.name in ARMS and arm != ARMS[arm.name]:
        raise ValueError(f"{arm.name!r} names a built-in arm. Give your strategy another name.")
    if not re.fullmatch(r"\w[\w .+-]{0,39}", arm.name):
        raise ValueError(f"An arm's name is up to 40 letters, digits, spaces or any of . + - _, unlike {arm.name!r}.")
    return arm


def describe_arm(arm: Strategy) -> str:
    if arm.name in ARMS:
        return BUILT_IN
    traits = ", ".join(f"{field.name}={getattr(arm, field.name)!r}" for field in fields(Strategy))
    return traits if type(arm) is Strategy else f"{describe_code(type(arm))}: {traits}"


def seed_of(*parts: object) -> int:
    return zlib.crc32(repr(parts).encode()) >> 1


@dataclass(frozen=True, kw_only=True)
class Controlled(Strategy):
    """An arm under an experiment's controls: a common first prompt, temperature schedule and seeds."""

    arm: Strategy
    sample: str

    @property
    def reflects(self) -> bool:  # type: ignore[override]
        return self.arm.reflects

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return self.arm.note(trial, reflect)

    def move(self, state: Progress) -> Move:
        return self.arm.move(state) if state.trials else super().move(state)

    def sampling(self, trial: int) -> dict[str, Any]:
        own = self.arm.sampling(trial) if trial > 1 else {}
        return {"seed": seed_of(self.sample, trial)} | super().sampling(trial) | own
