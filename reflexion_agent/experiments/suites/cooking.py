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
MAX_MOVES = 16
_IDLE = ("examine", "close", "put", "inventory", "take cookbook")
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
        self._done: list[str] = []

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
        self._done = []
        if not fresh:  # The trials that this one builds on were played in another process.
            for move in _moves(self._run.calls_behind_last_answer):
                self.forward(move.arguments["action"])

    def next_choices(self) -> list[str]:
        """The valid actions, less those that cannot help: no recipe needs anything examined, closed or put down."""
        if not self._engine or self._ending():
            return []
        return sorted(
            each for each in self._now["validActions"] if not each.startswith(_IDLE) and each not in self._done
        )

    def forward(self, action: str) -> str:
        if not self._engine:
            raise RuntimeError("The game can be played only during a run.")
        if ending := self._ending():
            return ending
        valid = {each.lower(): each for each in self._now["validActions"]}
        if not (chosen := valid.get(" ".join(str(action).lower().split()))):
            raise ValueError(render("cooking.invalid", actions=self.next_choices()))
        dead_ends = {chosen, *(move.arguments["action"] for move in _fatal(self._run.tool_calls))}
        others = [each for each in self.next_choices() if each not in dead_ends]
        observation, _, _, self._now = self._engine.step(chosen)
        self._done.append(chosen)
        nearest = _nearest(chosen, others) if self._now["taskfailure"] else []
        return render("cooking.move", observation=" ".join(observation.split()), ending=self._ending(), nearest=nearest)

    def _ending(self) -> str:
        if self._now["taskfailure"]:
            return render("cooking.lost")
        if self._now["tasksuccess"]:
            return render("cooking.won")
        return render("cooking.out_of_moves") if len(self._done) >= MAX_MOVES else ""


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


def _nearest(action: str, others: list[str]) -> list[str]:
    """Those that share most words with it. A model tries whatever it is offered, so nothing further off is named."""
    shared = {other: len(set(action.split()) & set(other.split())) for other in others}
    return [other for other in others if shared[other] == max(shared.values())]


def _moves(calls: Iterable[ToolCall]) -> list[ToolCall]:
    return [call for call in calls if call.name == Act.name and not call.error]


def _fatal(calls: Iterable[ToolCall]) -> list[ToolCall]:
    """A move made after a loss is told of that alone."""
    lost = render("cooking.lost")
    return [move for move in _moves(calls) if lost in str(move.result) and move.result != lost]


def _is_won(answer: Any, context: Context) -> Verdict:
    """By what the engine is on record as saying, since the attempt may have been another process's."""
    moves = _moves(context.tool_calls)
    if any(move.result.endswith(render("cooking.won")) for move in moves):
        return Verdict(True, "The game is won.")
    if fatal := next(iter(_fatal(moves)), None):
        action, alternatives = fatal.arguments["action"], fatal.result.partition(render("cooking.lost"))[2].strip()
        repair = render("cooking.after_loss", action=action, alternatives=alternatives)
        finding = Finding("the game", "a win", f"a loss on {action!r}", repair)
    else:
        finding = Finding("the game", "a win", "that the meal was not eaten", "")
    return Verdict(False, f"Expected {finding.expected}, found {finding.found}.", findings=(finding,))
