"""The arm `plain`: what the agent's model answers when it is simply asked."""

from dataclasses import dataclass

from smolagents import Model

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.seams import Actor, Brief
from reflexion_agent.evaluators.inspection import requirements_of
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.faces import Agent, models_of, smolagent_in
from reflexion_agent.models.chat import message, text_of
from reflexion_agent.reflexion import Reflexion


@dataclass(frozen=True)
class DirectCall(Actor):
    task: Task
    model: Model
    instructions: str
    requirements: tuple[str, ...]

    def attempt(self, brief: Brief) -> Attempt:
        messages = [message("system", self.instructions)] if self.instructions else []
        messages.append(message("user", self.task.plain_prompt(self.requirements) or ""))
        reply = brief.models.actor(brief.trial, self.model).generate(messages, **brief.sampling)
        return Attempt(self.task.plain_answer(text_of(reply)))


def without_the_agent(agent: Agent, task: Task) -> Reflexion:
    """One call to the agent's model, told all that the agent is. It is checked only if nothing else grades it."""
    actor = smolagent_in(agent)
    settings = agent.frozen_settings(agent.model)
    criteria = settings.criteria
    requirements = (*(criteria.items if criteria else ()), *requirements_of(settings.evaluators, task.task))
    model = models_of(agent)["model"]
    return Reflexion(
        DirectCall(task, model, getattr(actor, "instructions", None) or "", requirements),
        agent.model or model,
        success_criteria=None if task.gradable else agent.success_criteria,
        evaluators=() if task.gradable else agent.evaluators,
        judge_model=agent.judge_model,
        decoy_test=agent.decoy_test,
        budget=agent.budget,
    )
