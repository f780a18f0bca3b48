"""An experiment's job: the user's agent, set up as an arm, with a hidden grade for each answer."""

from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from reflexion_agent import arguments
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.core.events import Event, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.evaluators.agreement import Agreement
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.arms import AGREE, ONE_TRIAL, PLAIN, Controlled
from reflexion_agent.experiments.factory import AgentFactory, announce_effects
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.experiments.workers.direct import without_the_agent
from reflexion_agent.experiments.workers.jobs import Ask, Report
from reflexion_agent.experiments.workers.model_calls import CallMonitor
from reflexion_agent.experiments.workers.run import RemoteJournal, describe, run_to_end, watch_models
from reflexion_agent.faces import Agent, agreement_of, models_of, smolagent_in, tools_with_effects
from reflexion_agent.prompts import render
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.strategies.base import Strategy


@dataclass(frozen=True)
class GivenLessons:
    lessons: tuple[str, ...] = ()

    def recall(self, task: str) -> tuple[str, ...]:
        return self.lessons

    def recall_examples(self, task: str) -> tuple[str, ...]:
        return ()

    def learn(self, progress: Progress) -> None:
        """The coordinator does, from the same events."""


@dataclass(frozen=True, kw_only=True)
class Job:
    make_agent: AgentFactory
    plan: Plan
    task: Task
    arm: Strategy
    repeat: int = 1
    run_id: str | None = None
    """None to build the agent and describe it, without running it."""
    lessons: GivenLessons | None = None
    cache: Path | None = None
    announced: tuple[str, ...] = ()
    """The tools whose effects the user has been told of."""

    @property
    def sample(self) -> str:
        """Tells this draw from those of other tasks and repeats. Arms share it, so that they differ less by luck."""
        draw = f"seed {self.plan.seed} task {self.task.id} repeat {self.repeat}"
        return f"{draw} plain" if self.arm == PLAIN else draw

    def __call__(self, ask: Ask) -> Report:
        agent = _agent_for(self)
        return _run(agent, self, ask) if self.run_id else _describe(agent, _agent_for(self), self.plan)

    def pickled(self) -> bytes:
        from reflexion_agent.experiments.workers.pickling import dumps

        try:
            return dumps(self)
        except Exception as error:
            raise TypeError(
                f"The agent factory, the arm or the task {self.task.id!r} cannot be sent to a worker ({error}). "
                "Build models, tools and connections inside the factory."
            ) from error


def _agent_for(job: Job) -> Agent:
    """The user's agent, with the task's tools, criteria and evaluators beside its own."""
    task = job.task
    agent: object = job.make_agent(task)
    if not isinstance(agent, ReflexionAgent | Reflexion):
        raise TypeError(f"The agent factory must return a ReflexionAgent or a Reflexion, not {type(agent).__name__}.")
    if agent.workspace:
        raise ValueError(
            "An experiment cannot use workspace=: its arms share a first attempt, but not that one's files."
        )
    if tool_user := smolagent_in(agent):
        tool_user.tools = {tool.name: tool for tool in task.tools()} | tool_user.tools
    own = [agent.success_criteria] if isinstance(agent.success_criteria, str) else agent.success_criteria or ()
    agent.success_criteria = list(dict.fromkeys(text for text in (*own, *task.criteria) if text.strip()))
    agent.evaluators = arguments.as_evaluators([*agent.evaluators, *task.evaluators(self_tests=job.plan.self_tests)])
    if job.plan.oracle:
        _judge_by_oracle(agent, task)
    return agent


def _judge_by_oracle(agent: Agent, task: Task) -> None:
    """The hidden grade replaces every check. The actor is shown the same requirements as before."""
    criteria = arguments.as_criteria(agent.success_criteria, decoy_test=False)
    shown = [*(criteria.items if criteria else ()), *(getattr(each, "requirement", "") for each in agent.evaluators)]

    def is_correct(answer: Any) -> bool:
        try:
            return bool(task.grade(answer))
        except Exception:  # Its message may quote the hidden answer.
            return False

    agent.success_criteria = None
    agent.evaluators = [
        Check(is_correct, name=render("experiment.oracle"), requirement="\n- ".join(filter(None, shown)))
    ]


