"""What a run's tools have done, and so what they may still do. It is all in the run's events."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from reflexion_agent.core.attempts import QUEUED, QueuedCall, ToolCall, snapshot
from reflexion_agent.core.events import EffectNoted, Event
from reflexion_agent.core.findings import account_of_effects
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_plain
from reflexion_agent.support.identity import digest
from reflexion_agent.support.redaction import redact, redact_data
from reflexion_agent.support.supervision import left_behind_test

Kind = Literal["undeclared", "read_only", "reused", "reset", "files_only", "recorded", "once", "deferred"]

NEVER_RETURNED = "It began and never returned, so nobody knows whether it took effect."
MAX_REFUSAL_CHARS = 4_000


class NotMade(Exception):
    """Raise this in a tool that has done nothing yet. After any other exception, the call may have taken effect."""

    call: "Call | None" = None
    """The call that it speaks for. Another tool, which made that call, may well have done something."""


class AlreadyDone(RuntimeError):
    """A tool was asked to do again what it has done, or may have done."""


class Held(AlreadyDone):
    """The same for an undeclared tool, whose caller may insist."""


@dataclass(eq=False)
class Call:
    """One call on its way to a tool."""

    name: str
    arguments: dict[str, Any]
    kind: Kind
    tool: str = ""
    """The name by which its tool is found again."""
    key: str = ""
    """The same for calls that one result answers."""
    group: str = ""
    """The same for calls that hold each other back."""
    group_is_users: bool = False
    again: bool = False
    """Whether the actor insists, should the call be held."""
    is_left_behind: Callable[[], bool] = field(default_factory=left_behind_test)
    reached_tool: bool = False
    result: Any = None
    settled: bool = False
    """Whether it has its result, from the tool or in place of the tool's."""

    def __post_init__(self) -> None:
        plain = {str(name): as_plain(value) for name, value in self.arguments.items()}
        self.as_begun = ToolCall(self.name, redact_data(plain), error=NEVER_RETURNED, effect=self._effect)

    def settle(self, result: Any) -> None:
        self.result, self.settled = result, True

    def as_ended(self, error: BaseException | None = None) -> ToolCall:
        """Its record, once it has a result or this error."""
        if error is None:
            ended = replace(self.as_begun, result=redact_data(as_plain(self.result)), error="")
        elif isinstance(error, Exception):
            ended = replace(self.as_begun, error=redact(f"{type(error).__name__}: {error}"))
        else:
            ended = self.as_begun
        return ended if self.may_have_happened(error) else replace(ended, effect="none")

    def may_have_happened(self, error: BaseException | None) -> bool:
        return self.reached_tool and not (isinstance(error, NotMade) and error.call is self)

    @property
    def checksum(self) -> str:
        return digest([self.kind, self.tool, self.arguments])

    @property
    def _effect(self) -> Literal["lasting", "reset", "none"]:
        if self.kind in ("read_only", "reused"):
            return "none"
        return "reset" if self.kind in ("reset", "files_only") else "lasting"


