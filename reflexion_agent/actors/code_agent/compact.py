"""The compact prompt style: a short system prompt and a lean history."""

import copy
from collections.abc import Sequence
from typing import Any, cast

from smolagents import ActionStep, AgentMaxStepsError, ChatMessage, MessageRole, PromptTemplates, TaskStep
from smolagents.memory import MemoryStep

from reflexion_agent.actors.recorder import printed_by
from reflexion_agent.core.attempts import Step
from reflexion_agent.core.text import cut
from reflexion_agent.models.chat import message
from reflexion_agent.prompts import load, render
from reflexion_agent.small.plain_text import working_in

MAX_PRINTED_CHARS = 6_000
MAX_ERROR_CHARS = 1_000


def prompt_templates() -> PromptTemplates:
    """A full set of CodeAgent templates, which the caller may change."""
    return cast(PromptTemplates, {key: copy.deepcopy(load("compact")[key]) for key in PromptTemplates.__annotations__})


def step_messages(step: MemoryStep) -> list[ChatMessage]:
    """What the actor is shown of a step: the task, or its own reply and what came of it."""
    if isinstance(step, TaskStep):
        return [_from_user(step.task, step.task_images)]
    if not isinstance(step, ActionStep):
        return step.to_messages()
    if working_in(step.code_action or ""):  # Its conclusion follows, and says enough.
        return []
    reply = step.model_output.strip() if isinstance(step.model_output, str) else ""
    said = [message("assistant", reply)] if reply else []
    if step.is_final_answer:
        return said
    return [*said, _from_user(_outcome(step), step.observations_images)]


def steps_in(memory: Sequence[MemoryStep]) -> list[Step]:
    """The steps that led somewhere or failed, as the actor is shown them."""
    actions = (step for step in memory if isinstance(step, ActionStep) and not step.is_final_answer)
    taken = (step for step in actions if not isinstance(step.error, AgentMaxStepsError))
    return [Step(step.code_action or "", printed_at(step), error_of(step)) for step in taken]


def _outcome(step: ActionStep) -> str:
    parts = []
    if printed := printed_at(step):
        parts.append(render("compact.printed", text=printed))
    if error := error_of(step):
        parts.append(render("compact.failed", text=error))
    return "\n".join(parts) or render("compact.printed_nothing")


def printed_at(step: ActionStep) -> str:
    return cut(printed_by(step), MAX_PRINTED_CHARS)


def error_of(step: ActionStep) -> str:
    return cut(str(step.error or ""), MAX_ERROR_CHARS)


def _from_user(text: str, images: Sequence[Any] | None) -> ChatMessage:
    pictures = [{"type": "image", "image": image} for image in images or ()]
    return ChatMessage(role=MessageRole.USER, content=[{"type": "text", "text": text}, *pictures])
