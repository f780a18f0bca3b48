"""ReflexionAgent: the surface that smolagents users see."""

import threading
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any, Literal, overload

from smolagents import FinalAnswerStep, LogLevel
from smolagents.agent_types import handle_agent_output_types
from smolagents.agents import AGENT_REGISTRY

from reflexion_agent import arguments, saving
from reflexion_agent.actors import managed
from reflexion_agent.actors.code_agent.actor import Actor
from reflexion_agent.actors.code_agent.full_result import run_result_fields
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import Event, Note
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.results import Metrics, ReflexionResult, metrics_of, result_of
from reflexion_agent.core.seams import Lessons, Store
from reflexion_agent.core.state import Progress, latest
from reflexion_agent.evaluators.functions import EvaluatorLike
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.report.terminal import PrintableOnly, show_event
from reflexion_agent.run import Request, Run
from reflexion_agent.strategies.flags import Strategy, as_strategy
from reflexion_agent.strategies.reflection import check_template


class ReflexionAgent(Actor):
    """A CodeAgent that checks its answer, reflects on what went wrong, and tries again.

    The arguments are described in docs/api.md. Any others go to CodeAgent.
    """

    def __init__(
        self,
        tools: Sequence[Any],
        model: ModelLike,
        max_trials: int = 5,
        max_reflections: int = 3,
        reflection_prompt_template: str | None = None,
        success_criteria: str | Sequence[str] | None = None,
        track_metrics: bool = True,
        *,
        evaluators: Sequence[EvaluatorLike] = (),
        judge_model: ModelLike | None = None,
        reflection_model: ModelLike | None = None,
        strategy: str | Strategy = "reflect",
        prompt_style: Literal["standard", "compact"] | None = None,
        budget: Budget | Mapping[str, float] | None = None,
        patience: int | None = None,
        reflect_on_success: bool = False,
        decoy_test: bool = False,
        store: arguments.PathLike | Store | None = None,
        lessons: arguments.PathLike | Lessons | None = None,
        on_event: Callable[[Event], object] | None = None,
        **code_agent_kwargs: Any,
    ) -> None:
        self.max_trials = max_trials
        self.max_reflections = max_reflections
        self.reflection_prompt_template = reflection_prompt_template
        self.success_criteria = success_criteria
        self.track_metrics = track_metrics
        self.evaluators = arguments.as_evaluators(evaluators)
        self.judge_model = None if judge_model is None else as_model(judge_model)
        self.reflection_model = None if reflection_model is None else as_model(reflection_model)
        self.strategy = strategy
        self.prompt_style = prompt_style or profile_of(model).prompt_style
        self.budget = budget
        self.patience = patience
        self.reflect_on_success = reflect_on_success
        self.decoy_test = decoy_test
        self.store = arguments.as_store(store)
        self.lessons = arguments.as_lessons(lessons)
        self.on_event = on_event
        # Before CodeAgent's own set-up, which may start a sandbox.
        self._check_settings()
        if "max_steps" in code_agent_kwargs:
            arguments.whole_number("max_steps", code_agent_kwargs["max_steps"], least=1)

        self.reflections: list[str] = []
        self._run: Run | None = None
        self._stream: Generator[Any, None, None] | None = None
        self._busy = threading.Lock()
        compact_style = self.prompt_style == "compact"
        super().__init__(tools=list(tools), model=as_model(model), compact_style=compact_style, **code_agent_kwargs)
        if not code_agent_kwargs.get("logger"):
            self.logger.console.push_render_hook(PrintableOnly())

    @overload  # type: ignore[override]
    def run(
        self,
        task: str,
        stream: Literal[False] = False,
        reset: bool = True,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
        max_steps: int | None = None,
        return_full_result: bool | None = None,
        *,
        run_id: str | None = None,
    ) -> ReflexionResult: ...

    @overload
    def run(self, task: str, stream: Literal[True], *args: Any, **kwargs: Any) -> Generator[Any, None, None]: ...

    def run(
        self,
        task: str,
        stream: bool = False,
        reset: bool = True,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
        max_steps: int | None = None,
        return_full_result: bool | None = None,
        *,
        run_id: str | None = None,
    ) -> ReflexionResult | Generator[Any, None, None]:
        """Try the task until an answer passes or a limit is reached. With `stream=True`, yield the events."""
        request = Request(task, reset, images, additional_args, max_steps, return_full_result, run_id)
        if not stream:
            return self._run_to_end(request)
        with self._one_run_at_a_time():
            return self._start(request)[1]

    async def arun(
        self,
        task: str,
        stream: Literal[False] = False,
        reset: bool = True,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
        max_steps: int | None = None,
        return_full_result: bool | None = None,
        *,
        run_id: str | None = None,
    ) -> ReflexionResult:
        """`run` in a worker thread. Cancelling it lets the model call under way finish, and makes no other."""
        import asyncio

        if stream:
            raise ValueError("arun does not stream. Follow it with on_event=, or use run(task, stream=True).")
        request = Request(task, reset, images, additional_args, max_steps, return_full_result, run_id)
        try:
            return await asyncio.to_thread(self._run_to_end, request)
        except asyncio.CancelledError:
            request.interrupted.set()
            raise

    def interrupt(self) -> None:
        """Make no further model call. The run returns its best attempt, with `stop_reason="interrupted"`."""
        if self._run:
            self._run.request.interrupted.set()

    @property
    def result(self) -> ReflexionResult | None:
        """The latest run's result, or as much of it as there is: after a stream, a Ctrl-C or an exception."""
        return self._result_of(self._run) if self._run else None

    @property
    def metrics(self) -> Metrics | None:
        return metrics_of(self._progress) if self.track_metrics else None

    @property
    def trial_count(self) -> int:
        """The trials of the latest run, one under way included."""
        return len(self._progress.trials) + (self._brief is not None)

    def __call__(self, task: str, **kwargs: Any) -> str:
        """Run as a managed agent. The manager is told when the criteria were not met."""
        return managed.report(self, self.run(managed.briefing(self, task), **kwargs))

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | saving.export_settings(self)

    @classmethod
    def from_dict(cls, agent_dict: dict[str, Any], **kwargs: Any) -> "ReflexionAgent":
        return cls(**saving.import_arguments(agent_dict, kwargs))

    def _check_settings(self) -> None:
        arguments.whole_number("max_trials", self.max_trials, least=1)
        arguments.whole_number("max_reflections", self.max_reflections, least=0)
        if self.patience is not None:
            arguments.whole_number("patience", self.patience, least=1)
        if self.prompt_style not in ("standard", "compact"):
            raise ValueError(f"prompt_style must be 'standard' or 'compact', not {self.prompt_style!r}.")
        if self.on_event is not None and not callable(self.on_event):
            raise TypeError(f"on_event must be a function that takes an event, not {self.on_event!r}.")
        if self.reflection_prompt_template is not None:
            check_template(self.reflection_prompt_template)
        as_strategy(self.strategy)
        arguments.as_budget(self.budget)
        arguments.as_criteria(self.success_criteria, decoy_test=self.decoy_test)

    @contextmanager
    def _one_run_at_a_time(self) -> Iterator[None]:
        # An interrupted run is only finishing its last call, so it is worth waiting for.
        winding_down = self._run is not None and self._run.request.interrupted.is_set()
        if not self._busy.acquire(blocking=winding_down):
            raise RuntimeError("This agent is already running. Give each concurrent task its own agent.")
        try:
            yield
        finally:
            self._busy.release()

    def _run_to_end(self, request: Request) -> ReflexionResult:
        with self._one_run_at_a_time():
            run, stream = self._start(request)
            for _ in stream:
                pass
            return self._result_of(run)

    def _start(self, request: Request) -> tuple[Run, Generator[Any, None, None]]:
        if self._stream:
            self._stream.close()
        self._check_settings()
        run = Run(self, request, notes=() if request.reset else self._notes())
        self._run, self._stream = run, self._follow(run)
        return run, self._stream

    def _follow(self, run: Run) -> Generator[Any, None, None]:
        def last_trial_stands() -> bool:
            return run.progress.finished and bool(run.progress.trials) and not run.progress.trials[-1].failures

        try:
            with self._conversing(run.request.reset, last_trial_stands), closing(run.events()) as events:
                for event in events:
                    if isinstance(event, Event):
                        self._announce(event)
                    yield event
        except ModelError as error:
            error.result = self._result_of(run)
            raise
        best = run.progress.best
        final = FinalAnswerStep(handle_agent_output_types(best.attempt.answer if best else None))
        self._finalize_step(final)
        yield final

    def _announce(self, event: Event) -> None:
        self.reflections = [note.text for note in self._progress.memory.notes]
        if self.logger.level >= LogLevel.INFO:
            show_event(event, self.logger.console)
        if self.on_event:
            self.on_event(event)

    def _result_of(self, run: Run) -> ReflexionResult:
        result = result_of(run.progress, track_metrics=self.track_metrics)
        wanted = run.request.return_full_result
        if self.return_full_result if wanted is None else wanted:
            result.update(run_result_fields(run.progress, self.memory, run.began))
        return result

    @property
    def _progress(self) -> Progress:
        return self._run.progress if self._run else Progress()

    def _notes(self) -> tuple[Note, ...]:
        """The memory, as the user may have edited it through `reflections`."""
        known = {note.text: note for note in self._progress.memory.notes}
        return latest([known.get(text, Note(text)) for text in self.reflections], self.max_reflections)

    def _guidance(self) -> str:
        if self._brief:
            return super()._guidance()
        return as_strategy(self.strategy).guidance(replace(self._progress.memory, notes=self._notes()))


AGENT_REGISTRY["ReflexionAgent"] = ReflexionAgent
