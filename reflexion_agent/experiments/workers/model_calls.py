"""Each of a run's model calls asks the coordinator's permission and reports its cost. Failures are noted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.core.errors import MissingExtraError, ModelError, RunStopped
from reflexion_agent.core.usage import Usage
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import check, describe
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.arms import seed_of
from reflexion_agent.experiments.workers.jobs import Ask
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.cache import CachedModel, was_cached
from reflexion_agent.models.chat import Ending, ModelLike, ending_of, is_embedded
from reflexion_agent.models.failures import Failure, Kind, diagnose
from reflexion_agent.models.prices import dollars, usage_of
from reflexion_agent.models.replies import as_reply
from reflexion_agent.models.sample import current_sample
from reflexion_agent.models.streams import whole
from reflexion_agent.models.wrapper import ModelWrapper, name_of, stream_of

HOPELESS = ("key", "forbidden", "unknown_model", "credit")
"""Failures that every other run would meet too."""
PROMPTS_FAULT = ("context", "policy")
"""Failures that come of the arm's own prompt. Left out as outages, they would flatter an arm that writes too much."""
_SPOILT_BY: dict[Ending, Kind] = {"cut_off": "context", "refused": "policy", "filtered": "policy"}

# Kept for the process, or every run would spend a place in the rate limit on learning it again.
_refused_parameters: set[tuple[str, str]] = set()


class CallMonitor:
    def __init__(self, ask: Ask, sample: str, cache: Path | None) -> None:
        self.sample = sample
        self._ask = ask
        self._cache = cache
        self._models: dict[int, tuple[ModelLike, Model]] = {}
        self._failed: dict[tuple[str, int], tuple[list[ChatMessage], Failure]] = {}
        self._refusal: RunStopped | None = None
        self._last_ending: Ending = "complete"

    def watch(self, model: ModelLike) -> Model:
        """The model behind this monitor. The cache is in front of it, since a hit needs no permission."""
        monitored = _MonitoredModel(as_model(model), self)
        watched = _SampledModel(CachedModel(monitored, self._cache) if self._cache else monitored, self.sample)
        return self._models.setdefault(id(model), (model, watched))[1]

    @property
    def failure(self) -> Failure | None:
        """The latest failure that no retry made good, or else what spoilt the latest reply."""
        kind = _SPOILT_BY.get(self._last_ending)
        spoilt = Failure(kind, None, "", None) if kind else None
        return next((failure for _, failure in reversed(self._failed.values())), spoilt)

    def raise_trouble(self) -> None:
        """The loop carries on without a judge or a reflector. In an experiment that would pass for the arm's result."""
        if self._refusal:
            raise self._refusal
        for (name, _), (_, failure) in self._failed.items():
            if failure.kind not in PROMPTS_FAULT:
                raise ModelError(f"The model {name} failed: {failure.cause}. {failure.fix(name)}\n{failure.detail}")

    @contextmanager
    def call(self, model: Model, messages: list[ChatMessage]) -> Iterator[list[Any]]:
        """Spans one request. The reply, or its parts, go in the list."""
        self._wait_for_permission(is_priced=dollars(model, 0, 0) is not None)
        request, received = (name_of(model), id(messages)), list[Any]()
        self._failed.pop(request, None)
        try:
            yield received
        except (RunStopped, MissingExtraError):
            raise
        except Exception as error:
            failure = diagnose(error)
            self._failed[request] = messages, failure
            _refused_parameters.update((request[0], name) for name in ("seed", "temperature") if failure.refuses(name))
            raise
        finally:
            self._ask(("spend", self._account_for(model, received)))

    def _account_for(self, model: Model, received: list[Any]) -> Usage:
        if not received:
            return Usage()
        reply = whole(received) if isinstance(received[0], ChatMessageStreamDelta) else as_reply(received[0])
        self._last_ending = ending_of(reply)
        return Usage() if was_cached(reply) else replace(usage_of(model, reply), calls=1)

    def _wait_for_permission(self, *, is_priced: bool) -> None:
        while (permission := self._ask(("permission", is_priced))) == "wait":
            pass
        if permission == "stop":
            self._refusal = RunStopped("interrupted", "The experiment was stopped.")
            raise self._refusal


class _MonitoredModel(ModelWrapper):
    def __init__(self, model: Model, monitor: CallMonitor) -> None:
        super().__init__(model)
        self._monitor = monitor

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        with self._monitor.call(self.wrapped, messages) as received:
            received.append(reply := self.wrapped.generate(messages, *args, **self._accepted(options)))
        return reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        with self._monitor.call(self.wrapped, messages) as received:
            for delta in stream_of(self.wrapped, messages, *args, **self._accepted(options)):
                received.append(delta)
                yield delta

    def _accepted(self, options: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in options.items() if (name_of(self), name) not in _refused_parameters}


class _SampledModel(ModelWrapper):
    """Marks each call with its task and repeat, so that no cache, and no seeded model, gives two repeats one reply."""

    def __init__(self, model: Model, sample: str) -> None:
        super().__init__(model)
        self._sample = sample

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        with self._marked() as seed:
            return self.wrapped.generate(messages, *args, **seed | options)

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        with self._marked() as seed:
            deltas = stream_of(self.wrapped, messages, *args, **seed | options)
            first = next(deltas, None)
        if first is not None:
            yield first
            yield from deltas

    @contextmanager
    def _marked(self) -> Iterator[dict[str, Any]]:
        label = f"{current_sample.get()} of {self._sample}"
        token = current_sample.set(label)
        try:
            yield {"seed": seed_of(label)} if is_embedded(self) else {}
        finally:
            current_sample.reset(token)


class MonitoredEvaluator:
    """An evaluator whose own models, such as the members of a panel, are monitored too."""

    def __init__(self, evaluator: Evaluator, monitor: CallMonitor) -> None:
        self._evaluator, self._monitor = evaluator, monitor
        self.__wrapped__ = evaluator
        self.requirement = getattr(evaluator, "requirement", "")

    def __repr__(self) -> str:
        return describe(self._evaluator)

    def evaluate(self, answer: Any, context: Context) -> list[Verdict]:
        def judge(model: ModelLike | None) -> Model:
            return context.judge(None if model is None else self._monitor.watch(model))

        return check(self._evaluator, answer, replace(context, judge=judge))
