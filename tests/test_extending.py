"""A strategy and an actor written from public names alone."""

import pytest

from reflexion_agent import Reflexion, Strategy, current_trial
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.extending import Actor, Afresh, Attempt
from tests.experiments.rig import no_report  # noqa: F401


class RuleOut(Strategy):
    """Lists every answer that has failed."""

    def move(self, state):
        failed = [str(trial.attempt.answer) for trial in state.trials]
        return Afresh(" ".join(failed), why=f"{len(failed)} ruled out")


class Guesser(Actor):
    """Names the first colour that is not ruled out."""

    def __init__(self, gives_up_at=None):
        self.gives_up_at, self.trials = gives_up_at, []

    def attempt(self, brief):
        if brief.trial == self.gives_up_at:
            raise KeyboardInterrupt
        self.trials.append(brief.trial)
        current_trial().add_usage(10, 1)
        return Attempt(next(colour for colour in ("red", "green", "blue") if colour not in brief.guidance))


def is_blue(colour):
    return colour == "blue"


def guessing(task=None, gives_up_at=None, **options):
    return Reflexion(Guesser(gives_up_at), evaluators=[is_blue], strategy=RuleOut("rule out"), **options)


def test_in_a_run():
    result = guessing().run("Guess.")
    assert [(entry["answer"], entry["why"]) for entry in result.history[1:]] == [
        ("green", "1 ruled out"),
        ("blue", "2 ruled out"),
    ]


def test_in_a_resumed_run(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        guessing(gives_up_at=3, store=tmp_path / "runs.db").run("Guess.", run_id="r")
    loop = guessing(store=tmp_path / "runs.db")
    assert (loop.run("Guess.", run_id="r").output, loop.actor.trials) == ("blue", [3])


@pytest.mark.usefixtures("no_report")
def test_in_an_experiment(tmp_path):
    arms = ["retry", RuleOut("rule out")]
    result = run_experiment([Task("t", "Guess.", expected="blue")], guessing, tmp_path, arms=arms, trials=3)
    assert {outcome.arm: outcome.trials[-1].hidden for outcome in result.outcomes} == {"retry": False, "rule out": True}
    assert (result.spent.calls, result.spent.tokens) == (5, 55)
