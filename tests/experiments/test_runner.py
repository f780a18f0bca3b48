"""Resuming, budgets, outages and refusals."""

import functools
import threading
from collections import UserDict
from contextlib import closing
from dataclasses import replace

import pytest

from reflexion_agent import Budget, ModelError, Reflexion, ReflexionAgent, Strategy, current_trial
from reflexion_agent.core.errors import MissingExtraError
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.tracker import RunTracker
from reflexion_agent.testing import answer, code
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")

FAILING = UserDict()
"""The error with which each role's model fails, on prompts that hold a text. A dict would be part of the agent."""


@pytest.fixture(autouse=True)
def _nothing_fails():
    FAILING.clear()


def fallible(task):
    def model(role, reply):
        def respond(prompt):
            text, error = FAILING.get(role, ("", None))
            return error if error and text in prompt else reply(prompt)

        return rig.model(respond)

    def judged(text, context):
        context.judge(None).generate([])
        return rig.polite(text)

    return ReflexionAgent(
        [],
        model("actor", rig.learns_by_reflecting),
        judge_model=model("judge", str),
        reflection_model=model("reflector", rig.learns_by_reflecting),
        evaluators=[judged],
        prompt_style="compact",
    )


def test_a_finished_experiment_makes_no_call(tmp_path):
    first = run_experiment(rig.tasks(2), rig.learner, tmp_path)
    rig.MODELS.clear()

    assert run_experiment(rig.tasks(2), rig.learner, tmp_path, concurrency=9, budget={"calls": 1}) == first
    assert not rig.calls()


def test_an_experiment_stopped_at_every_call_ends_the_same_and_buys_nothing_twice(tmp_path):
    options = {"arms": "single,retry,reflect", "trials": 2}
    whole = run_experiment(rig.tasks(1), fallible, tmp_path / "whole", **options)
    for calls in range(1, whole.spent.calls + 1):
        result = run_experiment(rig.tasks(1), fallible, tmp_path / "pieces", budget={"calls": calls}, **options)
        assert result.spent.calls == calls
        assert bool(result.remaining) == bool(result.stopped) == (calls < whole.spent.calls)

    assert (result.outcomes, result.spent) == (whole.outcomes, whole.spent)


def test_tasks_in_parallel_share_one_budget(tmp_path):
    result = run_experiment(rig.tasks(20), rig.learner, tmp_path, concurrency=8, budget=Budget(calls=11))

    assert len(rig.calls()) == result.spent.calls == 11
    assert result.stopped == "The budget of 11 calls is used up."


def test_a_managed_agents_judge_and_reflector_count_in_the_budget(tmp_path):
    def make_agent(task):
        helper = fallible(task)
        helper.name, helper.description = "helper", "Asks for things."
        return ReflexionAgent([], rig.model(code("final_answer(helper(task='Ask.'))")), managed_agents=[helper])

    result = run_experiment(rig.tasks(1), make_agent, tmp_path, arms="single")

    assert result.spent.calls == len(rig.calls()) == 6


@pytest.mark.parametrize(
    ("budget", "make_agent", "cause"),
    [
        ({"dollars": 5}, rig.learner, "the price of"),
        (
            {"dollars": 5},
            lambda task: Reflexion(lambda *_: current_trial().add_usage(9, 1)),
            "the price of",
        ),
        (
            {"tokens": 500},
            lambda task: Reflexion(lambda *_: current_trial().add_usage(0, 0)),
            "the token count of",
        ),
    ],
)
def test_a_budget_that_cannot_be_counted_stops_the_experiment(tmp_path, budget, make_agent, cause):
    result = run_experiment(rig.tasks(5), make_agent, tmp_path, arms="single", budget=budget, concurrency=1)

    assert result.spent.calls == 1
    assert cause in result.stopped


