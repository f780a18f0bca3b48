"""The way of one call to its tool: recorded, ruled on, checked, and only then made."""

import asyncio
import functools
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePath
from types import CoroutineType, GeneratorType
from typing import Any

from smolagents import MultiStepAgent, Tool

from reflexion_agent.core.seams import Hook
from reflexion_agent.core.text import as_text
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.support.equality import key_of
from reflexion_agent.support.identity import built_with, digest
from reflexion_agent.support.redaction import REDACTED, redact, redact_data
from reflexion_agent.support.supervision import off_the_clock
from reflexion_agent.tools.checks import ArgumentCheck, enforce
from reflexion_agent.tools.ledger import Call, Kind, NotMade
from reflexion_agent.tools.mcp import McpTool, read_by_spec
from reflexion_agent.tools.parameters import FunctionParameters, ToolParameters
from reflexion_agent.tools.scope import AttemptScope, current_scope, may_be_an_actors_thread

AGAIN = "again"

# By name, since loading a saved agent makes these classes anew, in a module that it calls "dynamic_tool".
_SMOLAGENTS_READ_ONLY = {
    "ApiWebSearchTool",
    "DuckDuckGoSearchTool",
    "FinalAnswerTool",
    "GoogleSearchTool",
    "PythonInterpreterTool",
    "SpeechToTextTool",
    "UserInputTool",
    "VisitWebpageTool",
    "WebSearchTool",
    "WikipediaSearchTool",
}
_KEEPS_RESULTS = ("reused", "once", "deferred")


