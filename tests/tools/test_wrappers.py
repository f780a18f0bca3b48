import asyncio
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from contextvars import copy_context
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest
from smolagents import CodeAgent, Tool, tool

from reflexion_agent import Reflexion, ReflexionAgent, Verdict
from reflexion_agent.evaluators import Grounded
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import NotMade, deferred, once, read_only, recorded, reused
from tests.helpers import is_right, make_agent, never


@pytest.fixture
def charge(done):
    @tool
    def charge(customer: str, amount: int) -> str:
        """Charge a customer.

        Args:
            customer: Who pays.
            amount: How much.
        """
        if amount < 0:
            raise NotMade("The amount is negative.")
        done.append((customer, amount))
        return f"receipt {len(done)}"

    return charge


def trial(action, reply):
    return code(f"print({action})\nfinal_answer({reply!r})")


def test_every_call_is_on_record_with_no_wrapper(charge, tmp_path):
    seen = []
    replies = code("charge('Ann', -1)"), trial("charge(amount=5, customer='Ann')", "right")
    agent = make_agent(
        *replies,
        tools=[charge],
        store=tmp_path / "runs.db",
        evaluators=[lambda _, ctx: not seen.extend(ctx.tool_calls)],
    )
    result = agent.run("Bill Ann.")

    expected = [
        {"name": "charge", "arguments": {"customer": "Ann", "amount": -1}, "result": None}
        | {"error": "NotMade: The amount is negative."},
        {"name": "charge", "arguments": {"customer": "Ann", "amount": 5}, "result": "receipt 1", "error": ""},
    ]
    assert json.loads(json.dumps(result))["history"][0]["tool_calls"] == expected
    assert [(call.name, call["result"]) for call in seen] == [("charge", None), ("charge", "receipt 1")]
    assert agent.run("Bill Ann.", run_id=result.run_id).history == result.history


@pytest.mark.parametrize("strategy", ["retry", "feedback", "reflect", "revise", "auto", "continue"])
def test_a_later_trial_is_told_what_the_tools_did(charge, strategy):
    first = code("print(charge('Ann', 5))"), answer("wrong")
    agent = make_agent(*first, answer("right"), tools=[charge], evaluators=[is_right], strategy=strategy)
    assert agent.run("Bill Ann.").success
    assert ("receipt 1" in agent.model.prompts[-1]) == (strategy != "retry")


def test_what_it_is_told_is_bounded():
    fetch = recorded(lambda page: f"page {page} " * 5_000)
    told = []

    def actor(task, guidance):
        told.append(guidance)
        return len([fetch(page) for page in range(300)])

    Reflexion(actor, evaluators=[never], strategy="feedback", max_trials=2).run("Read.")
    assert "page 0" in told[1] and len(told[1]) < 5_000


def test_once_gives_the_first_result_again_however_the_arguments_are_passed(charge, done):
    replies = trial("charge('Ann', 5)", "wrong"), trial("charge(amount=5, customer='Ann')", "right")
    result = make_agent(*replies, tools=[once(charge)], evaluators=[is_right]).run("Bill Ann.")
    assert done == [("Ann", 5)]
    assert [entry["tool_calls"][0]["result"] for entry in result.history] == ["receipt 1"] * 2


def test_once_refuses_other_arguments_in_a_later_trial_and_says_what_was_done(charge, done):
    replies = trial("charge('Ann', 5), charge('Bob', 7)", "wrong"), code("charge('Ann Lee', 5)"), answer("right")
    result = make_agent(*replies, tools=[once(charge)], evaluators=[is_right]).run("Bill them.")
    assert done == [("Ann", 5), ("Bob", 7)]
    assert "charge(customer='Ann', amount=5) returned: receipt 1" in result.history[1]["tool_calls"][0]["error"]
    assert result.metrics["trials"][1]["step_errors"] == ["tool_error"]


def test_a_key_tells_calls_apart(charge, done):
    replies = trial("charge('Ann', 5)", "wrong"), code("charge('Bob', 7)\ncharge('Bob', 8)"), code("charge('Ann', 6)")
    guarded = once(charge, key=lambda customer, **_: customer)
    assert make_agent(*replies, answer("right"), tools=[guarded], evaluators=[is_right]).run("Bill them.").success
    assert done == [("Ann", 5), ("Bob", 7)]