def test_requests_are_spaced_by_the_rate_limit(tmp_path, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(
        "reflexion_agent.experiments.coordination.limits.time", type("", (), {"monotonic": lambda: clock[0]})
    )
    with closing(ExperimentFolder(tmp_path)) as folder:
        limits = SharedLimits(folder, Budget(seconds=30), requests_per_minute=6)
        monkeypatch.setattr(limits.stopped, "wait", lambda seconds: clock.append(clock.pop() + seconds))
        granted = []
        while (permission := limits.permission()) != "stop":
            if permission == "go":
                granted.append(clock[0])
                limits.spend(Usage(calls=1))

    assert granted == [0, 10, 20]


def test_a_parameter_that_the_model_refuses_is_not_tried_in_every_run(tmp_path):
    def make_agent(task):
        def respond(prompt):
            return rig.Refusal(400, "seed is not supported") if "seed" in model.options[-1] else answer(1)

        return ReflexionAgent([], model := rig.model(respond, model_id="unseeded"))

    result = run_experiment(rig.tasks(3), make_agent, tmp_path, arms="single", concurrency=1)

    assert (result.remaining, result.spent.calls, len(rig.calls())) == (0, 3, 4)


@pytest.mark.parametrize("role", ["actor", "judge", "reflector"])
def test_an_outage_is_no_failure_and_a_rerun_makes_it_good(tmp_path, role):
    whole = run_experiment(rig.tasks(1), fallible, tmp_path / "whole", arms="reflect")
    FAILING[role] = "", rig.Refusal(503)
    with pytest.raises(ModelError, match="server error"):
        run_experiment(rig.tasks(1), fallible, tmp_path / "out", arms="reflect")
    FAILING.clear()
    result = run_experiment(rig.tasks(1), fallible, tmp_path / "out", arms="reflect")

    assert (result.outcomes, result.spent) == (whole.outcomes, whole.spent)


@pytest.mark.parametrize("error", [rig.Refusal(400, "Bad option."), RuntimeError("Out of memory.")])
@pytest.mark.parametrize("role", ["judge", "reflector"])
def test_a_broken_judge_or_reflector_does_not_pass_for_the_arms_result(tmp_path, role, error):
    FAILING[role] = "", error
    with pytest.raises(ModelError, match=str(error)):
        run_experiment(rig.tasks(1), fallible, tmp_path, arms="reflect")


def test_the_other_tasks_go_on_through_an_outage(tmp_path):
    FAILING["actor"] = "parcel 2", rig.Refusal(503)
    result = run_experiment(rig.tasks(3), fallible, tmp_path, arms="single,retry", trials=2)

    assert [outcome.ending for outcome in result.outcomes] == ["finished"] * 2 + ["outage"] * 2 + ["finished"] * 2
    assert (result.remaining, result.stopped) == (2, None)


@pytest.mark.parametrize(("role", "status", "most_calls"), [("actor", 401, 1), ("judge", 401, 2), ("actor", 503, 40)])
def test_a_model_beyond_use_stops_the_experiment_early(tmp_path, role, status, most_calls):
    FAILING[role] = "", rig.Refusal(status)
    with pytest.raises(ModelError, match=str(status)):
        run_experiment(rig.tasks(50), fallible, tmp_path, concurrency=1)

    assert len(rig.calls()) == most_calls


def test_an_error_in_one_tasks_set_up_or_grader_is_recorded(tmp_path):
    class Ungradable(Task):
        def grade(self, answer):
            raise KeyError("rubric")

    def make_agent(task):
        return None if task.id == "n2" else rig.learner(task)

    result = run_experiment([*rig.tasks(2), Ungradable("n3", "Ask.", expected=1)], make_agent, tmp_path, arms="retry")

    assert [outcome.ending for outcome in result.outcomes] == ["finished", "crashed", "crashed"]
    assert "must return a ReflexionAgent" in result.outcomes[1].error
    assert result.outcomes[2].error == "KeyError: 'rubric'"


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"trials": 4}, "trials was 3 and is now 4"),
        ({"seed": 1}, "seed was 0"),
        ({"arms": [Strategy("mine", notice="Again.")]}, "arm mine was"),
        ({"arms": [Strategy("mine"), "retry"]}, "'retry' is new"),
        ({"tasks": rig.tasks(2)}, "'n2' is new"),
        ({"tasks": [replace(rig.tasks(1)[0], expected="x")]}, "'n1' has changed"),
    ],
)
def test_changed_settings_are_refused_by_name(tmp_path, change, named):
    arguments = {"tasks": rig.tasks(1), "make_agent": fallible, "out": tmp_path, "arms": [Strategy("mine")]}
    first = run_experiment(**arguments)
    with pytest.raises(ValueError, match=named):
        run_experiment(**arguments | change)

    assert run_experiment(**arguments) == first


