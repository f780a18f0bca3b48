"""Telling whether files have changed."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from glob import iglob
from pathlib import Path

from reflexion_agent.core.text import printable
from reflexion_agent.support.caches import CACHES, is_cache

Digests = dict[str, str]
"""A digest of each file, by its `name_of`."""


def name_of(file: Path, folder: Path) -> str:
    """The relative path, in the form in which it is shown and comes back from a store."""
    return printable(os.path.relpath(file, folder))


def digest_of(path: Path) -> str:
    digest = hashlib.sha256(f"{path.lstat().st_mode} {path.is_symlink() and path.readlink()!a}".encode())
    if path.is_file():
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:20]


def matching(patterns: Iterable[str], folder: Path) -> Digests:
    """The files that paths or glob patterns name, and all those in the folders that they name."""
    matches = partial(iglob, root_dir=folder, recursive=True, include_hidden=True)
    paths = {folder / name for pattern in patterns for name in (pattern, *matches(pattern))}
    files = {name_of(file, folder): file for path in paths for file in _files_at(path)}
    return {name: digest_of(file) for name, file in files.items() if not is_cache(name)}


def changes(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """What happened to each file that differs, in words."""
    verbs = {(True, True): "changed", (True, False): "deleted", (False, True): "added"}
    return {name: f"{name} was {verbs[name in old, name in new]}" for name, _ in sorted(old.items() ^ new.items())}


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = set(folders) - CACHES - {".git"}
        yield from (Path(folder, name) for name in files)
        yield from filter(Path.is_symlink, (Path(folder, name) for name in folders))
