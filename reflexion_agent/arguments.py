"""A ReflexionAgent's arguments, checked."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from reflexion_agent.core.budget import Budget
from reflexion_agent.core.seams import Lessons, Store
from reflexion_agent.core.text import MAX_TASK_CHARS
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.functions import EvaluatorLike, as_evaluator
from reflexion_agent.evaluators.protocol import Evaluator

PathLike = str | os.PathLike[str]


def whole_number(name: str, value: object, *, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_task(task: object) -> None:
    if not isinstance(task, str):
        raise TypeError(f"The task must be a string, not {type(task).__name__}.")
    if not task.strip():
        raise ValueError("The task is empty. Say what the agent should do.")
    if len(task) > MAX_TASK_CHARS:
        raise ValueError(
            f"The task has {len(task):,} characters; the limit is {MAX_TASK_CHARS:,}. "
            "Offer long material through a tool."
        )


def as_budget(budget: Budget | Mapping[str, Any] | None) -> Budget:
    if isinstance(budget, Budget):
        return budget
    if budget is None or (isinstance(budget, Mapping) and set(budget) <= set(vars(Budget()))):
        return Budget(**(budget or {}))
    raise ValueError(f"budget must be a Budget or a dict of tokens, calls, seconds or dollars, not {budget!r}.")


def as_criteria(success_criteria: str | Sequence[str] | None, *, decoy_test: bool) -> Criteria | None:
    if not success_criteria or (isinstance(success_criteria, str) and success_criteria.isspace()):
        return None
    return Criteria(success_criteria, decoy_test=decoy_test)


def as_evaluators(evaluators: Sequence[EvaluatorLike] | EvaluatorLike | None) -> list[Evaluator]:
    if evaluators is None:
        return []
    if callable(evaluators) or isinstance(evaluators, Evaluator | str):
        return [as_evaluator(evaluators)]
    return [as_evaluator(each) for each in evaluators]


def as_store(store: PathLike | Store | None) -> Store | None:
    if isinstance(store, str | os.PathLike):
        from reflexion_agent.store import RunStore

        return RunStore(store)
    if store is None or isinstance(store, Store):
        return store
    raise TypeError(f"store must be a path or a RunStore, not {store!r}.")


def as_lessons(lessons: PathLike | Lessons | None) -> Lessons | None:
    if isinstance(lessons, str | os.PathLike):
        from reflexion_agent.store import LessonStore

        return LessonStore(lessons)
    if lessons is None or isinstance(lessons, Lessons):
        return lessons
    raise TypeError(f"lessons must be a path or a LessonStore, not {lessons!r}.")
