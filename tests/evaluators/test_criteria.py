import json

import pytest
from PIL import Image

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.evaluators import Criteria
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import measured_facts
from reflexion_agent.testing import ScriptedModel
from tests.evaluators.judge.scripted import (
    DECOYS,
    FAIL_BELOW,
    PASS_FROM,
    ScriptedEmbedded,
    judged_by,
    odds,
    shows_a_decoy,
    verdicts,
)

ANSWER = "A red bicycle, yours for 120."
MIXED = ["It is polite.", "It has at most 10 words.", "The price is clear."]


def outcomes(criteria, context, answer=ANSWER):
    return [verdict.passed for verdict in criteria.evaluate(answer, context)]


def test_code_decides_what_it_can_and_one_call_the_rest():
    judge = ScriptedModel(verdicts(True, False, reason="no currency"))
    polite, short, priced = Criteria(MIXED).evaluate(ANSWER, judged_by(judge))

    assert [(each.criterion, each.passed, each.decider) for each in (polite, short, priced)] == [
        (MIXED[0], True, "judge"),
        (MIXED[1], True, "code"),
        (MIXED[2], False, "judge"),
    ]
    assert priced.reason == "no currency"
    assert (len(polite.findings), len(priced.findings)) == (0, 1)
    (prompt,) = judge.prompts
    for shown in ("Advertise a bicycle.", ANSWER, measured_facts(ANSWER), "1. It is polite.\n2. The price is clear."):
        assert shown in prompt
    assert MIXED[1] not in prompt
    assert judge.options == [{}]


def test_countable_criteria_need_no_judge():
    assert outcomes(Criteria("It has at most 3 words."), Context()) == [False]


def test_the_judges_repair_reaches_the_finding():
    judge = ScriptedModel('{"passed": false, "reason": "no currency", "repair": "Write $120."}')
    (verdict,) = Criteria("The price is clear.").evaluate(ANSWER, judged_by(judge))
    assert verdict.findings[0].repair == "Write $120."


def test_the_second_request_says_what_was_wrong_with_the_first_reply():
    judge = ScriptedModel(verdicts(True), verdicts(True, True))
    assert outcomes(Criteria(MIXED), judged_by(judge)) == [True] * 3
    assert "no verdict for criterion 2" in judge.prompts[1]


@pytest.mark.parametrize("error", [ModelError("The key is wrong."), RunStopped("budget", "The budget is spent.")])
def test_a_judge_that_fails_leaves_the_code_verdicts_standing(error):
    results = Criteria(MIXED).evaluate(ANSWER, judged_by(ScriptedModel(error)))
    assert [each.passed for each in results] == [None, True, None]
    assert results[0].reason == str(error)


def test_an_image_is_never_judged_by_its_name():
    judge = ScriptedModel("Yes")
    assert outcomes(Criteria(MIXED), judged_by(judge), Image.new("RGB", (1, 1))) == [None] * 3
    assert not judge.calls


def test_an_item_on_which_a_decoy_is_approved_is_unjudged():
    def lenient_on_manners(prompt):
        return verdicts(True, False) if DECOYS[0] in prompt else "No" if shows_a_decoy(prompt) else "Yes"

    judge = ScriptedModel(lenient_on_manners)
    criteria, context = Criteria(MIXED, decoy_test=True), judged_by(judge)
    assert outcomes(criteria, context) == [None, True, True]

    bought = len(judge.calls)
    stored = Context(context.task, memo=json.loads(json.dumps(context.memo)), judge=context.judge)
    assert outcomes(criteria, stored) == [None, True, True]
    assert len(judge.calls) == bought + 1


def test_a_decoy_test_that_cannot_be_read_is_not_a_test_passed():
    context = judged_by(ScriptedModel(lambda prompt: "Hmm." if shows_a_decoy(prompt) else "Yes"))
    assert outcomes(Criteria("It is polite.", decoy_test=True), context) == [None]
    assert not context.memo


@pytest.mark.parametrize(
    ("on_answer", "on_decoy", "expected"),
    [
        (PASS_FROM + 0.1, FAIL_BELOW - 1, True),
        (PASS_FROM - 0.1, FAIL_BELOW - 1, None),
        (FAIL_BELOW - 0.1, FAIL_BELOW - 1, False),
        (PASS_FROM + 0.5, PASS_FROM + 0.1, None),
    ],
)
def test_the_embedded_judge_is_believed_by_its_margin_and_always_meets_decoys(on_answer, on_decoy, expected):
    judge = ScriptedEmbedded(lambda prompt: odds(on_decoy if shows_a_decoy(prompt) else on_answer))
    assert outcomes(Criteria("It is polite."), judged_by(judge)) == [expected]


def test_the_embedded_judges_word_alone_is_no_verdict():
    assert outcomes(Criteria("It is polite."), judged_by(ScriptedEmbedded("Yes"))) == [None]


def test_the_embedded_judges_prompts_differ_only_after_the_answer():
    judge = ScriptedEmbedded(odds(-5))
    outcomes(Criteria(MIXED), judged_by(judge))
    first, second = (prompt.partition(ANSWER) for prompt in judge.prompts[-2:])
    assert first[:2] == second[:2]
    assert MIXED[0] in first[2]
    assert MIXED[2] in second[2]


@pytest.mark.parametrize("empty", ["", "  \n", []])
def test_empty_criteria_are_refused(empty):
    with pytest.raises(ValueError, match="criteri"):
        Criteria(empty)


def test_the_repr_tells_criteria_apart():
    assert repr(Criteria("It is polite.")) == "Criteria(['It is polite.'], decoy_test=False)"


LIST, TABLE = "- Tea\n- Milk", "| a | b |\n|---|---|\n| 1 | 2 |"


@pytest.mark.parametrize(
    ("criterion", "text"),
    [
        ("Output only a Markdown list.", f"Here you are.\n\n{LIST}\n\nEnjoy them."),
        ("Respond with just one number.", "I think that it is 4."),
        ("Return only a code block.", "Try this.\n\n```python\nx = 1\n```"),
        ("Is the text a table?", f"Sales rose.\n\n{TABLE}\n\nThey may fall."),
        ("The answer is a list of 2 items.", f"{LIST}\n\nBoth are cheap."),
        ("Format it as a bulleted list.", f"Both are cheap. Buy these:\n\n{LIST}"),
        ("The riddle is four lines long.", "I have keys,\nbut no locks.\nSolution:\nA piano."),
        ("Is the generated slogan under 5 words?", "Ride on.\n\nIt works because it is short."),
        ("The explanation is two sentences.", "It is 4.\n\nTwo and two make it."),
    ],
)
def test_the_judge_decides_where_code_is_not_sure_what_is_meant(criterion, text):
    (verdict,) = Criteria(criterion).evaluate(text, judged_by(ScriptedModel("No")))
    assert (verdict.passed, verdict.decider) == (False, "judge")


@pytest.mark.parametrize(
    ("criterion", "text", "passed"),
    [
        ("Is the text a table?", TABLE, True),
        ("Is the text a table?", "Sales rose.", False),
        ("Format it as a bulleted list.", f"# Shopping\n\nBuy these:\n\n{LIST}", True),
        ("It contains a table.", f"Sales rose.\n\n{TABLE}", True),
        ("The summary has at most 3 words.", "Sales rose a lot.", False),
        ("The summary has at most 3 words.", "It was a long year.\n\n## Summary\nSales rose.", True),
    ],
)
def test_code_decides_where_it_is_sure(criterion, text, passed):
    (verdict,) = Criteria(criterion).evaluate(text, Context())
    assert (verdict.passed, verdict.decider) == (passed, "code")
