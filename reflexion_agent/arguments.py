"""The options that ReflexionAgent and Reflexion share, and the frozen settings that a run makes of them."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smolagents import Model

from reflexion_agent.core.budget import Budget
from reflexion_agent.core.escalation import Escalation
from reflexion_agent.core.events import Event
from reflexion_agent.core.keeping import Store
from reflexion_agent.core.seams import Lessons
from reflexion_agent.core.text import MAX_TASK_CHARS
from reflexion_agent.evaluators.agreement import Agreement
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.functions import EvaluatorLike, as_evaluator
from reflexion_agent.evaluators.inspection import needs_judge
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.strategies.base import Strategy
from reflexion_agent.strategies.built_in import as_strategy
from reflexion_agent.strategies.reflection import check_template

PathLike = str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: Model | None
    judge_model: Model | None
    reflection_model: Model | None
    escalation: Escalation | None
    criteria: Criteria | None
    evaluators: tuple[Evaluator, ...]
    strategy: Strategy
    budget: Budget
    store: Store | None
    lessons: Lessons | None
    workspace: Path | None
    max_trials: int
    max_reflections: int
    patience: int | None
    reflection_prompt_template: str | None
    reflect_on_success: bool
    decoy_test: bool
    fail_fast: bool
    track_metrics: bool

    @property
    def checks(self) -> tuple[Evaluator, ...]:
        """All but the agreement, which waits for them."""
        others = (each for each in self.evaluators if each is not self.agreement)
        return (self.criteria, *others) if self.criteria else tuple(others)

    @property
    def escalate_to(self) -> Model | None:
        return self.escalation.model if self.escalation else None

    @property
    def agreement(self) -> Agreement | None:
        return next((each for each in self.evaluators if isinstance(each, Agreement)), None)

    def __post_init__(self) -> None:
        if sum(isinstance(each, Agreement) for each in self.evaluators) > 1:
            raise ValueError(
                "A run can have only one Agreement. To compare several things, have its key function return them all."
            )

    def check_trials(self) -> None:
        if self.agreement and self.agreement.needed > self.max_trials:
            needed = self.agreement.needed
            raise ValueError(f"Agreement({needed}) needs max_trials of at least {needed}, not {self.max_trials}.")

    def check_models(self, *, adds_trials: bool = False) -> None:
        """Refuse, before anything is spent, a run that would come to need a model and has none."""
        if self.model:
            return
        strategy, tries_again = self.strategy, adds_trials or self.max_trials > 1
        has_reader = self.lessons is not None or (tries_again and self.max_reflections)
        if not self.reflection_model and (self.reflect_on_success or (strategy.reflects and has_reader)):
            raise ValueError(
                'Writing reflections needs a model. Pass model=, or use strategy="feedback", which needs none.'
            )
        if not self.judge_model and needs_judge(self.checks):
            raise ValueError("Some of the criteria or evaluators need a model to judge them. Pass model=.")


@dataclass(eq=False, repr=False, kw_only=True)
class Options:
    """They are attributes too, and may be changed between runs. docs/api.md describes them."""

    max_trials: int = 5
    max_reflections: int = 3
    reflection_prompt_template: str | None = None
    success_criteria: str | Sequence[str] | None = None
    track_metrics: bool = True
    evaluators: Sequence[EvaluatorLike] = ()
    judge_model: ModelLike | None = None
    reflection_model: ModelLike | None = None
    escalate_to: ModelLike | None = None
    escalate_after: int = 1
    strategy: str | Strategy = "reflect"
    budget: Budget | Mapping[str, float] | None = None
    patience: int | None = None
    reflect_on_success: bool = False
    decoy_test: bool = False
    fail_fast: bool = False
    store: PathLike | Store | None = None
    lessons: PathLike | Lessons | None = None
    workspace: PathLike | None = None
    on_event: Callable[[Event], object] | None = None

    def __post_init__(self) -> None:
        checked = self.frozen_settings(None)
        self.evaluators = list(checked.evaluators)
        self.judge_model, self.reflection_model = checked.judge_model, checked.reflection_model
        self.escalate_to = checked.escalate_to
        self.store, self.lessons = checked.store, checked.lessons

    def frozen_settings(self, model: ModelLike | None) -> Settings:
        whole_number("max_trials", self.max_trials, least=1)
        whole_number("max_reflections", self.max_reflections, least=0)
        whole_number("escalate_after", self.escalate_after, least=1)
        if self.patience is not None:
            whole_number("patience", self.patience, least=1)
        if self.on_event is not None and not callable(self.on_event):
            raise TypeError(f"on_event must be a function that takes an event, not {self.on_event!r}.")
        if self.reflection_prompt_template is not None:
            check_template(self.reflection_prompt_template)
        converted: dict[str, Any] = {
            "model": _as_model(model),
            "judge_model": _as_model(self.judge_model),
            "reflection_model": _as_model(self.reflection_model),
            "escalation": _as_escalation(self.escalate_to, self.escalate_after),
            "criteria": as_criteria(self.success_criteria, decoy_test=self.decoy_test),
            "evaluators": tuple(as_evaluators(self.evaluators)),
            "strategy": as_strategy(self.strategy),
            "budget": as_budget(self.budget),
            "store": as_store(self.store),
            "lessons": as_lessons(self.lessons),
            "workspace": _as_workspace(self.workspace),
        }
        as_given = {name: getattr(self, name) for name in Settings.__annotations__ if name not in converted}
        return Settings(**as_given | converted)


def _as_model(model: ModelLike | None) -> Model | None:
    return None if model is None else as_model(model)


def _as_escalation(model: ModelLike | None, after: int) -> Escalation | None:
    if isinstance(model, str):
        raise TypeError(f"escalate_to takes a model object, not a name. Pass escalate_to=choose_model({model!r}).")
    return None if model is None else Escalation(as_model(model), after)


def _as_workspace(folder: PathLike | None) -> Path | None:
    if folder is None:
        return None
    from reflexion_agent.tools.workspace import check_folder

    check_folder(folder)
    return Path(folder).expanduser().resolve()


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
            "Pass long material in additional_args, or give the agent a tool that reads it."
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
