"""An experiment, new or resumed: check the folder, run what is left to do, write the results."""

from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.arms import AGREE, BUILT_IN, describe_arm
from reflexion_agent.experiments.coordination.coordinator import Coordinator, draws
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.progress_bar import progress_bar
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.factory import PlainAgents, announce_effects
from reflexion_agent.experiments.outcomes import Outcome
from reflexion_agent.experiments.recognition import describe_code, describe_factory, describe_parts
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.experiments.workers.arm import Job
from reflexion_agent.experiments.workers.jobs import Report, Workers
from reflexion_agent.experiments.workers.pool import SETUP_SECONDS, Pool

_MODEL_SETTINGS = ("model", "judge model", "reflection model", "loop's model", "stronger model", "model options")


@dataclass(frozen=True)
class ExperimentResult:
    folder: Path
    conclusion: str
    outcomes: tuple[Outcome, ...]
    remaining: int
    """The runs that a rerun would take up: outages, and those that the budget did not reach."""
    stopped: str | None
    """Why the experiment ended early, if it did."""
    spent: Usage
    """The calls really made, reruns included: a shared first attempt counts once, and a cached reply not at all."""


class Experiment:
    def __init__(self, template: Job, task_set: TaskSet, folder: ExperimentFolder, resources: Resources) -> None:
        self._template, self._plan, self._task_set = template, template.plan, task_set
        self._folder, self._resources = folder, resources
        self._limits = SharedLimits(folder, resources.budget, resources.requests_per_minute)
        self._arms = [arm.name for arm in self._plan.arms]
        self._total = len(task_set.tasks) * self._plan.repeats * len(self._arms)

    def run(self) -> ExperimentResult:
        self._pin()
        self._folder.forget_outages()
        try:
            done = len(self._outcomes(self._arms))
            # Only the agent itself shows a prompt that a user's factory reads from a file.
            if done < self._total or not isinstance(self._template.make_agent, PlainAgents):
                self._run_the_rest(done)
        except (KeyboardInterrupt, ModelError, OSError):
            self._write_results()
            raise
        result = self._write_results()
        if result.outcomes and all(outcome.ending == "outage" for outcome in result.outcomes):
            raise ModelError(result.outcomes[-1].error)
        return result

    def _pin(self) -> None:
        folder, tasks = self._folder, self._task_set.tasks
        folder.pin_tasks(tasks)
        folder.pin_arms(self._arms)
        for arm in self._plan.arms:
            name = f"arm {arm.name}"
            described = f"reflect, until {self._plan.agree} trials agree" if arm == AGREE else describe_arm(arm)
            folder.pin(name, {name: described} | describe_parts(f"{name}'s", [("strategy", arm)]))
        folder.pin("plan", self._plan.as_data() | describe_factory(self._template.make_agent) | _describe_kinds(tasks))

    def _run_the_rest(self, done: int) -> None:
        resources, folder, limits = self._resources, self._folder, self._limits
        with ExitStack() as stack:
            workers = stack.enter_context(closing(resources.workers()))
            built = self._build_agent(workers)
            folder.pin("agent", built.agent)
            if done == self._total:
                return
            announce_effects(built.tools_with_effects)
            template = replace(self._template, announced=built.tools_with_effects)
            concurrency = resources.concurrency_for(built.slots)
            if 1 < concurrency < resources.concurrency:  # The larger pool would load the model in several processes.
                workers = stack.enter_context(closing(Pool(concurrency)))
            with progress_bar(done, self._total, limits, shown=resources.progress) as advance:
                Coordinator(template, self._task_set.tasks, folder, limits, workers, advance).run(concurrency)

    def _build_agent(self, workers: Workers) -> Report:
        """Has a worker build the first task's agent, so that a fault in the set-up shows before any spending."""
        report = workers.run(self._template.pickled(), SETUP_SECONDS, lambda request: None)
        if report.ending == "outage":
            raise ModelError(report.error)
        if report.ending != "finished":
            raise ValueError(f"The agent for the task {self._template.task.id!r} could not be built. {report.error}")
        return report

    def _outcomes(self, arms: list[str]) -> tuple[Outcome, ...]:
        run_ids = (draw.run_id(arm) for draw in draws(self._plan, self._task_set.tasks) for arm in arms)
        return tuple(filter(None, map(self._folder.outcome, run_ids)))

    def _write_results(self) -> ExperimentResult:
        from reflexion_agent.experiments.analysis.summary import summarise
        from reflexion_agent.experiments.reporting.files import write_experiment

        folder, limits = self._folder, self._limits
        arms = list(dict.fromkeys([*folder.fact("arms"), *self._arms]))
        outcomes = self._outcomes(arms)
        remaining = self._total - sum(each.ending != "outage" and each.arm in self._arms for each in outcomes)
        conclusion = "No run has finished."
        if outcomes:
            summary = summarise(outcomes, settings=self._settings(arms, remaining))
            write_experiment(folder.path, summary, outcomes, folder.events)
            conclusion = summary.conclusion
        stopped = limits.why_stopped if remaining else None
        return ExperimentResult(folder.path, conclusion, outcomes, remaining, stopped, limits.spent)

    def _settings(self, arms: list[str], remaining: int) -> dict[str, Any]:
        agent, spent = self._folder.fact("agent") or {}, self._limits.spent
        described = {name: self._folder.fact(name)[name] for name in (f"arm {arm}" for arm in arms)}
        return {
            "tasks": self._task_set.name,
            "notes": list(self._task_set.notes),
            **{name.replace(" ", "_"): value for name, value in agent.items() if name in _MODEL_SETTINGS and value},
            "arms": arms,
            **({"arms_left_out": left_out} if (left_out := [arm for arm in arms if arm not in self._arms]) else {}),
            **self._plan.as_data(),
            **{name: text for name, text in described.items() if text != BUILT_IN},
            "runs_to_do": remaining,
            "calls_made": spent.calls,
            "tokens_bought": spent.tokens,
            "dollars_spent": None if spent.unpriced_calls else round(spent.dollars, 8),
        }


def _describe_kinds(tasks: tuple[Task, ...]) -> dict[str, Any]:
    """The code of the user's own subclasses of `Task`."""
    kinds = {type(task).__name__: type(task) for task in tasks}
    graders = {name: kind.grade for name, kind in kinds.items()}
    return describe_parts("task's", kinds.items()) | {
        f"{name}'s grader": describe_code(grade)
        for name, grade in graders.items()
        if not grade.__module__.startswith("reflexion_agent.")
    }
