import random
from dataclasses import fields, replace

import pytest

from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.analysis.statistics import pass_rate, share_of
from reflexion_agent.experiments.analysis.summary import EvaluatorErrors, summarise
from tests.experiments.simulation import SETTINGS, World, outcome

FAILS, SECOND, THIRD = [False] * 3, [False, True], [False, False, True]


def runs(arm, passes, tasks=40, **options):
    return [outcome(task, arm, passes, **options) for task in range(tasks)]


def test_without_repeats_the_interval_is_clopper_and_pearsons():
    rate = pass_rate([1] * 7 + [0] * 13, runs=20)
    assert (rate.value, rate.low, rate.high) == pytest.approx((0.35, 0.1539, 0.5922), abs=1e-4)


def test_repeats_that_always_agree_add_no_certainty():
    tasks = [1] * 7 + [0] * 13
    assert pass_rate(tasks, runs=2000) == pass_rate(tasks, runs=20)


@pytest.mark.parametrize(
    ("world", "tasks", "repeats"),
    [
        (World(((0.3, 0.5),), reflection_tokens=80), 20, 1),
        (World(((0.02, 0.02), (0.9, 0.95), (0.1, 0.6)), reflection_tokens=40), 8, 3),
    ],
)
def test_the_intervals_cover_the_truth(world, tasks, repeats):
    seeded, covered = random.Random(1), [0, 0, 0]
    for _ in range(200):
        summary = summarise(world.draw(seeded, tasks, repeats), settings=SETTINGS)
        (lead,) = summary.comparisons
        estimates = summary.arms[1].pass_rate, lead.at_equal_trials, lead.at_equal_tokens
        for index, (estimate, truth) in enumerate(zip(estimates, world.truths(), strict=True)):
            covered[index] += estimate.low <= truth <= estimate.high
    assert min(covered) >= 0.93 * 200


def test_repeats_do_not_vouch_for_a_kind_of_task_that_the_sample_missed():
    seeded, chances = random.Random(0), [0.9] * 9 + [0]
    samples = ([seeded.choice(chances) for _ in range(10)] for _ in range(1000))
    rates = [pass_rate([sum(seeded.random() < p for _ in range(5)) / 5 for p in sample], runs=50) for sample in samples]
    assert sum(rate.low <= 0.81 <= rate.high for rate in rates) >= 950


def test_equal_arms_are_seldom_called_different():
    seeded, world = random.Random(2), World(((0.1, 0.1), (0.4, 0.4)))
    sentences = [summarise(world.draw(seeded, 30, 1), settings=SETTINGS).conclusion for _ in range(200)]
    assert sum(" by " in sentence for sentence in sentences) <= 0.07 * 200


def test_at_equal_tokens_the_dearer_arm_is_stopped_early():
    # Retry spends 300. Reflect has spent 250 after trial 2 and 400 after trial 3, so a third of its runs get that far.
    summary = summarise(runs("retry", FAILS) + runs("reflect", THIRD, reflection_tokens=50), settings=SETTINGS)
    (lead,) = summary.comparisons
    assert (lead.at_equal_trials.value, lead.at_equal_tokens.value, lead.tokens) == pytest.approx((1, 1 / 3, 300))
    assert [each.tokens for each in summary.arms[1].by_trial] == [100, 250, 400]


@pytest.mark.parametrize(
    ("outcomes", "sentence"),
    [
        (runs("retry", FAILS) + runs("reflect", SECOND), "At equal tokens, reflect beats plain retry by 100 points."),
        (runs("retry", SECOND) + runs("reflect", FAILS), "At equal tokens, plain retry beats reflect by 100 points."),
        (
            runs("retry", FAILS, 3) + runs("reflect", SECOND, 3),
            "At equal tokens, there are too few tasks to tell whether reflect beats plain retry.",
        ),
        (
            runs("retry", SECOND, 99) + runs("reflect", SECOND, 99),
            "At equal tokens, plain retry is within 5 points of reflect.",
        ),
        (
            runs("retry", FAILS) + runs("reflect", THIRD, reflection_tokens=500),
            "At equal trials, reflect beats plain retry by 100 points, "
            "but at equal tokens there are too few tasks to tell whether reflect beats plain retry.",
        ),
        (
            runs("retry", FAILS, tokens=0) + runs("reflect", SECOND, tokens=0),
            "At equal trials, reflect beats plain retry by 100 points.",
        ),
        (
            runs("single", [False]) + runs("reflect", SECOND),
            "There is nothing to compare with retry: that takes runs of it and of another arm that tries again.",
        ),
    ],
    ids=["wins", "loses", "too few", "level", "dear", "no tokens", "no control"],
)
def test_the_conclusion(outcomes, sentence):
    assert summarise(outcomes, settings=SETTINGS).conclusion == sentence


def mending(arm, mended, **options):
    return [outcome(task, arm, SECOND if task < mended else FAILS, **options) for task in range(40)]


def test_a_lead_that_is_clear_only_by_itself_is_named_and_doubted():
    summary = summarise(mending("retry", 0) + mending("reflect", 6) + mending("feedback", 0), settings=SETTINGS)
    assert summary.comparisons[0].at_equal_tokens.low > 0
    assert summary.conclusion == (
        "At equal tokens, reflect leads plain retry by 15 points, which with several arms compared may be chance, "
        "and there are too few tasks to tell whether feedback beats plain retry."
    )