@dataclass(eq=False)
class Guard:
    inner: Callable[..., Any]
    declared: Kind | None = None
    key: Callable[..., object] | None = None
    checks: tuple[ArgumentCheck, ...] = ()
    given_as: str = ""
    """The name by which the actor knows a function that came as an input."""

    def __post_init__(self) -> None:
        self.inner = inner = read_by_spec(self.inner)
        self.name, self.identity = (self.given_as, self.given_as) if self.given_as else _names_of(inner)
        self.kind = self.declared or _kind_by_nature(inner)
        self.parameters = ToolParameters(inner) if isinstance(inner, Tool) else FunctionParameters(inner)

    def kind_in(self, scope: AttemptScope) -> Kind:
        if self.kind == "files_only" and not any(each.ledger.has_workspace for each in scope.chain):
            return "undeclared"
        return self.kind

    def is_held_in(self, scope: AttemptScope) -> bool:
        was_called = any(each.ledger.was_called_earlier(self.name) for each in scope.chain)
        return was_called and self.kind_in(scope) == "undeclared"

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with self._admitted(args, kwargs) as (call, scope):
            self._check(call, scope)
            with self._guarded(call, scope):
                if not call.settled:
                    with reaching_tool(call):
                        call.settle(self._lasting(self.inner(*args, **kwargs)))
        return call.result

    async def call_async(self, *args: Any, **kwargs: Any) -> Any:
        with self._admitted(args, kwargs) as (call, scope):
            if self.checks:  # They may wait for this very event loop.
                await asyncio.to_thread(self._check, call, scope)
            with self._guarded(call, scope):
                if not call.settled:
                    with reaching_tool(call):
                        call.settle(await self.inner(*args, **kwargs))
        return call.result

    def _call_for(self, arguments: dict[str, Any], kind: Kind) -> Call:
        key = key_of([kind, self.identity, self.parameters.telling(arguments)]) if kind in _KEEPS_RESULTS else None
        call = Call(self.name, arguments, kind, self.identity, key or uuid.uuid4().hex, group_is_users=bool(self.key))
        if kind not in ("reused", "deferred"):
            call.group = self._group_of(arguments)
        return call

    def _group_of(self, arguments: dict[str, Any]) -> str:
        key = self.key and self.key(**self.parameters.spread(arguments))
        if group := key_of([self.identity, key]):
            return group
        raise TypeError(f"The key of {self.name} must be plain data, such as an id, and not a {type(key).__name__}.")

    @contextmanager
    def _admitted(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[tuple[Call, AttemptScope | None]]:
        """The call, on record for as long as the body lasts, and settled if the run has its result already."""
        again = AGAIN not in self.parameters.names and kwargs.pop(AGAIN, False) is True
        scope = current_scope()
        if scope is None:
            self._refuse_a_stray_thread()
            yield Call(self.name, self.parameters.named(args, kwargs), self.kind), None
            return
        try:
            call = self._call_for(self.parameters.named(args, kwargs), self.kind_in(scope))
        except Exception:
            as_given = {f"argument {place}": each for place, each in enumerate(args, 1)} | kwargs
            with scope.recording(Call(self.name, as_given, self.kind)):
                raise
        call.again = again
        with scope.recording(call):
            self._refuse_a_namesake(scope)
            _refuse_a_hidden_key(call, scope)
            for each in scope.chain:  # A run inside another run's tool obeys both.
                if not call.settled:
                    each.ledger.rule_on(call)
            yield call, scope

    def _check(self, call: Call, scope: AttemptScope | None) -> None:
        if not self.checks or call.settled:
            return
        given = self.parameters.spread(call.arguments)
        context = scope.context() if scope else Context()
        made = tuple(each for each in scope.calls if each is not call.as_begun) if scope else ()
        with off_the_clock():
            enforce(self.checks, self.name, given, replace(context, tool_calls=made, memo={}))

    @contextmanager
    def _guarded(self, call: Call, scope: AttemptScope | None) -> Iterator[None]:
        chain = scope.chain if scope else []
        with ExitStack() as stack:
            for each in chain:
                if not call.settled:
                    stack.enter_context(each.ledger.guarding(call, self))
            if call.kind == "once" and not call.settled:
                for hook in (hook for each in chain for hook in each.hooks):
                    stack.enter_context(hook.during_lasting_call())
            yield

    def _lasting(self, result: Any) -> Any:
        if self.kind in _KEEPS_RESULTS and current_scope() and isinstance(result, CoroutineType | GeneratorType):
            result.close()
            raise TypeError(
                f"{self.name} returned a {type(result).__name__}, which can be used only once. "
                f"Give {self.kind}() a function that awaits it, or makes a list of it."
            )
        return result

    def _refuse_a_stray_thread(self) -> None:
        if self.kind in ("undeclared", "once", "deferred") and may_be_an_actors_thread():
            raise RuntimeError(
                f"{self.name} was not called, because this thread belongs to no attempt, and the call could be made "
                "twice. In an actor, run a thread's work with contextvars.copy_context().run, or declare the tool "
                "read_only() if it has no effects. Elsewhere, call the tool without its wrapper."
            )

    def _refuse_a_namesake(self, scope: AttemptScope) -> None:
        """Only a name is the same in every trial and process, so two functions with one would share their calls."""
        if self.kind not in _KEEPS_RESULTS:
            return
        name, owner = (self.kind, self.identity), getattr(self.inner, "__self__", None)
        held = _traits_of(self.inner) if isinstance(self.inner, Tool) else self.inner
        # A function may be defined anew in each trial, but a method of another object is another tool.
        if scope.wrapped.setdefault(name, held) != held or scope.ledger.bound_to.setdefault(name, owner) is not owner:
            raise ValueError(
                f"{self.kind}() holds two different tools named {self.name}, and cannot tell their calls apart. "
                "Give each a name of its own."
            )


def _refuse_a_hidden_key(call: Call, scope: AttemptScope) -> None:
    """The actor was shown a mark in the key's place. Written back, that would destroy the key."""
    if scope.ledger.has_hidden_a_key and call.as_begun.effect != "none" and REDACTED in as_text(call.arguments):
        raise ValueError(
            f"{call.name} was not called, because {REDACTED} stands for a key that you cannot see. "
            "Change the text in code, without typing that part again."
        )


@contextmanager
def reaching_tool(call: Call) -> Iterator[None]:
    """Spans the tool's own work. Keys are removed from its error here, and from its result wherever that is shown."""
    call.reached_tool = True
    try:
        yield
    except Exception as error:
        if isinstance(error, NotMade):
            error.call = error.call or call
        error.args = redact_data(error.args)
        if (message := redact(str(error))) != str(error):
            raise RuntimeError(f"{type(error).__name__}: {message}") from None
        raise


def _traits_of(tool: Tool) -> object:
    return tool.description, {name: each for name, each in built_with(tool).items() if isinstance(each, str | PurePath)}


def _kind_by_nature(tool: object) -> Kind:
    if isinstance(tool, Hook):
        return "reset"
    is_smolagents_own = any(
        each.__name__ in _SMOLAGENTS_READ_ONLY and each.__module__ in ("smolagents.default_tools", "dynamic_tool")
        for each in type(tool).__mro__
    )
    # Asking a managed agent does nothing by itself. Its tools are watched in their turn.
    if is_smolagents_own or isinstance(tool, MultiStepAgent) or (isinstance(tool, McpTool) and tool.is_read_only):
        return "read_only"
    return "undeclared"


def _names_of(tool: Any) -> tuple[str, str]:
    """The name to show, and one that tells it from other tools in any process."""
    if isinstance(tool, functools.partial):
        name, identity = _names_of(tool.func)
        fixed = [each for each in (*tool.args, *tool.keywords.values()) if isinstance(each, str | int | float)]
        return name, f"{identity} {digest(fixed)}"
    name = str(getattr(tool, "name", None) or getattr(tool, "__name__", type(tool).__name__))
    identity = str(getattr(tool, "__qualname__", name))
    return name, f"{identity} {tool.__code__.co_firstlineno}" if name == "<lambda>" else identity
