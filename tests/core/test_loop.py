import json

import pytest
import yaml
from smolagents import CodeAgent

from reflexion_agent import ModelError, ReflexionAgent, Strategy, Verdict
from reflexion_agent.core.events import Event
from reflexion_agent.testing import ScriptedModel, answer, code
from tests.helpers import is_right, make_agent, never, system_prompts

WRONG, RIGHT = answer("wrong"), answer("right")


def test_a_failure_is_reflected_on_and_the_next_trial_passes():
    events = []
    agent = make_agent(WRONG, RIGHT, evaluators=[is_right], on_event=events.append)
    result = agent.run("Say right.")

    assert (result.output, result.success, result.trials) == ("right", True, 2)
    assert (result.stop_reason, result.error, result.reflections) == ("passed", None, ["Reflection 1."])
    first, second = system_prompts(agent.model)
    assert second.startswith(first)
    assert second.endswith("it is not right\nReflection 1.")
    assert agent.initialize_system_prompt() == second
    assert [type(event).__name__ for event in events] == [
        *("RunStarted", "AttemptFinished", "VerdictGiven", "ReflectionWritten"),
        *("AttemptFinished", "VerdictGiven", "Approved", "RunComplete"),
    ]


def test_the_result_is_plain_data():
    result = make_agent(WRONG, RIGHT, evaluators=[is_right]).run("Say right.")

    keys = {
        "output",
        "success",
        "trials",
        "reflections",
        "stop_reason",
        "error",
        "effects",
        "votes",
        "history",
        "metrics",
    }
    assert set(result) == keys
    assert json.loads(json.dumps(result)) == yaml.safe_load(yaml.safe_dump(dict(result))) == result
    assert result.history[0]["verdicts"] == [
        {
            "criterion": "is_right",
            "passed": False,
            "reason": "it is not right",
            "decider": "function",
            "score": 0.0,
            "findings": [],
        }
    ]


