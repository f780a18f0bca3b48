"""From the runs in a folder to an experiment's result and its reports."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reflexion_agent.core.usage import Usage, total
from reflexion_agent.experiments.analysis.curves import passed
from reflexion_agent.experiments.arms import BUILT_IN
from reflexion_agent.experiments.coordination.coordinator import draws
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.versions import Version, stored_versions
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.tasks import TaskSet

if TYPE_CHECKING:  # The analysis needs the extra `bench`.
    from reflexion_agent.experiments.analysis.agents import Difference

_MODEL_SETTINGS = ("model", "judge model", "reflection model", "loop's model", "stronger model", "model options")
_NO_RUNS = "No run has finished."


@dataclass(frozen=True)
class Tally:
    """What a gate counts: one agent's runs in the last arm. A run that has not finished has not passed."""

    agent: str | None
    arm: str
    passed: int
    runs: int

    @property
    def rate(self) -> float:
        return self.passed / self.runs


@dataclass(frozen=True, kw_only=True)
class ExperimentResult:
    folder: Path
    conclusion: str
    table: str
    """The pass rates and the differences, as text for a terminal."""
    outcomes: tuple[Outcome, ...]
    tallies: tuple[Tally, ...]
    differences: tuple["Difference", ...]
    """Empty unless several agents were compared."""
    remaining: int
    """The runs that a rerun would take up: outages, and those that the budget did not reach."""
    stopped: str | None
    """Why the experiment ended early, if it did."""
    spent: Usage
    """The calls really made, reruns included: a shared first attempt counts once, and a cached reply not at all."""
    is_verified: bool
    """False if some runs are by a release that kept too little to tell that the agent is still the same."""
    replayed: int = field(compare=False)
    """The runs that were in the folder already."""
    earlier_calls: int = field(compare=False)
    """The part of `spent.calls` that was made before this call of `run_experiment`."""
    notices: tuple[str, ...] = field(compare=False)
    """Sentences that say which results are not new."""


