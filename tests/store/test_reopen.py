import time

import pytest

from reflexion_agent import Budget, Reflexion, Verdict
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer
from reflexion_agent.tools import deferred, recorded
from tests.helpers import is_right, make_agent, never
from tests.store.helpers import BadKey


@pytest.fixture
def store(tmp_path):
    return tmp_path / "runs.db"


def test_only_what_was_unjudged_is_asked_again(store):
    checked = []
    options = {"success_criteria": "It is kind.", "evaluators": [lambda text: not checked.append(text)], "store": store}
    down = make_agent(answer("Hello"), judge_model=ScriptedModel(BadKey("no")), **options)
    assert down.run("Greet.", run_id="r").stop_reason == "unjudged"

    agent = make_agent(answer("unused"), judge_model=ScriptedModel("Yes"), **options)
    result = agent.reopen("r")
    assert (result.success, result.output, result.trials, checked) == (True, "Hello", 1, ["Hello"])
    assert not agent.model.calls
    assert agent.run("Greet.", run_id="r") == agent.reopen("r") == result
    assert (RunStore(store).summary("r").status, len(agent.judge_model.calls)) == ("passed", 1)


def test_a_run_that_ran_out_of_trials_gets_more_and_reflects_first(store):
    agent = make_agent(*map(answer, ["a", "b", "c", "right"]), evaluators=[is_right], max_trials=2, store=store)
    agent.run("Go.", run_id="r")
    assert (agent.reopen("r").trials, len(agent.model.calls)) == (2, 2)
    assert agent.reopen("r", more_trials=1).stop_reason == "max_trials"
    result = agent.reopen("r", more_trials=5)
    assert (result.success, result.trials, len(agent.model.calls)) == (True, 4, 4)
    assert result.history[1]["reflection"] == "Reflection 2."


def test_a_budget_covers_the_whole_run(store):
    agent = make_agent(answer("a"), answer("right"), evaluators=[is_right], budget=Budget(calls=1), store=store)
    assert agent.run("Go.", run_id="r").stop_reason == agent.reopen("r").stop_reason == "budget"
    agent.budget = Budget(calls=9)
    assert agent.reopen("r").success


def test_patience_counts_anew(store):
    agent = make_agent(answer("a"), evaluators=[never], patience=2, store=store)
    assert (agent.run("Go.", run_id="r").trials, agent.reopen("r").trials) == (2, 4)


@pytest.mark.parametrize("strategy", ["retry", "reflect", "continue"])
@pytest.mark.parametrize("verdict", [True, None])
def test_a_persons_feedback_rejects_the_answer_and_reaches_the_next_trial(store, strategy, verdict):
    def actor(task, guidance):
        return "Dear Ann" if "Be formal." in guidance else "Hi"

    def loop():
        approval = [lambda _: Verdict(verdict)]
        return Reflexion(actor, ScriptedModel("Hm."), evaluators=approval, strategy=strategy, max_trials=1, store=store)

    loop().run("Greet.", run_id="r", success_criteria="At most 2 words")
    result = loop().reopen("r", "Be formal.")
    assert (result.output, result.success, result.history[0]["status"]) == ("Dear Ann", bool(verdict), "failure")
    assert result.history[0]["verdicts"][-1]["decider"] == "person"
    assert result.history[1]["verdicts"][0]["criterion"] == "At most 2 words"


def test_a_rejected_answer_is_no_success_even_if_the_next_trial_is_cut_short(store):
    agent = make_agent(answer("Hi"), KeyboardInterrupt(), answer("Dear Ann"), max_trials=1, store=store)
    agent.run("Greet.", run_id="r")
    with pytest.raises(KeyboardInterrupt):
        agent.reopen("r", "Be formal.")
    assert not agent.result.success
    events = []
    agent.on_event = events.append
    assert agent.run("Greet.", run_id="r").output == "Dear Ann"
    assert [type(event).__name__ for event in events].count("RunComplete") == 1


def test_a_stand_in_is_never_judged(store):
    loop = Reflexion(lambda *_: range(3), evaluators=[lambda _: Verdict(None)], strategy="retry", store=store)
    loop.run("Go.", run_id="r")
    before = RunStore(store).export("r")
    with pytest.raises(ValueError, match="could not be stored exactly"):
        loop.reopen("r")
    assert RunStore(store).export("r") == before
    assert loop.reopen("r", "Try again.").trials == 2


