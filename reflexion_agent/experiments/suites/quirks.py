"""The ways in which the tool suite's services differ from what their descriptions lead one to expect."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from random import Random
from typing import Any

from reflexion_agent.core.verdicts import Finding

PAGE_SIZE = 3
MISSING = -999
# Every amount in a small unit is above this, and every amount in a large one below.
_BETWEEN_UNITS = 100

Table = Mapping[str, Any]

OPERATIONS: dict[str, Callable[[Sequence[Decimal]], Any]] = {
    "value": sum,
    "sum": sum,
    "spread": lambda numbers: max(numbers) - min(numbers),
    "largest": max,
    "smallest": min,
    "count": len,
}


@dataclass(frozen=True)
class Quirk:
    """A service that looks values up by name. `family` is its entry in data/tools.yaml."""

    family: Mapping[str, Any]

    def draw(self, subjects: Sequence[str], random: Random) -> dict[str, Any]:
        """The service's data: a different number for each subject."""
        return dict(zip(subjects, self._numbers(len(subjects), random), strict=True))

    def numbers_in(self, table: Table, unit: str) -> list[Decimal]:
        """The numbers from which the true answer follows."""
        return [Decimal(number) for number in table.values()]

    def respond(self, table: Table, subject: str) -> Any:
        if subject not in table:
            raise ValueError(f"There is no {self.family['parameter']} {subject!r}.")
        return table[subject]

    def fault(self, answer: Decimal, results: Sequence[str], lookups: int, unit: str) -> Finding | None:
        """What shows, without the data, that the answer is wrong: it sees only the question and the trial."""
        seen = {result: json.loads(result) for result in results if result != "0"}
        if len(seen) < lookups:
            repair = self.family.get("naming_rule", f"Call {self.family['tool']} and use what it returns.")
            return Finding(self.family["tool"], f"{lookups} successful look-up(s)", str(len(seen)), repair)
        return self._symptom(answer, seen, unit) or self._made_up(answer, seen, unit)

    def _made_up(self, answer: Decimal, seen: Table, unit: str) -> Finding | None:
        """Any of the suite's operations will do, so a real number that answers another question passes."""
        numbers = self.numbers_in(seen, unit)
        if numbers and answer in {*numbers, *(operation(numbers) for operation in OPERATIONS.values())}:
            return None
        wanted = f"a number that follows from what {self.family['tool']} returned"
        return Finding("answer", wanted, str(answer), "Work it out in code from the results.")

    def _symptom(self, answer: Decimal, seen: Table, unit: str) -> Finding | None:
        return None

    def _numbers(self, count: int, random: Random) -> list[int]:
        return random.sample(range(*self.family["values"]), count)


class Units(Quirk):
    """Answers in a small unit, and does not say so."""

    def numbers_in(self, table: Table, unit: str) -> list[Decimal]:
        return [Decimal(number) / self.family["units"][unit] for number in table.values()]

    def _symptom(self, answer: Decimal, seen: Table, unit: str) -> Finding | None:
        is_large_unit = self.family["units"][unit] > 1
        if answer > 0 and (answer < _BETWEEN_UNITS) == is_large_unit:
            return None
        return Finding("answer", f"a believable number of {unit}", str(answer), self.family["reveal"])


class Naming(Quirk):
    """Knows its subjects by a spelling of its own. A wrong one raises an error, or quietly gives 0."""

    def respond(self, table: Table, subject: str) -> Any:
        by_spelling = {self._spelled(name): number for name, number in table.items()}
        if subject not in by_spelling and not self.family.get("silent"):
            raise ValueError(f"{subject!r} is unknown. {self.family['naming_rule']}")
        return by_spelling.get(subject, 0)

    def _spelled(self, name: str) -> str:
        return str(self.family["spelling"]).format(*name.replace("-", " ").split(), upper=name.upper())


class _Series(Quirk):
    def draw(self, subjects: Sequence[str], random: Random) -> dict[str, Any]:
        return {subject: self._numbers(random.choice((2, 2, 4, 4, 5, 7)), random) for subject in subjects}

    def numbers_in(self, table: Table, unit: str) -> list[Decimal]:
        return [Decimal(number) for series in table.values() for number in series if number != MISSING]


class Paging(_Series):
    """Gives the first few entries, unless it is asked for a later page."""

    def respond(self, table: Table, subject: str, page: int = 1) -> Any:
        if page < 1:
            raise ValueError("Pages are numbered from 1.")
        return super().respond(table, subject)[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]

    def _symptom(self, answer: Decimal, seen: Table, unit: str) -> Finding | None:
        if any(len(page) < PAGE_SIZE for page in seen.values()):
            return None
        return Finding(self.family["tool"], "every page to be read", "that more remain", self.family["reveal"])


class Placeholders(_Series):
    """Puts a stand-in number where it has no value."""

    def draw(self, subjects: Sequence[str], random: Random) -> dict[str, Any]:
        table = super().draw(subjects, random)
        for series in table.values():
            series.insert(random.randrange(len(series)), MISSING)
        return table

    def respond(self, table: Table, subject: str) -> Any:
        return list(super().respond(table, subject))

    def _symptom(self, answer: Decimal, seen: Table, unit: str) -> Finding | None:
        return None if answer >= 0 else Finding("answer", "0 or more", str(answer), self.family["reveal"])


QUIRKS: dict[str, type[Quirk]] = {"units": Units, "naming": Naming, "paging": Paging, "placeholders": Placeholders}