def test_a_changed_agent_is_run_afresh_though_its_factory_looks_the_same(tmp_path, monkeypatch, caplog):
    def make_agent(task, steps):
        import os

        return ReflexionAgent([], rig.model(answer(1), model_id=os.environ["WHICH"]), max_steps=steps)

    monkeypatch.setenv("WHICH", "small")
    run_experiment(rig.tasks(2), functools.partial(make_agent, steps=2), tmp_path, budget={"calls": 1}, concurrency=1)
    assert run_experiment(rig.tasks(2), functools.partial(make_agent, steps=3), tmp_path).replayed == 0
    assert "agent's steps was 2 and is now 3" in caplog.text
    monkeypatch.setenv("WHICH", "large")
    assert run_experiment(rig.tasks(2), functools.partial(make_agent, steps=3), tmp_path).replayed == 0
    assert "model was 'small' and is now 'large'" in caplog.text


def test_a_changed_grader_is_refused(tmp_path):
    def run(grade):
        task = type("Mine", (Task,), {"grade": grade})("a", "Ask.", expected="now")
        return run_experiment([task], rig.learner, tmp_path, arms="single")

    assert run(lambda self, text: text == self.expected) == run(lambda self, text: text == self.expected)
    with pytest.raises(ValueError, match="Mine's grader has changed"):
        run(lambda self, text: text in self.expected)


def test_settings_can_be_corrected_until_something_is_attempted(tmp_path):
    FAILING["actor"] = "", rig.Refusal(404)
    with pytest.raises(ModelError):
        run_experiment(rig.tasks(2), fallible, tmp_path)

    assert run_experiment(rig.tasks(1), rig.learner, tmp_path).remaining == 0


def test_an_arm_that_is_left_out_keeps_its_runs_and_can_be_taken_up_again(tmp_path):
    def run(folder, arms, **options):
        return run_experiment(rig.tasks(2), rig.learner, tmp_path / folder, arms=arms, concurrency=1, **options)

    run("pieces", "retry,feedback", budget={"calls": 5})
    without = run("pieces", "retry")

    assert ([each.arm for each in without.outcomes], without.remaining) == (["retry", "feedback", "retry"], 0)
    assert run("pieces", "retry,feedback").outcomes == run("whole", "retry,feedback").outcomes


def test_two_coordinators_cannot_share_a_folder(tmp_path):
    with closing(ExperimentFolder(tmp_path)), pytest.raises(ValueError, match="Another experiment is running"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path)


