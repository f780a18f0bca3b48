"""A model whose replies are read, whose passing faults are retried, and whose lasting ones say what to change."""

import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any, TypeVar

import tenacity
from smolagents import ChatMessage, ChatMessageStreamDelta, Model, TransformersModel
from smolagents.models import ApiModel

from reflexion_agent.core.errors import MissingExtraError, ModelError, RunStopped
from reflexion_agent.core.usage import Role
from reflexion_agent.models.adapt import CallableModel, takes
from reflexion_agent.models.chat import Reply, text_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.failures import Failure, diagnose
from reflexion_agent.models.litellm_setup import silence_litellm
from reflexion_agent.models.quirks import profile_for, thinks_apart
from reflexion_agent.models.replies import Reading, Stops, as_reply
from reflexion_agent.models.sample import seed_for_sample
from reflexion_agent.models.tuning import actor_limits, for_role, without_settings
from reflexion_agent.models.wrapper import ModelWrapper, by_name, innermost, name_of, settings_of, stream_of
from reflexion_agent.support.redaction import redact

ATTEMPTS = 4
LONGEST_WAIT_SECONDS = 60
RETRYING_SECONDS = 300

_SAMPLING = ("temperature", "top_p", "seed")
# The parameters that a call can do without, each with its name in `Model.generate`.
_OPTIONAL = {"stop": "stop_sequences"} | {name: name for name in _SAMPLING}
_OUR_ERRORS = (RunStopped, ModelError, MissingExtraError)
# Generated code may seed the global generator, and a wait must not advance it.
_JITTER = random.SystemRandom()

T = TypeVar("T")
Options = dict[str, Any]


