"""What an arm would have achieved, and spent, had it been stopped after each trial."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import fmean

from reflexion_agent.core.usage import total
from reflexion_agent.experiments.outcomes import Outcome


@dataclass(frozen=True)
class Point:
    """One value a task, each the mean over its repeats."""

    passed: list[float]
    approved: list[float]
    tokens: list[float]


def curve(outcomes: Iterable[Outcome], trials: int) -> list[Point]:
    """A point for each cap on trials, from 0 to `trials`. Tasks are in order of id, so that two curves pair up."""
    by_task: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        by_task[outcome.task_id].append(outcome)
    tasks = [by_task[task_id] for task_id in sorted(by_task)]

    def means(measure: Callable[[Outcome, int], float], cap: int) -> list[float]:
        return [fmean([measure(outcome, cap) for outcome in repeats]) for repeats in tasks]

    def tokens(outcome: Outcome, cap: int) -> int:
        # A reflection is charged to the trial that reads it, and a last one, kept as a lesson, to the whole run.
        reflected_on = outcome.trials if cap == trials else outcome.trials[: max(cap - 1, 0)]
        spendings = [*(each.usage for each in outcome.trials[:cap]), *(each.reflection_usage for each in reflected_on)]
        if cap > len(outcome.trials):
            spendings.append(outcome.unfinished_usage)
        return sum(total(spending).tokens for spending in spendings)

    return [Point(means(passed, cap), means(approved, cap), means(tokens, cap)) for cap in range(trials + 1)]


def approved(outcome: Outcome, cap: int | None = None) -> bool:
    """Whether the loop itself had passed the run by then."""
    return any(trial.status == "success" for trial in outcome.trials[:cap])


def passed(outcome: Outcome, cap: int | None = None) -> bool:
    """Whether the answer returned by then is right: by the hidden answer if there is one, else by the loop."""
    if not outcome.gradable:
        return approved(outcome, cap)
    so_far = outcome.trials[:cap]
    return bool(so_far) and so_far[-1].hidden_best is True