def test_metrics_count_every_call_by_role():
    judge = ScriptedModel("No", "Yes")
    agent = make_agent(
        "A plan.", WRONG, "A plan.", RIGHT, success_criteria="It is kind.", judge_model=judge, planning_interval=5
    )
    metrics = agent.run("Be kind.").metrics

    for role, model in {"actor": agent.model, "judge": judge, "reflector": agent.reflection_model}.items():
        assert metrics["usage"][role]["calls"] == len(model.calls)
        assert metrics["usage"][role]["input_tokens"] == sum(len(prompt) // 4 for prompt in model.prompts)
    assert sum(t["input_tokens"] for t in metrics["trials"]) == sum(
        u["input_tokens"] for u in metrics["usage"].values()
    )
    assert (metrics["errors"], metrics["success_rate"]) == ({"criteria_not_met": 1}, 0.5)
    assert agent.metrics == metrics


def test_metrics_can_be_turned_off():
    agent = make_agent(RIGHT, track_metrics=False)
    assert agent.run("Go.").metrics is None
    assert agent.metrics is None


@pytest.mark.parametrize("value", [0, "", False, None, [], {"a": 1}])
def test_with_no_checks_any_final_answer_passes(value):
    result = make_agent(answer(value)).run("Go.")
    assert (result.success, result.trials, result.output) == (True, 1, value)


def test_the_best_attempt_is_the_latest_with_the_highest_score():
    scores = {"a": 0.2, "b": 0.7, "c": 0.7, "d": 0.1}
    result = make_agent(*map(answer, scores), evaluators=[lambda text: scores[text]], max_trials=4).run("Go.")
    assert (result.output, result.stop_reason, result.success) == ("c", "max_trials", False)


def test_a_pass_beats_a_failure_with_a_higher_score():
    checks = [lambda text: {"a": 1.0, "b": 0.9}[text], lambda text: {"a": 0.89, "b": 0.9}[text]]
    assert make_agent(answer("a"), answer("b"), evaluators=checks).run("Go.").output == "b"


@pytest.mark.parametrize("max_trials", [1, 3])
def test_an_unjudged_check_stops_the_run(max_trials):
    agent = make_agent(RIGHT, evaluators=[lambda _: Verdict(None, "cannot tell")], max_trials=max_trials)
    result = agent.run("Go.")
    assert (result.stop_reason, result.success, result.trials, result.output) == ("unjudged", False, 1, "right")
    assert "cannot tell" in result.error
    assert not agent.reflection_model.calls


def test_a_failure_outweighs_an_unjudged_check():
    result = make_agent(WRONG, evaluators=[lambda _: Verdict(None), never], max_trials=2).run("Go.")
    assert (result.stop_reason, result.trials) == ("max_trials", 2)


def test_memory_is_bounded_and_the_last_failure_buys_no_reflection():
    agent = make_agent(WRONG, evaluators=[never], max_trials=5, max_reflections=2)
    result = agent.run("Go.")
    assert result.reflections == agent.reflections == ["Reflection 3.", "Reflection 4."]
    assert len(agent.reflection_model.calls) == 4
    assert len({len(prompt) for prompt in agent.model.prompts[2:]}) == 1


def test_with_no_memory_no_reflection_is_bought():
    agent = make_agent(WRONG, evaluators=[never], max_reflections=0)
    assert agent.run("Go.").reflections == []
    assert not agent.reflection_model.calls


def test_reflect_on_success_returns_what_worked():
    agent = make_agent(WRONG, RIGHT, evaluators=[is_right], reflect_on_success=True)
    result = agent.run("Go.")
    assert result.history[-1]["reflection"] == result.reflections[-1] == "Reflection 2."
    assert "what made this attempt work" in agent.reflection_model.prompts[-1]


@pytest.mark.parametrize(
    ("strategy", "told"),
    [
        ("retry", set()),
        ("feedback", {"it is not right"}),
        ("reflect", {"it is not right", "Reflection 1."}),
        ("revise", {"it is not right", "Reflection 1.", "my first draft"}),
        (Strategy("generic", notice="That failed."), {"That failed."}),
    ],
)
def test_what_each_strategy_tells_the_next_trial(strategy, told):
    agent = make_agent(answer("my first draft"), RIGHT, evaluators=[is_right], strategy=strategy)
    agent.run("Go.")
    texts = {"it is not right", "Reflection 1.", "my first draft", "That failed."}
    assert {text for text in texts if text in agent.model.prompts[1]} == told
    assert not any(text in agent.model.prompts[0] for text in texts)
    assert len(agent.reflection_model.calls) == ("Reflection 1." in told)


def test_a_strategy_sets_the_sampling():
    agent = make_agent(WRONG, evaluators=[never], max_trials=3, strategy=Strategy("warm", temperatures=(0.2, 0.9)))
    agent.run("Go.")
    assert [options["temperature"] for options in agent.model.options] == [0.2, 0.9, 0.9]


def test_patience_stops_on_the_same_failure():
    result = make_agent(WRONG, evaluators=[never], patience=2).run("Go.")
    assert (result.stop_reason, result.trials, result.output) == ("stalled", 2, "wrong")


@pytest.mark.parametrize("check", [lambda text: (False, f"{text} is wrong"), lambda text: (len(text) / 10, "short")])
def test_patience_waits_while_the_failure_changes_or_the_score_rises(check):
    agent = make_agent(*map(answer, ["a", "bb", "ccc"]), evaluators=[check], patience=2, max_trials=3)
    assert agent.run("Go.").stop_reason == "max_trials"


class Unauthorised(Exception):
    status_code = 401


@pytest.mark.parametrize(
    ("replies", "options"),
    [
        ([WRONG], {}),
        (["A plan.", WRONG], {"planning_interval": 3}),
        ([WRONG, code("print(1)")], {"max_steps": 1}),
    ],
    ids=["action", "planning", "out of steps"],
)
def test_a_model_failure_raises_with_the_work_so_far(replies, options):
    agent = make_agent(*replies, Unauthorised("bad key"), evaluators=[is_right], **options)
    with pytest.raises(ModelError, match="scripted") as raised:
        agent.run("Go.")
    result = raised.value.result
    assert (result.stop_reason, result.trials, result.output) == ("model_error", 1, "wrong")
    assert result.metrics["usage"]["actor"]["calls"] == len(agent.model.calls) == len(replies) + 1
    assert len(agent.reflection_model.calls) == 1


def test_ctrl_c_leaves_the_work_on_the_agent():
    agent = make_agent(WRONG, KeyboardInterrupt(), RIGHT, evaluators=[is_right])
    with pytest.raises(KeyboardInterrupt):
        agent.run("Go.")
    assert (agent.result.output, agent.result.stop_reason) == ("wrong", "interrupted")
    assert agent.run("Go.").success


class ListStore:
    def __init__(self, recorded=()):
        self.recorded, self.events = list(recorded), list(recorded)

    def open(self, started):
        return self

    def append(self, event):
        self.events.append(event)

    def close(self):
        pass


@pytest.mark.parametrize("kept", range(1, 9))
def test_the_loop_goes_on_from_any_recorded_event(kept):
    def run(store):
        actor = ScriptedModel(lambda prompt: RIGHT if "Try right." in prompt else WRONG)
        reflector = ScriptedModel("Try right.")
        agent = ReflexionAgent(
            [], actor, evaluators=[is_right], reflection_model=reflector, store=store, verbosity_level=-1
        )
        return agent.run("Go."), len(actor.calls) + len(reflector.calls)

    whole = ListStore()
    expected, all_calls = run(whole)
    resumed = ListStore(whole.events[:kept])
    result, calls = run(resumed)

    assert all(isinstance(event, Event) for event in whole.events)
    assert list(map(type, resumed.events)) == list(map(type, whole.events))
    assert (result.history, result.metrics["usage"]) == (expected.history, expected.metrics["usage"])
    assert calls == all_calls - sum(used.calls for event in whole.events[:kept] for used in event.usage.values())


def test_the_result_is_json_whenever_its_answer_is():
    result = make_agent(code("final_answer({1})"), RIGHT, evaluators=[is_right]).run("Go.")
    assert [entry["answer"] for entry in json.loads(json.dumps(result))["history"]] == ["{1}", "right"]


def test_none_does_not_displace_an_answer_with_the_same_score():
    assert make_agent(WRONG, answer(None), evaluators=[never], max_trials=2).run("Go.").output == "wrong"


def test_what_was_spent_before_ctrl_c_is_counted_and_stored():
    store = ListStore()
    agent = make_agent(code("print(1)"), KeyboardInterrupt(), store=store)
    with pytest.raises(KeyboardInterrupt):
        agent.run("Go.")
    assert agent.metrics["usage"]["actor"]["calls"] == store.events[-1].usage["actor"].calls == 2


def test_a_pass_stands_when_the_run_is_cut_short_after_it():
    agent = make_agent(RIGHT, reflect_on_success=True, reflection_model=ScriptedModel(KeyboardInterrupt()))
    with pytest.raises(KeyboardInterrupt):
        agent.run("Go.")
    assert agent.result.success


@pytest.mark.parametrize("steps_before", [0, 1], ids=["in a step", "out of steps"])
def test_a_managed_agents_model_failure_is_no_trial(steps_before):
    model = ScriptedModel(*[code("print(1)")] * steps_before, Unauthorised("bad key"))
    worker = CodeAgent([], model, name="worker", description="Works.", max_steps=1, verbosity_level=-1)
    with pytest.raises(ModelError) as raised:
        make_agent(code("final_answer(worker('Work.'))"), managed_agents=[worker]).run("Go.")
    assert (raised.value.result.trials, len(model.calls)) == (0, steps_before + 1)
