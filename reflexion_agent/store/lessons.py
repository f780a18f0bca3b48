"""LessonStore: what failures taught, and successes as worked examples, recalled for similar tasks."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable, Iterator
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, Any

from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import cut
from reflexion_agent.store import lesson_tables as tables
from reflexion_agent.store import retirement
from reflexion_agent.store.advice import lesson_from, suits
from reflexion_agent.store.examples import keep_example, worked_example
from reflexion_agent.store.lesson_tables import Lesson
from reflexion_agent.store.words import likeness
from reflexion_agent.support.database import Database, StoreError, column_text

if TYPE_CHECKING:
    from sqlite3 import Connection

    from reflexion_agent.store.embeddings import VectorIndex

logger = logging.getLogger(__name__)

MAX_LESSON_CHARS = 1_000
MIN_WORD_SIMILARITY = 0.35
MIN_EMBEDDING_SIMILARITY = 0.6
# How many lessons are looked at, beyond those that could be used.
_SPARE_LESSONS = 100
# Two lessons' likeness, above which they are on one subject, and above which they are one tip in other words.
_RELATED, _PARAPHRASE = 0.25, 0.5


class LessonStore:
    """A run is given at most `max_lessons` lessons, of `max_chars` in all, from tasks at least `min_similarity` alike.

    Worked examples show a task's own data to other tasks, so none is kept or given unless `max_examples` is set.
    Tasks are compared by their words, or by `embedder`: a function from texts to vectors, an object with such an
    `encode` method, or a LiteLLM id. In `recall` and `learn` a fault only warns; elsewhere it raises `StoreError`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        embedder: Any = None,
        *,
        max_lessons: int = 3,
        max_chars: int = 2_000,
        max_examples: int = 0,
        min_similarity: float | None = None,
        busy_seconds: float = 5,
    ) -> None:
        _check_count("max_lessons", max_lessons)
        _check_count("max_chars", max_chars)
        if max_examples not in (0, 1, 2):
            raise ValueError(f"max_examples must be 0, 1 or 2, not {max_examples!r}.")
        if min_similarity is not None and not (isinstance(min_similarity, int | float) and 0 < min_similarity <= 1):
            raise ValueError(f"min_similarity must be above 0 and at most 1, not {min_similarity!r}.")
        self._database = Database(path, "lessons", tables.MIGRATIONS, busy_seconds)
        self.path = self._database.path
        self.max_lessons = max_lessons
        self.max_chars = max_chars
        self.max_examples = max_examples
        self.min_similarity = min_similarity
        self._vectors: VectorIndex | None = None
        self._last_fault = ""
        if embedder is not None:
            from reflexion_agent.store import embeddings

            self._vectors = embeddings.VectorIndex(self._database, embedder)

    def __repr__(self) -> str:
        return f"LessonStore({str(self.path)!r})"

    def recall(self, task: str) -> list[str]:
        """The texts to give a run of this task."""
        return self._recall(task, examples=False)

    def recall_examples(self, task: str) -> list[str]:
        """The worked examples to give it. Its own is never one: that would be its answer, to be copied."""
        return self._recall(task, examples=True) if self.max_examples else []

    def learn(self, progress: Progress) -> None:
        """Keep what a finished run taught, and how it turned out. Called again, it changes nothing."""
        run_id, task = column_text(progress.started.run_id), tables.task_text(progress.started.task)
        texts = [
            _lesson_text(lesson_from(trial, progress, task))
            for trial in progress.trials
            if trial.note and trial.failures
        ]
        example = worked_example(progress) if self.max_examples else ""
        was_given = progress.started.lessons or progress.started.examples
        if not (progress.finished and (texts or example or was_given or progress.feedback)):
            return
        try:
            with self._database.write() as connection:
                if not tables.first_sight_of_run(connection, run_id, progress):
                    return
                retirement.record_outcome(connection, progress, run_id)
                for text in filter(None, texts):
                    lesson = tables.add_lesson(connection, text, retirement.trials_to_pass(progress))
                    tables.add_source(connection, lesson, task, run_id)
                keep_example(connection, example, progress, task, run_id)
            self._last_fault = ""
        except StoreError as error:
            self._warn(f"This run's lessons were not kept. {error}", cause=error)

    def relevant(self, task: str, *, examples: bool = False) -> list[Lesson]:
        """What `recall` would give, each with its record."""
        tasks = self._similar_tasks(task, examples)
        with self._database.read() as connection:
            return tables.described(connection, self._chosen(connection, task, tasks, examples))

    def lessons(self, limit: int | None = 20, *, examples: bool = False) -> list[Lesson]:
        """Newest first, retired ones included. `limit=None` gives them all."""
        if limit is not None:
            _check_count("limit", limit)
        with self._database.read() as connection:
            return tables.described(connection, tables.newest(connection, limit or -1, examples))

    def search(self, words: str, limit: int = 20, *, examples: bool = False) -> list[Lesson]:
        """The newest lessons whose text, or whose task, has all of the words."""
        _check_count("limit", limit)
        query = tables.task_text(words)
        with self._database.read() as connection:
            by_text = tables.LESSON_INDEX.containing(connection, query, -1)
            tasks = tables.task_index(examples).containing(connection, query, limit)
            found = {*tables.of_kind(connection, by_text, examples), *tables.learned_on(connection, tasks, examples)}
            return tables.described(connection, sorted(found, reverse=True)[:limit])

    def forget(self, *lesson_ids: int) -> None:
        """Delete these lessons or examples: all of them, or none if one is unknown."""
        with self._database.write() as connection:
            for lesson in dict.fromkeys(lesson_ids):
                if not (isinstance(lesson, int) and tables.exists(connection, lesson)):
                    raise ValueError(f"There is no lesson {lesson!r} in {self.path}.")
                tables.delete(connection, lesson)
            tables.compact(connection)
        self._database.erase_deleted()

    def forget_run(self, run_id: str, task: str | None = None) -> None:
        """Delete what only this run taught. `task` tells it from a run with the same id in another store."""
        with self._database.write() as connection:
            tables.delete_run(connection, column_text(run_id), None if task is None else tables.task_text(task))
            tables.compact(connection)
        self._database.erase_deleted()

    def close(self) -> None:
        """Let go of the file until the next use."""
        self._database.close()

    def _recall(self, task: str, *, examples: bool) -> list[str]:
        try:
            tasks = self._similar_tasks(task, examples)
            with self._database.read() as connection:
                return list(self._chosen(connection, task, tasks, examples).values())
        except StoreError as error:
            self._warn(f"The run goes on, but lessons are neither recalled nor kept. {error}", cause=error)
            return []

    def _similar_tasks(self, task: str, examples: bool) -> list[int]:
        """The most similar first. For lessons, that is the task itself if it is known."""
        text, index = tables.task_text(task), tables.task_index(examples)
        cosines, least = self._by_embedding(text), self.min_similarity or MIN_EMBEDDING_SIMILARITY
        with self._database.read() as connection:
            if cosines is None:
                cosines, least = index.similar(connection, text), self.min_similarity or MIN_WORD_SIMILARITY
            itself = tables.find_task(connection, text)
        alike = [number for number, cosine in cosines.items() if cosine >= least and number != itself]
        alike.sort(key=lambda number: (cosines[number], number), reverse=True)
        return [itself, *alike] if itself and not examples else alike

    def _by_embedding(self, task: str) -> dict[int, float] | None:
        if self._vectors is None:
            return None
        from reflexion_agent.store.embeddings import EmbeddingError

        try:
            return self._vectors.similar(task)
        except EmbeddingError as error:
            self._warn(f"Lessons are found by their words instead. {error}", cause=error)
            return None

    def _chosen(self, connection: Connection, task: str, similar: list[int], examples: bool) -> dict[int, str]:
        most = self.max_examples if examples else self.max_lessons
        rows = (row for each in similar for row in tables.active_lessons(connection, each, examples))
        nearest = islice(rows, most + _SPARE_LESSONS)
        if examples:
            return _fitting(((row["id"], row["text"]) for row in nearest), most, math.inf)
        suitable = ((row["id"], row["text"]) for row in nearest if suits(row["text"], row["task"], column_text(task)))
        return _fitting(_varied(row for row in suitable if len(row[1]) <= self.max_chars), most, self.max_chars)

    def _warn(self, message: str, *, cause: Exception) -> None:
        """Once for each fault, though both ends of a run meet it."""
        if str(cause) != self._last_fault:
            self._last_fault = str(cause)
            logger.warning("%s", message)


