"""Ready-made checks of an answer."""

from reflexion_agent.evaluators.code import PythonTests, RustTests
from reflexion_agent.evaluators.grounded import Grounded
from reflexion_agent.evaluators.schema import Schema

__all__ = [
    "Grounded",
    "PythonTests",
    "RustTests",
    "Schema",
]
