import pytest

from reflexion_agent.evaluators import Check, Criteria, Critic, Grounded, Panel
from reflexion_agent.evaluators.inspection import needs_judge, verdict_names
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


def test_a_wrapper_is_seen_through():
    class Timed:
        def __init__(self, evaluator):
            self.__wrapped__, self.evaluate = evaluator, evaluator.evaluate

    wrapped = [Timed(Timed(Criteria([SHORT, "It is polite."])))]
    assert needs_judge(wrapped)
    assert verdict_names(wrapped[0]) == (SHORT, "It is polite.")
