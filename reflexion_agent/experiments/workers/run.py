"""A worker's side of one run: the user's agent, set up as an arm, with the coordinator as its store."""

import pickle
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from smolagents import LogLevel, MultiStepAgent

from reflexion_agent import arguments
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.events import AttemptFinished, EffectNoted, Event, RunComplete, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.core.usage import UNKNOWN_MODEL, Usage
from reflexion_agent.evaluators.agreement import Agreement
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.experiments.arms import AGREE, ONE_TRIAL, PLAIN, Controlled
from reflexion_agent.experiments.factory import (
    Agent,
    agreement_of,
    announce_effects,
    models_of,
    smolagent_in,
    tools_with_effects,
)
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.recognition import describe_agent
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.experiments.workers.direct import without_the_agent
from reflexion_agent.experiments.workers.jobs import Ask, Job, Report
from reflexion_agent.experiments.workers.model_calls import PROMPTS_FAULT, CallMonitor, MonitoredEvaluator
from reflexion_agent.models.chat import is_embedded
from reflexion_agent.prompts import render
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.store import codec
from reflexion_agent.support.redaction import redact


def run_job(pickled_job: bytes, ask: Ask) -> Report:
    try:
        job: Job = pickle.loads(pickled_job)
        agent = _agent_for(job)
        return _run(agent, job, ask) if job.run_id else _describe(agent, _agent_for(job), job.plan)
    except ModelError as error:
        return Report("outage", redact(str(error)))
    except BaseException as error:  # A tool may raise SystemExit.
        return Report("crashed", cut(redact(f"{type(error).__name__}: {error}"), 2_000))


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
    if twin is agent:
        raise ValueError("The agent factory must return a new agent each time: runs cannot share one.")
    if PLAIN in plan.arms and "model" not in models_of(agent):
        raise ValueError("The arm 'plain' calls the agent's model, and it has none. Give Reflexion a model.")
    if (own := agreement_of(agent)) and own.needed > plan.trials:
        raise ValueError(f"Its Agreement needs {own.needed} trials that agree, and a run has only {plan.trials}.")
    # What differs between two agents from one factory, such as a temporary folder's name, is no setting.
    described, again = describe_agent(agent), describe_agent(twin)
    settings = {name: value for name, value in described.items() if again.get(name) == value}
    embedded = filter(is_embedded, models_of(agent).values())
    slots = min((getattr(model, "slots", 1) for model in embedded), default=None)
    return Report("finished", agent=settings, slots=slots, tools_with_effects=tools_with_effects(agent))


def _run(agent: Agent, job: Job, ask: Ask) -> Report:
    announce_effects([name for name in tools_with_effects(agent) if name not in job.announced])
    monitor = CallMonitor(ask, job.sample, job.cache)
    agreement = _agreement_for(agent, job)
    agent.evaluators = [each for each in agent.evaluators if not isinstance(each, Agreement)]
    _watch_models(agent, monitor)
    if agreement:
        agent.evaluators = [*agent.evaluators, agreement]
    if job.arm == PLAIN:
        agent = without_the_agent(agent, job.task)
    agent.strategy = Controlled(job.arm.name, arm=job.arm, temperatures=job.plan.temperatures, sample=job.sample)
    agent.max_trials = 1 if job.arm.name in ONE_TRIAL else job.plan.trials
    agent.reflect_on_success &= job.arm.reflects
    agent.store = journal = _RemoteJournal(ask, monitor, job.task, agent)
    agent.lessons = job.lessons
    try:
        result = agent.run(job.task.task, run_id=job.run_id)
    except RunStopped:
        return Report("stopped")
    except ModelError as error:
        fault = monitor.failure.kind if monitor.failure else None
        return Report("refused" if fault in PROMPTS_FAULT else "outage", redact(str(error)), fault)
    if result.stop_reason == "interrupted":
        return Report("stopped")
    if journal.grader_error:
        raise journal.grader_error
    return Report("finished")


def _agreement_for(agent: Agent, job: Job) -> Agreement | None:
    """The agent's own holds in every arm that tries again."""
    own = agreement_of(agent)
    if job.arm == AGREE:
        return Agreement(job.plan.agree, key=(own and own.key) or job.task.agreement_key)
    return None if job.arm.name in ONE_TRIAL else own


def _watch_models(agent: MultiStepAgent | Reflexion, monitor: CallMonitor) -> None:
    if agent.model:
        agent.model = monitor.watch(agent.model)
    if isinstance(agent, ReflexionAgent | Reflexion):
        agent.judge_model = agent.judge_model and monitor.watch(agent.judge_model)
        agent.reflection_model = agent.reflection_model and monitor.watch(agent.reflection_model)
        agent.escalate_to = agent.escalate_to and monitor.watch(agent.escalate_to)
        agent.evaluators = [MonitoredEvaluator(each, monitor) for each in arguments.as_evaluators(agent.evaluators)]
    if isinstance(agent, MultiStepAgent):
        agent.logger.level = LogLevel.OFF
        for managed in agent.managed_agents.values():
            _watch_models(managed, monitor)
    elif actor := smolagent_in(agent):
        _watch_models(actor, monitor)


class _RemoteJournal:
    """A store of one run. It hands each event to the coordinator, and then the hidden grade of each judged answer."""

    def __init__(self, ask: Ask, monitor: CallMonitor, task: Task, agent: Agent) -> None:
        self._ask, self._monitor, self._task = ask, monitor, task
        self._agent = agent
        self._graded: set[int] = set()
        self._progress = Progress()
        self.recorded: Sequence[Event] = ()
        self.grader_error: Exception | None = None
        """Held until the run is over, since the hidden answer must not decide when it stops."""

    def open(self, started: RunStarted) -> "_RemoteJournal":
        records, self._graded = self._ask(("recorded",))
        self._progress = Progress(map(codec.decode, records))
        self._grade()
        self._cast_first_vote()
        self.recorded = list(self._progress.events)
        return self

    def append(self, event: Event) -> None:
        if not (isinstance(event, EffectNoted) or (isinstance(event, RunComplete) and event.resumable)):
            self._monitor.raise_trouble()
        self._ask(("record", codec.encode(event)))
        self._progress.record(event)
        self._grade()
        # The calls that a function makes with its own client cannot be watched, so they count after the fact.
        unseen = event.usage_by_model.get(UNKNOWN_MODEL, Usage())
        if isinstance(event, AttemptFinished) and not smolagent_in(self._agent) and not self._ask(("count", unseen)):
            self._agent.interrupt()

    def close(self) -> None:
        """There is nothing to let go of."""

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
