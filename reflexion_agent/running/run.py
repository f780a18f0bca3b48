"""One run: wires the loop to an actor, models, evaluators, hooks and stores."""

import time
import uuid
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from contextvars import copy_context
from dataclasses import replace
from functools import partial

from reflexion_agent.actors.local_code import carry_context_into_steps
from reflexion_agent.arguments import Settings
from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import EffectNoted, Note, RunComplete, RunStarted
from reflexion_agent.core.keeping import Archive, Journal, Keeper
from reflexion_agent.core.loop import Loop
from reflexion_agent.core.notes import NoteTaker
from reflexion_agent.core.results import ReflexionResult, result_of
from reflexion_agent.core.seams import Actor, Brief, Examples, Hook
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_text
from reflexion_agent.core.usage import total
from reflexion_agent.evaluators.inspection import identify_evaluator, requirements_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.litellm_setup import import_litellm_for
from reflexion_agent.models.metered import RunModels
from reflexion_agent.report.notebook import NotebookView
from reflexion_agent.report.tracers import tracing_hooks
from reflexion_agent.running.examiner import Examiner
from reflexion_agent.running.mover import Mover
from reflexion_agent.running.record import Record
from reflexion_agent.running.request import RunRequest
from reflexion_agent.strategies.in_conversation import InConversation
from reflexion_agent.strategies.reflection import Reflector
from reflexion_agent.support.identity import identify_inputs
from reflexion_agent.support.redaction import redact, redact_data
from reflexion_agent.support.supervision import Watch
from reflexion_agent.support.waiting import wait_for
from reflexion_agent.tools.inputs import FreshInputs
from reflexion_agent.tools.ledger import EffectLedger
from reflexion_agent.tools.release import Releaser
from reflexion_agent.tools.scope import in_a_run
from reflexion_agent.tools.wrappers import unwrapped

_END = object()


