"""Every arm gets the same chance, and the hidden answer stays hidden."""

from dataclasses import dataclass

import pytest

from reflexion_agent import Reflexion, ReflexionAgent, Strategy, current_trial
from reflexion_agent.core.usage import total
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.experiments.arms import ARMS, as_arms
from reflexion_agent.experiments.coordination.folder import FILE
from reflexion_agent.store import RunStore
from reflexion_agent.testing import answer, code
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")
STRATEGIC = [name for name in ARMS if name not in ("plain", "agree")]


def test_the_first_attempt_is_bought_once_and_counted_in_every_arm(tmp_path):
    result = run_experiment(rig.tasks(1, expected="please"), rig.learner, tmp_path, arms=STRATEGIC, trials=2)

    arms = rig.by_arm(result)
    assert {name: [trial.hidden for trial in arm.trials] for name, arm in arms.items()} == {
        "single": [False],
        "retry": [False, False],
        "generic": [False, False],
        "feedback": [False, False],
        "reflect": [False, True],
        "revise": [False, True],
        "continue": [False, False],
        "auto": [False, True],
    }
    assert all(arm.trials[0].usage == arms["single"].trials[0].usage for arm in arms.values())
    assert arms["reflect"].trials[0].reflection_usage["reflector"].calls == 1
    assert result.spent.calls == len(rig.calls()) == 1 + 7 + 3
    counted = sum(total(arm.usage).tokens for arm in arms.values())
    assert result.spent.tokens == counted - 7 * total(arms["single"].usage).tokens


def test_each_arm_is_told_only_what_its_name_says(tmp_path):
    run_experiment(rig.tasks(1), rig.learner, tmp_path, arms="retry,generic,feedback", trials=2)

    first, retry, generic, feedback = rig.prompts()
    assert retry == first
    assert "attempt failed" in generic and "manners" not in generic
    assert "manners" in feedback


def test_arms_share_temperatures_and_seeds_which_differ_by_task_repeat_and_trial(tmp_path):
    def samples(folder, **options):
        rig.MODELS.clear()
        run_experiment(rig.tasks(2), rig.learner, tmp_path / folder, repeats=2, concurrency=1, **options)
        return [(sent["temperature"], sent["seed"]) for _, sent in rig.calls()]

    retry = samples("a", arms="retry")
    assert [temperature for temperature, _ in retry] == [0.2, 0.55, 0.9] * 4
    assert len({seed for _, seed in retry}) == 12
    assert samples("b", arms="feedback") == retry
    assert not set(samples("c", arms="retry", seed=1)) & set(retry)


def test_a_users_strategy_is_an_arm_from_the_second_trial_on(tmp_path):
    @dataclass(frozen=True)
    class Nagging(Strategy):
        def guidance(self, memory):
            return rig.REFLECTION

    result = run_experiment(rig.tasks(1), rig.learner, tmp_path, arms=[Nagging("nag", temperatures=(1.5,))])

    assert [trial.status for trial in result.outcomes[0].trials] == ["failure", "success"]
    assert [sent["temperature"] for _, sent in rig.calls()] == [0.2, 1.5]


@pytest.mark.parametrize(
    ("arms", "complaint"),
    [
        ("", "at least one"),
        ("retry,retry", "twice"),
        ("retry,repair", "no arm 'repair'. Use 'continue'"),
        (["tidy"], "no arm 'tidy'. Use 'continue'"),
        ("reflct", "one of plain, single"),
        ([Strategy("retry")], "built-in"),
        ([Strategy("../up")], "name is up to"),
    ],
)
def test_bad_arms_are_refused(arms, complaint):
    with pytest.raises(ValueError, match=complaint):
        as_arms(arms)


def test_what_an_evaluator_bought_for_the_first_verdict_is_shared(tmp_path):
    def written_tests(text, context):
        if "tests" not in context.memo:
            context.memo["tests"] = context.judge(rig.model("TESTS")).generate([]).content
        return False

    def make_agent(task):
        return ReflexionAgent([], rig.model(answer("now")), evaluators=[written_tests])

    result = run_experiment(rig.tasks(1), make_agent, tmp_path, arms="retry,feedback", trials=2)

    assert rig.prompts().count("") == 1
    assert result.spent.calls == 4


@pytest.mark.parametrize("oracle", [False, True])
def test_the_hidden_answer_reaches_no_model_and_no_event(tmp_path, no_report, oracle):  # noqa: F811
    def make_agent(task):
        judge = rig.model("FAIL: it is curt.")
        return ReflexionAgent([], rig.model(rig.learns_by_reflecting), judge_model=judge, evaluators=[rig.polite])

    hidden = [Task("a", "Ask for it.", ("It sounds friendly.",), "zanzibar")]
    arms = ["plain", *STRATEGIC] if oracle else list(ARMS)
    result = run_experiment(hidden, make_agent, tmp_path, arms=arms, trials=2, agree=2, oracle=oracle, lessons=True)

    store = RunStore(tmp_path / FILE)
    assert "zanzibar" not in repr([rig.prompts(), [store.events(each.run_id) for each in result.outcomes]])
    assert all("It sounds friendly." in prompt for prompt in rig.prompts() if rig.is_actors(prompt))
    assert rig.by_arm(result)["reflect"].usage["reflector"].calls
    assert bool(rig.by_arm(result)["reflect"].usage["judge"].calls) is not oracle
    assert no_report[0]["oracle"] is oracle


