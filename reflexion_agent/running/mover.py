"""Carrying out the move that a strategy names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from reflexion_agent.core import findings
from reflexion_agent.core.attempts import Attempt, ToolCall
from reflexion_agent.core.moves import Afresh, GoOn, Move
from reflexion_agent.core.seams import Actor, Attempting, Brief, Hook, Policy
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_text
from reflexion_agent.prompts import render
from reflexion_agent.tools.ledger import Ledger, Watch
from reflexion_agent.tools.scope import Scope


@dataclass(frozen=True, kw_only=True)
class Mover:
    state: Progress
    actor: Actor
    strategy: Policy
    hooks: Sequence[Hook]
    ledger: Ledger
    watch: Watch
    brief: Brief
    """What every attempt of the run is given."""
    puts_world_back: bool
    max_account_chars: int

    def act(self, trial: int, move: Move) -> Attempting:
        brief = replace(self.brief, trial=trial, sampling=self.strategy.sampling(trial))
        match move:
            case Afresh():
                attempt = yield from self._afresh(brief, move)
            case GoOn() if self.state.trials:
                attempt = yield from self._go_on(brief, move)
            case GoOn():
                attempt = yield from self._afresh(brief, move.otherwise)
            case _:
                raise TypeError(f"A strategy's move must be Afresh or GoOn, not {move!r}.")
        attempt = replace(attempt, why=move.why)
        for hook in self.hooks:
            attempt = hook.after_attempt(trial, attempt)
        return attempt

    def _afresh(self, brief: Brief, move: Afresh) -> Attempting:
        self._begin(brief.trial, fresh=True)
        return (yield from self._attempt(self._told(brief, move, is_fresh=True)))

    def _go_on(self, brief: Brief, move: GoOn) -> Attempting:
        self._begin(brief.trial, fresh=False)
        before = self.state.trials[-1].attempt
        names = list(dict.fromkeys(call.name for call in self.state.unmade(before)))
        queue = f"\n{render('actor.still_queued', names=names)}" if names else ""
        if self.actor.can_go_on:
            brief = replace(brief, follow_up=move.message + queue)
        else:
            brief = self._told(brief, replace(move.otherwise, guidance=move.otherwise.guidance + queue))
        attempt = yield from self._attempt(brief)
        return replace(attempt, move="continue", observations=before.observations + attempt.observations)

    def _begin(self, trial: int, *, fresh: bool) -> None:
        self.ledger.begin_attempt(carried=() if fresh else self.state.trials[-1].attempt.queued)
        for hook in self.hooks:
            hook.before_attempt(trial, fresh)

    def _attempt(self, brief: Brief) -> Attempting:
        scope = Scope(brief, self.ledger, self.watch, self.hooks)
        with scope.entered():
            made = self.actor.attempt(brief)
            attempt = made if isinstance(made, Attempt) else (yield from made)
        calls = (*attempt.tool_calls, *scope.calls)
        observations = attempt.observations or tuple(as_text(call.result) for call in calls if not call.error)
        return replace(attempt, tool_calls=calls, observations=observations, queued=self.ledger.queue)

    def _told(self, brief: Brief, move: Afresh, *, is_fresh: bool = False) -> Brief:
        calls = self._calls_as_they_stand() if move.shows_tool_calls else []
        if is_fresh and self.actor.is_steered:
            # It has to make those moves over anyway, and would pay for an account of them at every step.
            restarted = {getattr(tool, "name", "") for tool in self.actor.tools if isinstance(tool, Hook)}
            calls = [call for call in calls if call.name not in restarted]
        failed = "\n".join(as_text(trial.attempt.answer) for trial in self.state.trials if trial.failures)
        record = render(
            "actor.record",
            calls=findings.account_of_calls(calls, failed, self.max_account_chars),
            dropped=self._dropped() if is_fresh else [],
            was_put_back=is_fresh and self.puts_world_back,
            feedback=self.state.feedback,
        )
        guidance = "\n\n".join(filter(None, (record, move.guidance)))
        return replace(brief, guidance=guidance, reminders=self._reminders(guidance))

    def _calls_as_they_stand(self) -> list[ToolCall]:
        """A trial's record still says "queued" of a call that was made before the run was reopened."""
        state = self.state
        attempts = [trial.attempt for trial in state.trials]
        made = [
            state.effects[call.key].call for one in attempts for call in one.queued if call not in state.unmade(one)
        ]
        return [
            next((each for each in made if (each.name, each.arguments) == (call.name, call.arguments)), call)
            for call in state.tool_calls
        ]

    def _dropped(self) -> list[str]:
        """The tools whose queued calls are still to be made. A queue that was released replaces those before it."""
        names: set[str] = set()
        for attempt in (trial.attempt for trial in self.state.trials):
            unmade = self.state.unmade(attempt)
            names = {call.name for call in unmade} | (names if len(unmade) == len(attempt.queued) else set())
        return sorted(names)

    def _reminders(self, guidance: str) -> tuple[str, ...]:
        """Only of what the strategy has chosen to tell."""
        if not self.state.trials:
            return self.state.started.lessons
        told = [each for each in self.state.trials if each.note and findings.summarise_findings(each) in guidance]
        lines = [line for trial in told for line in findings.reminders(trial, self.brief.requirements)]
        return tuple(dict.fromkeys(lines))