def test_a_call_that_says_it_was_not_made_may_be_made_again_and_each_run_starts_anew(charge, done):
    replies = code("charge('Ann', -5)"), answer("wrong"), trial("charge('Ann', 5)", "right")
    agent = make_agent(*replies, tools=[once(charge)], evaluators=[is_right])
    assert agent.run("Bill Ann.").success and agent.run("Bill Ann again.").success
    assert done == [("Ann", 5)] * 2


def test_reused_keeps_results_but_not_errors_or_later_changes(done):
    @reused
    def search(query, limit=3):
        done.append(query)
        if len(done) == 1:
            raise ConnectionError("down")
        return [query]

    def actor(task, guidance):
        search("a").append("spoiled")
        return search("a", limit=3) + search(query="b")

    result = Reflexion(actor, evaluators=[never], strategy="retry", max_trials=3).run("Search.")
    assert (done, result.output) == (["a", "a", "b"], ["a", "b"])
    assert result.metrics["errors"] == {"tool_error": 1, "criteria_not_met": 2}


def test_objects_with_no_repr_are_told_apart():
    class Customer:
        def __init__(self, name):
            self.name = name

    def actor(task, guidance):
        return [(greet(Customer(name)), greet_all(to=[Customer(name)])) for name in ("Ann", "Bob")]

    greet = reused(lambda customer: f"Dear {customer.name}")
    greet_all = reused(lambda **fields: fields["to"][0].name)
    assert Reflexion(actor, max_trials=1).run("Greet.").output == [("Dear Ann", "Ann"), ("Dear Bob", "Bob")]


def test_only_the_passing_trials_deferred_calls_are_made_and_after_its_verdict(charge, done):
    def check(text):
        assert done == []
        return text == "right"

    replies = trial("charge('Ann', 5)", "wrong"), trial("charge('Ann', 6), charge('Ann', 6)", "right")
    agent = make_agent(*replies, tools=[deferred(charge)], evaluators=[check])
    assert agent.run("Bill Ann.").success
    assert done == [("Ann", 6)]
    assert "have been dropped: charge" in agent.model.prompts[-1]


def test_a_run_that_fails_makes_no_deferred_call(charge, done):
    assert (
        not make_agent(trial("charge('Ann', 5)", "x"), tools=[deferred(charge)], evaluators=[never]).run("Go.").success
    )
    assert done == []


def test_a_deferred_call_that_fails_is_no_success_and_reopening_makes_only_the_rest(tmp_path, done):
    is_down = [True]

    @deferred
    def mail(to):
        if to == "Bob" and is_down:
            raise NotMade("no route")
        done.append(to)

    def actor(task, guidance):
        return len([mail(name) for name in ("Ann", "Bob", "Cy")])

    loop = Reflexion(actor, strategy="feedback", store=tmp_path / "runs.db")
    result = loop.run("Mail.", run_id="r")
    assert (result.success, result.stop_reason, result.trials, done) == (False, "effect_failed", 1, ["Ann"])
    assert "no route" in result.error
    assert not loop.run("Mail.", run_id="r").success
    is_down.clear()
    assert loop.reopen("r").success and loop.reopen("r").success
    assert done == ["Ann", "Bob", "Cy"]


@pytest.mark.parametrize(("again", "made"), [("1", []), ("charge('Ann', 6)", [("Ann", 6)])])
def test_a_continued_trial_makes_only_the_calls_that_it_queues_itself(charge, done, again, made):
    replies, seen = (trial("charge('Ann', 5)", "wrong"), trial(again, "right")), []
    checks = [is_right, lambda _, context: not seen.append(len(context.tool_calls))]
    agent = make_agent(*replies, tools=[deferred(charge)], evaluators=checks, strategy="continue")
    assert agent.run("Go.").success
    assert (done, seen) == (made, [1, len(made)])
    assert "have been dropped: charge" in agent.model.prompts[-1]


