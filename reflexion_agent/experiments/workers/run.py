"""A worker's side of one run, in an experiment or a batch: the user's agent, with the coordinator as its store."""

import pickle
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from smolagents import LogLevel, MultiStepAgent

from reflexion_agent import arguments
from reflexion_agent.agent import ReflexionAgent
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.events import AttemptFinished, EffectNoted, Event, RunComplete, RunStarted
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.core.usage import UNKNOWN_MODEL, Usage
from reflexion_agent.evaluators.agreement import Agreement
from reflexion_agent.experiments.reads import files_opened
from reflexion_agent.experiments.recognition import describe_agent
from reflexion_agent.experiments.workers.jobs import Ask, Report
from reflexion_agent.experiments.workers.model_calls import CallMonitor, MonitoredEvaluator
from reflexion_agent.faces import Agent, models_of, smolagent_in, tools_with_effects
from reflexion_agent.models.chat import is_embedded
from reflexion_agent.models.outages import PROMPTS_FAULT
from reflexion_agent.reflexion import Reflexion
from reflexion_agent.store import codec
from reflexion_agent.support.redaction import redact


def run_job(pickled_job: bytes, ask: Ask) -> Report:
    with files_opened() as files:
        try:
            report: Report = pickle.loads(pickled_job)(ask)
        except ModelError as error:
            report = Report("outage", redact(str(error)))
        except BaseException as error:  # A tool may raise SystemExit.
            report = Report("crashed", cut(redact(f"{type(error).__name__}: {error}"), 2_000))
    return replace(report, files=dict(files))


def describe(agent: Agent, twin: Agent) -> Report:
    """What differs between two agents from one factory, such as a temporary folder's name, is no setting."""
    if twin is agent:
        raise ValueError("The agent factory must return a new agent each time: runs cannot share one.")
    described, again = describe_agent(agent), describe_agent(twin)
    settings = {name: value for name, value in described.items() if again.get(name) == value}
    embedded = filter(is_embedded, models_of(agent).values())
    slots = min((getattr(model, "slots", 1) for model in embedded), default=None)
    return Report("finished", agent=settings, slots=slots, tools_with_effects=tools_with_effects(agent))


def watch_models(agent: MultiStepAgent | Reflexion, monitor: CallMonitor) -> None:
    if agent.model:
        agent.model = monitor.watch(agent.model)
    if isinstance(agent, ReflexionAgent | Reflexion):
        agent.judge_model = agent.judge_model and monitor.watch(agent.judge_model)
        agent.reflection_model = agent.reflection_model and monitor.watch(agent.reflection_model)
        agent.escalate_to = agent.escalate_to and monitor.watch(agent.escalate_to)
        agent.evaluators = [
            each if isinstance(each, Agreement) else MonitoredEvaluator(each, monitor)
            for each in arguments.as_evaluators(agent.evaluators)
        ]
    if isinstance(agent, MultiStepAgent):
        agent.logger.level = LogLevel.OFF
        for managed in agent.managed_agents.values():
            watch_models(managed, monitor)
    elif actor := smolagent_in(agent):
        watch_models(actor, monitor)


def run_to_end(agent: Agent, task: str, run_id: str | None, monitor: CallMonitor) -> Report:
    try:
        result = agent.run(task, run_id=run_id)
    except RunStopped:
        return Report("stopped")
    except ModelError as error:
        # Left out as an outage, a prompt that is too long would flatter an arm that writes too much.
        fault = monitor.failure.kind if monitor.failure else None
        return Report("refused" if fault in PROMPTS_FAULT else "outage", redact(str(error)), fault)
    return Report("stopped" if result.stop_reason == "interrupted" else "finished")


class RemoteJournal:
    """A store of one run, which hands each event to the coordinator."""

    def __init__(self, ask: Ask, monitor: CallMonitor, agent: Agent) -> None:
        self._ask, self._monitor, self._agent = ask, monitor, agent
        self._progress = Progress()
        self.recorded: Sequence[Event] = ()

    def open(self, started: RunStarted) -> Self:
        self._progress = Progress(map(codec.decode, self._ask(("recorded",))))
        self.recorded = list(self._progress.events)
        return self

    def append(self, event: Event) -> None:
        if not (isinstance(event, EffectNoted) or (isinstance(event, RunComplete) and event.resumable)):
            self._monitor.raise_trouble()
        self._ask(("record", codec.encode(event)))
        self._progress.record(event)
        # The calls that a function makes with its own client cannot be watched, so they count after the fact.
        unseen = event.usage_by_model.get(UNKNOWN_MODEL, Usage())
        if isinstance(event, AttemptFinished) and not smolagent_in(self._agent) and not self._ask(("count", unseen)):
            self._agent.interrupt()

    def close(self) -> None:
        """There is nothing to let go of."""
