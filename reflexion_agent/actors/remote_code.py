"""Learning what the tools in a remote executor were given and returned. What code prints may be its own invention."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from reflexion_agent.support.redaction import redact
from reflexion_agent.tools.scope import AttemptScope, CurrentTrial

logger = logging.getLogger(__name__)

# This runs in the sandbox, where a tool is an object with a `forward` method.
_WATCH = """
def _reflexion_watch(name, tool, calls):
    import copy, json

    def forward(*args, **kwargs):
        result, error = None, ""
        try:
            result = tool(*args, **kwargs)
            return result
        except BaseException as raised:
            error = f"{type(raised).__name__}: {raised}"
            raise
        finally:
            try:
                calls.append(json.dumps([name, args, kwargs, result, error], default=str))
            except (TypeError, ValueError):
                calls.append(json.dumps([name, args, kwargs, str(result), error], default=str, skipkeys=True))

    watched = copy.copy(tool)
    watched.forward = forward
    return watched

_reflexion_calls = []
"""
_REPORT = "print('[' + ','.join(_reflexion_calls) + ']')\n_reflexion_calls.clear()"


def watch_tools(executor: Any, tools: Mapping[str, Any]) -> None:
    """Call this after the tools have been sent."""
    if watching := [f"{name} = _reflexion_watch({name!r}, {name}, _reflexion_calls)" for name in _named(tools)]:
        with suppress(Exception):  # An executor may run only a part of Python. Each step then warns.
            executor(_WATCH + "\n".join(watching))


def run_watched(executor: Any, tools: Mapping[str, Any], scope: AttemptScope, code: str) -> Any:
    try:
        return executor(code)
    finally:
        for name, args, kwargs, result, error in _calls_made(executor) if _named(tools) else ():
            arguments = dict(zip(tools[name].inputs, args, strict=False)) | kwargs
            CurrentTrial(scope).add_tool_call(name, arguments, result, error=error, read_only=True)


def _calls_made(executor: Any) -> Any:
    try:
        return json.loads(executor(_REPORT).logs.replace("\n", ""))  # A sandbox may break up a long line.
    except Exception as error:  # The step's own result or error must not be lost.
        logger.warning(
            "The sandbox did not report a step's tool calls, so checks cannot see them: %s", redact(str(error))
        )
        return ()


def _named(tools: Mapping[str, Any]) -> list[str]:
    return [name for name in tools if name != "final_answer"]