def test_a_call_that_a_person_rejected_is_not_made_with_the_next_answer(charge, done, tmp_path):
    approved = []
    replies = trial("charge('Ann', 5)", "I have charged Ann."), answer("I have charged nobody.")
    options = {
        "strategy": "continue",
        "store": tmp_path / "s",
        "evaluators": [lambda _: Verdict(bool(approved) or None)],
    }
    agent = make_agent(*replies, tools=[deferred(charge)], **options)
    agent.run("Bill Ann.", run_id="r")
    agent.reopen("r", "Do not charge her.")
    approved.append(True)
    assert (agent.reopen("r").success, done) == (True, [])


def test_arguments_that_the_store_cannot_keep_are_never_sent_altered(tmp_path, done):
    approved = []

    @deferred
    def mail(text, attachment=None):
        done.append(attachment)

    def actor(task, guidance):
        return mail("Hi", range(3))

    loop = Reflexion(
        actor, evaluators=[lambda _: Verdict(bool(approved) or None)], strategy="retry", store=tmp_path / "s"
    )
    loop.run("Mail.", run_id="r")
    approved.append(True)
    assert "could not be kept exactly" in loop.reopen("r").error
    assert done == []


def test_a_reopened_run_finds_its_own_tool_among_others_of_the_same_name(tmp_path):
    outboxes, approved = {"ours": [], "theirs": []}, []

    def loop_for(tenant):
        @deferred
        def mail(text):
            outboxes[tenant].append(text)

        approval = [lambda _: Verdict(bool(approved) or None)]
        return Reflexion(lambda *_: mail("Hi"), evaluators=approval, strategy="retry", store=tmp_path / "runs.db")

    loop_for("ours").run("Mail.", run_id="r")
    approved.append(True)
    ours, _theirs = loop_for("ours"), loop_for("theirs")
    assert ours.reopen("r").success
    assert outboxes == {"ours": ["Hi"], "theirs": []}


def test_async_tools_are_wrapped_too(done):
    async def note(text):
        done.append(text)
        return len(done)

    async def mail(text):
        done.append(text)

    book, send = once(note), deferred(mail)

    async def actor(task, guidance):
        await send(f"mail {await book('seat')}")
        return "right" if guidance else "wrong"

    assert asyncio.run(Reflexion(actor, evaluators=[is_right], strategy="feedback").arun("Book.")).trials == 2
    assert done == ["seat", "mail 1"]


def test_a_call_that_was_cut_short_is_in_doubt_and_is_not_repeated(tmp_path, done):
    @once
    def pay(amount):
        done.append(amount)
        raise KeyboardInterrupt

    told = []
    loop = Reflexion(lambda _, guidance: told.append(guidance) or pay(5), strategy="feedback", store=tmp_path / "s")
    with pytest.raises(KeyboardInterrupt):
        loop.run("Pay.", run_id="r")
    result = loop.run("Pay.", run_id="r")
    assert done == [5] and not result.success
    assert "nobody knows whether it took effect" in result.error and "nobody knows" in told[1]
    assert RunStore(tmp_path / "s").summary("r").status == "max_trials"


@pytest.mark.parametrize("wrap", [once, deferred])
@pytest.mark.parametrize("kind", [CodeAgent, ReflexionAgent])
def test_a_managed_agents_tools_are_held_across_the_managers_trials(charge, done, wrap, kind):
    model = ScriptedModel(trial("charge('Ann', 5)", "done"))
    clerk = kind([wrap(charge)], model, name="clerk", description="Bills.", verbosity_level=-1)
    replies = trial("clerk('Bill.')", "wrong"), trial("clerk('Bill.')", "right")
    result = make_agent(*replies, managed_agents=[clerk], evaluators=[is_right]).run("Bill Ann.")
    assert (result.trials, done) == (2, [("Ann", 5)])
    assert [call["name"] for call in result.history[0]["tool_calls"][:2]] == ["clerk", "charge"]


