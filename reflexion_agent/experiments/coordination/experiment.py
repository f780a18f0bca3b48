"""An experiment, new or resumed: check the folder, run what is left to do, write the results."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from reflexion_agent.core.errors import ModelError
from reflexion_agent.experiments.arms import AGREE, describe_arm
from reflexion_agent.experiments.coordination.coordinator import Coordinator
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.progress_bar import progress_bar
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.coordination.results import ExperimentResult, Results
from reflexion_agent.experiments.coordination.versions import choose_versions
from reflexion_agent.experiments.factory import announce_effects
from reflexion_agent.experiments.recognition import describe_code, describe_factory, describe_parts
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.experiments.workers.arm import Job
from reflexion_agent.experiments.workers.jobs import Report, Workers
from reflexion_agent.experiments.workers.pool import SETUP_SECONDS, Pool


class Experiment:
    """`templates` has a job for each agent, by its name. An agent that is compared with no other has no name."""

    def __init__(
        self, templates: Mapping[str | None, Job], task_set: TaskSet, folder: ExperimentFolder, resources: Resources
    ) -> None:
        self._templates, self._plan, self._task_set = templates, next(iter(templates.values())).plan, task_set
        self._folder, self._resources = folder, resources
        self._limits = SharedLimits(folder, resources.budget, resources.requests_per_minute)

    def run(self) -> ExperimentResult:
        self._pin()
        with closing(self._resources.workers()) as workers:
            built = {name: self._build_agent(name, workers) for name in self._templates}
            versions = choose_versions(self._folder, {name: self._describe(name, built[name]) for name in built})
            for version in versions:
                self._folder.note_files(version.number, built[version.name].files)
            self._folder.forget_outages()
            results = Results(self._folder, self._plan, self._task_set, versions, self._limits)
            results.set_old_report_aside()
            try:
                if results.replayed < results.total:
                    templates = {each.number: self._templates[each.name] for each in versions}
                    self._run_the_rest(templates, list(built.values()), workers, results)
            except (KeyboardInterrupt, ModelError, OSError):
                results.write()
                raise
        result = results.write()
        if result.outcomes and all(outcome.ending == "outage" for outcome in result.outcomes):
            raise ModelError(result.outcomes[-1].error)
        return result

    def _pin(self) -> None:
        folder, tasks = self._folder, self._task_set.tasks
        folder.pin_tasks(tasks)
        folder.pin_arms([arm.name for arm in self._plan.arms])
        for arm in self._plan.arms:
            name = f"arm {arm.name}"
            described = f"reflect, until {self._plan.agree} trials agree" if arm == AGREE else describe_arm(arm)
            folder.pin(name, {name: described} | describe_parts(f"{name}'s", [("strategy", arm)]))
        folder.pin("plan", self._plan.as_data() | _describe_kinds(tasks))

    def _build_agent(self, name: str | None, workers: Workers) -> Report:
        """Has a worker build the first task's agent, so that a fault in the set-up shows before any spending."""
        template = self._templates[name]
        report = workers.run(template.pickled(), SETUP_SECONDS, lambda request: None)
        if report.ending == "outage":
            raise ModelError(report.error)
        if report.ending != "finished":
            agent = f"The agent {name}" if name else "The agent"
            raise ValueError(f"{agent} could not be built for the task {template.task.id!r}. {report.error}")
        return report

    def _describe(self, name: str | None, built: Report) -> dict[str, Any]:
        return {"factory": describe_factory(self._templates[name].make_agent), "agent": built.agent}

    def _run_the_rest(self, templates: dict[int, Job], built: list[Report], workers: Workers, results: Results) -> None:
        resources, limits = self._resources, self._limits
        announce_effects(tools := tuple(sorted({tool for each in built for tool in each.tools_with_effects})))
        templates = {number: replace(template, announced=tools) for number, template in templates.items()}
        concurrency = min(resources.concurrency_for(each.slots) for each in built)
        with ExitStack() as stack:
            if 1 < concurrency < resources.concurrency:  # The larger pool would load the model in several processes.
                workers = stack.enter_context(closing(Pool(concurrency)))
            with progress_bar(results.replayed, results.total, limits, shown=resources.progress) as advance:
                Coordinator(templates, self._task_set.tasks, self._folder, limits, workers, advance).run(concurrency)


def _describe_kinds(tasks: tuple[Task, ...]) -> dict[str, Any]:
    """The code of the user's own subclasses of `Task`."""
    kinds = {type(task).__name__: type(task) for task in tasks}
    graders = {name: kind.grade for name, kind in kinds.items()}
    return describe_parts("task's", kinds.items()) | {
        f"{name}'s grader": describe_code(grade)
        for name, grade in graders.items()
        if not grade.__module__.startswith("reflexion_agent.")
    }