def _fitting(lessons: Iterable[tuple[int, str]], most: int, room: float) -> dict[int, str]:
    chosen: dict[int, str] = {}
    for lesson, text in lessons if most else ():
        if lesson not in chosen and len(text) <= room:
            chosen[lesson] = text
            room -= len(text)
            if len(chosen) == most:
                break
    return chosen


def _varied(lessons: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Those on a new subject first, then the rest without paraphrases."""
    told: list[str] = []
    related = []
    for lesson, text in lessons:
        if any(likeness(text, other) > _RELATED for other in told):
            related.append((lesson, text))
        else:
            told.append(text)
            yield lesson, text
    for lesson, text in related:
        if not any(_is_paraphrase(text, other) for other in told):
            told.append(text)
            yield lesson, text


def _is_paraphrase(one: str, other: str) -> bool:
    """Not if just one word differs, such as "before" and "after": that is how a lesson is corrected."""
    differing = [pair for pair in zip_longest(one.split(), other.split()) if pair[0] != pair[1]]
    return len(differing) != 1 and likeness(one, other) >= _PARAPHRASE


def _lesson_text(note: str) -> str:
    """One line, so that it stays one item of the prompt's list."""
    return cut(" ".join(column_text(note).split()).removeprefix("- "), MAX_LESSON_CHARS)


def _check_count(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value < 2**31:
        raise ValueError(f"{name} must be a whole number from 1 to {2**31 - 1:,}, not {value!r}.")
