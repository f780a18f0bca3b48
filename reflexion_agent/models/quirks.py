"""What is known, from its name, of a model that has no profile of its own."""

import re
from dataclasses import replace

from smolagents import Model

from reflexion_agent.core.profiles import DEFAULT, Profile, profile_of
from reflexion_agent.models.wrapper import name_of, settings_of

_VENDORS_THINKING_TAGS = (
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|channel|>analysis<|message|>", "<|channel|>final<|message|>"),
)
# Google's guide says that Gemini 3 may loop or reason worse at any temperature but its own. The aliases lead there.
_KEEPS_ITS_TEMPERATURE = re.compile(r"gemini-(?:[3-9]|[a-z-]+-latest)")
_THINKS_APART = re.compile(r"claude|gemini|gpt-(?!oss)|\bo\d", re.IGNORECASE)


def profile_for(model: Model) -> Profile:
    profile = profile_of(model)
    if profile is not DEFAULT:
        return profile
    takes_temperature = "temperature" in settings_of(model) or not _KEEPS_ITS_TEMPERATURE.search(name_of(model))
    tags = profile.thinking_tags + _VENDORS_THINKING_TAGS
    return replace(profile, thinking_tags=tags, takes_temperature=takes_temperature)


def thinks_apart(model: Model) -> bool:
    """Whether its provider keeps thinking out of the text, and out of the reach of stop sequences."""
    return bool(_THINKS_APART.search(name_of(model)))
