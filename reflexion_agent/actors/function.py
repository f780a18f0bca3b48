"""A function as an actor: `actor(task, guidance) -> answer`, plain or async."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from reflexion_agent.core.attempts import Attempt, Category, Step, snapshot
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.seams import Actor, Brief
from reflexion_agent.prompts import render
from reflexion_agent.support.redaction import redact
from reflexion_agent.support.supervision import supervised
from reflexion_agent.tools.ledger import Held
from reflexion_agent.tools.scope import scope_of_attempt

_CATEGORIES: dict[type[Exception], Category] = {
    SyntaxError: "syntax_error",
    NameError: "name_error",
    LookupError: "index_key_error",
    TypeError: "type_value_error",
    ValueError: "type_value_error",
    AttributeError: "type_value_error",
    TimeoutError: "timeout_error",
}


class FunctionActor(Actor):
    """It keeps nothing between attempts, so it serves any number of runs at once."""

    def __init__(self, function: Callable[..., Any], inputs: dict[str, Any] | None = None) -> None:
        try:
            inspect.signature(function).bind("task", "guidance", **(inputs or {}))
        except TypeError as error:
            raise TypeError(
                f"The actor must take (task, guidance), and any additional_args by name: {error}."
            ) from None
        self._function = function

    @property
    def tools(self) -> Sequence[object]:
        return _referred_to_by(self._function)

    def attempt(self, brief: Brief) -> Attempt:
        brief.models.meter.check()
        scope = scope_of_attempt()
        guidance = render("actor.for_a_function", requirements=brief.requirements, guidance=brief.guidance)
        act = partial(self._function, brief.task, guidance, **(brief.additional_args or {}))
        may_hang = scope.watch.leaves_behind and not inspect.iscoroutinefunction(self._function)
        try:
            answer = supervised(act, scope.watch) if may_hang else act()
            return Attempt(snapshot(scope.watch.wait(answer) if inspect.isawaitable(answer) else answer))
        except (ModelError, RunStopped):
            raise
        except Exception as error:
            cause = redact(f"{type(error).__name__}: {error}")
            tool = next((call.name for call in scope.calls if call.error == cause), None)
            if tool and isinstance(error, Held):
                scope.ask_user_to_declare(tool)
            step = Step("", error=cause, category="tool_error" if tool else _category_of(error))
            return Attempt(None, (step,), crashed=True)


def _category_of(error: Exception) -> Category:
    return next((name for kind, name in _CATEGORIES.items() if isinstance(error, kind)), "runtime_error")


def _referred_to_by(function: Any) -> list[object]:
    if isinstance(function, partial):
        return [*function.args, *function.keywords.values(), *_referred_to_by(function.func)]
    found = list(getattr(getattr(function, "__self__", function), "__dict__", {}).values())
    with suppress(TypeError, ValueError):
        variables = inspect.getclosurevars(function)
        found += [*variables.nonlocals.values(), *variables.globals.values()]
    return found
