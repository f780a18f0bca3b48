"""A folder's state, as data. Paths are relative to the folder."""

import stat
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from reflexion_agent.support.caches import is_cache


class Entry(NamedTuple):
    mode: int
    content: str = ""
    """The id of a file's bytes in the vault, or a link's target."""


Tree = dict[str, Entry]
Changes = dict[str, Entry | None]
"""None stands for a path that is gone."""


def changes_between(old: Tree, new: Tree) -> Changes:
    return {path: new.get(path) for path in sorted({path for path, _ in old.items() ^ new.items()})}


def with_changes(tree: Tree, changes: Changes) -> Tree:
    changed = dict(tree)
    for path, entry in changes.items():
        if entry:
            changed[path] = entry
        else:
            changed.pop(path, None)
    return changed


def changes_from_json(data: Mapping[str, Any]) -> Changes:
    return {path: entry and Entry(*entry) for path, entry in data.items()}


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry.mode)


def as_file(entry: Entry | None) -> Entry | None:
    return None if is_folder(entry) else entry


def worth_showing(paths: Iterable[str], old: Tree, new: Tree) -> list[str]:
    """Files and links, outside caches."""
    return [path for path in paths if as_file(old.get(path)) != as_file(new.get(path)) and not is_cache(path)]


def parents(path: str) -> Iterator[str]:
    """From the nearest outwards."""
    while path := path.rpartition("/")[0]:
        yield path