def test_someone_elses_results_are_not_overwritten(tmp_path):
    (tmp_path / "results.md").write_text("Mine.")
    with pytest.raises(ValueError, match="would be overwritten"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path)


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ({"trials": 0}, "trials must be"),
        ({"concurrency": 0}, "concurrency must be"),
        ({"time_limit": float("nan")}, "time_limit must be"),
        ({"temperatures": [7]}, "temperatures must be"),
        ({"lessons": "lessons.db"}, "lessons must be True or False"),
        ({"start": 1}, "nothing to run"),
        ({"oracle": True}, "'n1' has none"),
        ({"tasks": rig.tasks(1) * 2}, "2 tasks have the id"),
        ({"tasks": ["Ask."]}, "Each task must be"),
        ({"tasks": [Task("a", "Ask.", "Short")]}, "Each task must be"),
        ({"make_agent": rig.learner(None)}, "must be a function"),
        ({"make_agent": lambda: None}, "could not be built"),
        ({"make_agent": functools.partial(print, threading.Lock())}, "cannot be sent to a worker"),
    ],
)
def test_mistakes_are_refused_before_any_call(tmp_path, mistake, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        run_experiment(**{"tasks": rig.tasks(1), "make_agent": rig.learner, "out": tmp_path} | mistake)

    assert not rig.calls()


def test_a_missing_extra_shows_before_any_call(tmp_path, monkeypatch):
    monkeypatch.setattr("reflexion_agent.experiments.runner.find_spec", lambda name: name != "matplotlib")
    with pytest.raises(MissingExtraError, match="bench"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path)

    assert not rig.calls()


def test_a_prompt_that_the_model_will_never_take_is_the_arms_failure(tmp_path):
    FAILING["actor"] = rig.REFLECTION, rig.Refusal(413, "Too long.")
    result = run_experiment(rig.tasks(1), fallible, tmp_path, arms="retry,reflect")
    rig.MODELS.clear()

    assert [(outcome.ending, len(outcome.trials)) for outcome in result.outcomes] == [("finished", 3), ("refused", 1)]
    assert run_experiment(rig.tasks(1), fallible, tmp_path, arms="retry,reflect") == result
    assert not rig.calls()


def test_raising_the_budget_beside_a_lambda_is_no_change_of_agent(tmp_path):
    run_experiment(rig.tasks(1), lambda task: rig.learner(task), tmp_path, budget={"calls": 1})

    assert not run_experiment(rig.tasks(1), lambda task: rig.learner(task), tmp_path, budget={"calls": 9}).remaining


def factory_with(options, default, helped):
    def helper():
        return helped

    def make_agent(task, steps=default):
        return ReflexionAgent([], rig.model(lambda _: answer(helper())), max_steps=steps, **options)

    return make_agent


@pytest.mark.parametrize(
    ("changed", "named"),
    [
        (({"patience": 3}, 2, "a"), "options"),
        (({"patience": 2}, 3, "a"), "steps"),
        (({"patience": 2}, 2, "b"), "helped"),
    ],
)
def test_a_finished_experiment_notices_a_change_in_what_its_factory_refers_to(tmp_path, caplog, changed, named):
    run_experiment(rig.tasks(1), factory_with({"patience": 2}, 2, "a"), tmp_path)

    assert run_experiment(rig.tasks(1), factory_with(*changed), tmp_path).replayed == 0
    assert f"agent's {named} " in caplog.text


def test_a_factorys_strings_are_not_written_down_since_any_may_be_a_key(tmp_path):
    mine = "0f3a9c77d1e24b58"
    run_experiment(rig.tasks(1), lambda task: mine and rig.learner(task), tmp_path)

    assert not any(mine.encode() in file.read_bytes() for file in tmp_path.glob("experiment.db*"))


def test_a_factory_that_always_returns_one_agent_is_refused(tmp_path, monkeypatch):
    agent = rig.learner(None)
    monkeypatch.setattr(rig, "learner", lambda task: agent)
    with pytest.raises(ValueError, match="a new agent each time"):
        run_experiment(rig.tasks(2), lambda task: rig.learner(task), tmp_path)

    assert not rig.calls()


def test_a_task_is_known_by_its_contents_in_any_order():
    assert Task("a", "Ask.", expected={0, 8}).fingerprint() == Task("a", "Ask.", expected={8, 0}).fingerprint()


def test_the_settings_in_the_results_are_named_with_underscores(tmp_path, no_report):  # noqa: F811
    run_experiment(rig.tasks(1), fallible, tmp_path, arms="single")

    assert {"model", "judge_model", "reflection_model"} <= no_report[0].keys()


def test_a_call_that_is_lost_with_its_worker_does_not_end_a_budget_in_tokens(tmp_path):
    with closing(ExperimentFolder(tmp_path)) as folder:
        limits = SharedLimits(folder, Budget(tokens=100), requests_per_minute=None)
        tracker = RunTracker("lost", folder, limits)
        tracker.permission()
        tracker.write_off_lost_calls()

        assert (limits.spent.calls, tracker.permission()) == (1, "go")
