"""Checking that records have the fields that their reader needs, so that none is dropped unseen."""

from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from reflexion_agent.readers.record import Record, Records, field_name, is_record_list

CRITERIA = ("criteria", "criterion", "success_criteria")
"""What the product itself calls them, in one place or another. Each stands for the others."""


def check_fields(records: Records, required: Sequence[str], optional: Sequence[str] = ()) -> None:
    """Refuse a missing or misspelt field and a repeated id. Note the fields that nobody will read."""
    known = (*required, *optional)
    for record in records:
        _rename_criteria(record, known)
        refuse_near_misses(record, known)
        for name in required:
            if record.get(name) is None:
                others = ", ".join(repr(other) for other in record if other != name) or "nothing"
                raise record.error(f"{name!r} is missing; the record has {others}. Give every record its {name!r}.")
    if "id" in known:
        refuse_repeated_ids((record.identifier("id"), record) for record in records if record.identifier("id"))
    if unknown := dict.fromkeys(name for record in records for name in record if name not in known):
        records.notes.append(f"Ignored {', '.join(map(repr, unknown))}: the fields read are {', '.join(known)}.")


def list_name(value: Any, known: Sequence[str], notes: list[str]) -> str | None:
    """The key of the records, if the value only wraps them, as `{"name": "Mine", "tasks": [...]}` does.

    A value with a field of its own is a record, so that criteria beside the list are not dropped.
    """
    if not isinstance(value, dict):
        return None
    lists = [name for name, items in value.items() if is_record_list(items)]
    if len(value) > 1:
        lists = [name for name in lists if any(_names_a_field(key, known) for key in value[name][0])]
    others = [name for name in value if name not in lists]
    if len(lists) != 1 or any(_names_a_field(name, known) for name in others):
        return None
    if others:
        notes.append(f"Ignored {', '.join(map(repr, others))}, beside the list {lists[0]!r}.")
    return str(lists[0])


def _names_a_field(written: str, known: Sequence[str]) -> bool:
    name = field_name(written)
    is_one_word = "_" not in name  # A "task_count" says something about the file.
    return name in CRITERIA or (is_one_word and any(resembles(name, field) for field in known))


def refuse_repeated_ids(identified: Iterable[tuple[str, Record]]) -> None:
    first_lines: dict[str, int] = {}
    for identifier, record in identified:
        if identifier in first_lines:
            raise record.error(f"the id {identifier!r} is also on line {first_lines[identifier]}. Make them differ.")
        first_lines[identifier] = record.line


@lru_cache(maxsize=1024)
def resembles(name: str, field: str) -> bool:
    """Whether the name is the field's, mistyped or with a word added. A name as short as `id` resembles too much."""
    if len(field) < 4:
        return False
    return any(
        SequenceMatcher(None, word, field).ratio() >= 0.8 or sorted(word) == sorted(field)
        for word in (name, *name.split("_"))
    )


def _rename_criteria(record: Record, known: Sequence[str]) -> None:
    written = [name for name in CRITERIA if name in record]
    for field in known:
        if field in CRITERIA and len(written) == 1:
            record[field] = record.pop(written[0])


def refuse_near_misses(record: Record, known: Sequence[str]) -> None:
    for name, value in record.items():
        if name in known or is_record_list(value):
            continue
        for field in known:
            if field not in record and resembles(name, field):
                raise record.error(
                    f"{name!r} is not a field, but looks like {field!r}. Rename it to that, or to something unlike it."
                )
