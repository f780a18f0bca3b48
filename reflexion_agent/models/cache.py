"""A reply cache, so that running an experiment again costs nothing."""

import json
import logging
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

from smolagents import ChatMessage, ChatMessageStreamDelta, MessageRole, TokenUsage
from smolagents.models import ChatMessageToolCallStreamDelta

from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike, Reply, ending_of, field, text_of
from reflexion_agent.models.credentials import remember_keys
from reflexion_agent.models.fingerprint import fingerprint
from reflexion_agent.models.replies import as_reply
from reflexion_agent.models.sample import current_sample
from reflexion_agent.models.streams import LastDelta, whole
from reflexion_agent.models.wrapper import ModelWrapper, by_name, stream_of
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


def was_cached(reply: ChatMessage | ChatMessageStreamDelta | None) -> bool:
    reply = reply.reply if isinstance(reply, LastDelta) else reply
    return isinstance(reply, Reply) and reply.cached


class CachedModel(ModelWrapper):
    """Answers from the SQLite file at `path` any call that `model` has answered before.

    Each trial keeps a sample of its own, even of an identical prompt. Another `seed` starts a new set of samples; it
    is not sent to the model.
    """

    def __init__(self, model: ModelLike, path: str | os.PathLike[str], *, seed: int = 0) -> None:
        super().__init__(as_model(model))
        remember_keys(self.wrapped)
        self._replies = _Replies(Database(path, "cache", _MIGRATIONS, _BUSY_SECONDS), seed)

    def generate(self, messages: list[ChatMessage], *args: Any, **options: Any) -> ChatMessage:
        options = by_name(args, options)
        with self._replies.claim(self._request(messages, options)) as key:
            if hit := self._replies.get(key):
                return hit
            reply = as_reply(self.wrapped.generate(messages, **options))
            self._replies.put(key, reply)
            return reply

    def generate_stream(
        self, messages: list[ChatMessage], *args: Any, **options: Any
    ) -> Iterator[ChatMessageStreamDelta]:
        options = by_name(args, options)
        with self._replies.claim(self._request(messages, options | {"stream": True})) as key:
            if hit := self._replies.get(key):
                yield _as_delta(hit)
                return
            deltas = []
            for delta in stream_of(self.wrapped, messages, **options):
                deltas.append(delta)
                yield delta
            with self._replies.tolerating_faults():
                self._replies.put(key, whole(deltas))

    def _request(self, messages: list[ChatMessage], options: dict[str, Any]) -> str | None:
        with self._replies.tolerating_faults():
            return fingerprint(self.wrapped, messages, options)
        return None


class _Replies:
    """The state that all copies of one `CachedModel` share. A key of None is never found and never stored."""

    def __init__(self, database: Database, seed: int) -> None:
        self._database = database
        self._seed = seed
        self._drawn: defaultdict[str, set[int]] = defaultdict(set)
        self._lock = threading.Lock()
        self._has_warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._database, self._seed)

    @contextmanager
    def claim(self, request: str | None) -> Iterator[Key | None]:
        """The key of this call: by the agent's label for it, or else by how often the request has been answered."""
        label = current_sample.get()
        if request is None or label is not None:
            yield (request, f"seed {self._seed}, {label}") if request else None
            return
        with self._lock:
            drawn = self._drawn[request]
            draw = next(number for number in count(1) if number not in drawn)
            drawn.add(draw)
        try:
            yield request, f"seed {self._seed}, draw {draw}"
        except BaseException:
            # A failed call gives its number back, or a rerun without that failure would look for the wrong one.
            drawn.discard(draw)
            raise

    def get(self, key: Key | None) -> Reply | None:
        if key is not None:
            with self.tolerating_faults(), self._database.read() as connection:
                row = connection.execute("SELECT reply FROM replies WHERE request = ? AND sample = ?", key).fetchone()
                return _decode(row["reply"]) if row else None
        return None

    def put(self, key: Key | None, reply: ChatMessage) -> None:
        with self.tolerating_faults():
            record = _encode(reply)
            # A reply that holds a key is left out: stored in redacted form, it would replay as another reply.
            if key is not None and redact(record) == record:
                with self._database.write() as connection:
                    connection.execute("INSERT OR REPLACE INTO replies VALUES (?, ?, ?)", (*key, record))

    @contextmanager
    def tolerating_faults(self) -> Iterator[None]:
        """A cache only saves money, so no fault in it may cost a call."""
        try:
            yield
        except Exception as error:
            with self._lock:
                is_first, self._has_warned = not self._has_warned, True
                if isinstance(error, StoreError):
                    self._database = self._database.impatient()
            if is_first:
                logger.warning("The reply cache failed, and calls go on without it. %s", redact(str(error)))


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


def _as_delta(reply: ChatMessage) -> LastDelta:
    tool_calls = [
        ChatMessageToolCallStreamDelta(index, call.id, call.type, call.function)
        for index, call in enumerate(reply.tool_calls or ())
    ]
    return LastDelta(text_of(reply), tool_calls or None, reply.token_usage, reply=reply)


def _as_data(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else vars(value)
