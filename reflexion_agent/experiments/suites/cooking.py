"""TextWorldExpress's cooking games (Jansen and Côté 2023), played on the real engine."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from random import Random
from typing import Any

from smolagents import Tool

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.seams import Hook
from reflexion_agent.core.state import Progress
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.tasks import Task

SETTINGS = "numLocations=1,numIngredients=1,numDistractorItems=2,includeDoors=0,limitInventorySize=0"
_FOLDS = (("train", range(1_000), 30), ("test", range(20_000, 21_000), 100))


@dataclass(frozen=True, kw_only=True)
class Game(Task):
    fold: str
    seed: int

    @property
    def max_steps(self) -> int:
        return 20

    def tools(self) -> list[Tool]:
        return [Act(self)]

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        return [Check(_is_won, name="The game is won", requirement=render("cooking.requirement"))]


class Act(Tool, Hook):
    """Holds the engine, a Java process, from a run's first attempt to its end."""

    name = "act"
    output_type = "string"

    def __init__(self, game: Game) -> None:
        self.description = render("cooking.act")
        self.inputs = {"action": {"type": "string", "description": render("cooking.action")}}
        super().__init__()  # type: ignore[no-untyped-call]
        self._game = game
        self._run = Progress()
        self._engine: Any = None
        self._now: dict[str, Any] = {}

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        self._run = state
        try:
            yield
        finally:
            engine, self._engine = self._engine, None
            if engine:
                engine.close()
                engine.close = lambda: None  # Its finaliser would write again, to a process on its way out.

    def before_attempt(self, trial: int, fresh: bool) -> None:
        if self._engine and not fresh:
            return
        from textworld_express import TextWorldExpressEnv

        self._engine = self._engine or TextWorldExpressEnv()
        _, self._now = self._engine.reset(self._game.seed, self._game.fold, "cookingworld", SETTINGS)
        if not fresh:  # The trials that this one builds on were played in another process.
            for move in _moves(self._run.calls_behind_last_answer):
                self.forward(move.arguments["action"])

    def forward(self, action: str) -> str:
        if not self._engine:
            raise RuntimeError("The game can be played only during a run.")
        if ending := self._ending():
            return ending
        valid = {each.lower(): each for each in self._now["validActions"]}
        if not (chosen := valid.get(" ".join(str(action).lower().split()))):
            raise ValueError(self._with_actions(render("cooking.invalid")))
        observation, _, _, self._now = self._engine.step(chosen)
        observation = observation.strip()
        return f"{observation}\n{ending}" if (ending := self._ending()) else self._with_actions(observation)

    def _ending(self) -> str:
        if self._now["taskfailure"]:
            return render("cooking.lost")
        return render("cooking.won") if self._now["tasksuccess"] else ""

    def _with_actions(self, observation: str) -> str:
        return render("cooking.playing", observation=observation, actions=self._now["validActions"])


def generate() -> tuple[Task, ...]:
    if not find_spec("textworld_express"):
        raise ValueError("The cooking suite needs TextWorldExpress. Install reflexion-agent with the extra 'cooking'.")
    if not shutil.which("java"):
        raise ValueError("The cooking suite needs Java. Install a runtime, and put `java` on the PATH.")
    random = Random("cooking")  # Neighbouring seeds often give the same recipe.
    games = [(fold, seed) for fold, seeds, count in _FOLDS for seed in random.sample(seeds, count)]
    return tuple(
        Game(f"cooking-{number:03}", render("cooking.task", number=number), fold=fold, seed=seed)
        for number, (fold, seed) in enumerate(games)
    )


def _moves(calls: Iterable[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.name == Act.name and not call.error]


def _is_won(answer: Any, context: Context) -> Verdict:
    """By what the engine is on record as saying, since the attempt may have been another process's."""
    moves = _moves(context.tool_calls)
    if any(move.result.endswith(render("cooking.won")) for move in moves):
        return Verdict(True, "The game is won.")
    if fatal := next((move for move in moves if move.result.endswith(render("cooking.lost"))), None):
        finding = Finding("the game", "a win", f"a loss on {fatal.arguments['action']!r}", render("cooking.after_loss"))
    else:
        finding = Finding("the game", "a win", "that it is not over", render("cooking.unfinished"))
    return Verdict(False, f"Expected {finding.expected}, found {finding.found}.", findings=(finding,))
