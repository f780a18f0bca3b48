"""Intervals whose unit is the task, since the repeats of one task are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, variance

from scipy.special import betaincinv, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def pass_rate(task_rates: Sequence[float], runs: int) -> Estimate:
    """The mean of the tasks' pass rates, with Korn and Graubard's interval.

    That is Clopper and Pearson's, for as many independent runs as would give the same variance: between the number of
    tasks, if their repeats always agree, and the number of runs. The variance includes one imaginary task that always
    fails and one that always passes, since a small sample can miss a rare kind of task however often it is repeated.
    """
    tasks, rate = len(task_rates), fmean(task_rates)
    size = float(tasks)
    if runs > tasks > 1:
        spread = variance([*task_rates, 0, 1])
        for_few_tasks = (_t(runs - 1, ALPHA) / _t(tasks - 1, ALPHA)) ** 2
        size = max(size, min(runs, tasks * rate * (1 - rate) / spread) * for_few_tasks)
    passes, failures = rate * size, (1 - rate) * size
    low = betaincinv(passes, failures + 1, ALPHA / 2) if passes else 0
    high = betaincinv(passes + 1, failures, 1 - ALPHA / 2) if failures else 1
    return Estimate(rate, float(low), float(high))


def share_of(task_counts: Sequence[tuple[int, int]]) -> Estimate | None:
    """The share of some runs that are of a kind, from each task's count of the kind and of those runs."""
    counts = [(part, whole) for part, whole in task_counts if whole]
    if not counts:
        return None
    runs = sum(whole for _, whole in counts)
    share = sum(part for part, _ in counts) / runs
    # A ratio, linearised: these have the share as their mean, and its variance.
    return pass_rate([share + (part - share * whole) * len(counts) / runs for part, whole in counts], runs)


def paired_difference(task_differences: Sequence[float], alpha: float = ALPHA) -> Estimate:
    """The mean difference, with a t interval after Bonett and Price's adjustment.

    One imaginary task that each arm wins is added. Without them, a few tasks that all agree would look like certainty.
    """
    value, padded = fmean(task_differences), [*task_differences, 1, -1]
    centre, margin = fmean(padded), _t(len(padded) - 1, alpha) * sqrt(variance(padded) / len(padded))
    return Estimate(value, max(-1, min(value, centre - margin)), min(1, max(value, centre + margin)))


def _t(degrees_of_freedom: int, alpha: float) -> float:
    return float(stdtrit(degrees_of_freedom, 1 - alpha / 2))
