"""The compact prompt style: a short system prompt, lean history, and a grammar for the embedded model."""

import copy
from collections.abc import Sequence
from typing import Any, cast

from smolagents import ActionStep, ChatMessage, CodeAgent, PromptTemplates
from smolagents.memory import MemoryStep

from reflexion_agent import prompts


def prompt_templates() -> PromptTemplates:
    """A full set of CodeAgent templates, which the caller may change."""
    templates = prompts.load("compact")
    return cast(PromptTemplates, {key: copy.deepcopy(templates[key]) for key in PromptTemplates.__annotations__})


def step_messages(step: MemoryStep) -> list[ChatMessage]:
    """What the actor is shown of a step."""
    return [each for each in step.to_messages() if each.role != "tool-call"]


def step_options(agent: CodeAgent, steps: Sequence[ActionStep], last: bool) -> dict[str, Any]:
    """The options for the embedded actor's next call, given this trial's finished steps."""
    return {}
