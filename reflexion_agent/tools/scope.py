"""The attempt under way, as its tools and its actor see it."""

import logging
import threading
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.seams import Brief, Hook
from reflexion_agent.core.usage import Usage
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.wrapper import name_of
from reflexion_agent.support.redaction import redact_data
from reflexion_agent.support.supervision import Leash, Watch, on_leash, stop_if_left_behind
from reflexion_agent.tools.ledger import Call, EffectLedger

logger = logging.getLogger(__name__)

_scope: ContextVar["AttemptScope | None"] = ContextVar("reflexion_scope", default=None)
_live: weakref.WeakSet["AttemptScope"] = weakref.WeakSet()
in_a_run = ContextVar("reflexion_in_a_run", default=False)


@dataclass(eq=False)
class AttemptScope:
    brief: Brief
    ledger: EffectLedger
    watch: Watch
    hooks: Sequence[Hook]
    context: Callable[[], Context]
    """What the checks of a call's arguments may know."""
    outer: "AttemptScope | None" = field(default_factory=_scope.get)
    """The attempt in whose tool or managed agent this run takes place."""
    calls: list[ToolCall] = field(default_factory=list)
    wrapped: dict[tuple[str, str], object] = field(default_factory=dict)
    """What each wrapper that it has called holds, by kind and name."""
    model_id: str = ""
    """That of the model which the actor has taken."""
    _leash: Leash = field(default_factory=Leash)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @contextmanager
    def entered(self) -> Iterator[None]:
        _live.add(self)
        try:
            with self.joined():
                yield
        finally:
            self._leash.is_dropped = True
            _live.discard(self)

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Makes this thread's work a part of the attempt."""
        token = _scope.set(self)
        try:
            with on_leash(self._leash):
                yield
        finally:
            _scope.reset(token)

    @property
    def chain(self) -> list["AttemptScope"]:
        return [self, *(self.outer.chain if self.outer else ())]

    @contextmanager
    def recording(self, call: Call) -> Iterator[None]:
        """Listed as it begins, so that a call which never returns is on record too."""
        stop_if_left_behind()
        places = [(scope, scope.add(call.as_begun)) for scope in self.chain]
        failure = None
        try:
            yield
        except BaseException as error:
            failure = error
            raise
        finally:
            ended = call.as_ended(failure)
            for scope, place in places:
                scope.calls[place] = ended
                scope.ledger.has_hidden_a_key |= redact_data(call.result) is not call.result
            stop_if_left_behind()

    def ask_user_to_declare(self, name: str) -> None:
        """For a held tool whose caller cannot pass `again=True`. The user is told once in a run."""
        told = self.chain[-1].ledger.named_to_user
        if name not in told:
            told.add(name)
            logger.warning(
                "%s is held in later trials, since it may have effects, and this actor cannot ask to call it again. "
                "If it only reads, pass read_only(%s). If it does have effects, pass once(%s).",
                *[name] * 3,
            )

    def add(self, call: ToolCall) -> int:
        with self._lock:
            self.calls.append(call)
            return len(self.calls) - 1


def current_scope() -> AttemptScope | None:
    return _scope.get()


def scope_of_attempt() -> AttemptScope:
    if scope := _scope.get():
        return scope
    raise RuntimeError("No attempt is under way here. This works only in the actor's own thread or task.")


def may_be_an_actors_thread() -> bool:
    """For code outside any scope. Python does not say who started a thread, so any but these two kinds may be."""
    return bool(_live) and not in_a_run.get() and threading.current_thread() is not threading.main_thread()


class CurrentTrial:
    """How a function that acts learns more of its trial, and reports what it used."""

    def __init__(self, scope: AttemptScope) -> None:
        self._scope = scope
        self.number = scope.brief.trial
        self.sampling = dict(scope.brief.sampling)
        self.images = scope.brief.images

    @property
    def model(self) -> Any:
        """The run's model, or the stronger one once the run has escalated. Its calls are retried and counted."""
        brief = self._scope.brief
        model = brief.models.actor(brief.trial, brief.model)
        self._scope.model_id = name_of(model)
        return model

    def add_usage(self, input_tokens: int, output_tokens: int, *, calls: int = 1, dollars: float | None = None) -> None:
        usage = Usage(calls, input_tokens, output_tokens, dollars=dollars or 0.0)
        self._scope.brief.models.meter.end_call("actor", replace(usage, unpriced_calls=calls * (dollars is None)))

    def add_tool_call(
        self, name: str, arguments: Mapping[str, Any], result: Any = None, *, error: str = "", read_only: bool = False
    ) -> None:
        kind: Any = "read_only" if read_only else "recorded"
        call = Call(name, dict(arguments), kind, key=uuid.uuid4().hex, group=name, reached_tool=True, result=result)
        self._scope.add(self._scope.ledger.note_made(call, error))


def current_trial() -> CurrentTrial:
    return CurrentTrial(scope_of_attempt())
