import asyncio
import threading

import pytest
from smolagents import tool

from reflexion_agent import Reflexion, Verdict
from reflexion_agent.support import supervision
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import checked, deferred, once
from tests.helpers import is_right, make_agent

SHORT = {"body": "At most 3 words."}


def is_customer(address):
    return address == "Ann", "Only Ann is a customer."


@pytest.mark.parametrize(
    "wrap",
    [
        lambda mail: checked(mail, **SHORT, to=is_customer),
        lambda mail: checked(deferred(mail), **SHORT, to=[is_customer]),
        lambda mail: deferred(checked(mail, **SHORT, to=is_customer)),
        lambda mail: checked(once(checked(mail, **SHORT)), to=is_customer),
    ],
)
def test_a_call_that_fails_is_not_made_and_is_mended_in_the_same_trial(mail, done, wrap):
    replies = code("mail('Bo', 'Your refund is on its way.')"), code("mail('Ann', 'Refund sent.')"), answer("Done.")
    agent = make_agent(*replies, tools=[wrap(mail)])
    result = agent.run("Mail Ann.")
    assert (done, result.trials, len(result.effects)) == (["Refund sent."], 1, 1)
    assert "At most 3 words." in agent.model.prompts[0]
    assert "Not met: At most 3 words." in agent.model.prompts[1] and "Only Ann" in agent.model.prompts[1]


@pytest.mark.parametrize(("ruling", "sent"), [("Yes", ["Please pay."]), ("No", []), ("Hmm, well...", [])])
def test_the_judge_reads_the_argument_and_only_a_pass_lets_the_call_through(mail, done, ruling, sent):
    judge = ScriptedModel(ruling)
    tools = [checked(mail, body=["At most 80 words.", "It is polite."])]
    result = make_agent(code("mail('Ann', 'Please pay.')"), answer("x"), tools=tools, judge_model=judge).run("Mail.")
    assert done == sent and "Please pay." in judge.prompts[0]
    assert result.metrics["usage"]["judge"]["calls"] == len(judge.calls)


def test_a_refused_call_holds_nothing_and_no_check_is_paid_for_a_call_that_is_held(mail, done):
    seen = []
    tools = [checked(mail, body=lambda text: not seen.append(text) and text != "Bad.")]
    replies = [reply for body in ("Bad.", "Good.", "More.") for reply in (code(f"mail('Ann', {body!r})"), answer("x"))]
    make_agent(*replies, tools=tools, evaluators=[is_right], max_trials=3).run("Mail.")
    assert (done, seen) == (["Good."], ["Bad.", "Good."])


@pytest.mark.parametrize("check", [is_customer, "Exactly 1 word.", lambda cc: cc.startswith("A")])
def test_an_optional_argument_is_checked_also_when_it_is_left_out(mail, done, check):
    calls = "mail('Ann', 'One.')", "mail('Ann', 'Two.', None)", "mail('Ann', 'Three.', cc='Ann')"
    agent = make_agent(*map(code, calls), answer("x"), tools=[checked(mail, cc=check)])
    agent.run("Mail.")
    assert done == ["Three."] and "cc, which was not given" in agent.model.prompts[1]


def test_a_function_may_allow_an_argument_to_be_left_out(mail):
    assert checked(mail, cc=lambda cc: cc in (None, "Ann"))("Ann", "Hi.") == "Sent."


def test_a_keyword_that_the_function_does_not_name_is_checked_when_it_is_left_out(done):
    with pytest.raises(ValueError, match="was not called"):
        checked(lambda **options: done.append(options), to=is_customer)(body="Hi.")
    assert done == []


def test_an_async_tool_may_have_an_async_check(done):
    async def post(text):
        done.append(text)

    async def is_calm(text):
        return "!" not in text

    guarded = checked(post, text=is_calm)

    async def actor(task, guidance):
        await guarded("Hi." if guidance else "Hi!")

    assert asyncio.run(Reflexion(actor, strategy="feedback").arun("Post.")).trials == 2
    assert done == ["Hi."]


def test_a_slow_check_does_not_use_up_the_steps_time(mail, done, monkeypatch, step_clock):
    was_polled = threading.Event()

    def slow(text):
        step_clock.now += 100
        was_polled.clear()
        return was_polled.wait()

    monkeypatch.setattr(supervision, "stop_if_left_behind", was_polled.set)
    result = make_agent(code("mail('Ann', 'Hi.')"), answer("x"), tools=[checked(mail, body=slow)]).run("Mail.")
    assert (done, result.metrics["trials"][0]["step_errors"]) == (["Hi."], [])


def test_outside_a_run_it_still_checks(mail, done):
    with pytest.raises(ValueError, match="Not confirmed"):
        checked(mail, body=lambda _: Verdict(None))("Ann", "Hi.")
    assert checked(mail, **SHORT)("Ann", "Hi.") == "Sent." and done == ["Hi."]


def test_it_combines_with_a_wrapper_under_the_tool_decorator(done):
    def post(text: str) -> None:
        """Post.

        Args:
            text: What.
        """
        done.append(text)

    tools = [checked(tool(deferred(post)), text="At most 1 word.")]
    make_agent(code("post('Two words')"), code("post('One')"), answer("x"), tools=tools).run("Post.")
    assert done == ["One"]


@pytest.mark.parametrize(
    ("checks", "cause"), [({}, "needs a check"), ({"text": "Kind."}, "to, body, cc"), ({"to": []}, "is empty")]
)
def test_a_bad_check_is_refused_at_once(mail, checks, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        checked(mail, **checks)


def test_none_is_checked_where_it_is_not_the_default(done):
    post = checked(lambda text="Hi.": done.append(text), text=lambda text: text is not None)
    with pytest.raises(ValueError, match="was not called"):
        post(None)
    assert done == []
