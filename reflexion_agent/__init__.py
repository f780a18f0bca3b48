"""A smolagents CodeAgent that checks its answer, reflects on what went wrong, and tries again."""

from typing import TYPE_CHECKING

from reflexion_agent.support.env_files import prepare_imports as _prepare_imports
from reflexion_agent.support.importing import imported as _imported

_prepare_imports()

# Each name is imported at its first use, so that `reflexion --help` need not wait for smolagents.
if TYPE_CHECKING:
    from reflexion_agent.agent import ReflexionAgent as ReflexionAgent
    from reflexion_agent.choosing import choose_model as choose_model
    from reflexion_agent.core.budget import Budget as Budget
    from reflexion_agent.core.errors import ModelError as ModelError
    from reflexion_agent.core.profiles import Profile as Profile
    from reflexion_agent.core.results import ReflexionResult as ReflexionResult
    from reflexion_agent.core.verdicts import Finding as Finding
    from reflexion_agent.core.verdicts import Verdict as Verdict
    from reflexion_agent.evaluators.protocol import Context as Context
    from reflexion_agent.models import CachedModel as CachedModel
    from reflexion_agent.reflexion import Reflexion as Reflexion
    from reflexion_agent.report.terminal import show_event as show_event
    from reflexion_agent.report.terminal import show_result as show_result
    from reflexion_agent.running.many import map_tasks as map_tasks
    from reflexion_agent.small import LocalModel as LocalModel
    from reflexion_agent.strategies.base import Strategy as Strategy
    from reflexion_agent.tools.scope import current_trial as current_trial
else:
    _MODULES = {
        "Budget": "core.budget",
        "CachedModel": "models",
        "Context": "evaluators.protocol",
        "Finding": "core.verdicts",
        "LocalModel": "small",
        "ModelError": "core.errors",
        "Profile": "core.profiles",
        "Reflexion": "reflexion",
        "ReflexionAgent": "agent",
        "ReflexionResult": "core.results",
        "Strategy": "strategies.base",
        "Verdict": "core.verdicts",
        "choose_model": "choosing",
        "current_trial": "tools.scope",
        "map_tasks": "running.many",
        "show_event": "report.terminal",
        "show_result": "report.terminal",
    }
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _imported(f"{__name__}.{_MODULES[name]}", name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
