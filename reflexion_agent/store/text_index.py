"""A full-text index whose look-ups stay quick however common the query's words are.

FTS5 finds a few dozen candidates; each is then scored from 0 to 1, which BM25 cannot do.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from reflexion_agent.store.words import terms

if TYPE_CHECKING:
    from sqlite3 import Connection

_CANDIDATES = 30
# Ranking costs time for each match, so only as many of the rarest terms are ranked as have this many matches in all.
_RANKED_MATCHES = 3_000
_MOST_JOINED_TERMS = 8
# Counts are smoothed as if by this many more texts, so that in a small index all terms weigh about the same.
_PRIOR_TEXTS = 20
_EVERY_TEXT = ""


@dataclass(frozen=True)
class TextIndex:
    """`table` is an FTS5 table with the column `terms`; `<table>_counts` says how many texts have each term."""

    table: str
    of: str
    """The table of the texts, with the columns `id` and `text`."""

    def rebuild(self, connection: Connection) -> None:
        connection.execute(f"DELETE FROM {self.table}")
        connection.execute(f"DELETE FROM {self.table}_counts")
        for number, text in connection.execute(f"SELECT id, text FROM {self.of}"):
            self.add(connection, number, text)

    def add(self, connection: Connection, number: int, text: str) -> None:
        found = terms(text)
        connection.execute(f"INSERT INTO {self.table} (rowid, terms) VALUES (?, ?)", [number, " ".join(found)])
        connection.executemany(
            f"INSERT INTO {self.table}_counts VALUES (?, 1) ON CONFLICT DO UPDATE SET texts = texts + 1",
            [(term,) for term in (_EVERY_TEXT, *found)],
        )

    def remove(self, connection: Connection, number: int) -> None:
        (stored,) = connection.execute(f"SELECT terms FROM {self.table} WHERE rowid = ?", [number]).fetchone()
        counted = [(term,) for term in (_EVERY_TEXT, *stored.split())]
        connection.execute(f"DELETE FROM {self.table} WHERE rowid = ?", [number])
        connection.executemany(f"UPDATE {self.table}_counts SET texts = texts - 1 WHERE term = ?", counted)
        connection.executemany(f"DELETE FROM {self.table}_counts WHERE term = ? AND texts = 0", counted)

    def compact(self, connection: Connection) -> None:
        """Until this is done, FTS5 keeps the terms of texts that were removed."""
        connection.execute(f"INSERT INTO {self.table} ({self.table}) VALUES ('optimize')")

    def similar(self, connection: Connection, text: str) -> dict[int, float]:
        """Texts by number, each with the cosine of its terms and these. A rare term weighs more."""
        wanted = set(terms(text))
        counts = self._counts(connection, {_EVERY_TEXT, *wanted})
        texts = counts.pop(_EVERY_TEXT, 0)
        candidates = self._candidates(connection, counts)
        known = wanted.union(*candidates.values())
        counts |= self._counts(connection, known - wanted)
        weights = {term: _weight(counts.get(term, 0), texts) for term in known}

        def mass(some: Iterable[str]) -> float:
            return math.fsum(weights[term] for term in some)

        own = mass(wanted)
        return {number: mass(wanted & theirs) / math.sqrt(own * mass(theirs)) for number, theirs in candidates.items()}

    def containing(self, connection: Connection, query: str, limit: int) -> list[int]:
        """The newest texts that have all of the query's terms."""
        wanted = terms(query)
        return list(self._matches(connection, "AND", wanted, "rowid DESC", limit)) if wanted else []

    def _candidates(self, connection: Connection, counts: dict[str, int]) -> dict[int, set[str]]:
        rarest_first = sorted(counts, key=lambda term: (counts[term], term))
        rare: list[str] = []
        matches = 0
        for term in rarest_first:
            matches += counts[term]
            if matches <= _RANKED_MATCHES:
                rare.append(term)
        candidates = self._matches(connection, "OR", rare, "rank", _CANDIDATES) if rare else {}
        if len(rare) < min(len(rarest_first), _MOST_JOINED_TERMS):
            candidates |= self._by_common_terms(connection, rarest_first[:_MOST_JOINED_TERMS])
        return candidates

    def _by_common_terms(self, connection: Connection, wanted: list[str]) -> dict[int, set[str]]:
        """Terms too common to rank are rare in combination: all of them, or a few neighbours."""
        size = min((len(wanted) + 1) // 2, 3)
        groups = [wanted, *(wanted[start : start + size] for start in range(len(wanted) - size + 1))]
        found: dict[int, set[str]] = {}
        for group in groups:
            found |= self._matches(connection, "AND", group, "rowid DESC", _CANDIDATES)
        return found

    def _matches(
        self, connection: Connection, operator: str, wanted: Sequence[str], order: str, limit: int
    ) -> dict[int, set[str]]:
        # A term is only letters and digits, and in quotes it cannot be read as an operator.
        query = f" {operator} ".join(f'"{term}"' for term in wanted)
        rows = connection.execute(
            f"SELECT rowid, terms FROM {self.table} WHERE {self.table} MATCH ? ORDER BY {order} LIMIT ?", [query, limit]
        )
        return {number: set(stored.split()) for number, stored in rows}

    def _counts(self, connection: Connection, wanted: set[str]) -> dict[str, int]:
        query = f"SELECT term, texts FROM {self.table}_counts WHERE term IN (SELECT value FROM json_each(?))"
        return dict(connection.execute(query, [json.dumps(list(wanted))]).fetchall())


def _weight(count: int, texts: int) -> float:
    return 1 + math.log((texts + _PRIOR_TEXTS) / (count + _PRIOR_TEXTS))
