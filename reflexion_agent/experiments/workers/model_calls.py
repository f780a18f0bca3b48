"""Each of a run's model calls asks the coordinator's permission and reports its cost. Failures are noted."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from smolagents import Model

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.usage import Usage
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import check
from reflexion_agent.evaluators.inspection import identify_evaluator
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.arms import seed_of
from reflexion_agent.experiments.workers.jobs import Ask
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.cache import CachedModel
from reflexion_agent.models.chat import Ending, ModelLike, Options, Reply, is_embedded
from reflexion_agent.models.failures import Failure, Kind
from reflexion_agent.models.outages import PROMPTS_FAULT
from reflexion_agent.models.reliable import Monitor
from reflexion_agent.models.wrapper import ModelWrapper, name_of

_SPOILT_BY: dict[Ending, Kind] = {"cut_off": "context", "refused": "policy", "filtered": "policy"}

# Kept for the process, or every run would spend a place in the rate limit on learning it again.
_refused_parameters: defaultdict[str, set[str]] = defaultdict(set)


class CallMonitor(Monitor):
    def __init__(self, ask: Ask, sample: str, cache: Path | None) -> None:
        self.sample = sample
        self._ask = ask
        self._cache = cache
        self._models: dict[int, tuple[ModelLike, Model]] = {}
        self._failed: list[tuple[str, Failure]] = []
        self._refusal: RunStopped | None = None
        self._last_ending: Ending = "complete"

    def watch(self, model: ModelLike) -> Model:
        monitored = _MonitoredModel(as_model(model), self)
        watched = CachedModel(monitored, self._cache) if self._cache else monitored
        return self._models.setdefault(id(model), (model, watched))[1]

    @property
    def failure(self) -> Failure | None:
        """The latest failure that no retry made good, or else what spoilt the latest reply."""
        kind = _SPOILT_BY.get(self._last_ending)
        spoilt = Failure(kind, None, "", None) if kind else None
        return self._failed[-1][1] if self._failed else spoilt

    def raise_trouble(self) -> None:
        """The loop carries on without a judge or a reflector. Here the run can wait for a rerun, which has them."""
        if self._refusal:
            raise self._refusal
        for name, failure in self._failed:
            if failure.kind not in PROMPTS_FAULT:
                raise ModelError(f"The model {name} failed: {failure.cause}. {failure.fix(name)}\n{failure.detail}")

    def sampled(self, model: Model, sample: str) -> tuple[str, Options]:
        """With the task and the repeat, so that no cache, and no seeded model, gives two repeats one reply."""
        sample = f"{sample} of {self.sample}"
        return sample, {"seed": seed_of(sample)} if is_embedded(model) else {}

    def refused_by(self, model: Model) -> set[str]:
        return _refused_parameters[name_of(model)]

    def before_request(self) -> None:
        while (permission := self._ask(("permission",))) == "wait":
            pass
        if permission == "stop":
            self._refusal = RunStopped("interrupted", "The run was stopped before its next model call.")
            raise self._refusal

    def after_request(self, usage: Usage) -> None:
        self._ask(("spend", usage))

    def on_reply(self, reply: Reply) -> None:
        self._last_ending = reply.ending

    def on_failure(self, model: Model, failure: Failure) -> None:
        self._failed.append((name_of(model), failure))


class _MonitoredModel(ModelWrapper):
    """Its name and its module's are part of the keys in experiments' reply caches."""

    def __init__(self, model: Model, monitor: CallMonitor) -> None:
        super().__init__(model)
        self.monitor = monitor


class MonitoredEvaluator:
    """An evaluator whose own models, such as the members of a panel, are monitored too."""

    def __init__(self, evaluator: Evaluator, monitor: CallMonitor) -> None:
        self._evaluator, self._monitor = evaluator, monitor
        self.__wrapped__ = evaluator
        self.requirement = getattr(evaluator, "requirement", "")

    def __repr__(self) -> str:
        return identify_evaluator(self._evaluator)  # So that the stored run can be reopened with the bare one.

    def evaluate(self, answer: Any, context: Context) -> list[Verdict]:
        def judge(model: ModelLike | None) -> Model:
            return context.judge(None if model is None else self._monitor.watch(model))

        return check(self._evaluator, answer, replace(context, judge=judge))
