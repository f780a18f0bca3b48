import pytest

from reflexion_agent import Context
from reflexion_agent.evaluators import Check, Criteria, Critic, Grounded, Panel, Schema
from reflexion_agent.evaluators.functions import check
from reflexion_agent.evaluators.inspection import needs_judge, rules_in
from reflexion_agent.evaluators.rules import Count, read_rule
from reflexion_agent.testing import ScriptedModel

SHORT = "It has at most 3 words."


@pytest.mark.parametrize(
    ("evaluator", "expected"),
    [
        (Criteria(SHORT), False),
        (Criteria([SHORT, "It is polite."]), True),
        (Critic("Be strict."), True),
        (Critic("Be strict.", model=ScriptedModel("Yes")), False),
        (Panel([Criteria(SHORT), bool]), False),
        (Panel([bool, Panel([Critic("Be strict.")])]), True),
        (Grounded(), False),
    ],
)
def test_which_evaluators_need_the_runs_judge(evaluator, expected):
    assert needs_judge([Check(bool), evaluator]) is expected


def test_rules_are_found_under_the_names_that_their_verdicts_carry():
    one_line, one_sentence = Count("lines", at_most=1), Count("sentences", at_most=1)
    panel = Panel([bool, one_sentence, Panel([Criteria(SHORT)], name="Inner")], name="Outer")
    evaluators = [Criteria(SHORT), one_line, panel]
    names = [verdict.criterion for each in evaluators for verdict in check(each, "Hello.", Context())]

    found = rules_in([*evaluators, Criteria("It is polite."), Panel([bool]), Schema({}, rules=[bool])])
    assert found == dict(zip(names, [(read_rule(SHORT),), (one_line,), (one_sentence, read_rule(SHORT))], strict=True))


def test_panels_of_one_name_keep_the_rules_of_both():
    rules = Count("lines", at_most=1), Count("words", at_most=9)
    assert rules_in([Panel([rule]) for rule in rules]) == {"Panel": rules}


def test_a_wrapper_is_seen_through():
    class Timed:
        def __init__(self, evaluator):
            self.__wrapped__, self.evaluate = evaluator, evaluator.evaluate

    wrapped = [Timed(Timed(Criteria([SHORT, "It is polite."])))]
    assert needs_judge(wrapped)
    assert rules_in(wrapped) == {SHORT: (read_rule(SHORT),)}