class Results:
    """Make it before anything is run, since it notes what is in the folder already."""

    def __init__(
        self, folder: ExperimentFolder, plan: Plan, task_set: TaskSet, versions: Sequence[Version], limits: SharedLimits
    ) -> None:
        self._folder, self._plan, self._task_set = folder, plan, task_set
        self._versions, self._limits = versions, limits
        self._arms = [arm.name for arm in plan.arms]
        self._runs_of_arm = len(task_set.tasks) * plan.repeats
        self._outcomes = cache(self._read_outcomes)
        self._earlier_calls = limits.spent.calls
        self._replayed = {each.number: self._done(each) for each in versions}
        self.total = self._runs_of_arm * len(self._arms) * len(versions)
        self.replayed = sum(self._replayed.values())

    def set_old_report_aside(self) -> None:
        """The folder's report must never be that of another agent, even if this one finishes no run."""
        from reflexion_agent.experiments.reporting.files import remove_report

        numbers, shown = [each.number for each in self._versions], self._folder.fact("shown") or []
        if shown == numbers:
            return
        for version in stored_versions(self._folder):
            if shown == [version.number]:
                self._write_agent(version, self._folder.path / _own_folder(version), notices=())
        remove_report(self._folder.path)
        self._folder.set_fact("shown", numbers)

    def write(self) -> ExperimentResult:
        self._outcomes.cache_clear()
        outcomes = tuple(outcome for each in self._versions for outcome in self._outcomes(each))
        remaining, notices = self._remaining(self._versions), self._notices(self._versions)
        if len(self._versions) == 1:
            conclusion, table = self._write_agent(self._versions[0], self._folder.path, notices)
            differences: Sequence[Difference] = ()
        else:
            conclusion, table, differences = self._write_comparison(outcomes, notices)
        return ExperimentResult(
            folder=self._folder.path,
            conclusion=conclusion,
            table=table,
            outcomes=outcomes,
            tallies=tuple(self._tally(each.name, outcomes) for each in self._versions),
            differences=tuple(differences),
            remaining=remaining,
            stopped=self._limits.why_stopped if remaining else None,
            spent=self._limits.spent,
            is_verified=all(each.is_verified for each in self._versions),
            replayed=self.replayed,
            earlier_calls=self._earlier_calls,
            notices=notices,
        )

    def _write_agent(self, version: Version, path: Path, notices: Sequence[str]) -> tuple[str, str]:
        from reflexion_agent.experiments.analysis.summary import summarise
        from reflexion_agent.experiments.reporting import files, tables

        if not (outcomes := self._outcomes(version)):
            return _NO_RUNS, ""
        ran = {outcome.arm for outcome in outcomes}
        arms = [arm for arm in self._all_arms() if arm in ran or arm in self._arms]
        left_out = [arm for arm in arms if arm not in self._arms]
        own = ({"agent": version.name} if version.name else {}) | _models_of(version)
        own |= {"arms_left_out": left_out} if left_out else {}
        summary = summarise(outcomes, settings=self._settings([version], arms, own))
        files.write_experiment(path, summary, outcomes, self._folder.events, notices)
        return summary.conclusion, tables.headline(summary)

    def _write_comparison(
        self, outcomes: Sequence[Outcome], notices: Sequence[str]
    ) -> tuple[str, str, Sequence["Difference"]]:
        from reflexion_agent.experiments.analysis.agents import compare_agents
        from reflexion_agent.experiments.reporting import files, tables

        if not outcomes:
            return _NO_RUNS, "", ()
        for version in self._versions:
            self._write_agent(version, self._folder.path / _own_folder(version), self._notices([version]))
        folders = {str(each.name): _own_folder(each) for each in self._versions}
        models = {f"{each.name}: {name}": value for each in self._versions for name, value in _models_of(each).items()}
        settings = self._settings(self._versions, self._arms, {"agents": list(folders)} | models)
        comparison = compare_agents(outcomes, settings=settings)
        files.write_comparison(self._folder.path, comparison, outcomes, folders, notices)
        return comparison.conclusion, tables.headline(comparison), comparison.differences

    def _settings(self, versions: Sequence[Version], arms: list[str], own: dict[str, Any]) -> dict[str, Any]:
        spent = self._limits.spent
        described = {name: self._folder.fact(name)[name] for name in (f"arm {arm}" for arm in arms)}
        return {
            "tasks": self._task_set.name,
            "notes": list(self._task_set.notes),
            **own,
            "arms": arms,
            **self._plan.as_data(),
            **{name: text for name, text in described.items() if text != BUILT_IN},
            "runs_to_do": self._remaining(versions),
            "runs_replayed": sum(self._replayed.get(each.number, 0) for each in versions),
            "calls_made": spent.calls,
            "tokens_bought": spent.tokens,
            "dollars_spent": None if spent.unpriced_calls else round(spent.dollars, 8),
        }

    def _notices(self, versions: Sequence[Version]) -> tuple[str, ...]:
        return tuple(notice for each in versions for notice in self._notices_of(each))

    def _notices_of(self, version: Version) -> list[str]:
        of_agent = f" of {version.name}" if version.name else ""
        replayed, runs = self._replayed[version.number], self._runs_of_arm * len(self._arms)
        notices = []
        if replayed == runs:
            notices.append(f"REPLAY: every run{of_agent} was read from the folder, and none was made again.")
        elif replayed:
            notices.append(f"RESUMED: {replayed:,} of the {runs:,} runs{of_agent} were read from the folder.")
        used = sum((total(each.usage) for each in self._outcomes(version)), Usage())
        if used.calls and used.cached_calls == used.calls and replayed < runs:
            notices.append(f"REPLAY: every reply in the runs{of_agent} came from a cache.")
        if edited := self._folder.changed_files(version.number):
            notices.append(f"MIXED: {', '.join(edited)} changed while the runs{of_agent} were being made.")
        if not version.is_verified:
            notices.append(
                f"OLD RESULTS: an earlier release began the runs{of_agent}. Its built-in prompts differ, and it did "
                "not record enough to show every edit to the agent. Use another folder to measure today's agent."
            )
        return notices

    def _tally(self, agent: str | None, outcomes: Sequence[Outcome]) -> Tally:
        runs = (each for each in outcomes if (each.agent, each.arm, each.ending) == (agent, self._arms[-1], "finished"))
        return Tally(agent, self._arms[-1], sum(map(passed, runs)), self._runs_of_arm)

    def _remaining(self, versions: Sequence[Version]) -> int:
        return sum(self._runs_of_arm * len(self._arms) - self._done(each) for each in versions)

    def _done(self, version: Version) -> int:
        return sum(each.ending != "outage" and each.arm in self._arms for each in self._outcomes(version))

    def _all_arms(self) -> list[str]:
        return list(dict.fromkeys([*self._folder.fact("arms"), *self._arms]))

    def _read_outcomes(self, version: Version) -> list[Outcome]:
        arms, drawn = self._all_arms(), draws(self._plan, self._task_set.tasks, [version.number])
        stored = (self._folder.outcome(draw.run_id(arm)) for draw in drawn for arm in arms)
        return [replace(outcome, agent=version.name) for outcome in stored if outcome]


def _models_of(version: Version) -> dict[str, Any]:
    agent = version.described["agent"]
    return {name.replace(" ", "_"): value for name, value in agent.items() if name in _MODEL_SETTINGS and value}


def _own_folder(version: Version) -> str:
    return f"agents/{version.number}"
