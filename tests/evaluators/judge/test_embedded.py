from dataclasses import replace
from os.path import commonprefix

import pytest

from reflexion_agent import Reflexion
from reflexion_agent.evaluators import Criteria
from tests.evaluators.judge.scripted import (
    DECOYS,
    FAIL_BELOW,
    PASS_FROM,
    ScriptedEmbedded,
    judged_by,
    odds,
    shows_a_decoy,
)


def judge_with(on_answer, on_decoy):
    return ScriptedEmbedded(lambda prompt: odds(on_decoy if shows_a_decoy(prompt) else on_answer))


def test_every_question_about_an_answer_opens_with_it_so_that_the_engine_reads_it_once():
    judge, answer = judge_with(9, -9), "word " * 399 + "end"
    context = replace(judged_by(judge), observations=("A page.",))
    verdicts = Criteria(["It is polite.", "It is clear.", "It is warm."]).evaluate(answer, context)
    assert [verdict.passed for verdict in verdicts] == [True] * 3
    assert answer in commonprefix(judge.prompts[:6])  # noqa: RUF071 - these are not paths
    assert "A page." in commonprefix(judge.prompts[3:6])  # noqa: RUF071


def test_an_approved_decoy_raises_the_bar_and_does_not_block_the_criterion():
    judge = ScriptedEmbedded(lambda prompt: odds(9 if "Please" in prompt else 6))
    criteria, context = Criteria("It is polite."), judged_by(judge)
    (first,), (second,) = criteria.evaluate("Buy it.", context), criteria.evaluate("Please buy it.", context)
    assert (first.passed, first.unsure, second.passed) == (None, True, True)
    assert sum(map(shows_a_decoy, judge.prompts)) == len(DECOYS)


@pytest.mark.parametrize("on_decoy", [-9, 9])
def test_a_failure_needs_no_decoy(on_decoy):
    judge = judge_with(FAIL_BELOW - 1, on_decoy)
    (verdict,) = Criteria("It is polite.").evaluate("Buy it.", judged_by(judge))
    assert (verdict.passed, len(judge.prompts)) == (False, 1)


@pytest.mark.parametrize("criterion", ["Every verb is passive.", "It doesn't use jargon.", "The route is correct."])
def test_a_claim_about_the_whole_text_needs_higher_odds(criterion):
    def outcome(item, on_answer):
        return Criteria([item]).evaluate("Turn left.", judged_by(judge_with(on_answer, -9)))[0].passed

    assert outcome("It names a direction.", PASS_FROM + 1) is True
    assert (outcome(criterion, PASS_FROM + 1), outcome(criterion, PASS_FROM + 5)) == (None, True)


def test_it_is_asked_only_about_an_answer_that_has_passed_every_other_check():
    judge, answers = judge_with(9, -9), iter(["Buy this fine old bicycle.", "Buy it", "Buy it."])
    checks = {"success_criteria": ["It is polite.", "At most 3 words."], "evaluators": [lambda text: "." in text]}
    result = Reflexion(lambda *_: next(answers), judge, strategy="feedback", **checks).run("Sell.")
    outcomes = [[verdict["passed"] for verdict in trial["verdicts"]] for trial in result.history]
    assert outcomes == [[None, False, True], [None, True, False], [True, True, True]]
    assert all("Buy it." in prompt or shows_a_decoy(prompt) for prompt in judge.prompts)
