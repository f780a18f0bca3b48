"""A doubt about the answer leads to another trial. Anything else that leaves it unjudged does not."""

from dataclasses import replace

import pytest

from reflexion_agent import ModelError, ReflexionAgent
from reflexion_agent.evaluators import Criteria, Critic, Panel
from reflexion_agent.testing import ScriptedModel, answer
from tests.evaluators.judge.scripted import (
    PASS_FROM,
    ScriptedEmbedded,
    judged_by,
    odds,
    shows_a_decoy,
    verdicts,
)

RULE = "It is polite."
BOTH = pytest.mark.parametrize("evaluator", [Criteria(RULE), Critic(RULE), Panel([Criteria(RULE), Critic(RULE)])])


def outcome(evaluator, judge, **context):
    given = evaluator.evaluate("A red bicycle.", replace(judged_by(judge), **context))
    (verdict,) = given if isinstance(given, list) else [given]
    assert not verdict.unsure or "judge_model" not in verdict.reason
    return verdict.passed, verdict.unsure


@BOTH
@pytest.mark.parametrize("reply", ["Unsure.", "I am not sure.", "Yes, but it is curt.", '{"verdict": null}'])
def test_a_judge_that_hedges_is_unsure(evaluator, reply):
    assert outcome(evaluator, ScriptedModel(reply)) == (None, True)


@BOTH
def test_odds_between_the_marks_are_unsure(evaluator):
    judge = ScriptedEmbedded(lambda prompt: odds(-9 if shows_a_decoy(prompt) else PASS_FROM - 0.05))
    assert outcome(evaluator, judge) == (None, True)


@BOTH
@pytest.mark.parametrize("reply", ["Nice weather.", '{"verdicts": [', ModelError("It is down.")])
def test_no_verdict_at_all_is_no_doubt(evaluator, reply):
    assert outcome(evaluator, ScriptedModel(reply)) == (None, False)


def test_a_doubt_where_evidence_is_missing_is_not_about_the_answer():
    judge = ScriptedModel('{"decidable": [1]}', verdicts(None))
    assert outcome(Criteria(RULE), judge, observations=("x" * 300_000,)) == (None, False)


@pytest.mark.parametrize(
    "reply",
    [
        verdicts(True, None, False),
        verdicts(True, "unsure", False),
        "1. PASS\n2. Unsure - it could be read as rude\n3. FAIL",
        "1. PASS\n2. PASS, but only partly\n3. FAIL",
    ],
)
def test_a_doubt_about_one_criterion_leaves_the_other_verdicts_standing(reply):
    judge = ScriptedModel(reply)
    given = Criteria(["It is clear.", RULE, "It is warm."]).evaluate("A red bicycle.", judged_by(judge))
    assert [(each.passed, each.unsure) for each in given] == [(True, False), (None, True), (False, False)]
    assert len(judge.calls) == 1


@pytest.mark.parametrize(("combine", "unsure"), [("all_must_approve", False), ("consensus", True)])
def test_a_panel_is_unsure_only_if_settling_the_doubts_would_carry_it(combine, unsure):
    members = [Critic(RULE, model=ScriptedModel(reply)) for reply in ("Yes", "Unsure.", ModelError("It is down."))]
    assert outcome(Panel(members, combine=combine), None) == (None, unsure)


def test_the_next_trial_is_told_what_could_not_be_confirmed():
    actor = ScriptedModel(answer("Buy it."), answer("Please buy it."))
    judge = ScriptedModel(verdicts(None, reason="It may be read as an order."), "Yes")
    agent = ReflexionAgent([], actor, success_criteria=RULE, judge_model=judge, strategy="feedback", verbosity_level=-1)
    assert agent.run("Advertise a bicycle.").success
    assert "It may be read as an order." in actor.prompts[1]
