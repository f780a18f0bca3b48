"""What is sent to one model in one role. The user's own object is never changed."""

import copy
import re
import threading
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

from smolagents import ChatMessage, Model, TransformersModel
from smolagents.models import REMOVE_PARAMETER, ApiModel

from reflexion_agent.core.usage import Role
from reflexion_agent.models.adapt import CallableModel, takes
from reflexion_agent.models.cache import Wording
from reflexion_agent.models.chat import Options, Reply, text_of
from reflexion_agent.models.failures import Failure
from reflexion_agent.models.profiled import for_server, profile_for, with_plain_odds
from reflexion_agent.models.replies import Reading
from reflexion_agent.models.senders import ClaudeSender, sending_once
from reflexion_agent.models.wrapper import innermost, name_of, settings_of

SMALL_TOKEN_LIMIT = 4096
SAMPLING = ("temperature", "top_p", "seed")

_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "num_predict")
# The parameters that a call can do without, each with its name in `Model.generate`.
_OPTIONAL = {"stop": "stop_sequences"} | {name: name for name in SAMPLING}
# These providers keep thinking out of the text, and out of the reach of stop sequences.
_THINKS_APART = re.compile(r"claude|gemini|gpt-(?!oss)|\bo\d", re.IGNORECASE)


@dataclass(frozen=True)
class Call:
    """What a role asks of a model, and how the reply is to be read."""

    messages: list[ChatMessage]
    options: Options
    reading: Reading


@dataclass(frozen=True)
class Dispatch:
    """One request for a call, ready to be made as `model.generate(call.messages, **options)`."""

    call: Call
    model: Model
    options: Options
    left_out: frozenset[str]
    wordings: list[Wording]
    """The call as it was asked, and as it is after what the model refuses."""

    def read(self, given: ChatMessage) -> Reply:
        reading = self.call.reading
        reply = reading.read(with_plain_odds(given, self.options))
        if "stop_sequences" in self.options.keys() & self.call.options and not reading.takes_any_reply:
            reply.stopped_early = reading.seems_stopped_early(given, hides_thinking=isinstance(self.model, ApiModel))
        return reply


