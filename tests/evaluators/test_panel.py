import contextvars
import threading

import pytest

from reflexion_agent import ModelError, ReflexionAgent
from reflexion_agent.evaluators import Criteria, Critic, Panel
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.testing import ScriptedModel, answer


def yes(answer):
    return True


def no(answer):
    return 0.8, "It is dull."


def crashes(answer):
    raise KeyError("price")


def silent(answer):
    raise ModelError("The key is wrong.")


@pytest.mark.parametrize(
    ("members", "combine", "weights", "expected"),
    [
        ([yes, yes], "all_must_approve", None, True),
        ([yes, no], "all_must_approve", None, False),
        ([yes, crashes], "all_must_approve", None, False),
        ([yes, silent], "all_must_approve", None, None),
        ([no, silent], "all_must_approve", None, False),
        ([yes, yes, no], "consensus", None, True),
        ([yes, yes, silent], "consensus", None, True),
        ([yes, no], "consensus", None, False),
        ([yes, crashes, crashes], "consensus", None, False),
        ([yes, silent, silent], "consensus", None, None),
        ([no, no, silent], "consensus", None, False),
        ([yes, no, no], "weighted", [3, 1, 1], True),
        ([no, yes, yes], "weighted", [3, 1, 1], False),
        ([silent, yes, yes], "weighted", [3, 1, 1], None),
        ([yes, yes, no], "weighted", [0.1, 0.2, 0.3], False),
    ],
)
def test_only_a_pass_is_a_vote_in_favour(members, combine, weights, expected):
    assert Panel(members, combine=combine, weights=weights).evaluate("x", Context()).passed is expected


def test_the_score_is_the_weighted_mean_and_the_reason_names_each_objector():
    verdict = Panel([yes, no, silent], combine="weighted", weights=[1, 2, 1]).evaluate("x", Context())
    assert verdict.score == pytest.approx((1 + 2 * 0.8) / 4)
    assert "no (fail): It is dull." in verdict.reason
    assert "silent (unjudged): The key is wrong." in verdict.reason


def test_a_member_with_several_checks_has_one_vote():
    counted = Criteria(["It has at most 3 words.", "It has at most 4 words.", "It has at least 2 words."])
    panel = Panel([counted, yes], combine="consensus")
    verdict = panel.evaluate("Hello", Context())
    assert verdict.passed is False
    assert verdict.findings
    assert "at least 2 words" in panel.requirement


def test_members_run_at_once_with_the_callers_context_variables():
    everyone, sample = threading.Barrier(3), contextvars.ContextVar("sample")
    sample.set("mine")

    def waits_for_the_others(answer):
        everyone.wait(timeout=600)
        return sample.get() == "mine"

    assert Panel([waits_for_the_others] * 3).evaluate("x", Context()).passed


def test_a_member_that_returns_no_verdict_is_its_authors_mistake():
    with pytest.raises(TypeError, match="returned None"):
        Panel([lambda answer: None]).evaluate("x", Context())


def test_every_critics_advice_reaches_the_next_trial_and_every_call_is_counted():
    critics = [
        Critic("Be strict.", model=ScriptedModel(f'{{"score": 0.3, "issues": ["Fix the {part}."]}}', "Yes"), name=part)
        for part in ("title", "price", "tone")
    ]
    actor = ScriptedModel(answer("A bicycle."))
    agent = ReflexionAgent([], actor, evaluators=[Panel(critics)], strategy="feedback", verbosity_level=-1)
    result = agent.run("Advertise a bicycle.")
    assert (result.success, result.metrics["usage"]["judge"]["calls"]) == (True, 6)
    assert all(f"Fix the {critic.name}" in actor.prompts[1] for critic in critics)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"members": []}, "members"),
        ({"combine": "majority"}, "combine"),
        ({"weights": [1]}, "go together"),
        ({"combine": "weighted"}, "go together"),
        *(({"combine": "weighted", "weights": each}, "positive") for each in ([1, 2], [0], [float("nan")], ["1"])),
    ],
)
def test_bad_arguments_are_named(settings, named):
    with pytest.raises(ValueError, match=named):
        Panel(**{"members": [yes], **settings})


def test_the_repr_holds_no_address():
    assert "0x" not in repr(Panel([yes, lambda answer: True, Critic("Be strict.", model=lambda messages: "Yes")]))
