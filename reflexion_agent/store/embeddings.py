"""Finding similar tasks by their embeddings. Vectors are bought once, kept in the file, and searched in memory."""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from reflexion_agent.core.errors import MissingExtraError
from reflexion_agent.support.database import Database
from reflexion_agent.support.redaction import redact

try:
    import numpy as np
    from numpy.typing import NDArray
except ImportError as error:
    raise MissingExtraError.of("Searching lessons by embeddings", "local") from error

Vectors = NDArray[np.float32]

# A function has no name to trust, so an embedder is known by what it makes of this text.
_PROBE = "Which model is this? 12 ships sail north; a Python list is sorted; the essay on rain has three parts."
_SAME_MODEL_DISTANCE = 0.05
_BATCH = 64
_PAGE = 4_096
_CANDIDATES = 30
_TIMEOUT_SECONDS = 30


class EmbeddingError(RuntimeError):
    """The embedder raised, or returned something other than one vector for each text."""


class VectorIndex:
    def __init__(self, database: Database, embedder: Any) -> None:
        self._database = database
        self._embedder = embedder
        self._encode = _as_function(embedder)
        self._lock = threading.Lock()
        self._identity: int | None = None
        self._dimensions: int | None = None
        self._tasks: list[int] = []
        self._pages: list[Vectors] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._database, self._embedder)

    def similar(self, task: str) -> dict[int, float]:
        """The nearest tasks by id, each with its cosine."""
        with self._lock:
            self._catch_up()
            if not self._tasks:
                return {}
            (query,) = self._embed([task])
            cosines = np.concatenate([page @ query for page in self._pages])
            nearest = np.argpartition(-cosines, min(_CANDIDATES, len(cosines)) - 1)[:_CANDIDATES]
            return {self._tasks[index]: float(cosines[index]) for index in nearest}

    def _catch_up(self) -> None:
        """Take in the tasks that were added since the last look-up, by any process."""
        while tasks := self._next_tasks():
            self._identity = self._identity or self._identify()
            vectors = self._stored_vectors(min(tasks), max(tasks))
            missing = [task for task in tasks if task not in vectors]
            for start in range(0, len(missing), _BATCH):
                vectors |= self._buy({task: tasks[task] for task in missing[start : start + _BATCH]})
            page = np.frombuffer(b"".join(vectors[task] for task in tasks), "<f4").reshape(len(tasks), -1)
            if self._pages and len(self._pages[-1]) < _PAGE:
                page = np.concatenate([self._pages.pop(), page])
            self._pages.append(page)
            self._tasks += tasks

    def _next_tasks(self) -> dict[int, str]:
        query = "SELECT id, text FROM lesson_tasks WHERE id > ? ORDER BY id LIMIT ?"
        with self._database.read() as connection:
            return dict(connection.execute(query, [self._tasks[-1] if self._tasks else 0, _PAGE]).fetchall())

    def _stored_vectors(self, first: int, last: int) -> dict[int, bytes]:
        query = "SELECT task, vector FROM task_vectors WHERE task BETWEEN ? AND ? AND embedder = ?"
        with self._database.read() as connection:
            return dict(connection.execute(query, [first, last, self._identity]).fetchall())

    def _buy(self, tasks: dict[int, str]) -> dict[int, bytes]:
        vectors = {task: row.tobytes() for task, row in zip(tasks, self._embed(list(tasks.values())), strict=True)}
        with self._database.write() as connection:
            connection.executemany(
                "INSERT OR IGNORE INTO task_vectors SELECT id, ?, ? FROM lesson_tasks WHERE id = ?",
                [(self._identity, vector, task) for task, vector in vectors.items()],
            )
        return vectors

    def _identify(self) -> int | None:
        (probe,) = self._embed([_PROBE])
        with self._database.write() as connection:
            for identity, stored in connection.execute("SELECT id, probe FROM embedders").fetchall():
                known = np.frombuffer(stored, "<f4")
                if known.shape == probe.shape and np.linalg.norm(known - probe) < _SAME_MODEL_DISTANCE:
                    return int(identity)
            return connection.execute("INSERT INTO embedders (probe) VALUES (?)", [probe.tobytes()]).lastrowid

    def _embed(self, texts: list[str]) -> Vectors:
        """One row of length 1 for each text."""
        try:
            vectors = np.asarray(self._encode(texts), dtype="<f4")
        except Exception as error:
            raise EmbeddingError(redact(f"The embedder failed ({type(error).__name__}: {error}).")) from error
        if vectors.ndim != 2 or len(vectors) != len(texts) or not vectors.size or not np.isfinite(vectors).all():
            raise EmbeddingError("The embedder must return one vector of finite numbers for each text.")
        self._dimensions = self._dimensions or vectors.shape[1]
        if vectors.shape[1] != self._dimensions:
            raise EmbeddingError("The embedder must return vectors that are all of one length.")
        lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.asarray(vectors / np.where(lengths > 0, lengths, 1), dtype="<f4")


def _as_function(embedder: Any) -> Callable[[list[str]], Any]:
    if isinstance(embedder, str) and embedder.strip():
        return partial(_hosted, embedder)
    function = None if isinstance(embedder, str | bytes) else getattr(embedder, "encode", embedder)
    if not callable(function):
        raise TypeError(
            "embedder must be a function from texts to vectors, an object with an encode method or a LiteLLM id, "
            f"not {embedder!r}."
        )
    encode: Callable[[list[str]], Any] = function
    return encode


def _hosted(model: str, texts: list[str]) -> list[list[float]]:
    from reflexion_agent.models.litellm_setup import silence_litellm

    silence_litellm()
    import litellm

    reply = litellm.embedding(model=model, input=texts, timeout=_TIMEOUT_SECONDS)
    return [item["embedding"] for item in sorted(reply.data, key=lambda item: item["index"])]
