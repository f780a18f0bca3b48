"""How long a look-up takes among 100,000 lessons, each from a task of its own.

    python benchmarks/store_lessons.py [--lessons N]

The tasks are synthetic. "prose" draws 8 to 60 words from 30,000 by Zipf's law, so the commonest is in most tasks.
"templates" draws 8 to 20 from only 200, so that no word is rare. A query is a stored task with a quarter of its words
drawn afresh; "found" is how often that task's lesson is recalled.

The exit status is 1 if a 95th percentile is over 50 ms.
"""

import argparse
import random
import sys
import time
import zlib
from itertools import accumulate, product
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import numpy as np

from reflexion_agent.store import LessonStore, lesson_tables
from reflexion_agent.support.database import Database

QUERIES = 200
DIMENSIONS = 384
ADVICE = "check count sort list round convert verify read format compare unit date total table line word limit order"
SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprtvz", "aou")]
WORDS = ["".join(parts) for parts in product(SYLLABLES, SYLLABLES, SYLLABLES, ["ka", "mo"])]


class Writer:
    def __init__(self, vocabulary: int, longest: int) -> None:
        self._random = random.Random(0)
        self._words = WORDS[:vocabulary]
        self._weights = list(accumulate(1 / (rank + 2.7) for rank in range(vocabulary)))
        self._longest = longest

    def words(self, count: int) -> list[str]:
        return self._random.choices(self._words, cum_weights=self._weights, k=count)

    def task(self) -> str:
        return " ".join(self.words(self._random.randint(8, self._longest)))

    def variant(self, task: str) -> str:
        words = task.split()
        changed = len(words) // 4
        return " ".join(words[changed:] + self.words(changed))


class HashEmbedder:
    """Costs next to nothing, so that the store alone is timed."""

    def __init__(self) -> None:
        self._table = np.random.default_rng(0).standard_normal((8192, DIMENSIONS), dtype=np.float32)

    def encode(self, texts: list[str]) -> list[np.ndarray]:
        rows = ([zlib.crc32(word.encode()) % 8192 for word in set(text.split())] for text in texts)
        return [self._table[row].sum(axis=0) for row in rows]


def fill(path: Path, writer: Writer, count: int) -> list[tuple[str, str]]:
    advice, vocabulary = random.Random(0), ADVICE.split()
    pairs = [(writer.task(), " ".join(advice.choices(vocabulary, k=12))) for _ in range(count)]
    with Database(path, "lessons", lesson_tables.MIGRATIONS).write() as connection:
        for number, (task, text) in enumerate(pairs):
            lesson_tables.add_source(connection, lesson_tables.add_lesson(connection, text, 2), task, str(number))
    return pairs


def look_up(store: LessonStore, task: str) -> tuple[float, float, list[str]]:
    """Milliseconds by the clock and of processor time, which differ on a busy machine."""
    clock, processor = time.perf_counter(), time.process_time()
    recalled = store.recall(task)
    return (time.perf_counter() - clock) * 1000, (time.process_time() - processor) * 1000, recalled


def measure(title: str, store: LessonStore, queries: list[tuple[str, str]]) -> bool:
    first = look_up(store, queries[0][0])
    clock, processor, recalled = zip(*(look_up(store, task) for task, _ in queries), strict=True)
    found = sum(text in texts for (_, text), texts in zip(queries, recalled, strict=True))
    pairs = [(median(clock), median(processor)), (slow(clock), slow(processor)), first[:2]]
    cells = " | ".join(f"{by_clock:,.0f} ({by_processor:,.0f})" for by_clock, by_processor in pairs)
    print(f"| {title} | {cells} | {found} of {len(queries)} |")
    return slow(clock) <= 50


def slow(times: tuple[float, ...]) -> float:
    return quantiles(times, n=20)[-1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--lessons", type=int, default=100_000)
    count = parser.parse_args().lessons
    print("| search | median ms (processor) | 95th percentile | first after opening | found |\n|---|---|---|---|---|")
    met = []
    for name, writer in {"prose": Writer(30_000, 60), "templates": Writer(200, 20)}.items():
        with TemporaryDirectory() as folder:
            path = Path(folder, "lessons.db")
            chosen = random.Random(1).choices(fill(path, writer, count), k=QUERIES)
            queries = [(writer.variant(task), text) for task, text in chosen]
            met.append(measure(f"words, {name}", LessonStore(path), queries))
            if name == "prose":
                LessonStore(path, HashEmbedder()).recall("Embeds every task, once.")
                met.append(measure(f"embeddings of {DIMENSIONS}, {name}", LessonStore(path, HashEmbedder()), queries))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
