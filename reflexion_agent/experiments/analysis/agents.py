"""Several agents on the same tasks. Each is compared with the first, arm by arm and task by task."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.usage import Usage, total
from reflexion_agent.experiments.analysis.conclusion import NEGLIGIBLE, points, side, with_caveats
from reflexion_agent.experiments.analysis.curves import curve
from reflexion_agent.experiments.analysis.statistics import ALPHA, Estimate, paired_difference, pass_rate
from reflexion_agent.experiments.analysis.summary import Cost, mean_cost
from reflexion_agent.experiments.outcomes import Outcome


@dataclass(frozen=True)
class Standing:
    """One agent in one arm."""

    agent: str
    arm: str
    runs: int
    pass_rate: Estimate
    cost: Cost


@dataclass(frozen=True)
class Difference:
    """The agent's pass rate less the baseline's, in one arm."""

    agent: str
    baseline: str
    arm: str
    tasks: int
    estimate: Estimate
    better_on: int
    """The tasks that the agent passed more often than the baseline."""
    worse_on: int


@dataclass(frozen=True)
class AgentComparison:
    conclusion: str
    settings: Mapping[str, Any]
    tasks: int
    tasks_with_hidden_answer: int
    standings: list[Standing]
    differences: list[Difference]


def compare_agents(outcomes: Sequence[Outcome], *, settings: Mapping[str, Any]) -> AgentComparison:
    """The conclusion is about the last arm, which is chosen before the results are known."""
    agents, arms, trials = settings["agents"], settings["arms"], settings["trials"]
    baseline, *rivals = agents
    paired = {arm: runs for arm in arms if (runs := _of_every_agent(outcomes, arm, agents))}
    standings = [_standing(agent, runs[agent], trials) for runs in paired.values() for agent in agents]

    def differences(alpha: float) -> list[Difference]:
        return [_difference(runs, rival, baseline, trials, alpha) for runs in paired.values() for rival in rivals]

    shown, widened = differences(ALPHA), differences(ALPHA / len(rivals))
    findings = [_finding(*rows) for rows in zip(shown, widened, strict=True) if rows[0].arm == arms[-1]]
    finding = ", and ".join(findings) or "there is nothing to compare: no task has a run of every agent"
    counted = [run for runs in paired.get(arms[-1], {}).values() for run in runs]
    return AgentComparison(
        conclusion=with_caveats(f"in the arm {arms[-1]}, {finding}", counted, settings, judge="each agent's"),
        settings=settings,
        tasks=len({outcome.task_id for outcome in outcomes}),
        tasks_with_hidden_answer=len({outcome.task_id for outcome in outcomes if outcome.gradable}),
        standings=standings,
        differences=shown,
    )


def _of_every_agent(outcomes: Sequence[Outcome], arm: str, agents: Sequence[str]) -> dict[str, list[Outcome]]:
    """By agent, the arm's runs of the tasks and repeats that all have. An outage of one is left out for all."""
    by_draw: defaultdict[tuple[str, int], dict[str | None, Outcome]] = defaultdict(dict)
    for outcome in outcomes:
        if outcome.arm == arm and outcome.ending != "outage":
            by_draw[outcome.task_id, outcome.repeat][outcome.agent] = outcome
    complete = [runs for runs in by_draw.values() if len(runs) == len(agents)]
    return {agent: [runs[agent] for runs in complete] for agent in agents} if complete else {}


def _standing(agent: str, runs: list[Outcome], trials: int) -> Standing:
    used = sum((total(run.usage) for run in runs), Usage())
    rate = pass_rate(curve(runs, trials)[-1].passed, len(runs))
    return Standing(agent, runs[0].arm, len(runs), rate, mean_cost(used, len(runs)))


def _difference(runs: dict[str, list[Outcome]], agent: str, baseline: str, trials: int, alpha: float) -> Difference:
    ours, theirs = (curve(runs[each], trials)[-1].passed for each in (agent, baseline))
    leads = [one - other for one, other in zip(ours, theirs, strict=True)]
    better, worse = sum(lead > 0 for lead in leads), sum(lead < 0 for lead in leads)
    return Difference(agent, baseline, runs[agent][0].arm, len(leads), paired_difference(leads, alpha), better, worse)


def _finding(shown: Difference, widened: Difference) -> str:
    """`widened` allows for the number of agents, so that more of them find no more false winners."""
    agent, baseline, lead = shown.agent, shown.baseline, shown.estimate
    if side(lead):
        better, worse = (agent, baseline) if lead.value > 0 else (baseline, agent)
        low, high = sorted(100 * abs(each) for each in (lead.low, lead.high))
        gap = f"{points(abs(lead.value))} (95% interval {low:.1f} to {high:.1f})"
        if side(widened.estimate):
            return f"{better} beats {worse} by {gap}"
        return f"{better} leads {worse} by {gap}, which with several agents compared may be chance"
    if max(-widened.estimate.low, widened.estimate.high) <= NEGLIGIBLE:
        return f"{agent} is within {points(NEGLIGIBLE)} of {baseline}"
    return f"there are too few tasks to tell whether {agent} beats {baseline}"
