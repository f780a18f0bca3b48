"""Code checked by running it against tests, in a limited child process. It is not a sandbox."""

from reflexion_agent.evaluators.code.python import PythonTests
from reflexion_agent.evaluators.code.rust import RustTests

__all__ = ["PythonTests", "RustTests"]
