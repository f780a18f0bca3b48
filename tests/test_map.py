import asyncio
import threading

import pytest
from smolagents import CodeAgent

from reflexion_agent import Reflexion, ReflexionAgent, map_tasks
from reflexion_agent.testing import ScriptedModel, answer
from tests.experiments.rig import Refusal


def echo(task, guidance):
    return task


def agent_of(*replies, **options):
    return ReflexionAgent([], ScriptedModel(*replies), max_trials=1, verbosity_level=-1, **options)


def test_results_come_in_the_tasks_order_though_they_run_at_once():
    together, later_ones = threading.Barrier(3, timeout=60), threading.Semaphore(0)

    def act(task, guidance):
        together.wait()
        if task == "a":
            assert later_ones.acquire(timeout=60) and later_ones.acquire(timeout=60)
        later_ones.release()
        return task

    results = Reflexion(act, max_trials=1).map(iter("abc"), concurrency=3)
    assert [result.output for result in results] == [*"abc"]


def test_a_task_may_bring_its_own_checks_and_its_id(tmp_path):
    seen = []
    loop = Reflexion(lambda task, _: seen.append(task) or task, max_trials=1, store=tmp_path / "runs.db")
    tasks = [
        {"task": "one two", "success_criteria": "At most 1 word", "run_id": "a"},
        {"task": "three", "evaluators": [str.isalpha], "run_id": "b"},
    ]
    for _ in range(2):
        assert [(result.run_id, result.success) for result in loop.map(tasks)] == [("a", False), ("b", True)]
    assert len(seen) == 2


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ("one task", "list of strings"),
        (["a", " "], r"tasks\[1\]: The task is empty"),
        (["a", {"task": "b", "criteria": "Brief"}], r"tasks\[1\]: 'criteria' is not one of"),
        (["a", {"task": "b", "success_criteria": "It is kind."}], "need a model"),
        ([{"task": "a", "run_id": "x"}] * 2, "run_id 'x' too"),
    ],
)
def test_a_bad_task_is_named_before_any_is_run(tasks, message):
    seen = []
    with pytest.raises((TypeError, ValueError), match=message):
        Reflexion(lambda task, _: seen.append(task), max_trials=1).map(tasks)
    assert seen == []


@pytest.mark.parametrize("status", [400, 413])
def test_one_tasks_failure_does_not_stop_the_rest(status):
    def reply(prompt):
        return Refusal(status) if "Spoilt" in prompt else answer("fine")

    results = map_tasks(lambda: agent_of(reply), ["a", "Spoilt", "c"], concurrency=1)

    assert [result.stop_reason for result in results] == ["passed", "model_error", "passed"]
    assert f"HTTP {status}" in results[1].error


def test_an_exception_of_the_users_own_is_that_tasks_error():
    def listen(event):
        if getattr(event, "task", "") == "b":
            raise KeyError("b")

    results = Reflexion(echo, max_trials=1, on_event=listen).map(list("abc"))
    assert [(result.success, result.error) for result in results] == [
        (True, None),
        (False, "KeyError: 'b'"),
        (True, None),
    ]


@pytest.mark.parametrize(("status", "calls"), [(401, 2), (400, 11)])
def test_a_model_that_is_beyond_use_is_not_asked_for_every_task(status, calls):
    model = ScriptedModel(answer("fine"), Refusal(status))
    results = map_tasks(lambda: ReflexionAgent([], model, verbosity_level=-1), ["task"] * 30, concurrency=1)

    assert [result.stop_reason for result in results] == ["passed"] + ["model_error"] * 29
    assert len(model.calls) == calls and "was not begun" in results[-1].error


def test_ctrl_c_carries_the_results_so_far():
    def act(task, guidance):
        if task == "b":
            raise KeyboardInterrupt
        return task

    with pytest.raises(KeyboardInterrupt) as raised:
        Reflexion(act, max_trials=1).map(list("abc"), concurrency=1)
    assert [result.output for result in raised.value.results] == ["a", None, None]


def test_an_interrupt_begins_no_further_task():
    loop = Reflexion(lambda task, _: loop.interrupt(), strategy="retry", evaluators=[bool])
    assert [(each.stop_reason, each.trials) for each in loop.map(list("ab"), 1)] == [
        ("interrupted", 1),
        ("interrupted", 0),
    ]


def test_one_smolagents_agent_takes_the_tasks_in_turn():
    actor = CodeAgent([], ScriptedModel(answer("fine")), verbosity_level=-1)
    assert [result.output for result in Reflexion(actor).map(list("abcd"))] == ["fine"] * 4


def test_an_agent_is_not_a_factory():
    with pytest.raises(TypeError, match="returns a new agent"):
        map_tasks(agent_of("x"), ["a"])


def test_an_agents_run_takes_checks_for_that_run_alone():
    agent = agent_of(answer("two words"), success_criteria="At most 2 words", evaluators=[str.islower])

    assert not agent.run("Say it.", success_criteria="At most 1 word").success
    assert "At most 1 word" in agent.model.prompts[-1] and "At most 2 words" not in agent.model.prompts[-1]
    assert not asyncio.run(agent.arun("Say it.", evaluators=[str.isupper])).success
    list(agent.run("Say it.", stream=True, success_criteria=[], evaluators=[]))
    assert agent.result.history[0]["verdicts"] == []
    assert [verdict["passed"] for verdict in agent.run("Say it.").history[0]["verdicts"]] == [True, True]
