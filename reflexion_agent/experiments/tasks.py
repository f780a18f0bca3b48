"""A task in an experiment: what the loop may see, and what only the grader does."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from smolagents import Tool

from reflexion_agent.evaluators.matching import matches
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.prompts import render
from reflexion_agent.support.identity import plain


@dataclass(frozen=True)
class Task:
    """Plain data, so that it can be sent to a worker. Suites subclass it to add tools, evaluators and grading."""

    id: str
    task: str
    criteria: tuple[str, ...] = ()
    expected: Any = None
    """The hidden answer, or None. It never reaches the actor, the judge or the reflector."""

    @property
    def gradable(self) -> bool:
        """Whether something hidden from the loop can tell a right answer from a wrong one."""
        return self.expected is not None

    @property
    def max_steps(self) -> int | None:
        """The steps that a trial should be allowed, where the suite knows."""
        return None

    @property
    def agreement_key(self) -> Callable[[Any], object] | None:
        """The `key` of the arm `agree`. The loop sees what it returns, so it must not use `expected`."""
        return None

    def tools(self) -> list[Tool]:
        """New tools, which share no state with any given before."""
        return []

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        """The loop's checks besides the criteria. For code, `self_tests` is the number of tests the model writes."""
        return []

    def grade(self, answer: Any) -> bool | None:
        """Whether the answer is right, decided in code. None if the task hides nothing."""
        return matches(answer, self.expected) if self.gradable else None

    def plain_prompt(self, requirements: Sequence[str] = ()) -> str | None:
        """What the arm `plain` asks the model, given what the agent is told to meet. None if it takes tools."""
        return None if self.tools() else render("experiment.plain", task=self.task, requirements=requirements)

    def plain_answer(self, reply: str) -> Any:
        """The answer in the model's reply to `plain_prompt`."""
        return reply.strip()

    def fingerprint(self) -> str:
        """A digest of the task's kind and contents, the same in every process."""
        contents = json.dumps([type(self).__name__, asdict(self)], sort_keys=True, default=plain)
        return hashlib.sha256(contents.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class TaskSet:
    """Tasks with unique ids, in a stable order."""

    name: str
    tasks: tuple[Task, ...]
    notes: tuple[str, ...] = ()
    """What the user should know about how they were read, such as what was skipped and why."""
