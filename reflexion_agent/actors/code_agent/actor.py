"""A CodeAgent that takes guidance in its system prompt, and can steer a small model."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from traceback import walk_tb
from typing import Any

from smolagents import (
    ActionStep,
    AgentError,
    AgentExecutionError,
    ChatMessage,
    CodeAgent,
    FinalAnswerStep,
    PlanningStep,
)
from smolagents.agents import populate_template

from reflexion_agent.actors.agents import AgentActor, objection_to
from reflexion_agent.actors.code_agent import compact, turns
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.seams import Brief
from reflexion_agent.core.state import Progress
from reflexion_agent.models.chat import message, was_cut_off


@dataclass
class Steering:
    """What the actor and its agent tell each other during a run."""

    fixed_prompt: str = ""
    brief: Brief | None = None
    guidance: str = ""
    steps: list[ActionStep] = field(default_factory=list)
    """The finished steps that the next one builds on."""
    step_options: dict[str, Any] = field(default_factory=dict)
    closing_reply_was_cut_off: bool = False


class SteeredCodeAgent(CodeAgent):
    def __init__(self, *, compact_style: bool, **kwargs: Any) -> None:
        self._compact_style = compact_style
        self.steering = Steering()
        if compact_style and not kwargs.get("prompt_templates"):
            kwargs["prompt_templates"] = compact.prompt_templates()
        super().__init__(**kwargs)

    @property
    def is_steered(self) -> bool:
        return self._compact_style and profile_of(self.model).steered and not self._use_structured_outputs_internally

    def guidance_between_trials(self) -> str:
        return ""

    def initialize_system_prompt(self) -> str:
        # Joined after rendering: a reflection is text, not a template.
        return self._with_guidance(self.steering.fixed_prompt or super().initialize_system_prompt())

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
        self.steering.closing_reply_was_cut_off = was_cut_off(reply)
        return reply

    def _with_guidance(self, text: str) -> str:
        guidance = self.steering.guidance if self.steering.brief else self.guidance_between_trials()
        return f"{text}\n\n{guidance}" if guidance else text

    def _step_stream(self, memory_step: ActionStep) -> Generator[Any, None, None]:
        steering = self.steering
        if steering.brief and self.is_steered:
            last = self.step_number >= (steering.brief.max_steps or self.max_steps)
            steering.step_options = turns.step_options(self, steering.steps, last, steering.brief.reminders)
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
            steering.step_options = {}

    def _generate_planning_step(self, task: str, is_first_step: bool, step: int) -> Generator[Any, None, None]:
        # The planner never sees the system prompt.
        return super()._generate_planning_step(self._with_guidance(task), is_first_step, step)

    def _validate_final_answer(self, final_answer: Any) -> None:
        # The parent's relies on `assert`, which `python -O` removes, and on a `__name__`, which a partial lacks.
        if objection := objection_to(final_answer, self):
            raise AgentError(objection, self.logger)

    def _finalize_step(self, memory_step: ActionStep | PlanningStep | FinalAnswerStep) -> None:
        # Step callbacks hear of one final answer, the run's, and not of each trial's.
        if not (self.steering.brief and isinstance(memory_step, FinalAnswerStep)):
            super()._finalize_step(memory_step)


class CodeAgentActor(AgentActor):
    """Puts the guidance at the end of the system prompt, where other agents get it with the task."""

    agent: SteeredCodeAgent

    @property
    def is_steered(self) -> bool:
        return self.agent.is_steered

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        with super().during_run(state):
            # Once for all trials: smolagents compiles its template anew each time, which costs more than a step.
            self.agent.steering = Steering(fixed_prompt=CodeAgent.initialize_system_prompt(self.agent))
            try:
                yield
            finally:
                self.agent.steering = Steering()

    @contextmanager
    def briefed(self, brief: Brief, task: str, arguments: dict[str, Any]) -> Iterator[Any]:
        steering = self.agent.steering
        if not brief.follow_up:  # Else the system prompt stays as it is, and so does the provider's cache of it.
            steering.guidance, steering.steps = brief.guidance, []
        steering.brief, steering.closing_reply_was_cut_off = brief, False
        try:
            yield CodeAgent.run(self.agent, task, **arguments)
        finally:
            steering.brief = None

    def options(self) -> dict[str, Any]:
        return self.agent.steering.step_options

    def on_step(self, step: ActionStep) -> None:
        if not step.is_final_answer:
            self.agent.steering.steps.append(step)

    def closing_answer(self, reply: Any) -> tuple[Any, str]:
        answer, objection = super().closing_answer(reply)
        if answer is not None and self.agent.steering.closing_reply_was_cut_off:
            return answer, "It was cut off at the token limit (max_tokens)."
        return answer, objection


def _is_interpreted(error: BaseException) -> bool:
    """Whether generated code raised it, as opposed to a signal handler."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__")).startswith("smolagents.")
