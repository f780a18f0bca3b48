"""A worker's side of one run: the user's agent, set up as an arm, with the coordinator as its store."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from smolagents import LogLevel, MultiStepAgent

from reflexion_agent import settings
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.chat import is_embedded
from reflexion_agent.errors import ModelError, RunStopped
from reflexion_agent.evaluators.functions import Check, describe
from reflexion_agent.events import Event, RunComplete, RunStarted
from reflexion_agent.experiments.arms import SINGLE, Controlled
from reflexion_agent.experiments.gate import Gate, GatedEvaluator
from reflexion_agent.experiments.orders import Ask, Order, Report
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.models.wrapper import name_of, settings_of
from reflexion_agent.progress import Progress
from reflexion_agent.prompts import render
from reflexion_agent.redaction import is_secret_name, redact
from reflexion_agent.store import codec
from reflexion_agent.text import cut


def perform(pickled_order: bytes, ask: Ask) -> Report:
    try:
        order: Order = pickle.loads(pickled_order)
        agent = _agent_for(order)
        return _run(agent, order, ask) if order.run_id else Report("finished", agent=_describe(agent))
    except ModelError as error:
        return Report("outage", redact(str(error)))
    except BaseException as error:  # A tool may raise SystemExit.
        return Report("crashed", cut(redact(f"{type(error).__name__}: {error}"), 2_000))


def _agent_for(order: Order) -> ReflexionAgent:
    """The user's agent, with the task's tools, criteria and evaluators beside its own."""
    task = order.task
    agent = order.make_agent(task)
    if not isinstance(agent, ReflexionAgent):
        raise TypeError(f"The agent factory must return a ReflexionAgent, not {type(agent).__name__}.")
    agent.tools = {tool.name: tool for tool in task.tools()} | agent.tools
    own = [agent.success_criteria] if isinstance(agent.success_criteria, str) else agent.success_criteria or ()
    agent.success_criteria = list(dict.fromkeys(text for text in (*own, *task.criteria) if text.strip()))
    agent.evaluators = [*agent.evaluators, *task.evaluators(self_tests=order.plan.self_tests)]
    if order.plan.oracle:
        _judge_by_oracle(agent, task)
    return agent


def _judge_by_oracle(agent: ReflexionAgent, task: Task) -> None:
    """The hidden grade replaces every check. The actor is shown the same requirements as before."""
    criteria = settings.as_criteria(agent.success_criteria, decoy_test=False)
    shown = [*(criteria.items if criteria else ()), *(getattr(each, "requirement", "") for each in agent.evaluators)]

    def is_correct(answer: Any) -> bool:
        try:
            return task.grade(answer) is True
        except Exception:  # Its message may quote the hidden answer.
            return False

    agent.success_criteria = None
    agent.evaluators = [
        Check(is_correct, name=render("experiment.oracle"), requirement="\n- ".join(filter(None, shown)))
    ]


def _describe(agent: ReflexionAgent) -> dict[str, Any]:
    models = {"model": agent.model, "judge model": agent.judge_model, "reflection model": agent.reflection_model}
    options = settings_of(agent.model).items()
    return {role: name_of(model) for role, model in models.items() if model} | {
        "model options": {k: v for k, v in options if isinstance(v, str | int | float) and not is_secret_name(k)},
        "embedded": any(map(is_embedded, models.values())),
        "tools": sorted([*agent.tools, *agent.managed_agents]),
        "criteria": agent.success_criteria,
        "evaluators": [describe(each) for each in agent.evaluators],
        "max_steps": agent.max_steps,
        "max_reflections": agent.max_reflections,
        "patience": agent.patience,
        "prompt_style": agent.prompt_style,
    }


def _run(agent: ReflexionAgent, order: Order, ask: Ask) -> Report:
    gate = Gate(ask, order.sample, order.cache)
    _enlist(agent, gate)
    agent.judge_model = agent.judge_model and gate.guard(agent.judge_model)
    agent.reflection_model = agent.reflection_model and gate.guard(agent.reflection_model)
    agent.evaluators = [GatedEvaluator(each, gate) for each in agent.evaluators]
    agent.strategy = Controlled.of(order.arm, order.plan.temperatures, order.sample)
    agent.max_trials = 1 if order.arm == SINGLE else order.plan.trials
    agent.reflect_on_success &= order.arm.reflects
    agent.store = _RemoteJournal(ask, gate, order.task)
    agent.lessons = None if order.lessons is None else _GivenLessons(order.lessons)
    try:
        result = agent.run(order.task.task, run_id=order.run_id)
    except RunStopped:
        return Report("stopped")
    except ModelError as error:
        return Report("outage", redact(str(error)), gate.failure.kind if gate.failure else None)
    return Report("stopped" if result.stop_reason == "interrupted" else "finished")


def _enlist(agent: MultiStepAgent, gate: Gate) -> None:
    agent.model = gate.guard(agent.model)
    agent.logger.level = LogLevel.OFF
    for managed in agent.managed_agents.values():
        _enlist(managed, gate)


class _RemoteJournal:
    """A store of one run. It hands each event to the coordinator, and then the hidden grade of each judged answer."""

    def __init__(self, ask: Ask, gate: Gate, task: Task) -> None:
        self._ask, self._gate, self._task = ask, gate, task
        self._graded: set[int] = set()
        self._progress = Progress()
        self.recorded: Sequence[Event] = ()

    def open(self, started: RunStarted) -> "_RemoteJournal":
        records, self._graded = self._ask(("recorded",))
        self.recorded = [codec.decode(record) for record in records]
        self._progress = Progress(self.recorded)
        self._grade()
        return self

    def append(self, event: Event) -> None:
        if not (isinstance(event, RunComplete) and event.resumable):
            self._gate.raise_trouble()
        self._ask(("record", codec.encode(event)))
        self._progress.record(event)
        self._grade()

    def close(self) -> None:
        """There is nothing to let go of."""

    def _grade(self) -> None:
        for trial in self._progress.trials:
            if self._task.gradable and trial.verdicts is not None and trial.number not in self._graded:
                grade = self._task.grade(trial.attempt.answer) if trial.attempt.answered else False
                self._ask(("grade", trial.number, None if grade is None else bool(grade)))
                self._graded.add(trial.number)


@dataclass(frozen=True)
class _GivenLessons:
    lessons: tuple[str, ...]

    def recall(self, task: str) -> Sequence[str]:
        return self.lessons

    def learn(self, progress: Progress) -> None:
        """The coordinator does, from the same events."""
