"""ReflexionAgent: the surface that smolagents users see."""

import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal, overload

from smolagents import CodeAgent, FinalAnswerStep, LocalPythonExecutor, LogLevel
from smolagents.agent_types import handle_agent_output_types
from smolagents.agents import AGENT_REGISTRY

from reflexion_agent import saving
from reflexion_agent.actors import managed
from reflexion_agent.actors.code_agent.actor import CodeAgentActor, SteeredCodeAgent
from reflexion_agent.actors.code_agent.full_result import run_result_fields
from reflexion_agent.actors.code_agent.mistaken_model import refuse_an_actor, watch_first_reply
from reflexion_agent.actors.watching import check_team, refuse_unseen_effects
from reflexion_agent.arguments import Options, Settings, whole_number
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import Event, Note, RunComplete
from reflexion_agent.core.profiles import PromptStyle
from reflexion_agent.core.results import Metrics, ReflexionResult, metrics_of, result_of
from reflexion_agent.core.state import Progress, latest
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.models.wrapper import name_of
from reflexion_agent.report.chat import Chat, is_read_by_chat_page
from reflexion_agent.report.terminal import PrintableOnly, show_effects, show_event
from reflexion_agent.running.request import Criteria, Evaluators, RunRequest, for_one_run
from reflexion_agent.running.run import Run
from reflexion_agent.strategies.built_in import as_strategy
from reflexion_agent.tools.mcp import read_by_spec


