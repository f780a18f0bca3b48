"""The declarations, and the tools and functions that they make."""

import functools
import inspect
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from smolagents import Tool, local_python_executor

from reflexion_agent.tools.checks import ArgumentCheck, Checks
from reflexion_agent.tools.guard import Guard
from reflexion_agent.tools.ledger import Kind
from reflexion_agent.tools.mcp import read_by_spec

Wrappable = TypeVar("Wrappable", bound=Callable[..., Any])
deferred_guards: weakref.WeakSet[Guard] = weakref.WeakSet()


def read_only(tool: Wrappable) -> Wrappable:
    """For a search or a look-up: it changes nothing, so any trial may call it."""
    return _declare(tool, "read_only")


def reused(tool: Wrappable) -> Wrappable:
    """For slow or paid look-ups: within a run, equal arguments get the first result again. Errors are not kept."""
    return _declare(tool, "reused")


def files_only(tool: Wrappable) -> Wrappable:
    """For a tool that changes nothing but files in the run's `workspace`. Those are put back, so it is not held."""
    return _declare(tool, "files_only")


def recorded(tool: Wrappable) -> Wrappable:
    """For an effect that does no harm when it is repeated: its calls are listed, and never held."""
    return _declare(tool, "recorded")


def once(tool: Wrappable, key: Callable[..., object] | None = None) -> Wrappable:
    """For a charge or a booking: what an earlier trial did is not done again.

    Equal arguments get the first result, and others an error. `key(**arguments)` tells truly different calls apart.
    """
    if key is not None and not callable(key):
        raise TypeError(f"key must be a function of the tool's arguments, not {key!r}.")
    return _declare(tool, "once", key)


def deferred(tool: Wrappable) -> Wrappable:
    """For a mail or a post: calls are queued, and only the passing trial's are made, after its verdict."""
    return _declare(tool, "deferred")


def checked(tool: Wrappable, /, **checks: Checks) -> Wrappable:
    """Each keyword names an argument, and gives its criteria or evaluators. A call that fails them is not made."""
    guard = _guard_to_build_on(tool, "checked")
    names = guard.parameters.names
    if not checks:
        raise TypeError(f"checked() needs a check, as in checked({guard.name}, body='At most 80 words.').")
    is_open = guard.parameters.takes_any_name and not isinstance(tool, Tool)
    if not is_open and (unknown := [name for name in checks if name not in names]):
        raise TypeError(f"{guard.name} has no argument {unknown[0]!r}. Its arguments are: {', '.join(names)}.")
    added = [ArgumentCheck.of(name, each) for name, each in checks.items()]
    return _wrap(tool, replace(guard, checks=(*guard.checks, *added)))


class WrappedTool(Tool):
    skip_forward_signature_validation = True

    def __init__(self, guard: Guard, bare: Tool) -> None:
        self.reflexion_guard, self.bare = guard, bare
        self.name, self.description, self.inputs = bare.name, bare.description, dict(bare.inputs)
        self.output_type, self.output_schema = bare.output_type, bare.output_schema
        self.is_initialized = True
        for check in (each for each in guard.checks if each.requirement and each.argument in self.inputs):
            spec = self.inputs[check.argument]
            self.inputs[check.argument] = {**spec, "description": f"{spec['description']} {check.requirement}"}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.reflexion_guard(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(vars(self).get("bare"), name)


def guard_of(tool: object) -> Guard | None:
    """It is also found under smolagents' `@tool`, and under any decorator that uses `functools.wraps`."""
    found = (getattr(each, "reflexion_guard", None) for each in (tool, getattr(tool, "forward", None)))
    return next((each for each in found if isinstance(each, Guard)), None)


def guard_for(tool: Callable[..., Any]) -> Guard:
    """Its own, or that of a tool that nobody has declared."""
    return guard_of(tool) or Guard(tool)


def is_function(value: object) -> bool:
    """Classes and other objects that can be called are not, since a wrapper would hide their attributes."""
    return inspect.isroutine(value) or isinstance(value, functools.partial)


def is_tool(value: object) -> bool:
    """Whether it is a smolagents tool, or a function in one of our wrappers."""
    return isinstance(value, Tool) or (is_function(value) and guard_of(value) is not None)


def guarded(value: Any, name: str = "") -> Any:
    """A tool or a function that nobody has declared, wrapped so that it can be held. Anything else is given back."""
    if not (isinstance(value, Tool) or is_function(value)) or guard_of(value):
        return value
    if getattr(value, "__module__", None) == local_python_executor.__name__:  # Generated code, whose tools are watched.
        return value
    guard = Guard(value, given_as="" if isinstance(value, Tool) else name)
    return _wrap(value, guard) if guard.kind == "undeclared" else value


def has_effects(tool: Callable[..., Any]) -> bool:
    """Whether what it does may outlast a run."""
    return guard_for(tool).kind not in ("read_only", "reused", "reset", "files_only")


def unwrapped(tool: Any) -> Any:
    return tool.bare if isinstance(tool, WrappedTool) else tool


def _declare(tool: Wrappable, kind: Kind, key: Callable[..., object] | None = None) -> Wrappable:
    guard = _guard_to_build_on(tool, kind)
    if guard.declared:
        raise TypeError(f"{guard.name} is wrapped in {guard.declared}() already. Choose one wrapper.")
    return _wrap(tool, replace(guard, declared=kind, key=key))


def _guard_to_build_on(tool: Any, wrapper: str) -> Guard:
    if not callable(tool) or isinstance(tool, type):
        raise TypeError(f"{wrapper}() takes a smolagents tool or a function, not {tool!r}.")
    guard = guard_of(tool)
    if guard and not isinstance(tool, WrappedTool):
        function = getattr(tool.forward, "__wrapped__", None) if isinstance(tool, Tool) else tool
        if getattr(function, "__wrapped__", None) is not guard.inner:  # The decorator between them would be skipped.
            raise TypeError(
                f"{guard.name} is wrapped already. Put {wrapper}() next to that wrapper, with no decorator in between."
            )
    return guard or Guard(tool)


def _wrap(tool: Wrappable, guard: Guard) -> Wrappable:
    if guard.kind == "deferred":
        deferred_guards.add(guard)
    if isinstance(tool, Tool):
        return cast(Wrappable, WrappedTool(guard, read_by_spec(unwrapped(tool))))

    def plain(*args: Any, **kwargs: Any) -> Any:
        return guard(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await guard.call_async(*args, **kwargs)

    inner = guard.inner
    is_async = inspect.iscoroutinefunction(inner) or inspect.iscoroutinefunction(type(inner).__call__)
    function: Any = functools.wraps(inner)(awaited if is_async else plain)
    function.reflexion_guard = guard
    return cast(Wrappable, function)
