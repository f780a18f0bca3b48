import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from smolagents import CodeAgent, ToolCallingAgent

from reflexion_agent import Budget, ModelError, Reflexion, current_trial
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import capital, is_right, make_agent, never


def learner(task, guidance):
    return "right" if "Say right." in guidance else "wrong"


async def async_learner(task, guidance):
    await asyncio.sleep(0)
    return learner(task, guidance)


def calling(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize("actor", [learner, async_learner])
def test_a_function_gets_the_same_loop_and_result(actor):
    events = []
    result = Reflexion(actor, ScriptedModel("Say right."), evaluators=[is_right], on_event=events.append).run("Go.")
    assert (result.output, result.success, result.trials, result.reflections) == ("right", True, 2, ["Say right."])
    assert set(result) == set(make_agent(answer(1)).run("Go."))
    assert [type(event).__name__ for event in events[:4]] == [
        *("RunStarted", "AttemptFinished", "VerdictGiven", "ReflectionWritten")
    ]


def test_a_runs_criteria_and_evaluators_replace_the_objects():
    loop = Reflexion(lambda _, guidance: guidance, success_criteria="At most 1 word", evaluators=[never], max_trials=1)
    result = loop.run("Go.", success_criteria="At least 2 words", evaluators=[])
    assert result.success and "At least 2 words" in result.output and "1 word" not in result.output
    assert len(loop.run("Go.").history[0]["verdicts"]) == 2


@pytest.mark.parametrize(("error", "category"), [(KeyError("x"), "index_key_error"), (OSError("x"), "runtime_error")])
def test_an_exception_fails_the_trial_with_its_category(error, category):
    def actor(task, guidance):
        if type(error).__name__ not in guidance:
            raise error
        return

    result = Reflexion(actor, strategy="feedback").run("Go.")
    assert (result.success, result.trials, result.metrics["errors"]) == (True, 2, {category: 1})


def test_a_model_error_is_no_trial_and_holds_the_work_so_far():
    def actor(task, guidance):
        if guidance:
            raise ModelError("The key is wrong.")
        return "wrong"

    with pytest.raises(ModelError) as raised:
        Reflexion(actor, evaluators=[is_right], strategy="feedback").run("Go.")
    assert (raised.value.result.output, raised.value.result.stop_reason) == ("wrong", "model_error")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strategy": "retry", "reflect_on_success": True},
        {"strategy": "retry", "success_criteria": "It is kind."},
    ],
)
def test_a_missing_model_is_noticed_before_the_actor_is_called(options):
    with pytest.raises(ValueError, match="model"):
        Reflexion(lambda *_: pytest.fail("The actor was called."), **options).run("Go.")


@pytest.mark.parametrize("actor", ["gpt", lambda task: task, make_agent(answer(1))])
def test_what_is_no_actor_is_refused(actor):
    with pytest.raises(TypeError, match="actor"):
        Reflexion(actor, strategy="retry").run("Go.")


def test_a_function_reports_its_tokens_and_tool_calls_and_the_budget_counts_them():
    def actor(task, guidance):
        trial = current_trial()
        trial.add_usage(70, 30, dollars=0.01)
        trial.add_tool_call("search", {"trial": trial.number}, {1})
        return "wrong"

    result = Reflexion(actor, evaluators=[is_right], strategy="feedback", budget=Budget(tokens=150)).run("Go.")
    assert (result.stop_reason, result.metrics["dollars"]) == ("budget", 0.02)
    assert result.metrics["usage"]["actor"] == {"calls": 2, "input_tokens": 140, "output_tokens": 60}
    assert result.history[1]["tool_calls"] == [
        {"name": "search", "arguments": {"trial": 2}, "result": "{1}", "error": ""}
    ]


def test_a_tool_calling_agent_is_an_actor():
    replies = calling("capital", country="Peru"), calling("nope"), calling("final_answer", answer="wrong"), "Say right."
    model = ScriptedModel(*replies, calling("final_answer", answer="right"))
    agent = ToolCallingAgent([capital], model, verbosity_level=-1)
    result = Reflexion(agent, evaluators=[is_right]).run("Go.")

    assert (result.output, result.metrics["trials"][0]["step_errors"]) == ("right", ["tool_error"])
    assert [call["result"] for call in result.history[0]["tool_calls"]] == ["The capital of Peru is Lima."]
    assert "Say right." in model.prompts[-1] and "is Lima." in model.prompts[-1]
    assert [used["calls"] for used in result.metrics["usage"].values()] == [4, 0, 1]
    assert agent.model is model and agent.tools["capital"] is capital


def test_a_plain_code_agent_starts_each_trial_clean():
    model = ScriptedModel(code("x = 1\nfinal_answer('wrong')"), code("final_answer(x)"), answer("right"))
    result = Reflexion(CodeAgent([], model, verbosity_level=-1), evaluators=[is_right], strategy="retry").run("Go.")
    assert result.metrics["trials"][1]["step_errors"] == ["name_error"]


@pytest.mark.parametrize("steps", [[], [code("print(1)")]], ids=["in a step", "out of steps"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_async_final_answer_check_that_says_no_never_passes(steps, wrapped):
    async def refuse(given, memory, agent):
        return False

    options = {"final_answer_checks": [refuse], "max_steps": 1, "verbosity_level": -1}
    checks = {"evaluators": [lambda _: True], "max_trials": 1}
    agent = CodeAgent([], ScriptedModel(*steps, answer(1)), **options)
    loop = Reflexion(agent, **checks) if wrapped else make_agent(*steps, answer(1), **options, **checks)
    assert not loop.run("Go.").success


def test_one_object_serves_many_threads_at_once():
    together = threading.Barrier(8)

    def actor(task, guidance):
        together.wait(120)
        return task if guidance else "wrong"

    loop = Reflexion(actor, evaluators=[lambda text, context: text == context.task], strategy="feedback")
    tasks = list("abcdefgh")
    with ThreadPoolExecutor(8) as pool:
        assert [(each.output, each.trials) for each in pool.map(loop.run, tasks)] == [(task, 2) for task in tasks]


def test_many_coroutines_wait_at_once_on_the_callers_loop_and_cancelling_stops_only_one():
    async def main():
        home, arrived, go, cancelled = asyncio.get_running_loop(), asyncio.Queue(), asyncio.Event(), asyncio.Event()

        async def actor(task, guidance):
            arrived.put_nowait(task)
            try:
                await go.wait()
            except asyncio.CancelledError:
                cancelled.set()
                raise
            return task

        async def is_at_home(text):
            return asyncio.get_running_loop() is home

        loop = Reflexion(actor, evaluators=[is_at_home], max_trials=1)
        first, *others = [asyncio.create_task(loop.arun(str(number))) for number in range(50)]
        for _ in range(50):
            await arrived.get()
        first.cancel()
        await cancelled.wait()
        go.set()
        return first, await asyncio.gather(*others)

    first, results = asyncio.run(asyncio.wait_for(main(), 120))
    assert first.cancelled()
    assert [(each.output, each.success) for each in results] == [(str(number), True) for number in range(1, 50)]


def test_run_works_inside_a_running_event_loop():
    async def main():
        return Reflexion(async_learner, ScriptedModel("Say right."), evaluators=[is_right]).run("Go.")

    assert asyncio.run(main()).success


def test_a_users_lessons_are_used_while_they_are_empty():
    class Tasks(list):
        def recall(self, task):
            return self

        def learn(self, progress):
            self.append(progress.started.task)

    loop = Reflexion(lambda _, guidance: guidance, strategy="retry", lessons=Tasks())
    loop.run("First.")
    assert "First." in loop.run("Second.").output
