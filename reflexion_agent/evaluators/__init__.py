"""Ready-made checks of an answer. Each is loaded when it is first named, since most programs use few."""

from typing import TYPE_CHECKING

from reflexion_agent.support.importing import imported

__all__ = [
    "Agreement",
    "Check",
    "Command",
    "Criteria",
    "Critic",
    "Grounded",
    "Panel",
    "PythonTests",
    "RustTests",
    "Schema",
]

if TYPE_CHECKING:
    from reflexion_agent.evaluators.agreement import Agreement
    from reflexion_agent.evaluators.code import PythonTests, RustTests
    from reflexion_agent.evaluators.command import Command
    from reflexion_agent.evaluators.criteria import Criteria
    from reflexion_agent.evaluators.critic import Critic
    from reflexion_agent.evaluators.functions import Check
    from reflexion_agent.evaluators.grounded import Grounded
    from reflexion_agent.evaluators.panel import Panel
    from reflexion_agent.evaluators.schema import Schema
else:

    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"Check": "functions", "PythonTests": "code", "RustTests": "code"}.get(name, name.lower())
        return imported(f"{__name__}.{module}", name)

    def __dir__() -> list[str]:
        return __all__
