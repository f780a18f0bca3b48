"""`recorded`, `reused`, `once` and `deferred`."""

import functools
import inspect
import logging
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from types import CoroutineType, GeneratorType
from typing import Any, TypeVar, cast

from smolagents import Tool

from reflexion_agent.support.identity import digest
from reflexion_agent.tools.ledger import Call, Kind
from reflexion_agent.tools.scope import Scope, attempts_are_under_way, current_scope

logger = logging.getLogger(__name__)

Wrappable = TypeVar("Wrappable", bound=Callable[..., Any])
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
deferred_tools: weakref.WeakSet["Wrapper"] = weakref.WeakSet()


def recorded(tool: Wrappable) -> Wrappable:
    """List its calls in the trial's record. The tools of a smolagents agent need no wrapper for that."""
    return _wrap(tool, "recorded")


def reused(tool: Wrappable) -> Wrappable:
    """For slow or paid look-ups: within a run, equal arguments get the first result again. Errors are not kept."""
    return _wrap(tool, "reused")


def once(tool: Wrappable, key: Callable[..., object] | None = None) -> Wrappable:
    """For a charge or a booking: what an earlier trial did is not done again.

    Equal arguments get the first result, and others an error. `key(**arguments)` tells truly different calls apart.
    """
    if key is not None and not callable(key):
        raise TypeError(f"key must be a function of the tool's arguments, not {key!r}.")
    return _wrap(tool, "once", key)


def deferred(tool: Wrappable) -> Wrappable:
    """For a mail or a post: calls are queued, and only the passing trial's are made, after its verdict."""
    return _wrap(tool, "deferred")


