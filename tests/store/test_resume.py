import os
import signal
from itertools import count

import pytest
from smolagents import ChatMessage, MessageRole

from reflexion_agent import ModelError, ReflexionAgent, Verdict
from reflexion_agent.core.events import AttemptFinished, Event, ReflectionWritten, VerdictGiven
from reflexion_agent.evaluators import Check
from reflexion_agent.store import RunStore, StandIn
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import is_right, make_agent, never
from tests.store.helpers import BadKey, exit_status, fork, needs_fork, timeless

TRIAL = ["step", "answer", "judge"]
CALLS = [*TRIAL, "reflect", *TRIAL, "reflect", *TRIAL]


class AsksTheJudge:
    def evaluate(self, given, context):
        reply = context.judge(None).generate([ChatMessage(MessageRole.USER, given)])
        return Verdict(reply.content == "yes", "it is not the third")


def three_trials(path, before_call):
    """An agent whose models answer by their prompts alone, as they must to be the same in another process."""

    def actor(prompt):
        if "looked around" not in prompt:
            before_call("step")
            return code("print('looked', 'around')")
        before_call("answer")
        return answer(f"try {prompt.count('Do better.') + 1}")

    def judge(prompt):
        before_call("judge")
        return "yes" if prompt == "try 3" else "no"

    def reflector(prompt):
        before_call("reflect")
        return f"Do better. ({len(prompt)})"

    models = {"judge_model": ScriptedModel(judge), "reflection_model": ScriptedModel(reflector)}
    return ReflexionAgent(
        [], ScriptedModel(actor), evaluators=[AsksTheJudge()], store=path, verbosity_level=-1, **models
    )


@pytest.fixture(scope="module")
def undisturbed():
    calls = []
    result = three_trials(None, calls.append).run("Try.")
    assert (calls, result.success) == (CALLS, True)
    return timeless(result)


def at_call(position, act):
    calls = count()
    return lambda _: next(calls) == position and act()


def calls_left(position):
    """The call that was cut off and all after it, and the step before it if an attempt was under way."""
    return CALLS[position - (CALLS[position] == "answer") :]


@needs_fork
@pytest.mark.parametrize("position", range(len(CALLS)))
def test_a_run_killed_at_any_call_resumes_to_the_same_result_and_totals(tmp_path, undisturbed, position):
    path = tmp_path / "runs.db"
    die = at_call(position, lambda: os.kill(os.getpid(), signal.SIGKILL))
    assert exit_status(fork(lambda: three_trials(path, die).run("Try.", run_id="a"))) == -signal.SIGKILL
    assert RunStore(path).summary("a").status == "cut_off"

    calls = []
    assert timeless(three_trials(path, calls.append).run("Try.", run_id="a")) == undisturbed
    assert calls == calls_left(position)
    kinds = [type(event) for event in RunStore(path).events("a")]
    assert [kinds.count(kind) for kind in (AttemptFinished, VerdictGiven, ReflectionWritten)] == [3, 3, 2]


@pytest.mark.parametrize("position", range(len(CALLS) - 1))
def test_an_interrupted_run_resumes(tmp_path, undisturbed, position):
    agent = three_trials(tmp_path / "runs.db", at_call(position, lambda: agent.interrupt()))
    assert agent.run("Try.", run_id="a").stop_reason == "interrupted"

    calls = []
    result = three_trials(tmp_path / "runs.db", calls.append).run("Try.", run_id="a")
    assert result.history == undisturbed["history"]
    assert calls == calls_left(position + 1)


@pytest.mark.parametrize(("failure", "raised"), [(BadKey("no"), ModelError), (KeyboardInterrupt(), KeyboardInterrupt)])
def test_a_run_resumes_after_a_model_error_or_ctrl_c(tmp_path, failure, raised):
    settings = {"evaluators": [is_right], "store": tmp_path / "runs.db"}
    with pytest.raises(raised):
        make_agent(answer("wrong"), failure, **settings).run("Try.", run_id="a")

    agent = make_agent(answer("right"), **settings)
    result = agent.run("Try.", run_id="a")
    assert (result.success, result.trials, result.reflections) == (True, 2, ["Reflection 1."])
    assert (len(agent.model.calls), agent.reflection_model.calls) == (1, [])
    assert "Reflection 1." in agent.model.prompts[0]


@pytest.mark.parametrize("evaluator", [is_right, never])
def test_a_finished_run_replays_its_result_and_events_with_no_call(tmp_path, evaluator):
    seen, seen_again = [], []
    settings = {"evaluators": [evaluator], "store": tmp_path / "runs.db", "max_trials": 2}
    first = make_agent(answer("wrong"), answer("right"), on_event=seen.append, **settings).run("Try.")

    agent = make_agent(answer("other"), on_event=seen_again.append, **settings)
    assert agent.run("Try.", run_id=first.run_id) == first
    assert seen_again == seen
    assert agent.model.calls == agent.reflection_model.calls == []


def abandon_before_the_verdict(agent):
    stream = agent.run("Try.", stream=True, run_id="a")
    next(event for event in stream if isinstance(event, AttemptFinished))
    stream.close()


@pytest.mark.parametrize(
    ("source", "value", "attempts"),
    [("range(3)", range(3), 2), ("{1, 2}", {1, 2}, 1)],
    ids=["object", "set"],
)
def test_only_the_real_answer_is_judged_on_resuming(tmp_path, source, value, attempts):
    judged = []

    def check(given):
        judged.append(given)
        return True

    agent = make_agent(code(f"final_answer({source})"), evaluators=[check], store=tmp_path / "runs.db")
    abandon_before_the_verdict(agent)
    result = agent.run("Try.", run_id="a")
    assert (judged, result.output, result.trials) == ([value], value, 1)
    assert len(agent.model.calls) == result.metrics["usage"]["actor"]["calls"] == attempts
    assert agent.run("Try.", run_id="a").metrics == result.metrics


def test_an_answer_that_could_not_be_stored_replays_as_a_stand_in(tmp_path):
    agent = make_agent(code("final_answer(range(3))"), store=tmp_path / "runs.db")
    assert agent.run("Try.", run_id="a").output == range(3)
    assert agent.run("Try.", run_id="a").output == StandIn("range", "range(0, 3)")


def test_each_event_is_stored_before_anyone_sees_it(tmp_path):
    store = RunStore(tmp_path / "runs.db")
    stream = make_agent(answer("wrong"), answer("right"), evaluators=[is_right], store=store).run(
        "Try.", stream=True, run_id="a"
    )
    pairs = [(event, store.events("a")[-1]) for event in stream if isinstance(event, Event)]
    assert len(pairs) == 8
    assert all(seen == stored for seen, stored in pairs)


@pytest.mark.parametrize("name", [None, "short"])
def test_a_run_that_knew_a_lambda_by_its_bytecode_is_replayed(tmp_path, monkeypatch, name):
    options = {"evaluators": [Check(lambda given: len(given) < 9, name=name)], "store": tmp_path / "runs.db"}
    with monkeypatch.context() as format_2:
        format_2.setattr("reflexion_agent.running.run.identify_evaluator", lambda each: f"{each!r} {'0a' * 8}")
        make_agent(answer("first"), **options).run("Go.", run_id="old")
    assert make_agent(answer("second"), **options).run("Go.", run_id="old").output == "first"
