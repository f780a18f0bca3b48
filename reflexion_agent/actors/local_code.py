"""Two repairs to smolagents' local interpreter, without which generated code repeats effects."""

import ast
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, wraps
from typing import Any

from smolagents import local_python_executor as interpreter

from reflexion_agent.core.text import python_statements
from reflexion_agent.tools.supervision import stop_if_left_behind

# It carries out `break`, `continue` and `return` by raising these, so `except Exception` and `with` mistake them for
# errors: a loop that should stop after its first success goes round again.
_JUMPS = (interpreter.BreakException, interpreter.ContinueException, interpreter.ReturnException)
_LET_JUMPS_PASS = "try: pass\nexcept _jumps() as _jump: raise _jump"


class _JumpsAreNoErrors:
    def __init__(self, manager: AbstractContextManager[Any]) -> None:
        self._manager = manager

    def __enter__(self) -> Any:
        return self._manager.__enter__()

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> Any:
        if not isinstance(error, _JUMPS):
            return self._manager.__exit__(kind, error, traceback)
        self._manager.__exit__(None, None, None)
        return False


HELPERS: dict[str, Any] = {"_jumps": lambda: _JUMPS, "_jumps_are_no_errors": _JumpsAreNoErrors}
"""The names that `with_jumps_mended` uses."""


def with_jumps_mended(code: str) -> str:
    """The code itself, unless it jumps out of a `try` or a `with`."""
    module = ast.Module(python_statements(code), type_ignores=[])
    blocks = [node for node in ast.walk(module) if isinstance(node, ast.Try | ast.With) and _jumps_out(node)]
    for block in blocks:
        if isinstance(block, ast.With):
            for item in block.items:
                item.context_expr = ast.Call(ast.Name("_jumps_are_no_errors"), [item.context_expr], [])
        elif block.handlers:
            block.handlers.insert(0, ast.parse(_LET_JUMPS_PASS).body[0].handlers[0])  # type: ignore[attr-defined]
    return ast.unparse(module) if blocks else code


def _jumps_out(block: ast.Try | ast.With) -> bool:
    inside = (node for statement in block.body for node in ast.walk(statement))
    return any(isinstance(node, ast.Break | ast.Continue | ast.Return) for node in inside)


@cache
def stop_code_that_is_left_behind() -> None:
    """From now on, interpreted code that nobody waits for ends at its next operation.

    The interpreter has no hook for this, so the function that it calls for every operation is replaced. That waits
    until it is needed, and changes nothing for code that is still awaited.
    """
    evaluate: Callable[..., Any] = interpreter.evaluate_ast

    @wraps(evaluate)
    def evaluate_unless_left_behind(*args: Any, **kwargs: Any) -> Any:
        stop_if_left_behind()
        result = evaluate(*args, **kwargs)
        stop_if_left_behind()
        return result

    interpreter.evaluate_ast = evaluate_unless_left_behind
