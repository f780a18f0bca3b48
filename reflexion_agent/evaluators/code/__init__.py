"""Code checked by running it against tests, in a limited and confined child process."""

from reflexion_agent.evaluators.code.python import PythonTests
from reflexion_agent.evaluators.code.rust import RustTests

__all__ = ["PythonTests", "RustTests"]
