"""Ready-made checks of an answer."""

from reflexion_agent.evaluators.code import PythonTests, RustTests
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.critic import Critic
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.grounded import Grounded
from reflexion_agent.evaluators.panel import Panel
from reflexion_agent.evaluators.schema import Schema

__all__ = [
    "Check",
    "Criteria",
    "Critic",
    "Grounded",
    "Panel",
    "PythonTests",
    "RustTests",
    "Schema",
]
