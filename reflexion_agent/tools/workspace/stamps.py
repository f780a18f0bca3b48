"""What the disk says of a folder's paths, without reading any file."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)


class Stamp(NamedTuple):
    """While it holds, a file is not read again."""

    mode: int
    size: int
    written: int
    changed: int

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    def may_change_unseen(self, now: int) -> bool:
        """A second write in the same tick of the disk's clock leaves the same stamp. Some disks tick once in 2 s."""
        return now - self.changed < (5 * 10**7 if self.changed % 10**9 else 3 * 10**9)


def walk(root: Path, *, top: str = "", without: Collection[str] = ()) -> dict[str, Stamp]:
    """Everything in the folder, or `top` and everything below that. Links are not followed."""
    found: dict[str, Stamp] = {}
    if top:
        with suppress(FileNotFoundError, NotADirectoryError):
            found[top] = _stamp(os.lstat(root / top))
    waiting = [f"{path}/" for path, stamp in found.items() if stamp.is_folder] if top else [""]
    while waiting:
        for path, stamp in list_folder(root, waiting.pop()):
            if path not in without:
                found[path] = stamp
                if stat.S_ISDIR(stamp.mode):
                    waiting.append(f"{path}/")
    return found


def list_folder(root: Path, folder: str) -> list[tuple[str, Stamp]]:
    """`folder` is empty, or ends in a slash."""
    descriptor, listed = os.open(f"{root}/{folder}", os.O_RDONLY | os.O_DIRECTORY), []
    try:
        for name in os.listdir(descriptor):  # noqa: PTH208
            try:
                info = os.lstat(name, dir_fd=descriptor)
            except FileNotFoundError:
                continue
            if stat.S_IFMT(info.st_mode) in _KINDS:
                listed.append((folder + name, _stamp(info)))
    finally:
        os.close(descriptor)
    return listed


def _stamp(info: os.stat_result) -> Stamp:
    return Stamp(info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
