"""A CodeAgent that takes guidance in its system prompt, and can steer a small model."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, partial
from importlib.resources import files
from traceback import walk_tb
from typing import Any, get_args

import yaml
from smolagents import (
    ActionStep,
    AgentError,
    AgentExecutionError,
    ChatMessage,
    CodeAgent,
    FinalAnswerStep,
    PlanningStep,
    PromptTemplates,
)
from smolagents.agents import populate_template

from reflexion_agent.actors.agents import AgentActor
from reflexion_agent.actors.code_agent import compact
from reflexion_agent.actors.team import objection_to
from reflexion_agent.core.profiles import PromptStyle, profile_of
from reflexion_agent.core.seams import Abilities, Brief
from reflexion_agent.core.state import Progress
from reflexion_agent.evaluators.rules import links_in
from reflexion_agent.models.chat import message
from reflexion_agent.models.route import Call
from reflexion_agent.small import steering
from reflexion_agent.small.plain_text import working_in
from reflexion_agent.small.problems import needs_working
from reflexion_agent.tools.wrappers import has_effects


class SteeredCodeAgent(CodeAgent):
    """Its prompt style is the one that was chosen, or else that of whichever model it has at the time."""

    chosen_prompt_style: PromptStyle | None = None

    def __init__(self, **kwargs: Any) -> None:
        self.brief: Brief | None = None
        """That of the attempt under way."""
        self.guidance = ""
        self.rendered_prompts: dict[PromptStyle, str] | None = None
        """Kept during a run: smolagents compiles its template anew each time, which costs more than a step."""
        style = self.chosen_prompt_style or profile_of(kwargs["model"]).prompt_style
        if not kwargs.get("prompt_templates"):  # smolagents would parse its own file again for each agent.
            self._use_structured_outputs_internally = kwargs.get("use_structured_outputs_internally", False)
            kwargs["prompt_templates"] = self._stock_templates(style)
        super().__init__(**kwargs)

    @property
    def prompt_style(self) -> PromptStyle:
        return self.chosen_prompt_style or profile_of(self.model).prompt_style

    @prompt_style.setter
    def prompt_style(self, style: PromptStyle | None) -> None:
        if style not in (None, *get_args(PromptStyle)):
            raise ValueError(f"prompt_style must be 'standard' or 'compact', not {style!r}.")
        self.chosen_prompt_style = style

    @property
    def prompt_templates(self) -> PromptTemplates:
        """The stock ones follow the style. The user's own stay."""
        style, templates = self._templates
        if style != self.prompt_style and templates == self._stock_templates(style):
            self.prompt_templates = self._stock_templates(self.prompt_style)
        return self._templates[1]

    @prompt_templates.setter
    def prompt_templates(self, templates: PromptTemplates) -> None:
        self._templates = self.prompt_style, templates

    def abilities(self, model: object = None) -> Abilities:
        return steering.ABILITIES if self.steers(model or self.model) else Abilities()

    def steers(self, model: object) -> bool:
        """Whether that model would be led step by step."""
        profile = profile_of(model)
        is_compact = (self.chosen_prompt_style or profile.prompt_style) == "compact"
        return is_compact and profile.steered and not self._use_structured_outputs_internally

    def guidance_between_trials(self) -> str:
        return ""

    def initialize_system_prompt(self) -> str:
        rendered = {} if self.rendered_prompts is None else self.rendered_prompts
        if self.prompt_style not in rendered:
            rendered[self.prompt_style] = super().initialize_system_prompt()
        # Joined after rendering: a reflection is text, not a template.
        return self._with_guidance(rendered[self.prompt_style])

    def write_memory_to_messages(self, summary_mode: bool = False) -> list[ChatMessage]:
        if summary_mode or self.prompt_style != "compact":
            return super().write_memory_to_messages(summary_mode)
        steps = [each for step in self.memory.steps for each in compact.step_messages(step)]
        return [*self.memory.system_prompt.to_messages(), *steps]

    def provide_final_answer(self, task: str) -> ChatMessage:
        """Unlike the parent's, this call sees the guidance, and its failure is raised, not returned as the answer."""
        templates = self.prompt_templates["final_answer"]
        opening = message("system", self._with_guidance(templates["pre_messages"]))
        closing = message("user", populate_template(templates["post_messages"], variables={"task": task}))
        return self.model.generate([opening, *self.write_memory_to_messages()[1:], closing])

    def _stock_templates(self, style: PromptStyle) -> PromptTemplates:
        if style == "compact":
            return compact.prompt_templates()
        name = "structured_code_agent.yaml" if self._use_structured_outputs_internally else "code_agent.yaml"
        return deepcopy(_smolagents_templates(name))

    def _with_guidance(self, text: str) -> str:
        guidance = self.guidance if self.brief else self.guidance_between_trials()
        return f"{text}\n\n{guidance}" if guidance else text

    def _step_stream(self, memory_step: ActionStep) -> Generator[Any, None, None]:
        try:
            yield from super()._step_stream(memory_step)
        except AgentError:
            raise
        except (Exception, SystemExit) as error:
            # smolagents lets out the code's own SystemExit, and whatever is raised in printing the code's value.
            if memory_step.code_action is None or (isinstance(error, SystemExit) and not _is_interpreted(error)):
                raise
            raise AgentExecutionError(f"{type(error).__name__}: {error}", self.logger) from error

    def _generate_planning_step(self, task: str, is_first_step: bool, step: int) -> Generator[Any, None, None]:
        # The planner never sees the system prompt.
        return super()._generate_planning_step(self._with_guidance(task), is_first_step, step)

    def _validate_final_answer(self, final_answer: Any) -> None:
        # The parent's relies on `assert`, which `python -O` removes, and on a `__name__`, which a partial lacks.
        if objection := objection_to(final_answer, self):
            raise AgentError(objection, self.logger)

    def _finalize_step(self, memory_step: ActionStep | PlanningStep | FinalAnswerStep) -> None:
        # Step callbacks hear of one final answer, the run's, and not of each trial's.
        if not (self.brief and isinstance(memory_step, FinalAnswerStep)):
            super()._finalize_step(memory_step)


