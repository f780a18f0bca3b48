"""smolagents saves only bare tools and models. So their wrappers are noted, taken off, and put on again at loading."""

from copy import copy
from dataclasses import asdict
from typing import Any, TypeVar

from smolagents import MultiStepAgent, Tool

from reflexion_agent.arguments import Options
from reflexion_agent.core.profiles import DEFAULT, Profile, profile_of
from reflexion_agent.models.local import LocalModel
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.models.wrapper import innermost, name_of
from reflexion_agent.saving.models import holds_credential, savable
from reflexion_agent.tools import deferred, once, recorded, reused
from reflexion_agent.tools.wrappers import wrapper_of

Agent = TypeVar("Agent", bound=MultiStepAgent)

MODELS = ("model", "judge_model", "reflection_model")
_WRAPPERS: dict[str, Any] = {each.__name__: each for each in (deferred, once, recorded, reused)}


def unwrapped(agent: Agent) -> Agent:
    """A shallow copy that smolagents can save."""
    bare = copy(agent)
    bare.tools = {name: _bare_tool(tool) for name, tool in agent.tools.items()}
    bare.managed_agents = agent.managed_agents | {name: unwrapped(each) for name, each in _plain_staff(agent).items()}
    for role, model in _models_of(agent).items():
        setattr(bare, role, savable(model.wrapped if isinstance(model, ProfiledModel) else model))
    if settings := getattr(agent, "executor_kwargs", None):  # A remote executor also finds its key in the environment.
        bare.executor_kwargs = {name: value for name, value in settings.items() if not holds_credential(value, name)}
    return bare


def export_wrappers(agent: MultiStepAgent) -> dict[str, Any]:
    return {
        "tools": {
            name: {"kind": wrapper.kind, "has_key": wrapper.key is not None}
            for name, tool in agent.tools.items()
            if (wrapper := wrapper_of(tool))
        },
        "models": {
            role: {"name": name_of(model), "profile": asdict(profile_of(model))}
            for role, model in _models_of(agent).items()
            if _has_users_profile(model)
        },
        "managed_agents": {name: export_wrappers(each) for name, each in _plain_staff(agent).items()},
    }


def rewrap(agent: MultiStepAgent, saved: dict[str, Any], *, argument: str = "tools") -> None:
    """A tool or model that was passed again under the same name is wrapped too, unless it has a wrapper of its own."""
    for name, wrapper in saved.get("tools", {}).items():
        if name not in agent.tools or wrapper_of(agent.tools[name]):
            continue
        if wrapper["has_key"]:
            raise ValueError(
                f"The tool {name} was wrapped in once() with a key, which cannot be saved. "
                f"Pass {argument}= again, with that wrapper, to load it."
            )
        agent.tools[name] = _WRAPPERS[wrapper["kind"]](agent.tools[name])
    for role, model in _models_of(agent).items():
        was = saved.get("models", {}).get(role)
        if was and was["name"] == name_of(model) and not _has_users_profile(model):
            setattr(agent, role, ProfiledModel(model, Profile.from_dict(was["profile"])))
    for name, member in _plain_staff(agent).items():
        rewrap(member, saved.get("managed_agents", {}).get(name, {}), argument="managed_agents")


def _bare_tool(tool: Tool) -> Tool:
    """Under `@tool` the wrapper is a decorator, which smolagents leaves out of the source by itself."""
    wrapper = wrapper_of(tool)
    return wrapper.inner if wrapper and isinstance(wrapper.inner, Tool) else tool


def _has_users_profile(model: Any) -> bool:
    if isinstance(model, ProfiledModel):
        return True
    inner = innermost(model)
    return profile_of(model) != (inner.profile if isinstance(inner, LocalModel) else DEFAULT)  # It saves its own.


def _models_of(agent: MultiStepAgent) -> dict[str, Any]:
    return {role: model for role in MODELS if (model := getattr(agent, role, None))}


def _plain_staff(agent: MultiStepAgent) -> dict[str, MultiStepAgent]:
    """A managed ReflexionAgent saves its own wrappers."""
    return {name: each for name, each in agent.managed_agents.items() if not isinstance(each, Options)}