def test_only_the_oracle_goes_on_after_a_false_accept(tmp_path):
    def statuses(oracle):
        def make_agent(task):
            return ReflexionAgent([], rig.model(rig.learns_by_reflecting))

        folder = tmp_path / str(oracle)
        result = run_experiment(rig.tasks(1, expected="please"), make_agent, folder, arms="reflect", oracle=oracle)
        return [(trial.status, trial.hidden) for trial in result.outcomes[0].trials]

    assert statuses(oracle=False) == [("success", False)]
    assert statuses(oracle=True) == [("failure", False), ("success", True)]


def test_the_answer_that_would_be_returned_is_graded_beside_the_latest(tmp_path):
    def make_agent(task):
        def score(text):
            return 0.5 if text == "now" else 0.1

        return ReflexionAgent([], rig.model(rig.learns_by_reflecting), evaluators=[score])

    result = run_experiment(rig.tasks(1, expected="now"), make_agent, tmp_path, arms="reflect", trials=2)

    assert [(trial.hidden, trial.hidden_best) for trial in result.outcomes[0].trials] == [(True, True), (False, True)]


def test_lessons_stay_within_an_arm_and_a_repeat(tmp_path):
    options = {"arms": "retry,reflect,revise", "repeats": 2, "lessons": True, "concurrency": 1}
    result = run_experiment(rig.tasks(2), rig.learner, tmp_path, **options)

    for outcome in result.outcomes:
        helped = outcome.task_id == "n2" and outcome.arm != "retry"
        assert (outcome.trials[0].status == "success") is helped, outcome


def test_a_task_listed_twice_is_not_given_its_own_lessons(tmp_path):
    twins = [Task("a", "Ask for the parcel."), Task("b", "Ask for the parcel.")]
    result = run_experiment(twins, rig.learner, tmp_path, arms="reflect", lessons=True, concurrency=1)

    assert [len(outcome.trials) for outcome in result.outcomes] == [2, 2]


def test_a_cache_serves_another_experiment_but_merges_no_repeats_or_trials(tmp_path):
    options = {"arms": "retry", "repeats": 2, "trials": 2, "temperatures": (), "cache": tmp_path / "replies.db"}
    first = run_experiment(rig.tasks(1), rig.learner, tmp_path / "a", **options)
    second = run_experiment(rig.tasks(1), rig.learner, tmp_path / "b", **options)

    assert (len(rig.calls()), first.spent.calls, second.spent.calls) == (4, 4, 0)
    assert total(second.outcomes[0].usage).tokens == total(first.outcomes[0].usage).tokens


@pytest.mark.parametrize("calls_allowed", [1, 3])
def test_an_attempt_cut_short_by_the_agents_own_budget_is_charged_and_shared(tmp_path, calls_allowed):
    def make_agent(task):
        actor = rig.model(lambda prompt: answer("now") if "pondered" in prompt else code("print('pondered')"))
        return ReflexionAgent([], actor, evaluators=[rig.polite], budget={"calls": calls_allowed})

    result = run_experiment(rig.tasks(1), make_agent, tmp_path, arms="retry")

    assert len(rig.calls()) == calls_allowed
    assert total(result.outcomes[0].usage).tokens == result.spent.tokens


def test_the_oracle_takes_any_true_grade(tmp_path):
    class Counted(Task):
        def grade(self, answer):
            return answer.count("now")

    result = run_experiment([Counted("a", "Ask.", expected=1)], rig.learner, tmp_path, arms="retry", oracle=True)

    assert [(trial.status, trial.hidden) for trial in result.outcomes[0].trials] == [("success", True)]


def test_a_grader_that_chokes_on_a_wrong_answer_does_not_stop_the_run(tmp_path):
    class Picky(Task):
        def grade(self, answer):
            return {"please": True}[answer]

    result = run_experiment([Picky("a", "Ask.", expected=1)], rig.learner, tmp_path, trials=2)

    grades = [[trial.hidden_best for trial in outcome.trials] for outcome in result.outcomes]
    assert grades == [[None], [None, None], [None, True]]
    assert {(outcome.ending, outcome.error) for outcome in result.outcomes} == {("crashed", "KeyError: 'now'")}


def test_a_tasks_own_evaluator_may_be_a_plain_function(tmp_path):
    class Polite(Task):
        def evaluators(self, *, self_tests=0):
            return [rig.polite]

    def make_agent(task):
        return ReflexionAgent([], rig.model(answer("please")))

    result = run_experiment([Polite("a", "Ask.")], make_agent, tmp_path, arms="retry")

    assert [trial.status for trial in result.outcomes[0].trials] == ["success"]


def spending(task):
    return Reflexion(lambda *_: current_trial().add_usage(90, 10), evaluators=[rig.polite])


def test_the_budget_counts_what_a_function_reports(tmp_path):
    result = run_experiment(rig.tasks(3), spending, tmp_path, arms="retry", budget={"tokens": 150}, concurrency=1)
    assert result.spent.tokens == 200
