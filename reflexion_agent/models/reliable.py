"""A model whose passing faults are retried in plain sight, and whose lasting ones say what to change."""

import random
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

import tenacity
from smolagents import ChatMessage, ChatMessageStreamDelta, Model
from smolagents.models import ApiModel

from reflexion_agent.core.errors import MissingExtraError, ModelError, RunStopped
from reflexion_agent.core.usage import Role
from reflexion_agent.models.adapt import CallableModel, takes
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.failures import Failure, diagnose
from reflexion_agent.models.litellm_setup import silence_litellm
from reflexion_agent.models.replies import as_reply, until_stop
from reflexion_agent.models.sample import seed_for_sample
from reflexion_agent.models.tuning import actor_limits, without_retries, without_settings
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
        if role != "actor" and not keep_limits:
            model = without_settings(model, actor_limits(model))
        super().__init__(without_retries(model))
        self._subject = redact(f"The {role}'s model {name_of(model)}")
        self._notify = notify
        self._pause = pause
        self._is_api = isinstance(innermost(model), ApiModel)
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = self._options("generate", by_name(args, options))

        def ask(model: Model, sent: Options) -> ChatMessage:
            return as_reply(model.generate(messages, **sent), self._stops(options))

        return self._persist(ask, options)

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        options = self._options("generate_stream", by_name(args, options))

        def begin(model: Model, sent: Options) -> Iterator[ChatMessageStreamDelta]:
            deltas = stream_of(model, messages, **sent)
            return chain(list(islice(deltas, 1)), deltas)

        deltas = self._persist(begin, options)
        try:
            yield from until_stop(deltas, self._stops(options))
        except _OUR_ERRORS:
            raise
        except Exception as error:
            raise self._model_error(diagnose(error), " in the middle of a reply") from _if_free_of_keys(error)

    def _options(self, method: str, options: Options) -> Options:
        inner = innermost(self.wrapped)
        function = inner.function if isinstance(inner, CallableModel) else getattr(inner, method)
        for parameter, name in _OPTIONAL.items():
            if name in options and not takes(function, name):
                self._drop(parameter)
        seed = settings_of(self.wrapped).get("seed")
        return {"seed": seed_for_sample(seed)} | options if self._is_api and isinstance(seed, int) else options

    def _stops(self, options: Options) -> list[str]:
        """Where to end the reply ourselves. LiteLLM's `drop_params` can leave `stop` out with no sign of it."""
        if "stop" not in self._refused:
            return list(options.get("stop_sequences", ())) if self._is_api else []
        own = settings_of(self.wrapped).get("stop")
        own_stops = [own] if isinstance(own, str) else own if isinstance(own, list | tuple) else []
        return [*options.get("stop_sequences", ()), *own_stops]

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
