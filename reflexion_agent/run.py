"""One run: wires the loop to the agent's models, evaluators and stores."""

import threading
import time
import uuid
from collections.abc import Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from reflexion_agent import arguments
from reflexion_agent.actors.code_agent.actor import Brief
from reflexion_agent.core import findings
from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.budget import Meter
from reflexion_agent.core.events import Note, RunComplete, RunStarted
from reflexion_agent.core.loop import Loop
from reflexion_agent.core.seams import Keeper
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.usage import total
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.assessment import assess
from reflexion_agent.evaluators.identity import identify_evaluator
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.requirements import requirements_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.metered import RunModels
from reflexion_agent.prompts import render
from reflexion_agent.strategies.editing import Editor
from reflexion_agent.strategies.flags import as_strategy
from reflexion_agent.strategies.notes import NoteTaker
from reflexion_agent.strategies.reflection import Reflector
from reflexion_agent.support.identity import identify_inputs

if TYPE_CHECKING:
    from reflexion_agent.agent import ReflexionAgent


@dataclass(frozen=True)
class Request:
    """The arguments of one call to `run`."""

    task: str
    reset: bool = True
    images: list[Any] | None = None
    additional_args: dict[str, Any] | None = None
    max_steps: int | None = None
    return_full_result: bool | None = None
    run_id: str | None = None
    interrupted: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        arguments.check_task(self.task)
        if self.max_steps is not None:
            arguments.whole_number("max_steps", self.max_steps, least=1)
        if self.run_id is not None and not (isinstance(self.run_id, str) and self.run_id.strip()):
            raise ValueError(f"run_id must be a string that is not blank, not {self.run_id!r}.")


class Run:
    def __init__(self, agent: "ReflexionAgent", request: Request, notes: tuple[Note, ...]) -> None:
        if request.run_id is not None and agent.store is None:
            raise ValueError("run_id names a stored run: give the agent a store=.")
        for model in filter(None, (agent.model, agent.judge_model, agent.reflection_model)):
            remember_keys(model)  # Before the first event is stored, since the task may quote one.
        self.request = request
        self.progress = Progress()
        self.began = time.time()
        self._agent = agent
        self._strategy = as_strategy(agent.strategy)
        self._store, self._lessons = arguments.as_store(agent.store), arguments.as_lessons(agent.lessons)
        criteria = arguments.as_criteria(agent.success_criteria, decoy_test=agent.decoy_test)
        evaluators = arguments.as_evaluators(agent.evaluators)
        items = criteria.items if criteria else ()
        self._evaluators = [criteria, *evaluators] if criteria else evaluators
        self._requirements = [*items, *requirements_of(evaluators, request.task)]
        self._started = RunStarted(
            run_id=request.run_id or uuid.uuid4().hex[:12],
            task=request.task,
            criteria=items,
            evaluators=tuple(map(identify_evaluator, evaluators)),
            model=str(getattr(agent.model, "model_id", None) or type(agent.model).__name__),
            strategy=self._strategy.name,
            max_trials=agent.max_trials,
            max_reflections=agent.max_reflections,
            notes=notes,
            inputs=identify_inputs(request.images, request.additional_args) if self._store else {},
        )

    def events(self) -> Generator[object, None, None]:
        """What is on record already, then the rest of the run. Each new event is stored before anyone sees it."""
        with ExitStack() as stack:
            journal = stack.enter_context(closing(self._store.open(self._started))) if self._store else None
            recorded = journal.recorded if journal else ()
            for event in recorded:
                self.progress.record(event)
                if not (isinstance(event, RunComplete) and event.resumable):
                    yield event
            if self.progress.finished:
                return
            keep = Keeper(self.progress, journal, self._lessons).catch_up
            stack.callback(keep)
            for new in stack.enter_context(closing(self._new_events())):
                keep()
                yield new

    def _new_events(self) -> Generator[object, None, None]:
        agent, progress = self._agent, self.progress
        if not progress.events:
            lessons = tuple(self._lessons.recall(self.request.task)) if self._lessons else ()
            progress.record(replace(self._started, lessons=lessons))
            yield progress.started
        budget = arguments.as_budget(agent.budget)
        meter = Meter(budget, self.request.interrupted, spent=total(progress.usage), seconds=progress.seconds)
        models = RunModels(meter, agent.model, judge=agent.judge_model, reflector=agent.reflection_model)
        notes = NoteTaker(
            partial(self._reflect, models),
            self._strategy,
            meter,
            has_memory=progress.started.max_reflections > 0,
            keeps_lessons=self._lessons is not None,
            reflect_on_success=agent.reflect_on_success,
        )
        loop = Loop(
            progress,
            act=partial(self._act, models),
            evaluate=partial(self._evaluate, models),
            reflect=notes.note_on,
            strategy=self._strategy,
            meter=meter,
            max_trials=agent.max_trials,
            patience=agent.patience,
        )
        yield from loop.run()

    def _act(self, models: RunModels, trial: int, guidance: str) -> Generator[object, None, Attempt]:
        strategy, agent = self._strategy, self._agent
        if trial == 1 or not (strategy.tidies or strategy.rewords):
            return (yield from self._attempt(models, trial, guidance))
        editor = Editor(self.request.task, self._evaluators)
        model = models.actor(trial, agent.model) if strategy.rewords else None
        repaired = editor.repair(self.progress.trials[-1], model, strategy.sampling(trial))
        if repaired and agent._adopt(repaired.answer):
            return repaired
        fresh = yield from self._attempt(models, trial, guidance)
        tidy = editor.tidy(fresh)
        return tidy if tidy.edits and agent._adopt(tidy.answer) else fresh

    def _attempt(self, models: RunModels, trial: int, guidance: str) -> Generator[object, None, Attempt]:
        request = self.request
        brief = Brief(
            task=render("actor.task", task=request.task, requirements=self._requirements),
            guidance=guidance,
            reminders=self._reminders(),
            max_steps=request.max_steps or self._agent.max_steps,
            images=request.images,
            additional_args=request.additional_args,
            sampling=self._strategy.sampling(trial),
            trial=trial,
            models=models,
        )
        return self._agent._attempt(brief)

    def _reminders(self) -> tuple[str, ...]:
        trials = self.progress.trials
        if not trials:
            return self.progress.started.lessons
        told = self._strategy.findings and trials[-1].note in self.progress.memory.notes
        return findings.reminders(trials[-1], self._requirements) if told else ()

    def _evaluate(self, models: RunModels, trial: Trial, memo: dict[str, Any]) -> tuple[Verdict, ...]:
        judge = partial(models.judge, trial.number)
        context = Context(self.request.task, trial.number, trial.attempt.observations, memo, judge)
        return assess(trial.attempt, self._evaluators, context)

    def _reflect(self, models: RunModels, trial: Trial) -> str:
        template = self._agent.reflection_prompt_template
        reflector = Reflector(models.reflector(trial.number), self.request.task, self._requirements, template)
        return reflector.reflect(trial, self.progress.memory.notes)
