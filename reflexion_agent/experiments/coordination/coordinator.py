"""Takes each task through every arm, many tasks at a time, and keeps what comes back."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

from reflexion_agent.core.events import AttemptFinished, EffectNoted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.experiments.arms import PLAIN, SINGLE
from reflexion_agent.experiments.coordination.dispatcher import Dispatcher
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.tracker import RunTracker
from reflexion_agent.experiments.outcomes import Outcome, trial_outcomes, unfinished_usage
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.experiments.workers.arm import GivenLessons, Job
from reflexion_agent.experiments.workers.jobs import Report, Workers
from reflexion_agent.store.lessons import LessonStore
from reflexion_agent.strategies.base import Strategy


@dataclass(frozen=True)
class Draw:
    """One repeat of one task by one agent, which every arm has a run of."""

    place: int
    task: Task
    repeat: int
    agent: int

    @property
    def prefix(self) -> str:
        """Keeps an agent's runs and lessons apart from the others' in the folder."""
        return "" if self.agent == 1 else f"a{self.agent}-"

    def run_id(self, arm: str) -> str:
        return f"{self.prefix}t{self.place}-r{self.repeat}-{arm}"


def draws(plan: Plan, tasks: tuple[Task, ...], agents: Collection[int]) -> Iterator[Draw]:
    """The agents take turns, and repeats come last, so that an experiment cut short has as many pairs as it can."""
    for repeat in range(1, plan.repeats + 1):
        for place, task in enumerate(tasks, 1):
            yield from (Draw(place, task, repeat, agent) for agent in agents)


class ArmTracker(RunTracker):
    """Also keeps the hidden grades."""

    def __init__(self, run_id: str, folder: ExperimentFolder, limits: SharedLimits) -> None:
        super().__init__(run_id, folder, limits)
        self.grades = folder.grades(run_id)
        self._folder = folder

    def begin_from(self, first: "ArmTracker", *, strategy: str, max_trials: int) -> None:
        """Take over another run's first attempt, verdict and grade, so that they are not bought again."""
        if not first.progress.events:
            return
        if 1 in first.grades:
            self.grade(1, first.grades[1])
        started = replace(first.progress.started, run_id=self.run_id, strategy=strategy, max_trials=max_trials)
        kinds = AttemptFinished, VerdictGiven, EffectNoted
        shared = [event for event in first.progress.events if isinstance(event, kinds)]
        self.progress = Progress([started, *shared])
        self._folder.save(self.progress)

    def graded(self) -> set[int]:
        return set(self.grades)

    def grade(self, trial: int, passed: bool | None) -> None:
        self.grades[trial] = passed
        self._folder.save_grade(self.run_id, trial, passed)


class Coordinator:
    def __init__(
        self,
        templates: Mapping[int, Job],
        tasks: tuple[Task, ...],
        folder: ExperimentFolder,
        limits: SharedLimits,
        workers: Workers,
        on_outcome: Callable[[Outcome], None],
    ) -> None:
        self._templates, self._plan, self._tasks = templates, next(iter(templates.values())).plan, tasks
        self._folder, self._limits = folder, limits
        self._dispatcher = Dispatcher(workers, limits, self._plan.time_limit)
        self._on_outcome = on_outcome
        self._lock = threading.Lock()
        self._lesson_store = cache(lambda name: LessonStore(folder.path / "lessons" / f"{name}.db", busy_seconds=30))
        self._times_set = Counter(task.task for task in tasks)

    def run(self, concurrency: int) -> None:
        """Returns when every run is done or the budget is spent. Raises ModelError if the model is beyond use."""
        self._dispatcher.for_each(self._run_arms, draws(self._plan, self._tasks, self._templates), concurrency)

    def _run_arms(self, draw: Draw) -> None:
        first_attempt = cache(partial(self._first_attempt, draw))
        for arm in self._plan.arms:
            if self._limits.stopped.is_set():
                return
            if self._folder.outcome(draw.run_id(arm.name)):
                continue
            if arm == SINGLE:
                first_attempt()
            elif arm == PLAIN:
                self._send(draw, arm, self._tracker(draw.run_id(arm.name)))
            else:
                self._run_arm(draw, arm, first_attempt)

    def _first_attempt(self, draw: Draw) -> Outcome | None:
        run_id = draw.run_id(SINGLE.name)
        return self._folder.outcome(run_id) or self._send(draw, SINGLE, self._tracker(run_id))

    def _run_arm(self, draw: Draw, arm: Strategy, first_attempt: Callable[[], Outcome | None]) -> None:
        tracker, lessons = self._tracker(draw.run_id(arm.name)), self._recall(draw, arm)
        # Lessons change the first prompt, so a run that is given any makes a first attempt of its own.
        if not tracker.progress.events and lessons in (None, GivenLessons()):
            if not (first := first_attempt()):
                return
            shared = self._tracker(first.run_id)
            if first.ending != "outage":
                tracker.begin_from(shared, strategy=arm.name, max_trials=self._plan.trials)
            # By its events, since a run whose grader crashed has reached its end all the same.
            if first.ending == "outage" or not (shared.progress.finished and first.trials):
                self._keep(arm, replace(first, arm=arm.name, run_id=tracker.run_id))
                return
        self._send(draw, arm, tracker, lessons)

    def _tracker(self, run_id: str) -> ArmTracker:
        return ArmTracker(run_id, self._folder, self._limits)

    def _send(
        self, draw: Draw, arm: Strategy, tracker: ArmTracker, lessons: GivenLessons | None = None
    ) -> Outcome | None:
        """Have a worker take the run to its end. None if the experiment was stopped first."""
        template = self._templates[draw.agent]
        job = replace(template, task=draw.task, arm=arm, repeat=draw.repeat, run_id=tracker.run_id, lessons=lessons)
        report = self._dispatcher.send(job.pickled(), tracker)
        self._folder.note_files(draw.agent, report.files)
        if store := self._lessons_of(draw, arm):
            store.learn(tracker.progress)
        if outcome := _outcome(draw, arm, tracker, report):
            self._keep(arm, outcome)
        self._dispatcher.check_model(report)
        return outcome

    def _keep(self, arm: Strategy, outcome: Outcome) -> None:
        self._folder.save_outcome(outcome)
        if arm in self._plan.arms:
            self._on_outcome(outcome)

    def _lessons_of(self, draw: Draw, arm: Strategy) -> LessonStore | None:
        keeps_lessons = self._plan.lessons and arm.takes_notes
        with self._lock:
            return self._lesson_store(f"{draw.prefix}{arm.name}-{draw.repeat}") if keeps_lessons else None

    def _recall(self, draw: Draw, arm: Strategy) -> GivenLessons | None:
        if not (store := self._lessons_of(draw, arm)):
            return None
        # A task's lessons are kept only once its run is over, so it could meet them only if it were listed twice.
        if self._times_set[task := draw.task.task] > 1:
            return GivenLessons()
        return GivenLessons(tuple(store.recall(task)))


def _outcome(draw: Draw, arm: Strategy, tracker: ArmTracker, report: Report) -> Outcome | None:
    if report.ending == "stopped":
        return None
    ended = tracker.progress.ended if report.ending == "finished" else None
    return Outcome(
        task_id=draw.task.id,
        arm=arm.name,
        repeat=draw.repeat,
        run_id=tracker.run_id,
        ending=report.ending,
        stop_reason=ended.stop_reason if ended else None,
        error=ended.error if ended else report.error,
        gradable=draw.task.gradable,
        trials=trial_outcomes(tracker.progress, tracker.grades),
        unfinished_usage=unfinished_usage(tracker.progress, tracker.unrecorded),
    )