class ReflexionAgent(SteeredCodeAgent, Options):
    """A CodeAgent that checks its answer, reflects on what went wrong, and tries again.

    The keyword arguments are those of `Options`, described in docs/api.md. Any others go to CodeAgent.
    """

    def __init__(
        self,
        tools: Sequence[Any],
        model: ModelLike,
        max_trials: int = Options.max_trials,
        max_reflections: int = Options.max_reflections,
        reflection_prompt_template: str | None = None,
        success_criteria: str | Sequence[str] | None = None,
        track_metrics: bool = True,
        *,
        prompt_style: PromptStyle | None = None,
        **kwargs: Any,
    ) -> None:
        # All is checked before CodeAgent's own set-up, which may start a sandbox.
        Options.__init__(
            self,
            max_trials=max_trials,
            max_reflections=max_reflections,
            reflection_prompt_template=reflection_prompt_template,
            success_criteria=success_criteria,
            track_metrics=track_metrics,
            **{each.name: kwargs.pop(each.name) for each in fields(Options) if each.name in kwargs},
        )
        self.prompt_style = prompt_style
        if "max_steps" in kwargs:
            whole_number("max_steps", kwargs["max_steps"], least=1)
        refuse_an_actor(model := as_model(model))
        tools, executor = [read_by_spec(tool) for tool in tools], kwargs.get("executor")
        if not isinstance(executor, LocalPythonExecutor) and (
            executor or kwargs.get("executor_type", "local") != "local"
        ):
            refuse_unseen_effects(tools)

        self.reflections: list[str] = []
        self._run: Run | None = None
        self._wants_full_result: bool | None = None
        self._stream: Generator[Any, None, None] | None = None
        self._busy = threading.Lock()
        super().__init__(tools=tools, model=model, **kwargs)
        self._actor = CodeAgentActor(self, made_its_executor=executor is None)
        check_team(self)
        watch_first_reply(self)
        if not kwargs.get("logger"):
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
        success_criteria: Criteria = None,
        evaluators: Evaluators = None,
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
        success_criteria: Criteria = None,
        evaluators: Evaluators = None,
        run_id: str | None = None,
    ) -> ReflexionResult | Generator[Any, None, None]:
        """Try the task until an answer passes or a limit is reached. With `stream=True`, yield the events.

        `success_criteria` and `evaluators` replace the agent's own, for this run only.
        """
        request = RunRequest(
            task=task, images=images, additional_args=additional_args, max_steps=max_steps, run_id=run_id
        )
        settings = for_one_run(self.frozen_settings(self.model), success_criteria, evaluators)
        if not stream:
            return self._run_to_end(request, settings, reset, return_full_result)
        with self._one_run_at_a_time():
            return self._start(request, settings, reset, return_full_result)[1]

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
        success_criteria: Criteria = None,
        evaluators: Evaluators = None,
        run_id: str | None = None,
    ) -> ReflexionResult:
        """`run` in a worker thread. Cancelling it lets the model call under way finish, and makes no other."""
        if stream:
            raise ValueError("arun does not stream. Follow it with on_event=, or use run(task, stream=True).")
        request = RunRequest(
            task=task, images=images, additional_args=additional_args, max_steps=max_steps, run_id=run_id
        )
        settings = for_one_run(self.frozen_settings(self.model), success_criteria, evaluators)
        return await request.in_thread(lambda _: self._run_to_end(request, settings, reset, return_full_result))

    def reopen(
        self,
        run_id: str,
        feedback: str | None = None,
        more_trials: int = 0,
        *,
        evaluators: Evaluators = None,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
    ) -> ReflexionResult:
        """Go on with a stored run: ask again what was unjudged, or reject its answer with `feedback` and try more."""
        own = for_one_run(self.frozen_settings(self.model), None, evaluators)
        settings, request = RunRequest.to_reopen(own, run_id, feedback, more_trials)
        return self._run_to_end(replace(request, images=images, additional_args=additional_args), settings)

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
        return len(self._progress.trials) + (self.brief is not None)

    def __call__(self, task: str, **kwargs: Any) -> str:
        """Run as a managed agent. The manager is told when the criteria were not met."""
        return managed.report(self, self.run(managed.briefing(self, task), **kwargs))

    def to_dict(self) -> dict[str, Any]:
        bare, interpreter = saving.unwrapped(self), self._actor.interpreter
        saved = CodeAgent.to_dict(bare) | saving.export_settings(
            bare,
            has_own_executor=bool(interpreter and interpreter.is_users_own),
            structured_outputs=self._use_structured_outputs_internally,
        )
        # A manager writes these in its requirements.txt, where our name would fetch somebody else's package.
        saved["requirements"] = [name for name in saved["requirements"] if name != __package__]
        return saved | {"wrappers": saving.export_wrappers(self)}

    @classmethod
    def from_dict(cls, agent_dict: dict[str, Any], **kwargs: Any) -> "ReflexionAgent":
        agent = cls(**saving.import_arguments(agent_dict, kwargs))
        agent.reflections = list(agent_dict.get("reflections", ()))
        saving.rewrap(agent, agent_dict.get("wrappers", {}))
        return agent

    def save(self, output_dir: str | Path, relative_path: str | None = None) -> None:
        CodeAgent.save(saving.unwrapped(self), output_dir, relative_path)
        saving.finish_folder(Path(output_dir), self)

    @classmethod
    def from_folder(cls, folder: str | Path, **kwargs: Any) -> "ReflexionAgent":
        if "managed_agents" in kwargs:  # smolagents would load the saved ones in their place.
            return cls.from_dict(saving.read_folder(Path(folder)), **kwargs)
        agent: ReflexionAgent = super().from_folder(folder, **kwargs)
        return agent

    def guidance_between_trials(self) -> str:
        return as_strategy(self.strategy).guidance(replace(self._progress.memory, notes=self._notes()))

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

    def _run_to_end(
        self, request: RunRequest, settings: Settings, reset: bool = True, full: bool | None = None
    ) -> ReflexionResult:
        with self._one_run_at_a_time():
            run, stream = self._start(request, settings, reset, full)
            for _ in stream:
                pass
            return self._result_of(run)

    def _start(
        self, request: RunRequest, settings: Settings, reset: bool, full: bool | None
    ) -> tuple[Run, Generator[Any, None, None]]:
        if self._stream:
            self._stream.close()
        check_team(self)
        if self._actor.agent is not self:  # This is a shallow copy.
            self._actor = CodeAgentActor(self)
        notes = () if reset else self._notes()
        run = Run(self._actor, name_of(self.model), settings, request, notes)
        if reset:
            self.memory.steps = []
        self._actor.resets, self._wants_full_result = reset, full
        self._run, self._stream = run, self._follow(run)
        return run, self._stream

    def _follow(self, run: Run) -> Generator[Any, None, None]:
        chat = Chat(run.progress, self.stream_outputs) if is_read_by_chat_page() else None
        try:
            with closing(run.events()) as events:
                for event in events:
                    if isinstance(event, Event):
                        self._announce(event)
                    yield from chat.steps_for(event) if chat else [event]
        except ModelError as error:
            error.result = self._result_of(run)
            raise
        best = run.progress.best
        final = FinalAnswerStep(handle_agent_output_types(best.attempt.answer if best else None))
        self._finalize_step(final)
        yield from chat.ending(final, run.result) if chat else [final]

    def _announce(self, event: Event) -> None:
        self.reflections = [note.text for note in self._progress.memory.notes]
        if self.logger.level >= LogLevel.INFO:
            show_event(event, self.logger.console)
            if isinstance(event, RunComplete):
                show_effects(result_of(self._progress), self.logger.console)
        if self.on_event:
            self.on_event(event)

    def _result_of(self, run: Run) -> ReflexionResult:
        result, wanted = run.result, self._wants_full_result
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


AGENT_REGISTRY["ReflexionAgent"] = ReflexionAgent