class EffectLedger:
    def __init__(self, state: Progress, record: Callable[[Event], None], *, has_workspace: bool) -> None:
        self._state, self._record = state, record
        self.has_workspace = has_workspace
        self._lock = threading.RLock()
        # Each of these three holds keys, by group.
        self._earlier: dict[str, list[str]] = {}
        self._latest: defaultdict[str, list[str]] = defaultdict(list)
        self._unsettled: defaultdict[str, dict[str, Callable[[], bool]]] = defaultdict(dict)
        self._called_earlier: dict[str, list[ToolCall]] = {}
        self._queued: dict[str, QueuedCall] = {}
        self.waiting: dict[str, tuple[object, dict[str, Any]]] = {}
        """The wrapper and the arguments of each call that was queued in this process."""
        self.has_hidden_a_key = False
        self.bound_to: dict[tuple[str, str], object] = {}
        """The object behind each wrapped method, by kind and name."""
        self.named_to_user: set[str] = set()
        """The held tools that the user has been asked to declare."""

    def begin_attempt(self) -> None:
        with self._lock:
            self._earlier, self._called_earlier, self._queued = {}, {}, {}
            self._latest.clear()
            self._unsettled.clear()
            for key, effect in list(self._state.effects.items()):
                if effect.group and effect.status != "failed":
                    self._earlier.setdefault(effect.group, []).append(key)
            for call in self._state.lasting_calls:
                self._called_earlier.setdefault(call.name, []).append(call)

    @property
    def queue(self) -> tuple[QueuedCall, ...]:
        return tuple(self._queued.values())

    def was_called_earlier(self, name: str) -> bool:
        return name in self._called_earlier

    def rule_on(self, call: Call) -> None:
        """Settles the call from the record, refuses it, or lets it go on."""
        with self._lock:
            known = self._state.effects.get(call.key)
            if known and known.status == "done" and not known.altered:
                call.settle(snapshot(known.value))
            elif call.kind == "once" and (keys := self._barring(call)):
                raise AlreadyDone(_refusal(call, [self._state.effects[key].call for key in keys]))
            elif call.kind == "undeclared" and not call.again and call.name in self._called_earlier:
                raise Held(_refusal(call, self._called_earlier[call.name]))

    @contextmanager
    def guarding(self, call: Call, wrapper: object) -> Iterator[None]:
        """Rules on the call, and then queues it or notes what the body makes of it."""
        with self._lock:
            self.rule_on(call)
            if call.kind == "deferred" and not call.settled:
                self._queue(call, wrapper)
            is_noted = not call.settled and call.as_begun.effect == "lasting"
            if is_noted:
                self.begin(call)
        if is_noted:
            with self.noting_outcome(call):
                yield
        else:
            is_kept = call.kind == "reused" and not call.settled
            yield
            if is_kept:
                self._note(call, "done", call.as_ended())

    def begin(self, call: Call) -> None:
        try:
            self._note(call, "begun", call.as_begun)
        except OSError as error:  # The store's.
            self._note(call, "failed", call.as_ended(error))
            raise
        self._latest[call.group].append(call.key)
        self._unsettled[call.group][call.key] = call.is_left_behind

    @contextmanager
    def noting_outcome(self, call: Call) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            ended = call.as_ended(error)
            with self._lock:
                if call.may_have_happened(error):
                    self._unsettled[call.group][call.key] = lambda: True
                    if ended.error != NEVER_RETURNED:
                        self._note(call, "begun", replace(ended, error=f"{ended.error} (It may have taken effect.)"))
                else:
                    self._unsettled[call.group].pop(call.key, None)
                    self._note(call, "failed", ended)
            raise
        with self._lock:
            self._unsettled[call.group].pop(call.key, None)
            self._note(call, "done", call.as_ended())

    def note_made(self, call: Call, error: str) -> ToolCall:
        """For a call that the actor reports afterwards."""
        ended = replace(call.as_ended(), error=redact(error))
        if ended.effect == "lasting":
            self._note(call, "begun" if error else "done", ended)
        return ended

    def _barring(self, call: Call) -> list[str]:
        """One attempt may well make several different calls, unless one is in doubt or the key says they are one."""
        unsettled = self._unsettled[call.group]
        in_doubt = [key for key, is_given_up in unsettled.items() if key == call.key or is_given_up()]
        keys = [*self._earlier.get(call.group, ()), *(self._latest[call.group] if call.group_is_users else in_doubt)]
        return [key for key in dict.fromkeys(keys) if self._state.effects[key].status != "failed"]

    def _queue(self, call: Call, wrapper: object) -> None:
        arguments = {name: snapshot(value) for name, value in call.arguments.items()}
        self.waiting[call.key] = wrapper, arguments
        self._queued[call.key] = QueuedCall(call.name, redact_data(arguments), call.key, call.tool, call.checksum)
        call.settle(QUEUED)

    def _note(self, call: Call, status: Literal["begun", "done", "failed"], record: ToolCall) -> None:
        is_replayed = status == "done" and call.kind in ("reused", "once", "deferred")
        self._record(EffectNoted(call.key, status, record, snapshot(call.result) if is_replayed else None, call.group))


def _refusal(call: Call, done: list[ToolCall]) -> str:
    account = account_of_effects(done, MAX_REFUSAL_CHARS)
    return f"{call.name} was not called, because it has been called already: {account}"
