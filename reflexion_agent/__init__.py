"""A smolagents CodeAgent that checks its answer, reflects on what went wrong, and tries again."""

# ruff: noqa: E402
from reflexion_agent.support.env_files import import_smolagents as _import_smolagents

_import_smolagents()

from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.choosing import choose_model
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.profiles import Profile
from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models import CachedModel
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.report.terminal import show_event, show_result
from reflexion_agent.small import LocalModel
from reflexion_agent.strategies.base import Strategy
from reflexion_agent.tools.scope import current_trial

__all__ = [
    "Budget",
    "CachedModel",
    "Context",
    "Finding",
    "LocalModel",
    "ModelError",
    "Profile",
    "Reflexion",
    "ReflexionAgent",
    "ReflexionResult",
    "Strategy",
    "Verdict",
    "choose_model",
    "current_trial",
    "show_event",
    "show_result",
]