class CodeAgentActor(AgentActor):
    """Puts the guidance at the end of the system prompt, where other agents get it with the task."""

    agent: SteeredCodeAgent
    _needs_working: bool | None = None
    """A steered model is asked once a run."""

    def abilities(self, model: object = None) -> Abilities:
        return self.agent.abilities(model)

    @contextmanager
    def during_run(self, state: Progress) -> Iterator[None]:
        with super().during_run(state):
            self.agent.guidance, self.agent.rendered_prompts = "", {}
            self._needs_working = None
            try:
                yield
            finally:
                self.agent.rendered_prompts = None

    @contextmanager
    def briefed(self, brief: Brief, task: str, arguments: dict[str, Any]) -> Iterator[Any]:
        agent = self.agent
        if not brief.follow_up:  # Else the system prompt stays as it is, and so does the provider's cache of it.
            agent.guidance = brief.guidance
        agent.brief = brief
        try:
            yield CodeAgent.run(agent, task, **arguments)
        finally:
            agent.brief = None

    def frame(self, brief: Brief, call: Call) -> Call:
        call = super().frame(brief, call)
        if not self.agent.steers(self.agent.model):
            return call
        steps = compact.steps_in(self.agent.memory.steps[len(self._earlier_steps) :])
        found = [link for step in steps if not working_in(step.code) for link in links_in(step.output)]
        links = [*found, *links_in(self.agent.task or "")] if found else []
        with_effects = [name for name, tool in self.agent.tools.items() if has_effects(tool)]
        return steering.Steering(self.agent, brief, steps, links, with_effects, partial(self._works, brief)).frame(call)

    def _works(self, brief: Brief) -> bool:
        if self._needs_working is None:
            self._needs_working = needs_working(self.agent.model, brief)
        return self._needs_working


@cache
def _smolagents_templates(name: str) -> PromptTemplates:
    templates: PromptTemplates = yaml.safe_load(files("smolagents.prompts").joinpath(name).read_bytes())
    return templates


def _is_interpreted(error: BaseException) -> bool:
    """Whether generated code raised it, as opposed to a signal handler."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__")).startswith("smolagents.")
