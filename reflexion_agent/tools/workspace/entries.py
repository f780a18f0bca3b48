"""A folder's state, as data. Paths are relative to the folder."""

import re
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

_NEW_FOLDER = Entry(stat.S_IFDIR | 0o755)


def changes_between(old: Tree, new: Tree) -> Changes:
    if old == new:
        return {}
    differing = [path for path, entry in new.items() if old.get(path) != entry]
    return {path: new.get(path) for path in sorted([*differing, *(old.keys() - new.keys())])}


def with_changes(tree: Tree, changes: Changes) -> Tree:
    changed = dict(tree)
    for path, entry in changes.items():
        if entry:
            changed[path] = entry
        else:
            changed.pop(path, None)
    return changed


def merged(tree: Tree, changes: Changes, origin: Tree) -> Tree:
    """The tree with changes that were made to another, `origin`. A folder stays for as long as anything is in it."""
    result = with_changes(tree, changes)
    needed = [path for path, entry in changes.items() if entry]
    if gone := {path for path, entry in changes.items() if is_folder(tree.get(path)) and not is_folder(entry)}:
        for path in [path for path in result if not gone.isdisjoint(parents(path))]:
            if any(as_file(changes.get(parent)) for parent in parents(path)):
                del result[path]
            else:
                needed.append(path)
    for parent in {parent for path in needed for parent in parents(path) if not is_folder(result.get(parent))}:
        result[parent] = next(
            each[parent] for each in (tree, origin, {parent: _NEW_FOLDER}) if is_folder(each.get(parent))
        )
    return result


def changes_from_json(data: Mapping[str, Any]) -> Changes:
    return {path: entry and Entry(*entry) for path, entry in data.items()}


def is_folder(entry: Entry | None) -> bool:
    return entry is not None and stat.S_ISDIR(entry.mode)


def as_file(entry: Entry | None) -> Entry | None:
    return None if is_folder(entry) else entry


def differing_files(old: Tree, new: Tree) -> list[str]:
    """Files and links, without caches and git's index, which even `git status` rewrites."""
    paths = [path for path in changes_between(old, new) if not is_index(path)]
    return [path for path in paths if as_file(old.get(path)) != as_file(new.get(path)) and not is_cache(path)]


def repository_of(path: str) -> str:
    """The `.git` that the path is or lies in, if any."""
    match = re.match(r"(.*?/)??\.git(?=/|\Z)", path, re.DOTALL)
    return match[0] if match else ""


def is_index(path: str) -> bool:
    return path == f"{repository_of(path)}/index"


def in_short(paths: Iterable[str]) -> list[str]:
    """A `.git` stands for all that is in it."""
    return list(dict.fromkeys(repository_of(path) or path for path in paths))


def parents(path: str) -> Iterator[str]:
    """From the nearest outwards."""
    while path := path.rpartition("/")[0]:
        yield path
