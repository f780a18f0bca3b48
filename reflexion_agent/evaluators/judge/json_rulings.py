"""Rulings in JSON, under whatever keys and nesting the judge chose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reflexion_agent.evaluators.judge.wording import Labels, Ruling, as_bool
from reflexion_agent.text import as_text

_VERDICT_KEY = re.compile(
    r"(?:(?:is|all|overall|final|criteria|criterion)[_ ]?)?"
    r"(?:pass(?:ed|es)?|met|meets(?:_criteri(?:a|on))?|satisfied|approved|success|ok|verdict|decision|result|status)"
    r"|overall"
)
_LABEL_KEY = re.compile(r"(?:criterion|criteria|item)(?:_?(?:id|number|index))?|id|number|index|n|name")
_WRAPPER_KEY = re.compile(r"(?:verdict|result|evaluation|judge?ment|assessment|review)s?|criteria|overall")
_FAULT_KEY = re.compile(r"fail|unmet|missing|violat|issues|problems|errors")
_REASON_KEYS = ("reason", "reasoning", "explanation", "rationale", "justification", "why", "feedback", "comment")
_REPAIR_KEYS = ("repair", "fix", "suggestion")
_UNKNOWN = 0
"""The number, which no criterion has, of a ruling that is about something else."""


def rulings_in_json(data: Any, labels: Labels) -> Iterator[Ruling]:
    if isinstance(data, dict):
        yield from _in_record(data, labels, number=None)
    elif isinstance(data, list):
        for position, entry in enumerate(data, 1):
            yield from _in_entry(entry, labels, position)


def first_text(record: dict[str, Any], keys: Sequence[str]) -> str:
    return next((as_text(record[key]).strip() for key in keys if record.get(key)), "")


def _in_entry(entry: Any, labels: Labels, number: int) -> Iterator[Ruling]:
    """The rulings in a value whose place, in a list or under a key, says which criterion it is about."""
    if isinstance(entry, dict):
        yield from _in_record(entry, labels, number) or [Ruling(None, number=number)]
    elif (passed := as_bool(entry)) is not None:
        yield Ruling(passed, number=number)


def _in_record(record: dict[str, Any], labels: Labels, number: int | None) -> list[Ruling]:
    rulings = []
    for key, value in record.items():
        if keyed := labels.number_of(key):
            rulings += list(_in_entry(value, labels, keyed)) or [Ruling(None, number=keyed)]
        elif number is None and key not in _REASON_KEYS and not _FAULT_KEY.search(key):
            rulings += _under_key(key, value, labels)
    if own := own_ruling(record):
        rulings.append(replace(own, number=_own_number(record, labels, default=number)))
    return rulings


def _under_key(key: str, value: Any, labels: Labels) -> list[Ruling]:
    rulings = list(rulings_in_json(value, labels))
    if _WRAPPER_KEY.fullmatch(key):
        return [Ruling(None, number=1)] if value == [] else rulings
    # Under a key such as "tone", a verdict is about something, but not about the whole answer.
    return [replace(ruling, number=ruling.number or _UNKNOWN) for ruling in rulings]


def own_ruling(record: dict[str, Any]) -> Ruling | None:
    said = {as_bool(value) for key, value in _scalars(record) if _VERDICT_KEY.fullmatch(key)}
    if not said:
        return None
    passed = said.pop() if len(said) == 1 else None
    if passed and _lists_a_fault(record):
        passed = None
    return Ruling(passed, first_text(record, _REASON_KEYS), first_text(record, _REPAIR_KEYS))


def _lists_a_fault(record: dict[str, Any]) -> bool:
    return any(bool(value) if _FAULT_KEY.search(key) else value is False for key, value in record.items())


def _own_number(record: dict[str, Any], labels: Labels, default: int | None) -> int | None:
    numbers = {labels.number_of(value) for key, value in _scalars(record) if _LABEL_KEY.fullmatch(key)}
    if not numbers:
        return default
    known = numbers - {None}
    return known.pop() if len(known) == 1 else _UNKNOWN


def _scalars(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((key, value) for key, value in record.items() if not isinstance(value, dict | list))