def _describe(agent: Agent, twin: Agent, plan: Plan) -> Report:
    if PLAIN in plan.arms and "model" not in models_of(agent):
        raise ValueError("The arm 'plain' calls the agent's model, and it has none. Give Reflexion a model.")
    if (own := agreement_of(agent)) and own.needed > plan.trials:
        raise ValueError(f"Its Agreement needs {own.needed} trials that agree, and a run has only {plan.trials}.")
    return describe(agent, twin)


def _run(agent: Agent, job: Job, ask: Ask) -> Report:
    announce_effects([name for name in tools_with_effects(agent) if name not in job.announced])
    monitor = CallMonitor(ask, job.sample, job.cache)
    agreement = _agreement_for(agent, job)
    others = [each for each in agent.evaluators if not isinstance(each, Agreement)]
    agent.evaluators = [*others, agreement] if agreement else others
    watch_models(agent, monitor)
    if job.arm == PLAIN:
        agent = without_the_agent(agent, job.task)
    agent.strategy = Controlled(job.arm.name, arm=job.arm, temperatures=job.plan.temperatures, sample=job.sample)
    agent.max_trials = 1 if job.arm.name in ONE_TRIAL else job.plan.trials
    agent.reflect_on_success &= job.arm.reflects
    agent.store = journal = _GradingJournal(ask, monitor, agent, job.task)
    agent.lessons = job.lessons
    report = run_to_end(agent, job.task.task, job.run_id, monitor)
    if report.ending == "finished" and journal.grader_error:
        raise journal.grader_error
    return report


def _agreement_for(agent: Agent, job: Job) -> Agreement | None:
    """The agent's own holds in every arm that tries again."""
    own = agreement_of(agent)
    if job.arm == AGREE:
        return Agreement(job.plan.agree, key=(own and own.key) or job.task.agreement_key)
    return None if job.arm.name in ONE_TRIAL else own


class _GradingJournal(RemoteJournal):
    """After each judged answer, it hands the coordinator the hidden grade too."""

    def __init__(self, ask: Ask, monitor: CallMonitor, agent: Agent, task: Task) -> None:
        super().__init__(ask, monitor, agent)
        self._task = task
        self._graded: set[int] = set()
        self.grader_error: Exception | None = None
        """Held until the run is over, since the hidden answer must not decide when it stops."""

    def open(self, started: RunStarted) -> Self:
        super().open(started)
        self._graded = self._ask(("graded",)) if self.recorded else set()
        self._grade()
        self._cast_first_vote()
        self.recorded = list(self._progress.events)
        return self

    def append(self, event: Event) -> None:
        super().append(event)
        self._grade()

    def _cast_first_vote(self) -> None:
        """The first attempt, which the arms share, was judged without any agreement."""
        agreement, trials = agreement_of(self._agent), self._progress.trials
        if agreement and len(trials) == 1 and (first := trials[0]).status == "success":
            memo = deepcopy(self._progress.memo)
            vote = agreement.vote(first.attempt.answer, (), Context(self._task.task, memo=memo))
            self.append(VerdictGiven(1, (*(first.verdicts or ()), vote), memo))

    def _grade(self) -> None:
        for trial in self._progress.trials:
            if self._task.gradable and trial.verdicts is not None and trial.number not in self._graded:
                self._graded.add(trial.number)
                try:
                    grade = self._task.grade(trial.attempt.answer) if trial.attempt.answered else False
                except Exception as error:
                    self.grader_error = self.grader_error or error
                else:
                    self._ask(("grade", trial.number, None if grade is None else bool(grade)))