@pytest.mark.parametrize("retry", [0, 12])
@pytest.mark.parametrize("reflection_tokens", [0, 150])
def test_the_conclusion_never_passes_over_an_interval_that_excludes_zero(retry, reflection_tokens):
    others = mending("retry", retry) + mending("feedback", retry) + mending("generic", retry)
    for mended in range(24):
        summary = summarise(mending("reflect", mended, reflection_tokens=reflection_tokens) + others, settings=SETTINGS)
        row = summary.comparisons[0]
        by_trials, by_tokens = (not each.low <= 0 <= each.high for each in (row.at_equal_trials, row.at_equal_tokens))
        decided, _, undecided = summary.conclusion.partition("too few tasks to tell")
        assert ("reflect" in decided, "reflect" in undecided) == (by_trials or by_tokens, not by_tokens)


def test_the_conclusion_owns_up_to_an_oracle_and_to_runs_not_done():
    settings = SETTINGS | {"oracle": True, "runs_to_do": 1}
    sentence = summarise(runs("retry", FAILS) + runs("reflect", SECOND), settings=settings).conclusion
    assert sentence.startswith("With an oracle that stops on the hidden answer, on the runs finished so far, at equal")


def test_outages_count_apart_and_crashes_as_failures():
    first, second, third = runs("reflect", SECOND, 3)
    reflect = [first, replace(second, ending="outage"), replace(third, ending="crashed", trials=())]
    summary = summarise(runs("retry", FAILS, 3) + reflect, settings=SETTINGS)
    assert summary.endings["reflect"] == {"finished": 1, "outage": 1, "crashed": 1}
    assert (summary.arms[1].runs, summary.arms[1].pass_rate.value, summary.comparisons[0].tasks) == (2, 0.5, 2)


def test_the_hidden_grade_decides_and_shows_the_evaluators_errors():
    run = outcome("a", "retry", SECOND)
    rejected, accepted = run.trials
    trials = replace(rejected, hidden=True, hidden_best=True), replace(accepted, hidden=False, hidden_best=False)
    (arm,) = summarise([replace(run, trials=trials)], settings=SETTINGS).arms
    assert [(each.pass_rate.value, each.own_pass_rate) for each in arm.by_trial] == [(1, 0), (0, 1), (0, 1)]
    assert arm.evaluator == EvaluatorErrors(wrong_answers=1, false_accepts=1, right_answers=1, false_rejects=1)
    assert (arm.errors, arm.worst_criteria) == ({"criteria_not_met": 1}, {"It rhymes.": 1})


def test_outages_do_not_flatter_the_arm_that_met_them():
    # Only a run whose first trial failed calls the reflector, so only those meet its outage.
    easy = [outcome(task, arm, [True]) for task in range(40, 140) for arm in ("retry", "reflect")]
    lost = [replace(each, ending="outage") for each in runs("reflect", [False])]
    summary = summarise(easy + runs("retry", FAILS) + lost, settings=SETTINGS)
    retry, reflect = summary.arms
    assert retry.pass_rate == reflect.pass_rate
    assert "too few tasks to tell" in summary.conclusion


def test_the_conclusion_owns_up_to_having_no_hidden_answers():
    outcomes = [replace(each, gradable=False) for each in runs("retry", FAILS) + runs("reflect", SECOND)]
    assert summarise(outcomes, settings=SETTINGS).conclusion.startswith("On the loop's own verdicts, at equal")


def test_an_unfinished_trial_counts_in_the_tokens():
    run = replace(outcome("a", "retry", [False]), ending="timed_out", unfinished_usage={"actor": Usage(9, 900)})
    (arm,) = summarise([run], settings=SETTINGS).arms
    assert [each.tokens for each in arm.by_trial] == [100, 1000, 1000]
    assert arm.cost["actor"].tokens == 1000


def test_the_evaluator_gets_no_credit_for_rejecting_no_answer():
    run = outcome("a", "retry", [False])
    (arm,) = summarise([replace(run, trials=(replace(run.trials[0], answered=False),))], settings=SETTINGS).arms
    assert arm.evaluator.wrong_answers == 0


def test_the_names_in_stored_results_stay_as_they_are():
    # The fields of these classes are the keys of results.json and of the outcomes in experiment.db.
    def names(value):
        return " ".join(field.name for field in fields(value))

    run = outcome("a", "reflect", SECOND)
    summary = summarise([outcome("a", "retry", FAILS), run], settings=SETTINGS)
    arm = summary.arms[0]
    stored = (summary, arm, arm.pass_rate, arm.by_trial[0], arm.cost["actor"], arm.evaluator, summary.comparisons[0])
    assert [names(each) for each in (*stored, run, run.trials[0])] == [
        "conclusion settings tasks tasks_with_hidden_answer endings arms comparisons",
        "arm tasks runs unjudged pass_rate lead_over_plain success_rate wrong_successes by_trial mean_trials cost "
        "evaluator errors worst_criteria",
        "value low high",
        "trial pass_rate own_pass_rate tokens",
        "calls tokens dollars",
        "wrong_answers false_accepts right_answers false_rejects",
        "arm tasks at_equal_trials at_equal_tokens tokens",
        "task_id arm repeat run_id agent ending stop_reason error gradable trials unfinished_usage",
        "status score answered hidden hidden_best usage reflection_usage error_type failed_criteria",
    ]


def test_a_share_counts_every_run_and_repeats_of_one_task_are_no_new_evidence():
    assert share_of([(0, 0)]) is None
    assert share_of([(1, 1), (0, 3), (0, 0)]).value == pytest.approx(0.25)
    once, repeated = share_of([(1, 1)] * 5 + [(0, 1)] * 15), share_of([(4, 4)] * 5 + [(0, 4)] * 15)
    assert once == pass_rate([1] * 5 + [0] * 15, 20)
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
