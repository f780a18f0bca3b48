from smolagents import tool

from reflexion_agent import ReflexionAgent
from reflexion_agent.models.chat import text_of
from reflexion_agent.testing import ScriptedModel


def make_agent(*replies, tools=(), **kwargs):
    """A quiet agent whose actor gives `replies`, and whose reflector numbers its reflections."""
    if "reflection_model" not in kwargs:
        reflector = ScriptedModel(lambda _: f"Reflection {len(reflector.calls)}.")
        kwargs["reflection_model"] = reflector
    return ReflexionAgent(list(tools), ScriptedModel(*replies), **{"verbosity_level": -1} | kwargs)


def system_prompts(model):
    return [text_of(call[0]) for call in model.calls]


def is_right(answer):
    return answer == "right", "it is not right"


def never(answer):
    return False, "never good enough"


@tool
def search(query: str) -> str:
    """Search.

    Args:
        query: What to look for.
    """
    raise RuntimeError("No results found.")


@tool
def capital(country: str) -> str:
    """Look up a capital.

    Args:
        country: Whose capital.
    """
    return f"The capital of {country} is Lima."