class Route:
    """It lasts for a run, so that what the model has refused is not sent to it again.

    `keep_limits` says that the model's token limit, `stop` and `response_format` were meant for this role.
    """

    def __init__(self, given: Model, role: Role, notify: Callable[[str], None], *, keep_limits: bool) -> None:
        self.subject = f"The {role}'s model {name_of(given)}"
        self._given, self._notify = given, notify
        self._profile = profile_for(given)
        model = innermost(given)
        if role != "actor" and not keep_limits:
            model = _without(model, _actors_limits(model))
        self._is_api = isinstance(model, ApiModel)
        self.model: Model = sending_once(model, role) if self._is_api else model
        # A server may stop in mid-thought, and thinking with no opening tag would then pass for the reply. So an open
        # model is sent stop sequences only after a reply without thinking.
        self._may_think_aloud = self._withholds_stops = self._is_api and not _THINKS_APART.search(name_of(model))
        self._refused: frozenset[str] = frozenset()
        self._lock = threading.Lock()

    def call(self, messages: list[ChatMessage], options: Options) -> Call:
        """A call whose reply is read as prose."""
        messages = [_encodable(each) for each in messages]
        own = settings_of(self.model).get("stop")
        own_stops = [own] if isinstance(own, str) else own if isinstance(own, list | tuple) else []
        prompt = "\n".join(text_of(each) for each in messages if isinstance(each, ChatMessage))
        stops = [*options.get("stop_sequences", []), *own_stops]
        return Call(messages, options, Reading(prompt, stops, self._profile.thinking_tags))

    def seed_for(self, sample: str) -> Options:
        """The model's own seed in the first trial, and afterwards one derived from it, so that a retry can differ."""
        seed = settings_of(self.model).get("seed")
        if not (self._is_api and isinstance(seed, int)):
            return {}
        is_first = sample.startswith("trial 1 ")
        return {"seed": seed if is_first else zlib.crc32(f"{seed} {sample}".encode()) >> 1}

    def dispatch(self, call: Call, seed: Options, also_refused: Collection[str], *, streamed: bool) -> Dispatch:
        options = for_server(self._given, seed | call.options)
        self._drop_the_unfit(options, streamed=streamed)
        refused = self._refused.union(also_refused)
        names = {_OPTIONAL.get(parameter) for parameter in refused}
        options = {name: value for name, value in options.items() if name not in names}
        if "tool_choice" in refused and options.get("tools_to_call_from"):
            options["tool_choice"] = "auto"  # In place of smolagents' "required".
        mode = {"stream": True} if streamed else {}
        wordings = [(call.messages, seed | call.options | mode), (call.messages, options | mode)]
        if "stop_sequences" in call.options and options.pop("stop_sequences", None):
            options |= self._stops_to_send(call.reading)
        if "cache_control" in refused:
            options["cache_control_injection_points"] = []
        # In smolagents, a model's own settings beat those of a call.
        return Dispatch(call, _without(self.model, refused | options.keys() & SAMPLING), options, refused, wordings)

    def learn_from_reply(self, dispatch: Dispatch, given: ChatMessage, reply: Reply) -> None:
        if self._may_think_aloud and reply.ending == "complete":
            self._withholds_stops = dispatch.call.reading.shows_thinking(given)
        if reply.stopped_early:
            self._drop("stop")

    def learn_from_failure(self, dispatch: Dispatch, failure: Failure) -> str | None:
        """The parameter that the model refused, if the call can do without it. It is not sent again."""
        sent, settings = dispatch.options, settings_of(dispatch.model)
        in_use = [each for each, name in _OPTIONAL.items() if name in sent or _is_set(settings, each)]
        if sent.get("tools_to_call_from"):
            in_use.append("tool_choice")
        if isinstance(getattr(dispatch.model, "retryer", None), ClaudeSender):
            in_use.append("cache_control")
        culprit = next((each for each in in_use if each not in dispatch.left_out and failure.refuses(each)), None)
        if culprit:
            self._drop(culprit)
        return culprit

    def _stops_to_send(self, reading: Reading) -> Options:
        stops = [] if self._withholds_stops and not reading.takes_any_reply else list(reading.stops_to_send())
        return {"stop_sequences": stops} if stops else {}

    def _drop_the_unfit(self, options: Options, *, streamed: bool) -> None:
        model = self.model
        method = getattr(model, "generate_stream" if streamed else "generate")
        function = model.function if isinstance(model, CallableModel) else method
        for parameter, name in _OPTIONAL.items():
            if name in options and not takes(function, name):
                self._drop(parameter)
        if "temperature" in options and not self._profile.takes_temperature:
            self._drop("temperature")
        # Its stream would meet the error in a thread of its own, and wait for ever.
        if "seed" in options and isinstance(model, TransformersModel):
            self._drop("seed")

    def _drop(self, parameter: str) -> None:
        with self._lock:
            is_news = parameter not in self._refused
            self._refused |= {parameter}
        # The loss of any other changes nothing that a user can see. Without `stop`, the reply is trimmed here.
        if is_news and parameter in SAMPLING:
            self._notify(f"{self.subject} does not take this {parameter}; going on without it.")


def _actors_limits(model: Model) -> set[str]:
    """The model's settings that suit an actor's step but would cut off or reshape a verdict or a reflection."""
    settings = settings_of(model)
    limits = (name for name in _TOKEN_LIMITS if isinstance(settings.get(name), int))
    return {name for name in limits if 0 < settings[name] < SMALL_TOKEN_LIMIT} | {"stop", "response_format"}


def _without(model: Model, names: Collection[str]) -> Model:
    """The model less these settings. It is copied only if it has one of them."""
    settings = settings_of(model)
    if dropped := {name for name in names if _is_set(settings, name)}:
        model = copy.copy(model)
        model.kwargs = {name: value for name, value in settings.items() if name not in dropped}
    return model


def _is_set(settings: Options, name: str) -> bool:
    return settings.get(name, REMOVE_PARAMETER) is not REMOVE_PARAMETER


def _encodable(value: Any) -> Any:
    """The message with U+FFFD for half a surrogate pair, which no client can send."""
    if isinstance(value, ChatMessage):
        return replace(value, content=_encodable(value.content))
    if isinstance(value, str):
        return value if value.isascii() else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {name: _encodable(each) for name, each in value.items()}
    return [_encodable(each) for each in value] if isinstance(value, list) else value
