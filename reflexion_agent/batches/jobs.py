"""A batch's jobs. They are plain data, so the standard pickle can send them and the core install is enough."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from smolagents import LogLevel

from reflexion_agent.experiments.recognition import describe_parts
from reflexion_agent.experiments.workers.jobs import Ask, Report
from reflexion_agent.experiments.workers.model_calls import CallMonitor
from reflexion_agent.experiments.workers.run import RemoteJournal, describe, run_to_end, watch_models
from reflexion_agent.faces import Agent, add_criteria, smolagent_in
from reflexion_agent.store import RunStore
from reflexion_agent.strategies.built_in import as_strategy


class Factory(Protocol):
    def __call__(self) -> Agent: ...

    def describe(self) -> dict[str, Any]:
        """What shapes its agents but does not show in them, such as its own code."""


@dataclass(frozen=True)
class Description(Report):
    own_store: Path | None = None
    max_trials: int = 1
    """It is no part of `agent`, since it shapes no trial."""
    has_checks: bool = False
    has_judge: bool = False


@dataclass(frozen=True)
class DescribeJob:
    """Builds the agent without running it, so that a fault in the set-up shows before any spending."""

    make_agent: Factory

    def __call__(self, ask: Ask) -> Description:
        factory = self.make_agent.describe()
        agent, twin = self.make_agent(), self.make_agent()
        actor = smolagent_in(agent)
        settings = agent.frozen_settings(agent.model or (actor.model if actor else None))
        settings.check_trials()
        settings.check_models()
        report, strategy = describe(agent, twin), as_strategy(agent.strategy)
        loop = {"strategy": repr(strategy), "lessons": agent.lessons is not None}
        shares_a_workspace = agent.workspace is not None and agent.workspace == twin.workspace
        return Description(
            "finished",
            agent=factory | report.agent | loop | describe_parts("strategy's", [("strategy", strategy)]),
            slots=1 if shares_a_workspace else report.slots,
            tools_with_effects=report.tools_with_effects,
            own_store=agent.store.path if isinstance(agent.store, RunStore) else None,
            max_trials=settings.max_trials,
            has_checks=bool(settings.criteria or settings.evaluators),
            has_judge=bool(settings.model or settings.judge_model),
        )


@dataclass(frozen=True, kw_only=True)
class RowJob:
    make_agent: Callable[[], Agent]
    run_id: str
    task: str
    criteria: tuple[str, ...]
    verbose: bool

    def __call__(self, ask: Ask) -> Report:
        agent, monitor = self.make_agent(), CallMonitor(ask, self.run_id, cache=None)
        add_criteria(agent, self.criteria)
        watch_models(agent, monitor)
        if self.verbose and (actor := smolagent_in(agent)):
            actor.logger.level = LogLevel.INFO
        agent.store = RemoteJournal(ask, monitor, agent)
        return run_to_end(agent, self.task, self.run_id, monitor)
