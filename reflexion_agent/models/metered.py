"""The models of one run: retried, budgeted, and counted by role."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.usage import Role, Usage
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.cache import was_cached
from reflexion_agent.models.chat import ModelLike, text_of
from reflexion_agent.models.prices import dollars
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.models.sample import current_sample
from reflexion_agent.models.wrapper import ModelWrapper, stream_of

logger = logging.getLogger(__name__)

Options = Callable[[], dict[str, Any]]


class RunModels:
    def __init__(self, meter: Meter, model: ModelLike, *, judge: ModelLike | None, reflector: ModelLike | None) -> None:
        self.meter = meter
        self._model, self._judge, self._reflector = model, judge or model, reflector or model
        self._reliable: dict[tuple[int, Role], tuple[ModelLike, Model]] = {}
        self._draws: Counter[tuple[int, Role, int]] = Counter()
        self._actor_failures: list[Exception] = []
        self._lock = threading.Lock()

    def raise_actor_failure(self) -> None:
        """Raise what stopped an actor's call. smolagents may have turned it into a step's error, or an answer."""
        if self._actor_failures:
            raise self._actor_failures[0]

    def actor(self, trial: int, model: Model, options: Options = dict) -> Model:
        return self._metered(model, "actor", trial, options)

    def judge(self, trial: int, model: ModelLike | None = None) -> Model:
        return self._metered(model or self._judge, "judge", trial)

    def reflector(self, trial: int, model: ModelLike | None = None) -> Model:
        return self._metered(model or self._reflector, "reflector", trial)

    def _metered(self, model: ModelLike, role: Role, trial: int, options: Options = dict) -> Model:
        def label(messages: list[ChatMessage]) -> str:
            # Counted by prompt, not by order, since the members of a panel call in any order.
            key = (trial, role, hash(tuple(text_of(each) for each in messages if isinstance(each, ChatMessage))))
            with self._lock:
                self._draws[key] += 1
                return f"trial {trial} {role} call {self._draws[key]}"

        with self._lock:
            # One for the whole run, so that what a model has refused is not sent to it again.
            if (id(model), role) not in self._reliable:
                own = model is not self._model
                reliable = ReliableModel(
                    as_model(model), role=role, notify=logger.warning, pause=self.meter.pause, keep_limits=own
                )
                self._reliable[id(model), role] = model, reliable
        failures = self._actor_failures if role == "actor" else []
        return _MeteredModel(self._reliable[id(model), role][1], role, self.meter, label, options, failures)


@dataclass(eq=False, repr=False)
class _MeteredModel(ModelWrapper):
    wrapped: Model
    _role: Role
    _meter: Meter
    _label: Callable[[list[ChatMessage]], str]
    _options: Options
    _failures: list[Exception]

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        with self._call(), _sampling_as(self._label(messages)):
            reply = self.wrapped.generate(messages, *args, **self._options() | options)
        self._count([reply])
        return reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        received: list[ChatMessageStreamDelta] = []
        with self._call():
            deltas = stream_of(self.wrapped, messages, *args, **self._options() | options)
            # The request goes out with the first delta. A context variable must not stay set across a yield.
            with _sampling_as(self._label(messages)):
                first = list(islice(deltas, 1))
            try:
                for delta in chain(first, deltas):
                    received.append(delta)
                    yield delta
            finally:
                self._count(received)

    @contextmanager
    def _call(self) -> Iterator[None]:
        try:
            self._meter.begin_call(self._role)
            yield
        except (ModelError, RunStopped) as failure:
            self._failures.append(failure)
            raise

    def _count(self, parts: Sequence[ChatMessage | ChatMessageStreamDelta]) -> None:
        counts = [part.token_usage for part in parts if part.token_usage]
        read, written = sum(each.input_tokens for each in counts), sum(each.output_tokens for each in counts)
        cached = any(map(was_cached, parts))
        price = 0.0 if cached else dollars(self.wrapped, read, written)
        usage = Usage(
            input_tokens=read,
            output_tokens=written,
            cached_calls=int(cached),
            dollars=price or 0.0,
            unpriced_calls=int(price is None),
        )
        self._meter.end_call(self._role, usage)


@contextmanager
def _sampling_as(label: str) -> Iterator[None]:
    # A managed ReflexionAgent's trial 1 comes round again in each trial of its manager.
    inner = current_sample.get()
    token = current_sample.set(label if inner is None else f"{label} for {inner}")
    try:
        yield
    finally:
        current_sample.reset(token)