def test_a_wrapped_function_holds_inside_generated_code_and_under_the_tool_decorator(done):
    def book(seat: str) -> str:
        """Book a seat.

        Args:
            seat: Which.
        """
        done.append(seat)
        return "booked"

    agent = make_agent(trial("book('1A'), pay(5)", "x"), tools=[tool(once(book))], evaluators=[never], max_trials=2)
    result = agent.run("Book.", additional_args={"pay": once(done.append)})
    assert done == ["1A", 5]
    assert len(result.history[1]["tool_calls"]) == 2


def test_an_input_need_not_be_a_python_name(done):
    class Mail(Tool):
        name, description, output_type, skip_forward_signature_validation = "mail", "Mails.", "null", True
        inputs = {"from": {"type": "string", "description": "Who."}}  # noqa: RUF012

        def forward(self, **fields):
            done.append(fields)

    assert make_agent(trial("mail({'from': 'Ann'})", "x"), tools=[deferred(Mail())]).run("Mail.").success
    assert done == [{"from": "Ann"}]


def test_a_remote_executor_is_refused_before_it_starts(charge):
    with pytest.raises(ValueError, match=r"charge is wrapped in once\(\), but a remote executor"):
        make_agent(answer(1), tools=[once(charge)], executor_type="docker")


@pytest.mark.parametrize(("wrap", "made"), [(once, ["direct", "joined"]), (deferred, ["direct"])])
def test_outside_a_run_a_wrapper_calls_through_but_a_functions_stray_thread_is_refused(done, wrap, made):
    send = wrap(done.append)
    send("direct")

    def actor(task, guidance):
        with ThreadPoolExecutor() as pool:
            pool.submit(copy_context().run, send, "joined").result()
            pool.submit(send, "stray").result()

    assert "copy_context" in Reflexion(actor, max_trials=2, strategy="retry").run("Send.").error
    assert done == made


def test_an_agents_tool_holds_in_the_threads_that_its_code_starts(charge, done):
    agent = make_agent(trial("list(pool.map(charge, ['Ann'], [5]))", "x"), tools=[once(charge)], evaluators=[never])
    with ThreadPoolExecutor() as pool:
        result = agent.run("Bill Ann.", additional_args={"pool": pool})
    assert (done, result.trials, result.metrics["trials"][-1]["step_errors"]) == ([("Ann", 5)], 5, [])


@pytest.mark.parametrize(("thing", "cause"), [("mail", "takes a smolagents tool"), (once(print), "already")])
def test_what_cannot_be_wrapped_is_refused(thing, cause):
    with pytest.raises(TypeError, match=cause):
        deferred(thing)


def test_one_attempt_may_make_different_once_calls_at_the_same_time(done):
    @once
    async def charge(customer):
        await asyncio.sleep(0)
        done.append(customer)

    async def actor(task, guidance):
        return await asyncio.gather(*map(charge, ["Ann", "Bob", "Ann"]), return_exceptions=True)

    Reflexion(actor, max_trials=1).run("Bill them.")
    assert done == ["Ann", "Bob"]


def test_a_once_call_that_was_given_up_on_bars_others_in_the_same_attempt(done):
    @once
    async def charge(customer):
        done.append(customer)
        await asyncio.sleep(0)

    async def actor(task, guidance):
        first = asyncio.create_task(charge("Ann"))
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.wait([first])
        await charge("Ann Lee")

    assert "nobody knows" in Reflexion(actor, max_trials=1).run("Bill Ann.").error
    assert done == ["Ann"]


@pytest.mark.parametrize("wrap", [reused, once, deferred])
def test_two_functions_of_one_name_are_never_taken_for_each_other(wrap):
    inbox, archive = [], []
    send, keep = wrap(inbox.append), wrap(archive.append)
    result = Reflexion(lambda *_: (send("Hi"), keep("Hi")), max_trials=1).run("Send.")
    assert not result.success and "two different tools" in result.error


def test_a_tool_that_each_trial_defines_anew_is_the_same_tool(done):
    def actor(task, guidance):
        return once(lambda amount: done.append(amount))(5)

    result = Reflexion(actor, evaluators=[never], strategy="retry", max_trials=2).run("Pay.")
    assert (done, result.metrics["errors"]) == ([5], {"criteria_not_met": 2})


