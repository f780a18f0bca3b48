"""A reply cache, so that running an experiment again costs nothing."""

import json
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass
from itertools import count
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, MessageRole, Model, TokenUsage

from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike, Options, Reply, ending_of, field, text_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.fingerprint import fingerprints
from reflexion_agent.models.profiled import profile_for
from reflexion_agent.models.replies import Reading, as_reply
from reflexion_agent.models.streams import LastDelta, stream_of, whole
from reflexion_agent.models.wrapper import ModelWrapper, by_name, innermost
from reflexion_agent.support.database import Database, Migration, StoreError
from reflexion_agent.support.redaction import redact

logger = logging.getLogger(__name__)

_BUSY_SECONDS = 5
_MIGRATIONS = [
    Migration(
        "create replies",
        ["CREATE TABLE replies (request TEXT, sample TEXT, reply TEXT NOT NULL, PRIMARY KEY (request, sample))"],
    )
]

Key = tuple[str, str]
Wording = tuple[list[ChatMessage], Options]
Read = Callable[[ChatMessage], Reply]

current_sample: ContextVar[str | None] = ContextVar("current_sample", default=None)
"""Which draw from a model a run's call is, such as "trial 2 actor call 1": unique in the run, the same in a rerun.

It is set while a model is asked, for the sake of a `CachedModel` that the user's own model calls.
"""


def sampling_as(sample: str) -> Context:
    context = copy_context()
    context.run(current_sample.set, sample)
    return context


def _is_worth_keeping(reply: Reply, options: Options) -> bool:
    """Given again, an unusable reply would spoil every rerun. A caller that set the limit expects to be cut off."""
    is_capped = "max_tokens" in options or bool(field(reply.raw, "choices", 0, "logprobs"))
    is_as_asked = reply.ending == "cut_off" and is_capped and bool(text_of(reply).strip())
    return reply.ending == "complete" or is_as_asked or reply.stopped_early


class CachedModel(ModelWrapper):
    """Answers from the SQLite file at `path` any call that `model` has answered before.

    Each trial keeps a sample of its own, even of an identical prompt. Another `seed` starts a new set of samples; it
    is not sent to the model.
    """

    def __init__(self, model: ModelLike, path: str | os.PathLike[str], *, seed: int = 0) -> None:
        super().__init__(as_model(model))
        remember_keys(self.wrapped)
        self._file = _File(Database(path, "cache", _MIGRATIONS, _BUSY_SECONDS))
        self._seed = seed

    def slot(self, inner: Model, wordings: Sequence[Wording], sample: str, read: Read) -> "Slot":
        """A reply is looked for under each wording of the call, and kept under the first."""
        requests = dict.fromkeys(request for each in wordings for request in self._requests(inner, each))
        keys = [(request, f"seed {self._seed}, {sample}") for request in requests if request]
        return Slot(self._file, keys, lambda given: _is_worth_keeping(read(given), wordings[0][1]))

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = by_name(args, options)
        with self._own_slot(messages, options) as slot:
            return slot.find() or slot.keep(as_reply(self.wrapped.generate(messages, **options)))

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        options = by_name(args, options)
        with self._own_slot(messages, options | {"stream": True}) as slot:
            if found := slot.find():
                yield LastDelta.of_all(found)
                return
            deltas = []
            for delta in stream_of(self.wrapped, messages, **options):
                deltas.append(delta)
                yield delta
            slot.keep(whole(deltas))

    @contextmanager
    def _own_slot(self, *wording: Any) -> Iterator["Slot"]:
        """For a call that is made directly, and not by a run."""
        inner, read = innermost(self), Reading("", (), profile_for(self).thinking_tags).read
        with self._file.claim(self._requests(inner, wording)[0]) as sample:
            yield self.slot(inner, [wording], sample, read)

    def _requests(self, inner: Model, wording: Wording) -> list[str]:
        with self._file.tolerating_faults():
            return fingerprints(self.wrapped, inner, *wording)
        return [""]


@dataclass(frozen=True)
class Slot:
    """One call's place in one cache. It neither gives nor keeps an unusable reply."""

    file: "_File"
    keys: list[Key]
    is_usable: Callable[[ChatMessage], bool]

    def find(self) -> Reply | None:
        with self.file.tolerating_faults(), self.file.database.read() as connection:
            for key in self.keys:
                row = connection.execute("SELECT reply FROM replies WHERE request = ? AND sample = ?", key).fetchone()
                if row and self.is_usable(reply := _decode(row["reply"])):
                    return reply
        return None

    def keep(self, reply: ChatMessage) -> ChatMessage:
        with self.file.tolerating_faults():
            record = _encode(reply)
            # A reply that holds a key is left out: stored in redacted form, it would replay as another reply.
            if self.keys and self.is_usable(reply) and redact(record) == record:
                with self.file.database.write() as connection:
                    connection.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (*self.keys[0], record))
        return reply

    def forget(self) -> None:
        with self.file.tolerating_faults(), self.file.database.write() as connection:
            connection.executemany("DELETE FROM replies WHERE request = ? AND sample = ?", self.keys)


class _File:
    """The database, and what this process knows of it."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._drawn: defaultdict[str, set[int]] = defaultdict(set)
        self._lock = threading.Lock()
        self._has_warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.database,)

    @contextmanager
    def claim(self, request: str) -> Iterator[str]:
        """Which sample a call is: by the run's name for it, or else by how often the request has been answered."""
        if (sample := current_sample.get()) is not None:
            yield sample
            return
        with self._lock:
            drawn = self._drawn[request]
            draw = next(number for number in count(1) if number not in drawn)
            drawn.add(draw)
        try:
            yield f"draw {draw}"
        except BaseException:
            # A failed call gives its number back, or a rerun without that failure would look for the wrong one.
            drawn.discard(draw)
            raise

    @contextmanager
    def tolerating_faults(self) -> Iterator[None]:
        """A cache only saves money, so no fault in it may cost a call."""
        try:
            yield
        except Exception as error:
            with self._lock:
                is_first, self._has_warned = not self._has_warned, True
                if isinstance(error, StoreError):
                    self.database = self.database.impatient()
            if is_first:
                logger.warning("The reply cache failed, and calls go on without it. %s", error)


def _encode(reply: ChatMessage) -> str:
    usage = reply.token_usage
    record = {
        "content": reply.content,
        "tool_calls": reply.tool_calls or None,
        "tokens": [usage.input_tokens, usage.output_tokens] if usage else None,
        "choice": {name: field(reply.raw, "choices", 0, name) for name in ("finish_reason", "logprobs")},
        "ending": ending_of(reply),
    }
    return json.dumps(record, default=_as_data)


def _decode(text: str) -> Reply:
    record = json.loads(text)
    stored = ChatMessage(
        role=MessageRole.ASSISTANT,
        content=record["content"],
        tool_calls=record["tool_calls"],
        raw={"choices": [record["choice"]]},
        token_usage=TokenUsage(*record["tokens"]) if record["tokens"] else None,
    )
    return Reply(**vars(stored), ending=record.get("ending") or ending_of(stored), cached=True)


def _as_data(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else vars(value)
