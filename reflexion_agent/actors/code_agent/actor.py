"""A CodeAgent that can try the same task again and again, each time from a clean start."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from traceback import walk_tb
from typing import Any

from smolagents import (
    ActionStep,
    AgentError,
    AgentExecutionError,
    AgentMaxStepsError,
    ChatMessage,
    CodeAgent,
    FinalAnswerStep,
    LocalPythonExecutor,
    MemoryStep,
    PlanningStep,
    Timing,
)
from smolagents.agents import populate_template

from reflexion_agent.actors.code_agent import compact
from reflexion_agent.actors.code_agent.out_of_steps import answer_in
from reflexion_agent.actors.interpreter import Interpreter
from reflexion_agent.actors.managed import metering
from reflexion_agent.actors.recorder import Recorder
from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.models.chat import message, was_cut_off
from reflexion_agent.models.metered import RunModels


@dataclass(frozen=True)
class Brief:
    """What one trial is given."""

    task: str
    guidance: str
    reminders: tuple[str, ...]
    """The gist of the guidance, which the embedded model is told again just before it replies."""
    max_steps: int
    images: list[Any] | None
    additional_args: dict[str, Any] | None
    sampling: dict[str, Any]
    trial: int
    models: RunModels
    recorder: Recorder = field(default_factory=Recorder)


class Actor(CodeAgent):
    def __init__(self, *, compact_style: bool, **kwargs: Any) -> None:
        self._compact_style = compact_style
        self._brief: Brief | None = None
        self._fixed_prompt = ""
        self._step_options: dict[str, Any] = {}
        self._closing_reply_was_cut_off = False
        self._conversation: list[Any] = []
        self._failed_steps: list[MemoryStep] = []
        if compact_style and not kwargs.get("prompt_templates"):
            kwargs["prompt_templates"] = compact.prompt_templates()
        super().__init__(**kwargs)
        self._interpreter = Interpreter(self, made_by_agent=kwargs.get("executor") is None)

    def initialize_system_prompt(self) -> str:
        # Joined after rendering: a reflection is text, not a template.
        return self._with_guidance(self._fixed_prompt or super().initialize_system_prompt())

    def write_memory_to_messages(self, summary_mode: bool = False) -> list[ChatMessage]:
        if summary_mode or not self._compact_style:
            return super().write_memory_to_messages(summary_mode)
        steps = [each for step in self.memory.steps for each in compact.step_messages(step)]
        return [*self.memory.system_prompt.to_messages(), *steps]

    def provide_final_answer(self, task: str) -> ChatMessage:
        """Unlike the parent's, this call sees the guidance, and its failure is raised, not returned as the answer."""
        templates = self.prompt_templates["final_answer"]
        opening = message("system", self._with_guidance(templates["pre_messages"]))
        closing = message("user", populate_template(templates["post_messages"], variables={"task": task}))
        reply = self.model.generate([opening, *self.write_memory_to_messages()[1:], closing])
        self._closing_reply_was_cut_off = was_cut_off(reply)
        return reply

    def _guidance(self) -> str:
        return self._brief.guidance if self._brief else ""

    def _with_guidance(self, text: str) -> str:
        return f"{text}\n\n{guidance}" if (guidance := self._guidance()) else text

    @contextmanager
    def _conversing(self, reset: bool, last_trial_stands: Callable[[], bool]) -> Iterator[None]:
        """Spans a run. Its last trial stays in `memory` to be looked at, but a failed one is not carried on."""
        failed = {id(step) for step in self._failed_steps}
        self._conversation = [] if reset else [step for step in self.memory.steps if id(step) not in failed]
        self.memory.steps = list(self._conversation)
        if reset:
            self.monitor.reset()
        self._interpreter.begin_run(reset=reset)
        try:
            # Once for all trials: smolagents compiles its template anew each time, which costs more than a step.
            self._fixed_prompt = super().initialize_system_prompt()
            yield
        finally:
            self._fixed_prompt = ""
            latest = self.memory.steps[len(self._conversation) :]
            stands = bool(latest) and last_trial_stands()
            self._failed_steps = [] if stands else list(latest)
            self._interpreter.end_run(keep_last_trial=stands)

    def _attempt(self, brief: Brief) -> Generator[object, None, Attempt]:
        """One trial. Yields smolagents' events, all but the final answer, which is not final yet."""
        brief.models.meter.check()
        self._interpreter.begin_trial()
        self.memory.steps = list(self._conversation)
        answer = None
        with self._briefed(brief) as events:
            for event in events:
                if isinstance(event, FinalAnswerStep):
                    answer = event.output
                elif not isinstance(event, ActionStep):
                    yield event
                elif brief.recorder.add(event):
                    yield event
                    brief.models.raise_actor_failure()
                    if not event.is_final_answer:
                        brief.models.meter.check()
        out_of_steps = isinstance(getattr(self.memory.steps[-1], "error", None), AgentMaxStepsError)
        return brief.recorder.attempt(
            answer,
            out_of_steps=out_of_steps,
            rejection=self._objection_to(answer) if out_of_steps and answer is not None else "",
            remote=not isinstance(self.python_executor, LocalPythonExecutor),
        )

    def _adopt(self, edited_answer: str) -> bool:
        """Make it the latest trial's answer, for a conversation that goes on, unless `final_answer_checks` object."""
        try:
            self._validate_final_answer(edited_answer)
        except AgentError:
            return False
        if len(self.memory.steps) > len(self._conversation):  # Else the run was resumed, and has no steps to add to.
            code, (opening, closing) = f"final_answer({edited_answer!r})", self.code_block_tags
            reply, now = f"{opening}\n{code}\n{closing}", time.time()
            step = ActionStep(self.step_number, Timing(now, now), model_output=reply, code_action=code)
            self.memory.steps.append(replace(step, action_output=edited_answer, is_final_answer=True))
        return True

    def _objection_to(self, out_of_steps_answer: Any) -> str:
        if self._closing_reply_was_cut_off:
            return "It was cut off at the token limit (max_tokens)."
        try:
            self._validate_final_answer(out_of_steps_answer)
        except AgentError as error:
            return str(error)
        return ""

    @contextmanager
    def _briefed(self, brief: Brief) -> Iterator[Iterator[object]]:
        """Starts a CodeAgent run in which every model call, its managed agents' too, goes through the meter."""
        with ExitStack() as undo:
            undo.callback(setattr, self, "_brief", None)
            self._brief = brief
            events: Any = super().run(
                brief.task,
                stream=True,
                reset=False,
                images=brief.images,
                additional_args=brief.additional_args,
                max_steps=brief.max_steps,
            )
            undo.enter_context(metering(self, brief.models, brief.trial, lambda: brief.sampling | self._step_options))
            undo.callback(_close, events)
            self._watch_tools(brief.recorder)
            yield events

    def _watch_tools(self, recorder: Recorder) -> None:
        if isinstance(self.python_executor, LocalPythonExecutor):
            sent: dict[str, Any] = self.python_executor.static_tools or {}
            for name in {*self.tools, *self.managed_agents}.intersection(sent) - {"final_answer"}:
                sent[name] = recorder.watch(sent[name])

    def _step_stream(self, memory_step: ActionStep) -> Generator[Any, None, None]:
        constrained = (
            self._compact_style and profile_of(self.model).steered and not self._use_structured_outputs_internally
        )
        if constrained and self._brief:
            last = self.step_number >= self._brief.max_steps
            self._step_options = compact.step_options(
                self, self._brief.recorder.action_steps, last, self._brief.reminders
            )
        try:
            yield from super()._step_stream(memory_step)
        except AgentError:
            raise
        except (Exception, SystemExit) as error:
            # smolagents lets out the code's own SystemExit, and whatever is raised in printing the code's value.
            if memory_step.code_action is None or (isinstance(error, SystemExit) and not _is_interpreted(error)):
                raise
            raise AgentExecutionError(f"{type(error).__name__}: {error}", self.logger) from error
        finally:
            self._step_options = {}

    def _generate_planning_step(self, task: str, is_first_step: bool, step: int) -> Generator[Any, None, None]:
        # The planner never sees the system prompt.
        return super()._generate_planning_step(self._with_guidance(task), is_first_step, step)

    def _validate_final_answer(self, final_answer: Any) -> None:
        # The parent's relies on `assert`, which `python -O` removes, and on a `__name__`, which a partial lacks.
        for check in self.final_answer_checks:
            name = getattr(check, "__name__", "final_answer_checks")
            try:
                accepted = check(final_answer, self.memory, agent=self)
            except Exception as error:
                raise AgentError(f"Check {name} failed with error: {error}", self.logger) from error
            if not accepted:
                raise AgentError(f"Check {name} failed.", self.logger)

    def _handle_max_steps_reached(self, task: str) -> Any:
        reply = super()._handle_max_steps_reached(task)
        return answer_in(reply or "", self.code_block_tags)

    def _finalize_step(self, memory_step: ActionStep | PlanningStep | FinalAnswerStep) -> None:
        # Step callbacks hear of one final answer, the run's, and not of each trial's.
        if not (self._brief and isinstance(memory_step, FinalAnswerStep)):
            super()._finalize_step(memory_step)


def _is_interpreted(error: BaseException) -> bool:
    """Whether generated code raised it, as opposed to a signal handler."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__")).startswith("smolagents.")


def _close(events: Generator[Any, None, None]) -> None:
    # Closed in mid-step, smolagents' generator yields once more from a `finally`; a second close ends it.
    with suppress(RuntimeError):
        events.close()
    events.close()