@pytest.mark.parametrize(("wrap", "calls", "output"), [(reused, 2, 3), (once, 1, None)])
def test_a_result_that_the_store_could_not_keep_is_not_replaced_by_a_stand_in(tmp_path, done, wrap, calls, output):
    fetch, stops = wrap(lambda: done.append(1) or range(3)), [KeyboardInterrupt]

    def actor(task, guidance):
        rows = fetch()
        if stops:
            raise stops.pop()
        return len(rows)

    loop = Reflexion(actor, max_trials=1, store=tmp_path / "runs.db")
    with pytest.raises(KeyboardInterrupt):
        loop.run("Count.", run_id="r")
    result = loop.run("Count.", run_id="r")
    assert (len(done), result.output) == (calls, output)
    assert result.success or "called already" in result.error


@pytest.mark.parametrize("wrap", [once, deferred])
def test_an_effect_that_the_store_cannot_note_is_not_made(tmp_path, done, wrap):
    store, pay = RunStore(tmp_path / "runs.db", busy_seconds=0), wrap(done.append)
    loop = Reflexion(lambda _, guidance: guidance and pay(5), strategy="retry", max_trials=1, store=store)
    loop.run("Pay.", run_id="r")
    with closing(sqlite3.connect(store.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        result = loop.reopen("r", "Pay now.")
    assert (result.success, done) == (False, []) and "could not be noted" in result.error
    assert loop.reopen("r", "Pay now.").success and done == [5]


def test_the_same_answer_after_other_calls_is_judged_anew():
    mail, texts = deferred(print), iter(["Pay up.", "Please pay."])
    loop = Reflexion(lambda *_: mail(next(texts)) and "Sent.", ScriptedModel("No", "Yes"), strategy="feedback")
    loop.max_trials = 2
    assert loop.run("Remind Ann.", success_criteria="The mail is kind.").success


@pytest.mark.parametrize("wrap", [reused, once])
@pytest.mark.parametrize("lazy", [lambda: asyncio.sleep(0), lambda: (row for row in "ab")], ids=["coroutine", "rows"])
def test_a_result_that_can_be_read_only_once_is_refused(wrap, lazy):
    assert "can be used only once" in Reflexion(lambda *_: wrap(lazy)(), max_trials=1).run("Go.").error


def test_a_trial_that_uses_earlier_results_is_checked_against_them(done):
    search, mail = recorded(lambda: "See https://a.org/tides"), deferred(done.append)

    def actor(task, guidance):
        return "https://a.org/tides" if "Not met" in guidance else f"{search()} {mail('draft')}"

    judge = ScriptedModel("No", "Yes")
    loop = Reflexion(actor, judge, success_criteria="It is kind.", evaluators=[Grounded()], strategy="feedback")
    assert loop.run("Cite.").trials == 2
    assert "See https://a.org/tides" in judge.prompts[-1] and "draft" not in judge.prompts[-1]


@pytest.mark.parametrize("error", [TimeoutError("No reply."), ConnectionResetError("Reset.")])
def test_a_once_call_that_raised_is_in_doubt(done, error):
    @once
    def pay(amount):
        done.append(amount)
        raise error

    def actor(task, guidance):
        with suppress(OSError):
            pay(5)
        return pay(5)

    result = Reflexion(actor, strategy="retry").run("Pay.")
    assert done == [5] and "may have taken effect" in result.error
    assert [(each["trial"], each["arguments"]) for each in result.effects] == [(1, {"amount": 5})]


def test_not_made_speaks_only_for_the_tool_that_raised_it(charge, done):
    inner = once(charge)

    @once
    def settle():
        done.append("settled")
        inner("Ann", -1)

    Reflexion(lambda *_: settle(), strategy="retry").run("Settle.")
    assert done == ["settled"]


@dataclass
class Line:
    price: float


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (20, 20.0),
        (Decimal("19.90"), 19.9),
        ({"a": 1, "b": [2]}, {"b": (2.0,), "a": 1}),
        (Line(20), Line(20.0)),
        (np.float32(2), 2),
    ],
)
def test_equal_data_is_one_call(done, first, second):
    pay = once(done.append)
    assert Reflexion(lambda *_: (pay(first), pay(second)), max_trials=1).run("Pay.").success
    assert done == [first]


