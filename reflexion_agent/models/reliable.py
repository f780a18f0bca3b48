"""The one path from a role to a provider. `ReliableModel._exchange` is the only place that sends, or sends again."""

import copy
import random
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, Model

from reflexion_agent.core.budget import Meter
from reflexion_agent.core.errors import MissingExtraError, ModelError, RunStopped
from reflexion_agent.core.usage import Role, Usage
from reflexion_agent.models.cache import CachedModel, Slot, current_sample, sampling_as
from reflexion_agent.models.chat import Ending, Options, Reply, text_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.failures import Failure, diagnose
from reflexion_agent.models.litellm_setup import silence_litellm
from reflexion_agent.models.prices import usage_of
from reflexion_agent.models.replies import as_reply
from reflexion_agent.models.route import SAMPLING, Call, Dispatch, Route
from reflexion_agent.models.streams import LastDelta, Relay, stream_of, whole
from reflexion_agent.models.wrapper import ModelWrapper, by_name, layers_of, name_of
from reflexion_agent.support.redaction import redact
from reflexion_agent.support.supervision import stop_if_left_behind

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 60
RETRYING_SECONDS = 300
MAX_UNUSABLE_STEPS = 4

_UNUSABLE: dict[Ending, str] = {
    "cut_off": "it was cut off at the token limit. Raise max_tokens, which thinking counts against, or ask for less",
    "refused": "the model refused. Reword the task, or choose another model",
    "filtered": "the model refused, or a content filter stopped it. Reword the task, or choose another model",
    "empty": "it was empty, or held only thinking. Raise max_tokens, or choose another model",
}
# Generated code may seed the global generator, and a wait must not advance it.
_JITTER = random.SystemRandom()

Frame = Callable[[Call], Call]
"""How an agent has its calls put to the model, and the replies read."""


@dataclass(frozen=True)
class Account:
    """Where one role's calls in one trial of a run are counted."""

    meter: Meter
    role: Role
    trial: int
    draws: dict[tuple[int, Role, int], Iterator[int]]
    failures: list[Exception]

    def begin(self, model: str, messages: list[ChatMessage]) -> str:
        """Count a call, if the run may make it, and name its sample."""
        # Numbered by prompt, not by order, since the members of a panel call in any order.
        prompt = hash(tuple(text_of(each) for each in messages if isinstance(each, ChatMessage)))
        self.meter.begin_call(self.role, model)
        number = next(self.draws.setdefault((self.trial, self.role, prompt), count(1)))
        return f"trial {self.trial} {self.role} call {number}"


class Monitor:
    """Has a say in each request that is really sent. An experiment gives its models one, as their `monitor`."""

    def sampled(self, model: Model, sample: str) -> tuple[str, Options]:
        """The name of the call's sample, and any seed for it."""
        return sample, {}

    def refused_by(self, model: Model) -> set[str]:
        """The sampling parameters that the model refused in other runs. More are added to it."""
        return set()

    def before_request(self) -> None: ...

    def after_request(self, usage: Usage) -> None: ...

    def on_reply(self, reply: Reply) -> None: ...

    def on_failure(self, model: Model, failure: Failure) -> None:
        """No retry made it good."""


@dataclass
class _Retries:
    attempts: int = 1
    began: float = field(default_factory=time.monotonic)

    def wait_after(self, failure: Failure) -> float | None:
        """The seconds until the next attempt, or None if there is to be none."""
        is_spent = self.attempts >= ATTEMPTS or time.monotonic() - self.began >= RETRYING_SECONDS
        if is_spent or not failure.is_transient or _asks_too_long_a_wait(failure):
            return None
        self.attempts += 1
        usual = 2.0 ** (self.attempts - 2) * _JITTER.uniform(1, 1.25)
        return usual if failure.retry_after is None else failure.retry_after