class ReliableModel(ModelWrapper):
    """Makes the calls of one role. Every failure leaves it as a `ModelError`.

    `notify` is told of each retry and dropped parameter. `pause` does the waiting, and may raise `RunStopped`.
    `keep_limits` says that the model's token limit, `stop` and `response_format` were meant for this role.
    A call's `reading` option makes the `Reading` for its reply.
    """

    reads_replies = True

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
        if role != "actor" and not keep_limits:
            model = without_settings(model, actor_limits(model))
        super().__init__(for_role(model, role))
        self._subject = redact(f"The {role}'s model {name_of(model)}")
        self._notify = notify
        self._pause = pause
        self._is_api = isinstance(innermost(model), ApiModel)
        self._profile = profile_for(model)
        # A server may stop in mid-thought, and thinking with no opening tag would then pass for the reply. So an open
        # model is sent stop sequences only after a reply without thinking.
        self._may_think_aloud = self._withholds_stops = self._is_api and not thinks_apart(model)
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        messages = [_encodable(each) for each in messages]
        options, reading = self._prepare("generate", messages, by_name(args, options))

        def ask(model: Model, sent: Options) -> ChatMessage:
            reply = as_reply(model.generate(messages, **sent))
            return self._read(reply, reading, sent) if reading else reply

        return self._persist(ask, options)

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        messages = [_encodable(each) for each in messages]
        options, reading = self._prepare("generate_stream", messages, by_name(args, options))

        def begin(model: Model, sent: Options) -> Iterator[ChatMessageStreamDelta]:
            rest = stream_of(model, messages, **sent)
            deltas = chain(list(islice(rest, 1)), rest)
            return reading.stream(deltas, lambda reply: self._read(reply, reading, sent)) if reading else deltas

        deltas = self._persist(begin, options)
        try:
            yield from deltas
        except _OUR_ERRORS:
            raise
        except Exception as error:
            raise self._model_error(diagnose(error), " in the middle of a reply") from _if_free_of_keys(error)

    def _prepare(self, method: str, messages: list[ChatMessage], options: Options) -> tuple[Options, Reading | None]:
        """The options to send, and how to read the reply, unless the wrapped model or a dialect does that."""
        options = self._accepted(method, options)
        if getattr(self.wrapped, "reads_replies", False) is True:
            return options, None
        make_reading = options.pop("reading", Reading)
        if "dialect" in options:
            return options, None
        asked = options.get("stop_sequences", [])
        own = settings_of(self.wrapped).get("stop")
        own_stops = [own] if isinstance(own, str) else own if isinstance(own, list | tuple) else []
        prompt = "\n".join(text_of(each) for each in messages if isinstance(each, ChatMessage))
        reading: Reading = make_reading(prompt, [*asked, *own_stops], self._profile.thinking_tags)
        if asked:
            options["stop_sequences"] = Stops(() if self._withholds_stops else reading.stops_to_send(), asked)
        return options, reading

    def _accepted(self, method: str, options: Options) -> Options:
        inner = innermost(self.wrapped)
        function = inner.function if isinstance(inner, CallableModel) else getattr(inner, method)
        for parameter, name in _OPTIONAL.items():
            if name in options and not takes(function, name):
                self._drop(parameter)
        if "temperature" in options and not self._profile.takes_temperature:
            self._drop("temperature")
        # Its stream would meet the error in a thread of its own, and wait for ever.
        if "seed" in options and isinstance(inner, TransformersModel):
            self._drop("seed")
        seed = settings_of(self.wrapped).get("seed")
        return {"seed": seed_for_sample(seed)} | options if self._is_api and isinstance(seed, int) else options

    def _read(self, given: ChatMessage, reading: Reading, sent: Options) -> Reply:
        reply = reading.read(given)
        if self._may_think_aloud and reply.ending == "complete":
            self._withholds_stops = reading.shows_thinking(given)
        if sent.get("stop_sequences") and reading.seems_stopped_early(given, hides_thinking=self._is_api):
            self._drop("stop")
            reply.stopped_early = True
        return reply

    def _persist(self, call: Callable[[Model, Options], T], options: Options) -> T:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_is_worth_retrying),
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_after_delay(RETRYING_SECONDS),
            wait=_seconds_to_wait,
            before_sleep=self._announce,
            sleep=lambda seconds: self._pause(float(seconds)),
            reraise=True,
        )
        try:
            return retrying(lambda: self._negotiate(call, options))
        except _OUR_ERRORS:
            raise
        except Exception as error:
            attempts = retrying.statistics["attempt_number"]
            failed = self._model_error(diagnose(error), f" after {attempts} attempts" if attempts > 1 else "")
            raise failed from _if_free_of_keys(error)

    def _negotiate(self, call: Callable[[Model, Options], T], options: Options) -> T:
        """Make the call, and make it again without each optional parameter that the model refuses."""
        while True:
            refused = self._refused
            left_out = {_OPTIONAL[parameter] for parameter in refused}
            sent = {name: value for name, value in options.items() if name not in left_out}
            model = without_settings(self.wrapped, refused | sent.keys() & _SAMPLING)
            try:
                return call(model, sent)
            except Exception as error:
                in_use = [each for each, name in _OPTIONAL.items() if name in sent or each in settings_of(model)]
                failure = diagnose(error)
                culprits = [each for each in in_use if each not in refused and failure.refuses(each)]
                if not culprits:
                    raise
                self._drop(culprits[0])

    def _drop(self, parameter: str) -> None:
        with self._lock:
            is_news = parameter not in self._refused
            self._refused |= {parameter}
        # Losing `stop` changes nothing that a user can see, since the reply is trimmed here instead.
        if is_news and parameter != "stop":
            self._notify(f"{self._subject} does not take this {parameter}; going on without it.")

    def _announce(self, state: tenacity.RetryCallState) -> None:
        self._notify(
            f"{self._subject} failed: {_last_failure(state).cause}. Trying again in {state.upcoming_sleep:.1f} s "
            f"(attempt {state.attempt_number + 1} of {ATTEMPTS})."
        )

    def _model_error(self, failure: Failure, when: str) -> ModelError:
        cause = failure.cause
        if _asks_too_long_a_wait(failure):
            cause += f" and asks for a wait of {failure.retry_after:.0f} s, over the limit of {LONGEST_WAIT_SECONDS} s"
        fix = failure.fix(name_of(self.wrapped))
        return ModelError(f"{self._subject} failed{when}: {cause}. {fix}\n{failure.detail}")


def _encodable(value: Any) -> Any:
    """The message with U+FFFD for half a surrogate pair, which no client can send."""
    if isinstance(value, ChatMessage):
        return replace(value, content=_encodable(value.content))
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {name: _encodable(each) for name, each in value.items()}
    return [_encodable(each) for each in value] if isinstance(value, list) else value


def _is_worth_retrying(error: BaseException) -> bool:
    if isinstance(error, _OUR_ERRORS) or not isinstance(error, Exception):
        return False
    failure = diagnose(error)
    return failure.is_transient and not _asks_too_long_a_wait(failure)


def _asks_too_long_a_wait(failure: Failure) -> bool:
    return failure.is_transient and (failure.retry_after or 0) > LONGEST_WAIT_SECONDS


def _seconds_to_wait(state: tenacity.RetryCallState) -> float:
    asked = _last_failure(state).retry_after
    return 2.0 ** (state.attempt_number - 1) * _JITTER.uniform(1, 1.25) if asked is None else asked


def _last_failure(state: tenacity.RetryCallState) -> Failure:
    error = state.outcome.exception() if state.outcome else None
    assert error is not None
    return diagnose(error)


def _if_free_of_keys(error: Exception) -> Exception | None:
    """The error, unless a key would be printed with it as the cause in a traceback."""
    printed = "".join(traceback.format_exception(error))
    return error if redact(printed) == printed else None
