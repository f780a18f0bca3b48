import json
from dataclasses import replace

import numpy as np
import pytest

from reflexion_agent import Finding, ModelError, Verdict
from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.state import Trial
from reflexion_agent.evaluators import Check, Criteria, Critic, Grounded, Panel, Schema
from reflexion_agent.evaluators.assessment import assess
from reflexion_agent.evaluators.rules import Count
from reflexion_agent.testing import ScriptedModel
from tests.evaluators.judge.scripted import judged_by, verdicts

SHORT, POLITE, CLEAR = "It has at most 3 words.", "It is polite.", "The price is clear."
BRIEF, WORDY = Attempt("Please buy it."), Attempt("Please do buy this bicycle.")


class Says:
    """Gives its outcomes in turn, each under the same name, and counts how often it is asked."""

    def __init__(self, *outcomes):
        self.outcomes, self.asked = outcomes, 0

    def evaluate(self, answer, context):
        outcome = self.outcomes[self.asked]
        self.asked += 1
        return [Verdict(each) for each in outcome] if isinstance(outcome, list) else Verdict(outcome)


def outcomes(verdicts):
    return [verdict.passed for verdict in verdicts]


def reopened(context):
    return replace(context, memo=json.loads(json.dumps(context.memo)))


def test_fail_fast_asks_nobody_after_a_failure_and_names_each_check_left_out():
    judge, later = ScriptedModel("Yes"), Says(True)
    evaluators = [Criteria([POLITE, SHORT]), Critic(CLEAR), Criteria([CLEAR, POLITE]), later, Grounded()]
    evaluators += [Schema({"type": "string"}), Count("lines", at_most=1)]
    fast = Trial(1, WORDY, assess(WORDY, evaluators, judged_by(judge), fail_fast=True))
    assert (len(judge.calls), later.asked) == (0, 0)
    assert outcomes(fast.verdicts) == [None, False] + [None] * 7
    assert (fast.status, [each.criterion for each in fast.failures]) == ("failure", [SHORT])

    full = assess(WORDY, evaluators, judged_by(judge))
    assert [each.criterion for each in fast.verdicts] == [each.criterion for each in full]
    assert outcomes(full) == [True, False] + [True] * 7


def test_a_trial_that_got_further_scores_higher():
    def score(attempt):
        criteria = Criteria([SHORT, 'It mentions "buy".', POLITE, CLEAR, "It sounds inviting."])
        return Trial(1, attempt, assess(attempt, [criteria], judged_by(ScriptedModel("No")), fail_fast=True)).score

    assert (score(WORDY), score(BRIEF)) == (0.2, 0.4)


def test_an_unjudged_check_stops_nothing_and_a_rejected_answer_everything():
    context = judged_by(None)
    assert outcomes(assess(BRIEF, [Says(None), Says(False)], context, fail_fast=True)) == [None, False]
    rejected = replace(BRIEF, out_of_steps=True, rejection="It was cut off.")
    assert outcomes(assess(rejected, [Says()], context, fail_fast=True)) == [None, False]


def test_fail_fast_reaches_criteria_in_a_panel_and_leaves_the_vote_to_go_on():
    judge = ScriptedModel("Yes")
    panel = Panel([Criteria([SHORT, POLITE]), Says(True), Says(True)], combine="consensus")
    (verdict,) = assess(WORDY, [panel], judged_by(judge), fail_fast=True)
    assert (verdict.passed, judge.calls) == (True, [])
    assert POLITE not in verdict.reason


def test_only_the_evaluators_that_were_unjudged_are_asked_again():
    evaluators = [Says(True), Says([True, True]), Says(None, None, True), Says([True, None], [False, True])]
    context, given = judged_by(None), ()
    for _ in range(3):
        context = reopened(context)
        given = assess(BRIEF, evaluators, context, earlier=given)
    assert outcomes(given) == [True] * 6
    assert [each.asked for each in evaluators] == [1, 1, 3, 2]


def test_only_the_items_that_were_unjudged_are_asked_again():
    evaluators = [Criteria([SHORT, POLITE, CLEAR])]
    first = (Verdict(True, criterion=SHORT), Verdict(True, criterion=POLITE), Verdict(None, criterion=CLEAR))
    judge = ScriptedModel(verdicts(False))
    second = assess(BRIEF, evaluators, judged_by(judge), earlier=first)
    assert (second[:2], outcomes(second)) == (first[:2], [True, True, False])
    (prompt,) = judge.prompts
    assert POLITE not in prompt


def test_only_the_members_of_a_panel_that_were_unjudged_are_asked_again():
    fault = Finding("the end", "a price", "none", "Add one.")
    against = iter([Verdict(False, findings=(fault,))])
    members = [Says(True), Says(None, False)]
    panel = Panel([lambda _: next(against), Panel(members), Critic(CLEAR)], combine="consensus")
    context = judged_by(judge := ScriptedModel("Yes", ModelError("It was asked twice.")))

    first = assess(BRIEF, [panel], context)
    second = assess(BRIEF, [panel], reopened(context), earlier=first)
    assert outcomes(first + second) == [None, False]
    assert ([each.asked for each in members], len(judge.calls)) == ([1, 2], 1)
    assert second[0].findings[0].repair == "Add one."


def test_panels_that_look_alike_do_not_take_each_others_votes():
    panels = [Panel([Says(None, False), Says(True, True)]), Panel([Says(True, True), Says(None, False)])]
    context = judged_by(None)
    first = assess(BRIEF, panels, context)
    assert outcomes(assess(BRIEF, panels, reopened(context), earlier=first)) == [False, False]


def test_verdicts_that_cannot_be_told_apart_are_all_asked_for_again():
    earlier = [Verdict(True, criterion="Says")] * 2 + [Verdict(None, criterion="Says")]
    assert outcomes(assess(BRIEF, [Says([True, True]), Says(False)], judged_by(None), earlier=earlier))[-1] is False


@pytest.mark.parametrize(
    ("answer", "passed"), [(np.zeros(500_000), True), ("word " * 50_000, False)], ids=["table", "text"]
)
def test_a_function_may_check_a_table_of_any_size_but_text_has_a_limit(answer, passed):
    assert outcomes(assess(Attempt(answer), [Check(lambda _: True)], judged_by(None))) == [passed]
