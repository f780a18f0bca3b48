"""Making the calls that a passing trial queued."""

import gc
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from reflexion_agent.core.attempts import QueuedCall
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.seams import Actor
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.support.supervision import Watch, supervised
from reflexion_agent.tools.guard import Guard, reaching_tool
from reflexion_agent.tools.ledger import Call, EffectLedger
from reflexion_agent.tools.scope import current_scope
from reflexion_agent.tools.wrappers import deferred_guards, guard_of


@dataclass(frozen=True)
class Releaser:
    state: Progress
    ledger: EffectLedger
    actor: Actor
    watch: Watch

    def release(self, trial: Trial) -> str:
        """In order, and none after one that fails, since it may rest on that one. Says what went wrong.

        Whoever takes the run up again asks for the rest. A call that is in doubt is never made again.
        """
        for queued in self.state.unmade(trial.attempt):
            try:
                self._make(queued)
            except RunStopped:
                raise
            except Exception as error:
                noted = self.state.effects.get(queued.key)
                return _not_completed(queued, noted.call.error if noted else str(error))
        for queued in trial.attempt.queued:
            if (noted := self.state.effects[queued.key]).status == "begun":
                return _not_completed(queued, f"{noted.call.error} It is not made again")
        return ""

    def _make(self, queued: QueuedCall) -> None:
        guard, arguments = self.ledger.waiting.get(queued.key, (None, queued.arguments))
        call = Call(queued.name, arguments, "deferred", queued.tool, queued.key)
        if not isinstance(guard, Guard):
            guard = self._guard_for(queued)
            if call.checksum != (queued.checksum or queued.key):
                raise ValueError("Its arguments could not be kept exactly across a restart. Pass the tool plain data")
        self.watch.check()
        self.ledger.begin(call)
        make = partial(self._call, guard, call)
        supervised(make, self.watch) if self.watch.leaves_behind else make()

    def _call(self, guard: Guard, call: Call) -> None:
        # Inside another run's attempt, the call moves on to that run's queue.
        with self.ledger.noting_outcome(call), reaching_tool(call):
            result = guard.parameters.call(guard if current_scope() else guard.inner, call.arguments)
            call.settle(self.watch.wait(result) if inspect.isawaitable(result) else result)

    def _guard_for(self, queued: QueuedCall) -> Guard:
        """For a call from an earlier process: the actor's, or the only one of that name."""
        found = _named(queued.tool, map(guard_of, self.actor.tools))
        if not found:
            gc.collect()  # Or one that is out of use would count, depending on when Python last collected.
            found = _named(queued.tool, deferred_guards)
        if len(found) != 1:
            raise LookupError(f"{len(found)} deferred tools have that name here. Let the actor refer to the right one")
        return found.pop()


def _named(name: str, guards: Iterable[Guard | None]) -> set[Guard]:
    return {each for each in guards if each and each.kind == "deferred" and each.identity == name}


def _not_completed(call: QueuedCall, cause: str) -> str:
    stop = "" if cause.endswith((".", ".)")) else "."
    return f"The answer passed, but its call of {call.name} was not completed: {cause}{stop}"
