"""smolagents saves only bare tools and models. So their wrappers are noted, taken off, and put on again at loading."""

from copy import copy
from dataclasses import asdict
from typing import Any, TypeVar

from smolagents import CodeAgent, MultiStepAgent

from reflexion_agent.arguments import Options
from reflexion_agent.core.profiles import DEFAULT, Profile, profile_of
from reflexion_agent.models.profiled import ProfiledModel
from reflexion_agent.models.wrapper import innermost, name_of
from reflexion_agent.saving.models import holds_credential, savable
from reflexion_agent.small import LocalModel
from reflexion_agent.tools import deferred, files_only, once, read_only, recorded, reused
from reflexion_agent.tools.wrappers import guard_of
from reflexion_agent.tools.wrappers import unwrapped as bare_tool

Agent = TypeVar("Agent", bound=MultiStepAgent)

MODELS = ("model", "judge_model", "reflection_model", "escalate_to")
_WRAPPERS: dict[str, Any] = {each.__name__: each for each in (deferred, files_only, once, read_only, recorded, reused)}


def unwrapped(agent: Agent) -> Agent:
    """A shallow copy that smolagents can save."""
    bare = copy(agent)
    bare.tools = {name: bare_tool(tool) for name, tool in agent.tools.items()}
    bare.managed_agents = agent.managed_agents | {name: unwrapped(each) for name, each in _plain_staff(agent).items()}
    for role, model in _models_of(agent).items():
        setattr(bare, role, savable(model.wrapped if isinstance(model, ProfiledModel) else model))
    if isinstance(bare, CodeAgent):  # A remote executor also finds its key in the environment.
        settings = bare.executor_kwargs
        bare.executor_kwargs = {name: value for name, value in settings.items() if not holds_credential(value, name)}
    return bare


def export_wrappers(agent: MultiStepAgent) -> dict[str, Any]:
    return {
        "tools": {
            name: {"kind": guard.declared, "has_key": guard.key is not None, "has_checks": bool(guard.checks)}
            for name, tool in agent.tools.items()
            if (guard := guard_of(tool))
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
        guard = guard_of(agent.tools.get(name))
        if name not in agent.tools or (guard and (guard.checks or not wrapper.get("has_checks"))):
            continue
        if wrapper["has_key"] or wrapper.get("has_checks"):
            unsaved = "once() with a key" if wrapper["has_key"] else "checked()"
            raise ValueError(
                f"The tool {name} was wrapped in {unsaved}, which cannot be saved. "
                f"Pass {argument}= again, with that wrapper, to load it."
            )
        agent.tools[name] = _WRAPPERS[wrapper["kind"]](agent.tools[name])
    for role, model in _models_of(agent).items():
        was = saved.get("models", {}).get(role)
        if was and was["name"] == name_of(model) and not _has_users_profile(model):
            setattr(agent, role, ProfiledModel(model, Profile.from_dict(was["profile"])))
    for name, member in _plain_staff(agent).items():
        rewrap(member, saved.get("managed_agents", {}).get(name, {}), argument="managed_agents")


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
