"""Repairs to smolagents' local interpreter, without which generated code repeats effects or shows half a key."""

import ast
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any

from smolagents import local_python_executor as interpreter
from smolagents.utils import truncate_content

from reflexion_agent.core.text import python_statements
from reflexion_agent.support.redaction import redact, redact_data
from reflexion_agent.support.supervision import stop_if_left_behind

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
"""The names that mended code uses."""


def run_mended(executor: interpreter.LocalPythonExecutor, code: str, max_printed: int) -> interpreter.CodeOutput:
    """For an executor whose own limit on printing is lifted: a key must be removed before the text is cut."""
    try:
        done = executor(_with_jumps_mended(code))
    finally:
        stop_if_left_behind()
        printed: Any = executor.state.get("_print_outputs")  # After an error, the agent looks here.
        if printed:
            printed.value = truncate_content(redact(printed.value), max_printed)
    return replace(done, output=redact_data(done.output), logs=truncate_content(redact(done.logs), max_printed))


def _with_jumps_mended(code: str) -> str:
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


class _PoolWithContext(ThreadPoolExecutor):
    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return super().submit(copy_context().run, partial(function, *args, **kwargs))


def carry_context_into_steps() -> None:
    """A plain CodeAgent runs each step in a new thread. In an actor or a tool, that is part of the attempt."""
    vars(interpreter)["ThreadPoolExecutor"] = _PoolWithContext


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
