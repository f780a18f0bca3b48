"""The models of one run: retried, read, budgeted, and counted by role."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.usage import ROLES, Role
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import Ending, ModelLike, Reply, ending_of, text_of
from reflexion_agent.models.prices import dollars, usage_of
from reflexion_agent.models.reliable import ReliableModel
from reflexion_agent.models.sample import current_sample
from reflexion_agent.models.streams import whole
from reflexion_agent.models.wrapper import ModelWrapper, by_name, name_of, stream_of
from reflexion_agent.support.redaction import redact

logger = logging.getLogger(__name__)

MAX_UNUSABLE_STEPS = 4

_UNUSABLE: dict[Ending, str] = {
    "cut_off": "it was cut off at the token limit. Raise max_tokens, which thinking counts against, or ask for less",
    "refused": "the model refused. Reword the task, or choose another model",
    "filtered": "the model refused, or a content filter stopped it. Reword the task, or choose another model",
    "empty": "it was empty, or held only thinking. Raise max_tokens, or choose another model",
}

Options = Callable[[], dict[str, Any]]


class RunModels:
    """`model` may be None if nothing will ask for it."""

    def __init__(
        self,
        meter: Meter,
        model: ModelLike | None,
        *,
        judge: ModelLike | None = None,
        reflector: ModelLike | None = None,
    ) -> None:
        self.meter = meter
        self._model, self._judge, self._reflector = model, judge or model, reflector or model
        self._reliable: dict[tuple[int, Role], tuple[ModelLike, Model, list[Ending]]] = {}
        self._draws: Counter[tuple[int, Role, int]] = Counter()
        self._actor_failures: list[Exception] = []
        self._lock = threading.Lock()
        for role, given in zip(ROLES, (model, judge, reflector), strict=True):
            if given is not None:
                self._check_price(as_model(given), role)

    def raise_actor_failure(self) -> None:
        """Raise what stopped an actor's call. smolagents may have turned it into a step's error, or an answer."""
        if self._actor_failures:
            raise self._actor_failures[0]

    def actor(self, trial: int, model: ModelLike | None = None, options: Options = dict) -> Model:
        return self._metered(model or self._model, "actor", trial, options)

    def judge(self, trial: int, model: ModelLike | None = None) -> Model:
        return self._metered(model or self._judge, "judge", trial)

    def reflector(self, trial: int, model: ModelLike | None = None) -> Model:
        return self._metered(model or self._reflector, "reflector", trial)

    def _check_price(self, model: Model, role: Role) -> None:
        if self.meter.limits_dollars and dollars(model, 0, 0) is None:
            self.meter.warn_of_unknown("price", role)

    def _metered(self, model: ModelLike | None, role: Role, trial: int, options: Options = dict) -> Model:
        if model is None:
            raise ModelError(f"The {role} needs a model, and none was given. Pass model=.")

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
                self._reliable[id(model), role] = model, reliable, []
                self._check_price(reliable, role)
        failures = self._actor_failures if role == "actor" else []
        _, wrapped, unusable = self._reliable[id(model), role]
        return _MeteredModel(wrapped, role, self.meter, label, options, failures, unusable)


@dataclass(eq=False, repr=False)
class _MeteredModel(ModelWrapper):
    wrapped: Model
    _role: Role
    _meter: Meter
    _label: Callable[[list[ChatMessage]], str]
    _options: Options
    _failures: list[Exception]
    _unusable: list[Ending]
    """How the latest steps' replies ended, since the last that was complete."""

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = self._options() | by_name(args, options)
        while True:
            with self._call():
                with _sampling_as(self._label(messages)):
                    reply = self.wrapped.generate(messages, **options)
                self._meter.end_call(self._role, usage_of(self.wrapped, reply))
                if self._settles(reply, options):
                    return reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        options = self._options() | by_name(args, options)
        while True:
            received: list[ChatMessageStreamDelta] = []
            with self._call():
                deltas = stream_of(self.wrapped, messages, **options)
                # The request goes out with the first delta. A context variable must not stay set across a yield.
                with _sampling_as(self._label(messages)):
                    first = list(islice(deltas, 1))
                try:
                    for delta in chain(first, deltas):
                        received.append(delta)
                        yield delta
                finally:
                    self._meter.end_call(self._role, usage_of(self.wrapped, whole(received)))
                if self._settles(whole(received), options):
                    return

    @contextmanager
    def _call(self) -> Iterator[None]:
        try:
            self._meter.begin_call(self._role)
            yield
        except (ModelError, RunStopped) as failure:
            self._failures.append(failure)
            raise

    def _settles(self, reply: ChatMessage, options: dict[str, Any]) -> bool:
        """Whether the caller is to have this reply. Left to itself, an agent would spend every step on useless ones."""
        if isinstance(reply, Reply) and reply.stopped_early:
            return False
        # Only an agent's steps have stop sequences. A dialect makes what it can of a reply that was cut off.
        if options.get("stop_sequences") and "dialect" not in options:
            ending = ending_of(reply)
            self._unusable[:] = [] if ending == "complete" else [*self._unusable, ending]
            if len(self._unusable) >= MAX_UNUSABLE_STEPS:
                subject = redact(f"The {self._role}'s model {name_of(self)}")
                raise ModelError(f"{subject} gave no usable reply {len(self._unusable)} times: {_UNUSABLE[ending]}.")
        return True


@contextmanager
def _sampling_as(label: str) -> Iterator[None]:
    # A managed ReflexionAgent's trial 1 comes round again in each trial of its manager.
    inner = current_sample.get()
    token = current_sample.set(label if inner is None else f"{label} for {inner}")
    try:
        yield
    finally:
        current_sample.reset(token)
