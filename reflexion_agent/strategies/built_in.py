"""The built-in strategies."""

from collections.abc import Callable
from dataclasses import replace

from reflexion_agent.core.events import Note
from reflexion_agent.core.findings import summarise_findings
from reflexion_agent.core.moves import Afresh, GoOn, Move
from reflexion_agent.core.state import Memory, Progress, Trial
from reflexion_agent.evaluators import grounded
from reflexion_agent.prompts import render
from reflexion_agent.strategies.base import Strategy


class Retry(Strategy):
    """Try again, told nothing of the trials before."""

    def move(self, state: Progress) -> Move:
        return Afresh(self.guidance(state.memory), shows_tool_calls=False)


class Feedback(Strategy):
    """Start afresh, told what the evaluators found. It costs no model call."""

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        return Note(summarise_findings(trial))


class Reflect(Feedback):
    """Start afresh, told the findings and a model's reflection on them."""

    reflects = True

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        reflection = reflect()
        return Note(reflection, summarise_findings(trial)) if reflection else super().note(trial, reflect)


class Revise(Reflect):
    """Reflect, and also show the answer that failed, to be improved."""

    def guidance(self, memory: Memory) -> str:
        return self.guidance_with_answer(memory)


class Continue(Feedback):
    """Mend the answer in the same conversation, with nothing done again."""

    def move(self, state: Progress) -> Move:
        return _go_on(self, state) if state.trials else super().move(state)


class Auto(Reflect):
    """The cheapest move that fits the failure."""

    def note(self, trial: Trial, reflect: Callable[[], str]) -> Note | None:
        if trial.repeats or _is_fault_of_form(trial):
            return Note(summarise_findings(trial))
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
            return replace(_go_on(self, state), why="Only the answer's form was wrong.")
        return replace(super().move(state), why="The approach may be wrong, so it starts afresh with notes.")


STRATEGIES: dict[str, Strategy] = {
    strategy.name: strategy
    for strategy in (
        Retry("retry"),
        Feedback("feedback"),
        Reflect("reflect"),
        Revise("revise"),
        Continue("continue"),
        Auto("auto"),
    )
}


def as_strategy(strategy: str | Strategy) -> Strategy:
    if isinstance(strategy, Strategy):
        return strategy
    if strategy == "repair":
        raise ValueError(
            'There is no strategy "repair". Use "continue" to have the model mend its own answer, or "feedback".'
        )
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return STRATEGIES[strategy]
    raise ValueError(f"strategy must be one of {', '.join(STRATEGIES)} or a Strategy object, not {strategy!r}.")


def _go_on(strategy: Strategy, state: Progress) -> GoOn:
    message = render("actor.go_on", findings=summarise_findings(state.trials[-1]))
    return GoOn(message, otherwise=Afresh(strategy.guidance_with_answer(state.memory)))


def _is_fault_of_form(trial: Trial) -> bool:
    """A proper answer broke only rules and schemas. Once going on has failed to mend that, the fault lies deeper."""
    attempt = trial.attempt
    is_first_try = attempt.answered and not attempt.out_of_steps and attempt.move == "afresh"
    return is_first_try and all(
        verdict.decider in ("code", "Schema") and verdict.criterion != grounded.CRITERION
        for verdict in trial.shortfalls
    )
