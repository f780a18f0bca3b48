"""Gives a run's evaluators the attempt, and all that they may know besides."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from reflexion_agent.arguments import Settings
from reflexion_agent.core.attempts import ToolCall
from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.seams import Actor, Hook, Models
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.agreement import DECIDER
from reflexion_agent.evaluators.assessment import assess
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.chat import is_embedded
from reflexion_agent.running.request import RunRequest
from reflexion_agent.support.redaction import redact
from reflexion_agent.support.supervision import Watch
from reflexion_agent.tools.inputs import FreshInputs


@dataclass(frozen=True)
class Examiner:
    settings: Settings
    request: RunRequest
    state: Progress
    actor: Actor
    models: Models
    watch: Watch
    hooks: Sequence[Hook]
    inputs: FreshInputs

    def prepare(self) -> dict[str, Any]:
        """What the evaluators note before the first attempt changes anything."""
        context = self.context(1)
        for evaluator in _with_members(self.settings.checks):
            if prepare := getattr(evaluator, "prepare", None):
                prepare(context)
        return context.memo

    def evaluate(self, trial: Trial, memo: dict[str, Any]) -> tuple[Verdict, ...]:
        attempt = trial.attempt
        if attempt.crashed:
            return (Verdict(False, attempt.steps[-1].error, criterion="It gives an answer.", decider="code"),)
        if trial.repeats and trial.repeats.rejected:  # No check can overrule the person.
            return trial.repeats.verdicts or ()
        for hook in self.hooks:
            hook.before_verdict(trial.number)
        context = self.context(trial.number, self.state.calls_behind_last_answer)
        context = replace(context, memo=memo, observations=attempt.observations)
        known = [verdict for verdict in _known_of(trial) if verdict.decider != DECIDER]
        judge_is_slow = is_embedded(self.settings.judge_model or self.settings.model)
        verdicts = assess(attempt, self.settings.checks, context, self.settings.fail_fast, known, judge_is_slow)
        if (agreement := self.settings.agreement) and all(verdict.passed for verdict in verdicts):
            verdicts += (agreement.vote(attempt.answer, self.state.trials[:-1], context),)
        return tuple(map(_without_keys, verdicts))

    def context(self, trial: int, calls: tuple[ToolCall, ...] = ()) -> Context:
        """`calls` are those that the answer rests on. All others count as earlier."""
        return Context(
            self.request.task,
            trial,
            judge=partial(self.models.judge, trial),
            images=tuple(self.request.images or ()),
            conversation=self.actor.conversation,
            inputs=self.inputs.current,
            tool_calls=calls,
            earlier_tool_calls=self._calls_other_than(calls),
            wait=self.watch.wait,
            workspace=self.settings.workspace,
            stopped=self._stopped,
        )

    def _calls_other_than(self, own_calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
        state = self.state
        # What a look-up found may have been undone since.
        was_reset = any(trial.attempt.changed for trial in state.trials) or any(
            call.effect == "reset" for call in state.tool_calls
        )
        harmless = [] if was_reset else [call for call in state.tool_calls if call.effect == "none"]
        calls = {repr(call.as_entry()): call for call in (*state.lasting_calls, *harmless)}
        own = {repr(call.as_entry()) for call in own_calls}
        return tuple(call for text, call in calls.items() if not (text in own or call.error or call.is_queued))

    def _stopped(self) -> bool:
        try:
            self.watch.check()
        except RunStopped:
            return True
        return False


def _without_keys(verdict: Verdict) -> Verdict:
    found = [Finding(*(redact(str(part)) for part in vars(each).values())) for each in verdict.findings]
    reason, criterion = redact(str(verdict.reason)), redact(str(verdict.criterion))
    return replace(verdict, reason=reason, criterion=criterion, findings=tuple(found))


def _known_of(trial: Trial) -> Sequence[Verdict]:
    """A repeat gets the judge's verdicts again. Any other check costs no model call, and may look at the world."""
    if trial.verdicts is not None or not trial.repeats:
        return trial.verdicts or ()
    return [each if each.decider == "judge" else replace(each, passed=None) for each in trial.repeats.verdicts or ()]


def _with_members(evaluators: Iterable[Any]) -> Iterator[Any]:
    for evaluator in evaluators:
        yield (evaluator := getattr(evaluator, "__wrapped__", evaluator))
        yield from _with_members(getattr(evaluator, "members", ()))
