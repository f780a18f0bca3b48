"""A judge that weighed the answer and could not tell."""

import pytest

from reflexion_agent import Verdict
from reflexion_agent.testing import answer
from tests.helpers import make_agent


def is_clear(text):
    return Verdict(text == "clear" or None, criterion="It has sections.", unsure=text != "clear")


@pytest.mark.parametrize("strategy", ["reflect", "feedback", "continue", "auto"])
def test_the_next_trial_is_told_what_could_not_be_confirmed(strategy):
    agent = make_agent(answer("vague"), answer("clear"), evaluators=[is_clear], strategy=strategy)
    result = agent.run("Write.")
    assert (result.success, [entry["status"] for entry in result.history]) == (True, ["unjudged", "success"])
    assert "Not confirmed: It has sections." in agent.model.prompts[-1]
    assert len(agent.reflection_model.calls) == (strategy in ("reflect", "auto"))


@pytest.mark.parametrize(("limit", "trials"), [({"max_trials": 3}, 3), ({"patience": 2}, 2)])
def test_doubt_to_the_end_is_no_pass(limit, trials):
    result = make_agent(answer("vague"), evaluators=[is_clear], **limit).run("Write.")
    assert (result.success, result.stop_reason, result.trials) == (False, "unjudged", trials)


def test_a_person_who_has_not_answered_still_stops_the_run():
    result = make_agent(answer("vague"), evaluators=[is_clear, lambda _: Verdict(None)]).run("Write.")
    assert (result.stop_reason, result.trials) == ("unjudged", 1)


def test_an_answer_in_doubt_is_better_than_one_that_failed():
    checks = [lambda text: Verdict(False) if text == "bad" else is_clear(text)]
    assert make_agent(answer("vague"), answer("bad"), evaluators=checks, max_trials=2).run("Write.").output == "vague"
