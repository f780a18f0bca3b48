"""Carrying out the move that a strategy names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from smolagents import Tool

from reflexion_agent.core import findings
from reflexion_agent.core.attempts import QUEUED, Attempt
from reflexion_agent.core.escalation import Escalation
from reflexion_agent.core.moves import Afresh, GoOn, Move
from reflexion_agent.core.seams import Actor, Attempting, Brief, Hook, Policy
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_text
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.prompts import render
from reflexion_agent.running.record import Record
from reflexion_agent.support.redaction import redact, redact_data
from reflexion_agent.support.supervision import Watch
from reflexion_agent.tools.inputs import FreshInputs
from reflexion_agent.tools.ledger import EffectLedger
from reflexion_agent.tools.scope import AttemptScope
from reflexion_agent.tools.wrappers import guard_for, guard_of


@dataclass(frozen=True, kw_only=True)
class Mover:
    state: Progress
    actor: Actor
    strategy: Policy
    hooks: Sequence[Hook]
    inputs: FreshInputs
    ledger: EffectLedger
    watch: Watch
    brief: Brief
    """What every attempt of the run is given."""
    model: object
    escalation: Escalation | None
    context: Callable[[int], Context]

    def act(self, trial: int, move: Move) -> Attempting:
        if not isinstance(move, Afresh | GoOn):
            raise TypeError(f"A strategy's move must be Afresh or GoOn, not {move!r}.")
        trials = self.state.trials
        model = self._model_after(trials)
        # Neither a new sample nor another model takes up the conversation.
        can_build = bool(trials) and not trials[-1].vote and model is self._model_after(trials[:-1])
        is_fresh = isinstance(move, Afresh) or not can_build
        self.ledger.begin_attempt()
        for hook in self.hooks:
            hook.before_attempt(trial, is_fresh)
        brief = replace(self.brief, trial=trial, model=model, sampling=self.strategy.sampling(trial))
        brief = replace(brief, additional_args=self.inputs.current or None)
        # Kept for the attempt, since every checked call asks for it and it sifts all the earlier calls.
        context = cache(partial(self.context, trial))
        scope = AttemptScope(brief, self.ledger, self.watch, self.hooks, context)
        scope.brief = self._told(replace(brief, held=self._held(scope)), move, is_fresh)
        with scope.entered():
            made = self.actor.attempt(scope.brief)
            attempt = made if isinstance(made, Attempt) else (yield from made)
        attempt = self._completed(replace(attempt, why=move.why), scope, is_fresh)
        for hook in self.hooks:
            attempt = hook.after_attempt(trial, attempt)
        return attempt

    def _model_after(self, trials: list[Trial]) -> Any:
        return self.escalation and self.escalation.model_after(trials)

    def _held(self, scope: AttemptScope) -> frozenset[str]:
        tools = *self.actor.tools, *self.inputs.tools
        guards = (guard_for(tool) if isinstance(tool, Tool) else guard_of(tool) for tool in tools)
        return frozenset(guard.name for guard in guards if guard and guard.is_held_in(scope))

    def _told(self, brief: Brief, move: Move, is_fresh: bool) -> Brief:
        record = Record(self.state.without_votes(), brief.model or self.model, starts_afresh=is_fresh)
        goes_on = isinstance(move, GoOn) and not is_fresh and self.actor.can_go_on
        afresh = move if isinstance(move, Afresh) else move.otherwise
        notices = self._notices(brief, record.dropped() if goes_on or afresh.shows_tool_calls else [])
        if isinstance(move, GoOn) and goes_on:
            return replace(brief, follow_up=f"{move.message}\n{notices}".strip())
        if not afresh.shows_tool_calls:
            told = record.in_brief(notices)
        elif self.actor.abilities(brief.model).builds_on_calls:
            told = record.in_full(notices)
        else:
            told = record.of_effects(notices)
        guidance = "\n\n".join(filter(None, (told, afresh.guidance)))
        return replace(brief, guidance=guidance, reminders=self._reminders(guidance))

    def _notices(self, brief: Brief, dropped: list[str]) -> str:
        notices = []
        if brief.held:
            may_insist = self.actor.abilities(brief.model).can_insist
            notices.append(render("actor.held", names=sorted(brief.held), may_insist=may_insist))
        if dropped:
            notices.append(render("actor.dropped", names=dropped))
        return "\n".join(notices)

    def _completed(self, attempt: Attempt, scope: AttemptScope, is_fresh: bool) -> Attempt:
        calls = (*attempt.tool_calls, *scope.calls)
        observations = attempt.observations or tuple(as_text(call.result) for call in calls if not call.error)
        if not is_fresh:
            before = (each for each in self.state.trials[-1].attempt.observations if each != QUEUED)
            attempt, observations = replace(attempt, move="continue"), (*before, *observations)
        attempt = replace(attempt, answer=_without_keys(attempt.answer), model=attempt.model or scope.model_id)
        return replace(attempt, tool_calls=calls, observations=observations, queued=self.ledger.queue)

    def _reminders(self, guidance: str) -> tuple[str, ...]:
        """Only of what the strategy has chosen to tell."""
        if not self.state.without_votes().trials:
            return self.state.started.lessons
        told = [each for each in self.state.trials if each.note and findings.summarise_findings(each) in guidance]
        lines = [line for trial in told for line in findings.reminders(trial, self.brief.requirements)]
        return tuple(dict.fromkeys(lines))


def _without_keys(answer: Any) -> Any:
    """An object that shows a key cannot be cleaned, so its text takes its place."""
    text = as_text(answer := redact_data(answer))
    return answer if (clean := redact(text)) == text else clean
