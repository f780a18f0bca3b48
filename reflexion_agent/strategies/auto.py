"""`auto`: the cheapest move that fits the failure."""

from collections.abc import Callable
from dataclasses import replace

from reflexion_agent.core.events import Note
from reflexion_agent.core.moves import Afresh, Move
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.evaluators import grounded
from reflexion_agent.strategies.feedback import Feedback
from reflexion_agent.strategies.go_on import Continue
from reflexion_agent.strategies.reflect import Reflect


class Auto(Reflect):
    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        if trial.repeats or _is_fault_of_form(trial):
            return Feedback(self.name).note(trial, reflect)
        return super().note(trial, reflect)

    def move(self, state: Progress) -> Move:
        if not state.trials:
            return super().move(state)
        if state.trials[-1].repeats:
            blank = replace(state.memory, notes=state.started.notes)
            return Afresh(
                self.guidance(blank), why="It repeated an answer that had failed, so it starts without notes."
            )
        if _is_fault_of_form(state.trials[-1]):
            return replace(Continue(self.name).move(state), why="Only the answer's form was wrong.")
        return replace(super().move(state), why="The approach may be wrong, so it starts afresh with notes.")


def _is_fault_of_form(trial: Trial) -> bool:
    """A proper answer broke only rules and schemas. Once going on has failed to mend that, the fault lies deeper."""
    attempt = trial.attempt
    is_first_try = attempt.answered and not attempt.out_of_steps and attempt.move == "afresh"
    return is_first_try and all(
        verdict.decider in ("code", "Schema") and verdict.criterion != grounded.CRITERION for verdict in trial.failures
    )