class ReliableModel(ModelWrapper):
    """Makes the calls of one role: cached, counted, retried and read. Every failure leaves it as a `ModelError`.

    `notify` is told of each retry and dropped parameter. `pause` does the waiting, and may raise `RunStopped`.
    """

    def __init__(
        self,
        model: Model,
        *,
        role: Role,
        notify: Callable[[str], None],
        pause: Callable[[float], None] = time.sleep,
        keep_limits: bool = False,
    ) -> None:
        remember_keys(model)
        silence_litellm()
        super().__init__(model)
        self.last_ending: Ending = "complete"
        self.last_steps_ending: Ending = "complete"
        self.last_slots: list[Slot] = []
        self._role, self._notify, self._pause = role, notify, pause
        self._caches = [layer for layer in layers_of(model) if isinstance(layer, CachedModel)]
        self._monitor = monitor if isinstance(monitor := getattr(model, "monitor", None), Monitor) else Monitor()
        self._route: Route = Route(model, role, notify, keep_limits=keep_limits)
        self._accounts: tuple[Account, ...] = ()
        self._frame: Frame | None = None
        self._unusable: list[Ending] = []
        # A managed ReflexionAgent is lent its models by its manager's run, which counts their calls too.
        if isinstance(model, ReliableModel):
            self.wrapped, self._accounts, self._pause = model.wrapped, model._accounts, model._pause
            if model._role == role:
                self._route = model._route

    def charging(self, account: Account, frame: Frame | None = None) -> "ReliableModel":
        """This model for one trial. What it learns of the provider is shared with every other."""
        twin = copy.copy(self)
        twin._accounts, twin._frame = (account, *self._accounts), frame
        return twin

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        (only,) = self._exchange(messages, by_name(args, options), streamed=False)
        assert isinstance(only, LastDelta)
        return only.reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        return self._exchange(messages, by_name(args, options), streamed=True)

    def _exchange(
        self, messages: list[ChatMessage], options: Options, *, streamed: bool
    ) -> Iterator[ChatMessageStreamDelta]:
        call = self._route.call(messages, options)
        call = self._frame(call) if self._frame else call
        with self._noting_failure():
            (sample, seed), retries = self._begin(call), _Retries()
            while True:
                dispatch = self._route.dispatch(call, seed, self._monitor.refused_by(self), streamed=streamed)
                slots = [cache.slot(dispatch.model, dispatch.wordings, sample, dispatch.read) for cache in self._caches]
                relay, given = Relay(call.reading.preview), self._replayed(slots)
                if given is None:
                    try:
                        with self._paying() as received:
                            model, context = dispatch.model, sampling_as(sample)
                            if streamed:
                                for delta in _within(context, stream_of(model, call.messages, **dispatch.options)):
                                    received.append(delta)
                                    yield relay.show(delta)
                            else:
                                said = context.run(model.generate, call.messages, **dispatch.options)
                                received.append(LastDelta(reply=as_reply(said)))
                    except Exception as error:
                        self._recover_or_raise(error, dispatch, retries, has_spoken=bool(relay.told))
                        relay.take_back()
                        continue
                    given = whole(received)
                    for slot in slots:
                        slot.keep(given)
                self.last_slots, reply = slots, self._read(given, dispatch)
                if not reply.stopped_early:
                    break
                relay.take_back()
                (sample, seed), retries = self._begin(call), _Retries()
        stop_if_left_behind()  # An agent that was given up on must not act on the reply.
        yield relay.end(reply)

    def _replayed(self, slots: list[Slot]) -> ChatMessage | None:
        if found := next(filter(None, map(Slot.find, slots)), None):
            self._charge(found)
        return found

    def _begin(self, call: Call) -> tuple[str, Options]:
        """Count the call. Gives the name of its sample, and the seed for that, if there is to be one."""
        # A managed ReflexionAgent's trial 1 comes round again in each trial of its manager.
        names = [account.begin(name_of(self), call.messages) for account in self._accounts] or ["trial 1 call"]
        sample, seed = self._monitor.sampled(self, " for ".join(filter(None, [*reversed(names), current_sample.get()])))
        return sample, seed | self._route.seed_for(names[0])

    @contextmanager
    def _paying(self) -> Iterator[list[ChatMessageStreamDelta]]:
        """Spans one request. What comes back goes in the list, and is paid for even if it breaks off."""
        received: list[ChatMessageStreamDelta] = []
        self._monitor.before_request()
        try:
            yield received
        finally:
            is_begun = any(part for delta in received for part in vars(delta).values())
            self._monitor.after_request(replace(self._charge(whole(received)), calls=1) if is_begun else Usage())

    def _charge(self, given: ChatMessage) -> Usage:
        usage = usage_of(self._route.model, given)
        for account in self._accounts:
            account.meter.end_call(account.role, usage, name_of(self))
        return usage

    def _recover_or_raise(self, error: Exception, dispatch: Dispatch, retries: _Retries, *, has_spoken: bool) -> None:
        """Returns once the call may be sent again: without a refused parameter, or after a wait."""
        if isinstance(error, RunStopped | MissingExtraError):
            raise error
        failure = diagnose(error)
        if not (has_spoken or isinstance(error, ModelError)):
            if refused := self._route.learn_from_failure(dispatch, failure):
                self._monitor.refused_by(self).update({refused}.intersection(SAMPLING))
                return
            if (seconds := retries.wait_after(failure)) is not None:
                self._notify(
                    f"{self._route.subject} failed: {failure.cause}. Trying again in {seconds:.1f} s "
                    f"(attempt {retries.attempts} of {ATTEMPTS})."
                )
                self._pause(seconds)
                return
        self._monitor.on_failure(self, failure)
        if isinstance(error, ModelError):
            raise error
        when = f" after {retries.attempts} attempts" if retries.attempts > 1 else ""
        when, cause = " in the middle of a reply" if has_spoken else when, failure.cause
        if _asks_too_long_a_wait(failure):
            cause += f" and asks for a wait of {failure.retry_after:.0f} s, over the limit of {LONGEST_WAIT_SECONDS} s"
        message = f"{self._route.subject} failed{when}: {cause}. {failure.fix(name_of(self))}\n{failure.detail}"
        raise ModelError(message) from _if_free_of_keys(error)

    def _read(self, given: ChatMessage, dispatch: Dispatch) -> Reply:
        reply, reading = dispatch.read(given), dispatch.call.reading
        self._route.learn_from_reply(dispatch, given, reply)
        self._monitor.on_reply(reply)
        self.last_ending = reply.ending
        if reading.is_step:
            self.last_steps_ending = reply.ending
        # Left to itself, an agent would spend every step on useless replies. Only its calls have stop sequences.
        if dispatch.call.options.get("stop_sequences") and not reply.stopped_early:
            is_usable = reply.ending == "complete" or (reply.ending == "cut_off" and reading.takes_any_reply)
            self._unusable[:] = [] if is_usable else [*self._unusable, reply.ending]
            if (times := len(self._unusable)) >= MAX_UNUSABLE_STEPS:
                raise ModelError(
                    f"{self._route.subject} gave no usable reply {times} times: {_UNUSABLE[reply.ending]}."
                )
        return reply

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except (ModelError, RunStopped) as failure:
            for account in self._accounts:
                account.failures.append(failure)
            raise


def forget_last_reply(model: Model) -> None:
    """For a caller that could make nothing of it. A cache would else give it again in every rerun."""
    for slot in model.last_slots if isinstance(model, ReliableModel) else ():
        slot.forget()


def _within(
    context: Context, deltas: Generator[ChatMessageStreamDelta, None, None]
) -> Iterator[ChatMessageStreamDelta]:
    """A context variable that is simply set would stay set across each yield."""
    try:
        while (delta := context.run(next, deltas, None)) is not None:
            yield delta
    finally:
        context.run(deltas.close)


def _asks_too_long_a_wait(failure: Failure) -> bool:
    return failure.is_transient and (failure.retry_after or 0) > LONGEST_WAIT_SECONDS


def _if_free_of_keys(error: Exception) -> Exception | None:
    """The error, unless a key would be printed with it as the cause in a traceback."""
    printed = "".join(traceback.format_exception(error))
    return error if redact(printed) == printed else None