def test_naming_a_default_makes_no_other_call(done):
    @tool
    def pay(amount: int, currency: str = "EUR") -> None:
        """Pay.

        Args:
            amount: How much.
            currency: In what.
        """
        done.append(currency)

    make_agent(trial("pay(5), pay(5, 'EUR'), pay(5, 'USD')", "x"), tools=[once(pay)]).run("Pay.")
    assert done == ["EUR", "USD"]


def rows():
    connection = sqlite3.connect(":memory:")
    connection.row_factory = sqlite3.Row
    return connection.execute("VALUES ('Ann'), ('Bo'), ('Cy')").fetchall()


@pytest.mark.parametrize("wrap", [once, reused, deferred])
@pytest.mark.parametrize("values", [rows(), ["crash at 0x1f", "crash at 0x2e"], [1, True], [2**53, 2**53 + 1]])
def test_different_arguments_are_never_taken_for_equal(done, wrap, values):
    bill = wrap(done.append)
    assert Reflexion(lambda *_: len([bill(value) for value in values]), max_trials=1).run("Bill.").success
    assert list(map(id, done)) == list(map(id, values))


def test_a_key_must_be_plain_data(done):
    bill = once(done.append, key=lambda object: object)
    assert "must be plain data" in Reflexion(lambda *_: bill(object()), max_trials=1).run("Bill.").error
    assert done == []


@pytest.mark.parametrize("fault", [KeyboardInterrupt, TimeoutError])
def test_reopening_makes_the_calls_behind_one_that_is_in_doubt(tmp_path, done, fault):
    @deferred
    def mail(to):
        done.append(to)
        if to == "Bob":
            raise fault

    loop = Reflexion(lambda *_: len([*map(mail, ("Ann", "Bob", "Cy"))]), strategy="retry", store=tmp_path / "s")
    with suppress(KeyboardInterrupt):
        loop.run("Mail.", run_id="r")
    loop.reopen("r")
    result = loop.reopen("r")
    assert (done, result.stop_reason) == (["Ann", "Bob", "Cy"], "effect_failed")
    assert [(each["trial"], bool(each["error"])) for each in result.effects] == [(1, False), (1, True), (1, False)]


@pytest.mark.parametrize("wrap", [reused, once, deferred])
def test_two_tools_of_one_name_and_class_are_never_taken_for_each_other(wrap):
    class Query(Tool):
        name, description, inputs, output_type = "query", "Asks.", {}, "string"

        def __init__(self, region):
            super().__init__()
            self.region = region

        def forward(self):
            return self.region

    eu, us = wrap(Query("eu")), wrap(Query("us"))
    assert "two different tools" in Reflexion(lambda *_: (eu(), us()), max_trials=1).run("Ask.").error


def test_another_objects_method_does_not_get_an_earlier_trials_result():
    accounts = iter([[], []])
    loop = Reflexion(lambda *_: once(next(accounts).append)(5), evaluators=[never], strategy="retry", max_trials=2)
    assert "two different tools" in loop.run("Pay.").error


def test_a_wrapper_holds_in_a_plain_agent_that_a_function_runs(charge, done):
    agent = CodeAgent([once(charge)], ScriptedModel(trial("charge('Ann', 5)", "x")), verbosity_level=-1)
    result = Reflexion(lambda task, _: agent.run(task), evaluators=[never], strategy="retry").run("Bill Ann.")
    assert (done, len(result.effects)) == ([("Ann", 5)], 1)


def test_a_key_survives_a_file_that_the_actor_rewrites(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "zq81plain77xSecret9")
    saved = []
    inputs = {"read": read_only(lambda: f"KEY={key} DEBUG=1"), "write": recorded(saved.append)}
    steps = "print(read())", "write('KEY=[redacted] DEBUG=0')", "write(read().replace('DEBUG=1', 'DEBUG=0'))"
    agent = make_agent(*map(code, steps), answer("Done."))
    result = agent.run("Turn debugging off.", additional_args=inputs)
    assert saved == [f"KEY={key} DEBUG=0"] and key not in f"{result} {agent.model.prompts}"
