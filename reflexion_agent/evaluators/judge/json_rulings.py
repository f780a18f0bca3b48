"""Rulings in JSON, under whatever keys and nesting the judge chose."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reflexion_agent.core.text import as_text
from reflexion_agent.evaluators.judge.wording import UNKNOWN, Labels, Ruling, as_bool, opens_with_no

_VERDICT_KEY = re.compile(
    r"(?:(?:is|all|overall|final|criteria|criterion)[_ ]?){0,2}"
    r"(?:pass(?:ed|es)?|met|meets(?:_criteri(?:a|on))?|satisfied|approved|success|ok|verdict|decision|result|status)"
    r"|overall"
)
_LABEL_KEY = re.compile(r"(?:criterion|criteria|item)(?:_?(?:id|number|index))?|id|number|index|n|name")
_WRAPPER_KEY = re.compile(r"(?:verdict|result|evaluation|judge?ment|assessment|review)s?|criteria|overall")
_FAULT_KEY = re.compile(r"fail|unmet|missing|violat|issues|problems|error|skipped|uncertain")
_REASON_KEYS = ("reason", "reasoning", "explanation", "rationale", "justification", "why", "feedback", "comment")
_REPAIR_KEYS = ("repair", "fix", "suggestion")
_REMARK_KEYS = _REASON_KEYS + _REPAIR_KEYS


def rulings_in_json(data: Any, labels: Labels) -> Iterator[Ruling]:
    if isinstance(data, dict):
        rulings = _in_record(data, labels, number=None)
        yield from rulings
        if rulings and all(ruling.passed for ruling in rulings) and _objects(data):
            yield Ruling(None)
    elif isinstance(data, list):
        entries = [
            _in_entry(entry, labels, position if _goes_by_position(entry, labels) else UNKNOWN)
            for position, entry in enumerate(data, 1)
        ]
        if any(entries):
            for rulings in entries:
                yield from rulings or [Ruling(None, number=UNKNOWN)]


def first_text(record: dict[str, Any], keys: Sequence[str]) -> str:
    return next((as_text(record[key]).strip() for key in keys if record.get(key)), "")


def own_ruling(record: dict[str, Any]) -> Ruling | None:
    said = {as_bool(value) for key, value in _scalars(record) if _VERDICT_KEY.fullmatch(key)}
    if not said:
        return None
    passed = said.pop() if len(said) == 1 else None
    if passed and _objects(record):
        passed = None
    return Ruling(passed, first_text(record, _REASON_KEYS), first_text(record, _REPAIR_KEYS))


def _goes_by_position(entry: Any, labels: Labels) -> bool:
    """An entry that says more than its verdict may be about another criterion than its place suggests."""
    if not isinstance(entry, dict):
        return True
    return len(entry) == 1 or (len(labels.items) == 1 and _is_only_a_verdict(entry))


def _in_entry(entry: Any, labels: Labels, number: int) -> list[Ruling]:
    """The rulings in a value whose place, in a list or under a key, says which criterion it is about."""
    if isinstance(entry, dict):
        return _in_record(entry, labels, number) or [Ruling(None, number=number)]
    passed = as_bool(entry)
    return [] if passed is None and entry is not None else [Ruling(passed, number=number)]


def _in_record(record: dict[str, Any], labels: Labels, number: int | None) -> list[Ruling]:
    rulings = []
    for key, value in record.items():
        if (keyed := labels.number_of(key)) is not None:
            rulings += _in_entry(value, labels, keyed) or [Ruling(None, number=keyed)]
        elif number is None and key not in _REASON_KEYS and not _FAULT_KEY.search(key):
            rulings += _under_key(key, value, labels)
    if own := own_ruling(record):
        rulings.append(replace(own, number=_own_number(record, labels, default=number)))
    if any(ruling.number is not None for ruling in rulings):
        return rulings
    # A pass that names no criterion is believed only if nothing stands beside it that we do not understand.
    understood = _is_only_a_verdict(record) or (len(record) == 1 and not own)
    return [replace(ruling, passed=None) if ruling.passed and not understood else ruling for ruling in rulings]


def _under_key(key: str, value: Any, labels: Labels) -> list[Ruling]:
    rulings = list(rulings_in_json(value, labels))
    if _WRAPPER_KEY.fullmatch(key):
        return rulings
    # Under a key such as "tone", a verdict is about something, but not about the whole answer.
    return [replace(ruling, number=ruling.number or UNKNOWN) for ruling in rulings]


def _is_only_a_verdict(record: dict[str, Any]) -> bool:
    return all(
        key in _REMARK_KEYS or _FAULT_KEY.search(key) or (_VERDICT_KEY.fullmatch(key) and as_bool(value) is not None)
        for key, value in record.items()
    )


def _objects(value: Any) -> bool:
    """Whether anything in the value, at any depth, says no or lists a fault."""
    if isinstance(value, dict):
        said = {key: inner for key, inner in value.items() if key not in _REPAIR_KEYS}
        return any(bool(inner) if _FAULT_KEY.search(key) else _objects(inner) for key, inner in said.items())
    if isinstance(value, list):
        return any(map(_objects, value))
    return value is False or (isinstance(value, str) and opens_with_no(value))


def _own_number(record: dict[str, Any], labels: Labels, default: int | None) -> int | None:
    fields = [(key, value) for key, value in _scalars(record) if key not in _REMARK_KEYS]
    labelled = {labels.number_of(value) for key, value in fields if _LABEL_KEY.fullmatch(key)}
    known = (labelled | {labels.number_of_text(value) for _, value in fields}) - {None}
    if not known and not labelled:
        return default
    return known.pop() if len(known) == 1 else UNKNOWN


def _scalars(record: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((key, value) for key, value in record.items() if not isinstance(value, dict | list))
