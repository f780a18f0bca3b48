"""What a run's wrapped tools have done, and so what they may still do. It is all in the run's events."""

import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from reflexion_agent.core.attempts import QueuedCall, ToolCall, snapshot
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.events import EffectNoted, Event
from reflexion_agent.core.findings import describe_call
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_text, cut, is_json

Kind = Literal["recorded", "reused", "once", "deferred"]

UNFINISHED_CALL = "It began and never returned, so nobody knows whether it took effect."
QUEUED = "Queued. It is made once, after this attempt's final answer has passed. Go on as if it had worked."


class AlreadyDone(RuntimeError):
    """A `once` tool was asked to do again what it has done, or may have done."""


@dataclass(frozen=True)
class Watch:
    """How a run waits for work that may hang."""

    check: Callable[[], None]
    """Raises RunStopped once the run is interrupted or out of time."""
    wait: Callable[[Awaitable[Any]], Any]
    leaves_behind: bool
    """If not, work with no time limit of its own stays in the caller's thread: a connection may be tied to that."""


@dataclass
class Call:
    """One call on its way through the wrappers. Whoever sets `result` spares the tool."""

    name: str
    arguments: dict[str, Any]
    kind: Kind = "recorded"
    tool: str = ""
    """The name by which its tool is found again."""
    key: str = ""
    group: str = ""
    group_is_users: bool = False
    record: ToolCall = field(default_factory=lambda: ToolCall("", {}))
    is_left_behind: Callable[[], bool] = lambda: False
    result: Any = None
    settled: bool = False

    def settle(self, result: Any) -> None:
        self.result, self.settled = result, True


class Ledger:
    def __init__(self, state: Progress, record: Callable[[Event], None]) -> None:
        self._state, self._record = state, record
        self._lock = threading.RLock()
        self._earlier: set[str] = set()
        self._carried: list[QueuedCall] = []
        self._queued: dict[str, QueuedCall] = {}
        self._under_way: dict[str, Call] = {}
        self.queued_by: dict[str, object] = {}
        """The wrapper that queued each call in this process."""

    def begin_attempt(self, carried: tuple[QueuedCall, ...]) -> None:
        """`carried` is the queue of the attempt that this one builds on."""
        self._earlier = {key for key, effect in self._effects() if effect.status != "failed"}
        self._carried, self._queued = list(carried), {}

    @property
    def queue(self) -> tuple[QueuedCall, ...]:
        replaced = {call.tool for call in self._queued.values()}
        return (*(call for call in self._carried if call.tool not in replaced), *self._queued.values())

    @contextmanager
    def guarding(self, call: Call, wrapper: object) -> Iterator[None]:
        """Settles the call from the record, refuses it, or notes what the body makes of it."""
        with self._lock:
            known = self._state.effects.get(call.key)
            if known and known.status == "done" and not known.altered:
                call.settle(snapshot(known.value))
            elif call.kind == "deferred":
                arguments = {name: snapshot(value) for name, value in call.arguments.items()}
                self._queued[call.key] = QueuedCall(call.name, arguments, call.key, call.tool)
                self.queued_by[call.key] = wrapper
                call.settle(QUEUED)
            elif call.kind == "once":
                self._refuse_a_repeat(call)
                self.begin(call)
        if call.settled or call.kind == "recorded":
            yield
        else:
            with self.noting_outcome(call):
                yield

    def begin(self, call: Call) -> None:
        try:
            self._note(call, "begun", call.record)
        except OSError as error:  # The store's.
            self._note(call, "failed", replace(call.record, error=str(error)))
            raise
        self._under_way[call.key] = call

    @contextmanager
    def noting_outcome(self, call: Call) -> Iterator[None]:
        """Only an exception of the tool's own says that it failed. Anything else leaves the call in doubt."""
        try:
            yield
        except RunStopped:
            raise
        except Exception as error:
            if call.kind != "reused":
                self._note(call, "failed", replace(call.record, error=f"{type(error).__name__}: {error}"))
            raise
        else:
            shown = call.result if is_json(call.result) else as_text(call.result)
            self._note(call, "done", replace(call.record, result=snapshot(shown), error=""))
        finally:
            with self._lock:
                if self._under_way.get(call.key) is call:
                    del self._under_way[call.key]

    def _refuse_a_repeat(self, call: Call) -> None:
        """One attempt may well make several different calls, unless the user's key says that they are one."""
        awaited = {key for key, other in self._under_way.items() if key != call.key and not other.is_left_behind()}
        done = [
            effect.call
            for key, effect in self._effects()
            if effect.group == call.group and effect.status != "failed"
            if key in self._earlier or call.group_is_users or (effect.status == "begun" and key not in awaited)
        ]
        if done:
            account = cut("; ".join(map(describe_call, done)), 2_000)
            raise AlreadyDone(f"{call.name} was not called, because it has been called already: {account}")

    def _effects(self) -> list[tuple[str, EffectNoted]]:
        return list(self._state.effects.items())

    def _note(self, call: Call, status: Literal["begun", "done", "failed"], record: ToolCall) -> None:
        self._record(EffectNoted(call.key, status, record, snapshot(call.result), call.group))