@pytest.mark.parametrize(
    ("arguments", "cause"), [(("nope",), "no run 'nope'"), (("r", " "), "feedback"), (("r", None, -1), "more_trials")]
)
def test_bad_arguments_are_named(store, arguments, cause):
    agent = make_agent(answer(1), store=store)
    agent.run("Go.", run_id="r")
    with pytest.raises(ValueError, match=cause):
        agent.reopen(*arguments)


def test_it_needs_a_store():
    with pytest.raises(ValueError, match="store="):
        make_agent(answer(1)).reopen("r")


def test_the_answer_that_a_person_rejected_does_not_pass_when_it_is_given_again(store):
    checked = []
    replies = map(answer, ["Hi", "Hi", "Dear Ann"])
    agent = make_agent(*replies, evaluators=[lambda text: not checked.append(text)], max_trials=1, store=store)
    agent.run("Greet.", run_id="r")
    result = agent.reopen("r", "Be formal.")
    assert not result.success and "Be formal" in result.error
    assert agent.reopen("r", more_trials=1).output == "Dear Ann"
    assert checked == ["Hi", "Dear Ann"]


def test_a_model_that_only_the_added_trial_needs_is_missed_before_the_run_changes(store):
    loop = Reflexion(lambda *_: "Hi", max_trials=1, store=store)
    loop.run("Greet.", run_id="r")
    with pytest.raises(ValueError, match="needs a model"):
        loop.reopen("r", "Be formal.")
    assert loop.reopen("r").success


@pytest.mark.parametrize("strategy", ["feedback", "continue"])
@pytest.mark.parametrize("looks_again", [True, False])
def test_a_rejection_stands_whatever_the_same_tools_return_next(store, strategy, looks_again):
    clock = recorded(lambda: time.monotonic())

    def actor(task, guidance):
        if looks_again or "Be formal." not in guidance:
            clock()
        return "Hi"

    loop = Reflexion(actor, strategy=strategy, max_trials=1, store=store)
    loop.run("Greet.", run_id="r")
    assert not loop.reopen("r", "Be formal.").success


def test_the_same_answer_with_another_queue_is_judged_anew(store):
    outbox, approved = [], []
    mail = deferred(outbox.append)

    def actor(task, guidance):
        for name in ["Ann"] if "Not Bob." in guidance else ["Ann", "Bob"]:
            mail(name)
        return "Done."

    loop = Reflexion(actor, evaluators=[lambda _: Verdict(bool(approved) or None)], strategy="retry", store=store)
    loop.run("Mail.", run_id="r")
    approved.append(True)
    assert (loop.reopen("r", "Not Bob.").success, outbox) == (True, ["Ann"])


@pytest.mark.parametrize("strategy", ["feedback", "continue"])
def test_a_trial_after_feedback_is_told_that_the_mail_has_gone(store, strategy):
    told = []

    @deferred
    def mail(text):
        return "Sent."

    def actor(task, guidance):
        told.append(guidance)
        mail(f"Draft {len(told)}")
        return "wrong" if len(told) == 1 else "right"

    loop = Reflexion(actor, evaluators=[is_right], strategy=strategy, max_trials=2, store=store)
    assert loop.run("Mail.", run_id="r").success
    loop.reopen("r", "Say more.")
    assert "mail(text='Draft 2') returned: Sent." in told[2]
    assert "Make them again" not in told[2] and "Still queued" not in told[2]


@pytest.mark.parametrize(
    "link", ["postgres://ann:s3cr3tZZ9@db/shop", "https://example.org/a?token=q7ZtX2mK9vB4q7ZtX2mK"]
)
def test_a_task_with_a_link_can_be_approved(store, link):
    verdicts = iter([Verdict(None), Verdict(True)])
    loop = Reflexion(lambda task, _: task, evaluators=[lambda _: next(verdicts)], strategy="retry", store=store)
    loop.run(f"Read {link}.", run_id="r")
    assert (result := loop.reopen("r")).success and result.output == f"Read {link}."