class Wrapper:
    def __init__(self, inner: Callable[..., Any], kind: Kind, key: Callable[..., object] | None = None) -> None:
        self.inner, self.kind, self.key = inner, kind, key
        self.name, self.identity = _names_of(inner)
        self._signature = _signature_of(inner)

    def call_for(self, arguments: dict[str, Any]) -> Call:
        told_apart = {name: _contents(value) for name, value in arguments.items()}
        key = digest([self.kind, self.identity, told_apart]) if self.kind != "recorded" else ""
        call = Call(self.name, arguments, self.kind, self.identity, key, group_is_users=self.key is not None)
        if self.kind == "once":
            call.group = digest([self.identity, self.key and _contents(self.key(**self._for_key(arguments)))])
        return call

    def named(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments by name, however they were passed. Raises TypeError if the tool would not take them."""
        if isinstance(self.inner, Tool):
            return _named_for_tool(self.inner, args, kwargs)
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        unused = {each.name for each in self._signature.parameters.values() if each.kind in _VARIADIC}
        return {name: value for name, value in bound.arguments.items() if name not in unused or value}

    def call_with(self, tool: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        if isinstance(self.inner, Tool):
            return tool(**arguments)
        bound = inspect.BoundArguments(self._signature, cast(Any, arguments))
        return tool(*bound.args, **bound.kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._guarded(args, kwargs) as call:
            if not call.settled:
                result = self.inner(*args, **kwargs)
                if call.kind != "recorded" and isinstance(result, CoroutineType | GeneratorType):
                    result.close()
                    raise TypeError(
                        f"{self.name} returned a {type(result).__name__}, which can be used only once. "
                        f"Give {self.kind}() a function that awaits it, or makes a list of it."
                    )
                call.settle(result)
        return call.result

    async def call_async(self, *args: Any, **kwargs: Any) -> Any:
        with self._guarded(args, kwargs) as call:
            if not call.settled:
                call.settle(await self.inner(*args, **kwargs))
        return call.result

    @contextmanager
    def _guarded(self, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> Iterator[Call]:
        scope = current_scope()
        if scope is None:
            if self.kind in ("once", "deferred") and attempts_are_under_way():
                logger.warning(
                    "%s was called outside any attempt, so %s() cannot hold it back. If an actor starts a thread of "
                    "its own, run the thread's work with contextvars.copy_context().run.",
                    self.name,
                    self.kind,
                )
            yield Call(self.name, {})
            return
        with ExitStack() as stack:
            try:
                call = self.call_for(self.named(args, kwargs))
            except TypeError:
                call = Call(self.name, {f"argument {place}": each for place, each in enumerate(args, 1)} | dict(kwargs))
                if self.kind != "recorded":  # Otherwise the tool itself says what is wrong, if anything is.
                    stack.enter_context(scope.recording(call))
                    raise
            stack.enter_context(scope.recording(call))
            self._refuse_a_namesake(scope)
            for each in scope.chain:  # A run inside another run's tool obeys both.
                if not call.settled:
                    stack.enter_context(each.ledger.guarding(call, self))
            if call.kind == "once" and not call.settled:
                for hook in (hook for each in scope.chain for hook in each.hooks):
                    stack.enter_context(hook.during_lasting_call())
            yield call

    def _refuse_a_namesake(self, scope: Scope) -> None:
        """Only a name is the same in every trial and process, so two functions with one would share their calls."""
        held = self.inner.description if isinstance(self.inner, Tool) else self.inner
        if self.kind != "recorded" and scope.wrapped.setdefault((self.kind, self.identity), held) != held:
            raise ValueError(
                f"{self.kind}() holds two different functions named {self.name}, and cannot tell their calls apart. "
                "Wrap each in a function with a name of its own."
            )

    def _for_key(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """With `**options` spread out again, and None for what a tool's caller left out."""
        if isinstance(self.inner, Tool):
            return dict.fromkeys(self.inner.inputs) | arguments
        spread: dict[str, Any] = {}
        for name, parameter in self._signature.parameters.items():
            spread |= (
                arguments.get(name, {}) if parameter.kind is parameter.VAR_KEYWORD else {name: arguments.get(name)}
            )
        return spread


class WrappedTool(Tool):
    skip_forward_signature_validation = True

    def __init__(self, wrapper: Wrapper, tool: Tool) -> None:
        self.reflexion_wrapper = wrapper
        self.name, self.description, self.inputs = tool.name, tool.description, tool.inputs
        self.output_type, self.output_schema = tool.output_type, tool.output_schema
        self.is_initialized = True

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.reflexion_wrapper(*args, **kwargs)


def wrapper_of(tool: object) -> Wrapper | None:
    """It is also found under smolagents' `@tool`, and under any decorator that uses `functools.wraps`."""
    found = (getattr(each, "reflexion_wrapper", None) for each in (tool, getattr(tool, "forward", None)))
    return next((each for each in found if isinstance(each, Wrapper)), None)


def _wrap(tool: Wrappable, kind: Kind, key: Callable[..., object] | None = None) -> Wrappable:
    if not callable(tool) or isinstance(tool, type):
        raise TypeError(f"{kind}() takes a smolagents tool or a function, not {tool!r}.")
    if other := wrapper_of(tool):
        raise TypeError(f"{other.name} is wrapped in {other.kind}() already. Choose one wrapper.")
    wrapper = Wrapper(tool, kind, key)
    if kind == "deferred":
        deferred_tools.add(wrapper)
    if isinstance(tool, Tool):
        return cast(Wrappable, WrappedTool(wrapper, tool))

    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(*args, **kwargs)

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        return await wrapper.call_async(*args, **kwargs)

    is_async = inspect.iscoroutinefunction(tool) or inspect.iscoroutinefunction(type(tool).__call__)
    function: Any = functools.wraps(tool)(awaited if is_async else plain)
    function.reflexion_wrapper = wrapper
    return cast(Wrappable, function)


def _names_of(tool: Any) -> tuple[str, str]:
    """The name to show, and one that tells it from other tools in any process."""
    if isinstance(tool, functools.partial):
        name, identity = _names_of(tool.func)
        fixed = [each for each in (*tool.args, *tool.keywords.values()) if isinstance(each, str | int | float)]
        return name, f"{identity} {digest(fixed)}"
    name = str(getattr(tool, "name", None) or getattr(tool, "__name__", type(tool).__name__))
    identity = str(getattr(tool, "__qualname__", name))
    return name, f"{identity} {tool.__code__.co_firstlineno}" if name == "<lambda>" else identity


def _signature_of(function: Any) -> inspect.Signature:
    try:
        return inspect.signature(function)
    except ValueError:  # Some built-ins have none.
        return inspect.signature(lambda *args, **kwargs: None)


def _named_for_tool(tool: Tool, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """By its inputs, since its own function may take anything, as an MCP tool's does."""
    match args:
        case (dict() as packed,) if not kwargs and set(packed) <= set(tool.inputs):  # smolagents unpacks it.
            args, kwargs = (), packed
    named = dict(zip(tool.inputs, args, strict=False)) | dict(kwargs)
    required = {name for name, spec in tool.inputs.items() if not spec.get("nullable") and "default" not in spec}
    if len(named) < len(args) + len(kwargs) or not required <= set(named) <= set(tool.inputs):
        raise TypeError(f"{tool.name} takes the arguments ({', '.join(tool.inputs)}).")
    return named


def _contents(value: Any, depth: int = 4) -> Any:
    """An object with no repr of its own is told from another by its attributes."""
    if not depth or " object at 0x" not in repr(value):
        return value
    if isinstance(value, Mapping):
        return {name: _contents(each, depth - 1) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_contents(each, depth - 1) for each in value]
    return [type(value).__name__, _contents(vars(value), depth)] if hasattr(value, "__dict__") else value