class Run:
    def __init__(
        self, actor: Actor, name: str, settings: Settings, request: RunRequest, notes: Sequence[Note] = ()
    ) -> None:
        if request.run_id is not None and settings.store is None:
            raise ValueError("run_id names a stored run: give the agent a store=.")
        if not request.reopening:
            settings.check_trials()
        self._models = settings.model, settings.judge_model, settings.reflection_model, settings.escalate_to
        for model in filter(None, self._models):
            remember_keys(model)  # Before the first event is stored, since the task may quote one.
        request.task = redact(request.task)
        self.request, self.settings = request, settings
        self.progress = Progress()
        self.began = time.time()
        self._actor = actor
        items = redact_data(settings.criteria.items if settings.criteria else ())
        self._requirements = (*items, *requirements_of(settings.evaluators, request.task))
        if settings.lessons is not None:
            self.progress.given = (*self._requirements, *map(as_text, (request.additional_args or {}).values()))
        self._started = RunStarted(
            run_id=request.run_id or uuid.uuid4().hex[:12],
            task=request.task,
            criteria=items,
            evaluators=tuple(map(identify_evaluator, settings.evaluators)),
            model=name,
            strategy=settings.strategy.name,
            max_trials=settings.max_trials,
            max_reflections=settings.max_reflections,
            notes=tuple(replace(note, text=redact(note.text)) for note in notes),
            inputs=identify_inputs(request.images, request.additional_args) if settings.store else {},
            lesson_store=str(getattr(settings.lessons, "path", "")),
        )

    def events(self) -> Generator[object, None, None]:
        """What is on record already, then the rest of the run. Its context variables stay its own between events."""
        context, events = copy_context(), self._events()
        try:
            while (event := context.run(next, events, _END)) is not _END:
                yield event
        except ModelError as error:
            error.result = self.result
            raise
        finally:
            context.run(events.close)

    @property
    def result(self) -> ReflexionResult:
        result = result_of(self.progress, track_metrics=self.settings.track_metrics)
        result.view = NotebookView()
        return result

    def _events(self) -> Generator[object, None, None]:
        progress, reopening = self.progress, self.request.reopening
        in_a_run.set(True)
        carry_context_into_steps()
        with ExitStack() as stack:
            journal = self._journal()
            if journal:
                stack.callback(journal.close)
            keeper = stack.enter_context(closing(Keeper(progress, journal, self.settings.lessons)))
            recorded = journal.recorded if journal else ()
            reopened = reopening and reopening.event_for(Progress(recorded), self.settings.max_trials)
            for event in recorded:
                progress.record(event)
                was_not_the_end = isinstance(event, RunComplete) and (
                    event.resumable or event is not recorded[-1] or reopened
                )
                if not (was_not_the_end or isinstance(event, EffectNoted)):
                    yield event
            if reopened:
                keeper.record(reopened)
                yield reopened
            if not progress.finished:
                yield from self._live(keeper)

    def _journal(self) -> Journal | None:
        store = self.settings.store
        if self.request.reopening and isinstance(store, Archive):
            return store.reopen(self._started)
        return store.open(self._started) if store else None

    def _live(self, keeper: Keeper) -> Generator[object, None, None]:
        settings, request, progress = self.settings, self.request, self.progress
        if settings.budget.seconds:  # Before the clock starts, since the import takes seconds.
            import_litellm_for(self._models)
        meter = Meter(settings.budget, request.interrupted, spent=total(progress.usage), seconds=progress.seconds)
        models = RunModels(meter, settings.model, judge=settings.judge_model, reflector=settings.reflection_model)
        check = partial(meter.pause, 0)
        leaves_behind = settings.budget.seconds is not None or request.event_loop is not None
        watch = Watch(check, partial(wait_for, loop=request.event_loop, check=check), leaves_behind)
        inputs = FreshInputs(request.additional_args or {})
        hooks = self._hooks(inputs)
        examiner = Examiner(settings, request, progress, self._actor, models, watch, hooks, inputs)
        if not progress.events:
            progress.started = self._started  # For the hooks, which must be in place before evaluators prepare.
        ledger = EffectLedger(progress, keeper.record, has_workspace=settings.workspace is not None)
        loop = Loop(
            progress=progress,
            record=keeper.record,
            strategy=settings.strategy,
            act=self._mover(examiner, ledger).act,
            evaluate=examiner.evaluate,
            reflect=self._note_taker(models).note_on,
            release=Releaser(progress, ledger, self._actor, watch).release,
            hooks=hooks,
            meter=meter,
            max_trials=settings.max_trials,
            patience=settings.patience,
        )
        with ExitStack() as stack:
            for hook in hooks:
                stack.enter_context(hook.during_run(progress))
            if not progress.events:
                known = settings.lessons
                lessons = () if known is None else tuple(known.recall(request.task))
                examples = tuple(known.recall_examples(request.task)) if isinstance(known, Examples) else ()
                keeper.record(replace(self._started, lessons=lessons, examples=examples, memo=examiner.prepare()))
                yield progress.started
            yield from loop.run()

    def _hooks(self, inputs: FreshInputs) -> list[Hook]:
        # Tracing comes first, so that its spans enclose the others' work.
        tracing = tracing_hooks(getattr(getattr(self._actor, "agent", None), "name", None))
        hooks = [*tracing, self._actor, inputs]
        hooks += [tool for tool in map(unwrapped, self._actor.tools) if isinstance(tool, Hook)]
        if self.settings.workspace:
            from reflexion_agent.tools.workspace import Workspace

            hooks.append(Workspace(self.settings.workspace))
        return hooks

    def _mover(self, examiner: Examiner, ledger: EffectLedger) -> Mover:
        settings, request = self.settings, self.request
        brief = Brief(
            task=request.task,
            requirements=self._requirements,
            guidance="",
            trial=1,
            models=examiner.models,
            images=request.images,
            max_steps=request.max_steps,
        )
        return Mover(
            state=self.progress,
            actor=self._actor,
            strategy=settings.strategy,
            hooks=examiner.hooks,
            inputs=examiner.inputs,
            ledger=ledger,
            watch=examiner.watch,
            brief=brief,
            model=settings.model,
            escalation=settings.escalation,
            context=examiner.context,
        )

    def _note_taker(self, models: RunModels) -> NoteTaker:
        settings = self.settings
        keeps_lessons, in_conversation = settings.lessons is not None, None
        # A budget of tokens counts the cached ones in full.
        if settings.model and not (settings.reflection_model or settings.budget.tokens):
            in_conversation = InConversation(self._actor, settings.model, models)

        def reflect(trial: Trial) -> str:
            model, template = models.reflector(trial.number), settings.reflection_prompt_template
            reflector = Reflector(
                model, self.request.task, self._requirements, template, keeps_lessons, in_conversation
            )
            record = Record(self.progress.without_votes(), model, starts_afresh=True)
            return reflector.reflect(trial, self.progress.memory.notes, record.aftermath())

        return NoteTaker(
            reflect,
            settings.strategy,
            models.meter,
            has_memory=self.progress.started.max_reflections > 0,
            keeps_lessons=keeps_lessons,
            reflect_on_success=settings.reflect_on_success,
        )
