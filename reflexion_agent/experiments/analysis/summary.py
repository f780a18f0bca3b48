"""An experiment's outcomes, boiled down."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from reflexion_agent.core.usage import Role, Usage, add_up
from reflexion_agent.experiments.analysis.comparison import CONTROL, Comparison, compare, lead_over
from reflexion_agent.experiments.analysis.conclusion import conclude
from reflexion_agent.experiments.analysis.curves import approved, curve, passed
from reflexion_agent.experiments.analysis.statistics import ALPHA, Estimate, pass_rate, share_of
from reflexion_agent.experiments.arms import ONE_TRIAL, PLAIN
from reflexion_agent.experiments.outcomes import Outcome

WORST_CRITERIA = 5


@dataclass(frozen=True)
class AfterTrial:
    trial: int
    pass_rate: Estimate
    own_pass_rate: float
    """By the loop's verdict, where `pass_rate` goes by the hidden answer."""
    tokens: float


@dataclass(frozen=True)
class Cost:
    """Means for one run."""

    calls: float
    tokens: float
    dollars: float | None


@dataclass(frozen=True)
class EvaluatorErrors:
    """The loop's verdict on each answer that has a hidden grade."""

    wrong_answers: int
    false_accepts: int
    right_answers: int
    false_rejects: int


@dataclass(frozen=True)
class ArmSummary:
    arm: str
    tasks: int
    runs: int
    unjudged: int
    """The runs that stopped because a check could not decide."""
    pass_rate: Estimate
    lead_over_plain: Estimate | None
    success_rate: Estimate
    """The runs that the loop called a success."""
    wrong_successes: Estimate | None
    """The share of those that the hidden answer shows to be wrong. None if there are none that it can grade."""
    by_trial: list[AfterTrial]
    mean_trials: float
    cost: dict[Role, Cost]
    evaluator: EvaluatorErrors
    errors: dict[str, int]
    worst_criteria: dict[str, int]


@dataclass(frozen=True)
class Summary:
    conclusion: str
    settings: Mapping[str, Any]
    tasks: int
    tasks_with_hidden_answer: int
    endings: dict[str, dict[str, int]]
    """For each arm, how its runs ended. Outages appear here and in no other figure."""
    arms: list[ArmSummary]
    comparisons: list[Comparison]


def summarise(outcomes: Sequence[Outcome], *, settings: Mapping[str, Any]) -> Summary:
    trials: int = settings["trials"]
    endings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for outcome in outcomes:
        endings[outcome.arm][outcome.ending] += 1
    counted = _in_every_arm([each for each in outcomes if each.ending != "outage"], settings.get("arms_left_out", ()))
    rivals = [runs for arm, runs in counted.items() if CONTROL in counted and arm not in (CONTROL, *ONE_TRIAL)]

    def comparisons(alpha: float) -> list[Comparison]:
        return [compare(runs, counted[CONTROL], trials, alpha) for runs in rivals]

    shown, widened = comparisons(ALPHA), comparisons(ALPHA / max(len(rivals), 1))
    return Summary(
        conclusion=conclude(shown, widened, [run for runs in counted.values() for run in runs], settings),
        settings=settings,
        tasks=len({outcome.task_id for outcome in outcomes}),
        tasks_with_hidden_answer=len({outcome.task_id for outcome in outcomes if outcome.gradable}),
        endings={arm: dict(counts) for arm, counts in endings.items()},
        arms=[
            _arm_summary(runs, 1 if arm in ONE_TRIAL else trials, counted.get(PLAIN.name))
            for arm, runs in counted.items()
        ],
        comparisons=shown,
    )


def _in_every_arm(outcomes: Sequence[Outcome], left_out: Sequence[str]) -> dict[str, list[Outcome]]:
    """By arm, the runs of the tasks and repeats that all have. What an arm lacks is its hard tasks, which call more.

    An arm that a rerun left out will get no more runs, so it is counted only while it has all of those.
    """
    by_arm: defaultdict[str, dict[tuple[str, int], Outcome]] = defaultdict(dict)
    for outcome in outcomes:
        by_arm[outcome.arm][outcome.task_id, outcome.repeat] = outcome
    drawn = [set(runs) for arm, runs in by_arm.items() if arm not in left_out]
    common = set.intersection(*drawn) if drawn else set()
    return {
        arm: [run for draw, run in runs.items() if draw in common]
        for arm, runs in by_arm.items()
        if common and common <= runs.keys()
    }


def _arm_summary(runs: list[Outcome], trials: int, plain: list[Outcome] | None) -> ArmSummary:
    points = curve(runs, trials)[1:]
    by_trial = [
        AfterTrial(number, pass_rate(point.passed, len(runs)), fmean(point.approved), fmean(point.tokens))
        for number, point in enumerate(points, start=1)
    ]
    every_trial = [trial for run in runs for trial in run.trials]
    on_wrong = [trial.status for trial in every_trial if trial.hidden is False and trial.answered]
    on_right = [trial.status for trial in every_trial if trial.hidden is True]
    failed_criteria = Counter(criterion for trial in every_trial for criterion in trial.failed_criteria)
    return ArmSummary(
        arm=runs[0].arm,
        tasks=len(points[0].passed),
        runs=len(runs),
        unjudged=sum(run.stop_reason == "unjudged" for run in runs),
        pass_rate=by_trial[-1].pass_rate,
        lead_over_plain=lead_over(runs, plain, trials) if plain and runs is not plain else None,
        success_rate=pass_rate(points[-1].approved, len(runs)),
        wrong_successes=_wrong_successes(runs),
        by_trial=by_trial,
        mean_trials=len(every_trial) / len(runs),
        cost={role: mean_cost(used, len(runs)) for role, used in add_up(run.usage for run in runs).items()},
        evaluator=EvaluatorErrors(len(on_wrong), on_wrong.count("success"), len(on_right), on_right.count("failure")),
        errors=dict(Counter(str(trial.error_type) for trial in every_trial if trial.error_type).most_common()),
        worst_criteria=dict(failed_criteria.most_common(WORST_CRITERIA)),
    )


def _wrong_successes(runs: list[Outcome]) -> Estimate | None:
    successes = [run for run in runs if run.gradable and approved(run)]
    wrong = Counter(run.task_id for run in successes if not passed(run))
    return share_of([(wrong[task], count) for task, count in Counter(run.task_id for run in successes).items()])


def mean_cost(used: Usage, runs: int) -> Cost:
    return Cost(used.calls / runs, used.tokens / runs, None if used.unpriced_calls else used.dollars / runs)
