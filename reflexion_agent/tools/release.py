"""Making the calls that a passing trial queued."""

import gc
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from reflexion_agent.core.attempts import QueuedCall, ToolCall
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.seams import Actor
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.tools.ledger import UNFINISHED_CALL, Call, Ledger, Watch
from reflexion_agent.tools.scope import as_data, current_scope, supervised
from reflexion_agent.tools.wrappers import Wrapper, deferred_tools, wrapper_of


class _NotMade(Exception):
    pass


@dataclass(frozen=True)
class Releaser:
    state: Progress
    ledger: Ledger
    actor: Actor
    watch: Watch

    def release(self, trial: Trial) -> str:
        """In order, and none after one that fails, since it may rest on that one. Says what went wrong."""
        for queued in trial.attempt.queued:
            known = self.state.effects.get(queued.key)
            try:
                if known and known.status == "begun":
                    raise _NotMade(f"{UNFINISHED_CALL} It is not made again")
                if not (known and known.status == "done"):
                    self._make(queued)
            except RunStopped:
                raise
            except Exception as error:
                cause = error if isinstance(error, _NotMade) else f"{type(error).__name__}: {error}"
                return f"The answer passed, but its call of {queued.name} was not completed: {str(cause).rstrip('.')}."
        return ""

    def _make(self, queued: QueuedCall) -> None:
        wrapper = self._wrapper_for(queued)
        call = wrapper.call_for(queued.arguments)
        if call.key != queued.key:
            raise _NotMade("Its arguments could not be kept exactly. Pass it plain data")
        call.record = ToolCall(call.name, as_data(call.arguments), error=UNFINISHED_CALL)
        self.watch.check()
        self.ledger.begin(call)
        make = partial(self._call, wrapper, call)
        supervised(make, self.watch) if self.watch.leaves_behind else make()

    def _call(self, wrapper: Wrapper, call: Call) -> None:
        # Inside another run's attempt, the call moves on to that run's queue.
        with self.ledger.noting_outcome(call):
            result = wrapper.call_with(wrapper if current_scope() else wrapper.inner, call.arguments)
            call.settle(self.watch.wait(result) if inspect.isawaitable(result) else result)

    def _wrapper_for(self, queued: QueuedCall) -> Wrapper:
        """The one that queued it; for a call from an earlier process, the actor's, or the only one of that name."""
        if isinstance(own := self.ledger.queued_by.get(queued.key), Wrapper):
            return own
        found = _named(queued.tool, map(wrapper_of, self.actor.tools))
        if not found:
            gc.collect()  # Or one that is out of use would count, depending on when Python last collected.
            found = _named(queued.tool, deferred_tools)
        if len(found) != 1:
            raise _NotMade(f"{len(found)} deferred tools have that name here. Let the actor refer to the right one")
        return found.pop()


def _named(name: str, wrappers: Iterable[Wrapper | None]) -> set[Wrapper]:
    return {each for each in wrappers if each and each.kind == "deferred" and each.identity == name}
