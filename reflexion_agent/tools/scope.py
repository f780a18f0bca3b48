"""The attempt under way, as its tools and its actor see it."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.seams import Brief, Hook
from reflexion_agent.core.text import as_text, is_json
from reflexion_agent.core.usage import Usage
from reflexion_agent.support.waiting import in_background, outcome_of
from reflexion_agent.tools.ledger import UNFINISHED_CALL, Call, Ledger, Watch

T = TypeVar("T")

_scope: ContextVar["Scope | None"] = ContextVar("reflexion_scope", default=None)
_given_up: ContextVar[tuple[threading.Event, ...]] = ContextVar("reflexion_given_up", default=())
_live: set["Scope"] = set()


class LeftBehind(BaseException):
    """Ends work that nobody waits for any more, before it does anything else. No `except Exception` stops it."""


@dataclass(eq=False)
class Scope:
    brief: Brief
    ledger: Ledger
    watch: Watch
    hooks: Sequence[Hook]
    outer: "Scope | None" = field(default_factory=_scope.get)
    """The attempt in whose tool or managed agent this run takes place."""
    calls: list[ToolCall] = field(default_factory=list)
    wrapped: dict[tuple[str, str], object] = field(default_factory=dict)
    """What each wrapper that it has called holds, by kind and name."""
    _over: threading.Event = field(default_factory=threading.Event)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def entered(self) -> Iterator[None]:
        tokens = _scope.set(self), _given_up.set((*_given_up.get(), self._over))
        _live.add(self)
        try:
            yield
        finally:
            self._over.set()
            _live.discard(self)
            _scope.reset(tokens[0])
            _given_up.reset(tokens[1])

    @property
    def chain(self) -> list["Scope"]:
        return [self, *(self.outer.chain if self.outer else ())]

    @contextmanager
    def recording(self, call: Call) -> Iterator[None]:
        """Listed as it begins, so that a call which never returns is on record too."""
        stop_if_left_behind()
        call.record = begun = ToolCall(call.name, as_data(call.arguments), error=UNFINISHED_CALL)
        call.is_left_behind = partial(_any_is_set, _given_up.get())
        places = [(scope, scope.add(begun)) for scope in self.chain]
        try:
            yield
            ended = replace(begun, result=as_plain(call.result), error="")
        except Exception as error:
            ended = replace(begun, error=f"{type(error).__name__}: {error}")
            raise
        except BaseException:
            ended = begun
            raise
        finally:
            for scope, place in places:
                scope.calls[place] = ended
            stop_if_left_behind()

    def add(self, call: ToolCall) -> int:
        with self._lock:
            self.calls.append(call)
            return len(self.calls) - 1


def current_scope() -> Scope | None:
    return _scope.get()


def scope_of_attempt() -> Scope:
    if scope := _scope.get():
        return scope
    raise RuntimeError("No attempt is under way here. This works only in the actor's own thread or task.")


def attempts_are_under_way() -> bool:
    return bool(_live)


def stop_if_left_behind() -> None:
    if _any_is_set(_given_up.get()):
        raise LeftBehind


def _any_is_set(events: Iterable[threading.Event]) -> bool:
    return any(event.is_set() for event in events)


def supervised(work: Callable[[], T], watch: Watch, seconds: float | None = None) -> T:
    """Do the work in a thread, and leave it behind if the run is stopped or the seconds are over."""
    given_up = threading.Event()

    def run() -> T:
        _given_up.set((*_given_up.get(), given_up))
        return work()

    def check() -> None:
        stop_if_left_behind()
        watch.check()

    try:
        return outcome_of(in_background(run), check, seconds)
    except BaseException:
        given_up.set()
        raise


def as_plain(value: Any) -> Any:
    return json.loads(json.dumps(value)) if is_json(value) else as_text(value)


def as_data(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {str(name): as_plain(value) for name, value in arguments.items()}


class CurrentTrial:
    """How a function that acts learns more of its trial, and reports what it used."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.number = scope.brief.trial
        self.sampling = dict(scope.brief.sampling)
        self.images = scope.brief.images

    def add_usage(self, input_tokens: int, output_tokens: int, *, calls: int = 1, dollars: float | None = None) -> None:
        usage = Usage(calls, input_tokens, output_tokens, dollars=dollars or 0.0)
        self._scope.brief.models.meter.end_call("actor", replace(usage, unpriced_calls=calls * (dollars is None)))

    def add_tool_call(self, name: str, arguments: Mapping[str, Any], result: Any = None, *, error: str = "") -> None:
        self._scope.add(ToolCall(name, as_data(arguments), as_plain(result), error))


def current_trial() -> CurrentTrial:
    return CurrentTrial(scope_of_attempt())
