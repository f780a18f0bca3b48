"""Reading and rewriting the folder itself.

Git's index is not used, since it knows nothing of empty folders, most modes, or the files in a nested repository.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

import tenacity

from reflexion_agent.tools.workspace.entries import Changes, Entry, Tree, is_folder, parents, with_changes
from reflexion_agent.tools.workspace.scope import Scope
from reflexion_agent.tools.workspace.vault import GitError, Vault

MAX_PATHS = 250_000
MAX_BYTES = 2 * 10**9

_HALF_WRITTEN = ".reflexion-restoring"
_KINDS = (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)

Stamp = tuple[int, int, int, int]
"""Mode, size, and the times of the last write and the last change. While it holds, a file is not read again."""
_UNSURE: Stamp = (0, 0, 0, 0)


class Folder:
    def __init__(self, root: Path, vault: Vault, scope: Scope) -> None:
        self._root, self._vault, self._scope = root, vault, scope
        self._tree: Tree = {}
        self._stamps: dict[str, Stamp] = {}
        self._outside: set[str] = set()

    # A file may vanish between being listed and being read.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_type((GitError, FileNotFoundError)),
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    def save(self, *, first: bool = False) -> Tree:
        """The folder as it is now, with its bytes safe in the vault. A run's `first` look settles its scope."""
        began = time.time_ns()
        self._root.mkdir(parents=True, exist_ok=True)  # A trial may have deleted it whole.
        stamps = self._survey(first)
        touched = {path for path, _ in stamps.items() ^ self._stamps.items()}
        changes: Changes = dict.fromkeys(touched - stamps.keys())
        modes = {path: stamps[path][0] for path in touched & stamps.keys()}
        files = [path for path, mode in modes.items() if stat.S_ISREG(mode)]
        blobs = dict(zip(files, self._vault.add_files([f"{self._root}/{path}" for path in files]), strict=True))
        for path, mode in modes.items():
            # Path.readlink would tidy the target.
            content = os.readlink(self._root / path) if stat.S_ISLNK(mode) else blobs.get(path, "")  # noqa: PTH115
            changes[path] = Entry(mode, content)
            if _may_change_unseen(stamps[path], began):
                stamps[path] = _UNSURE
        self._tree, self._stamps = with_changes(self._tree, changes), stamps
        return self._tree

    def apply(self, changes: Changes) -> None:
        """Call `save` first. Each file is replaced whole or not at all, so after a kill this can be done again."""
        now = self._tree
        holders = {path.rpartition("/")[0] for path in changes}
        read_only = {path: now[path] for path in holders if is_folder(now.get(path)) and not now[path].mode & 0o200}
        steps = sorted((read_only | changes).items())
        for path, _ in steps:
            if is_folder(now.get(path)):
                (self._root / path).chmod(now[path].mode | 0o700)
        for path, wanted in reversed(steps):
            if path in now and (not wanted or is_folder(wanted) != is_folder(now[path])):
                _remove(self._root / path, now[path])
        with self._vault.copier() as copy:
            for path, wanted in steps:
                if wanted:
                    self._write(path, wanted, copy)
        for path, wanted in reversed(steps):
            if wanted and is_folder(wanted):
                (self._root / path).chmod(wanted.mode)

    def _write(self, path: str, entry: Entry, copy: Callable[[str, BinaryIO], None]) -> None:
        target = self._root / path
        if any((self._root / parent).is_symlink() for parent in parents(path)):
            raise OSError(f"Cannot restore {target}: a folder above it has become a link.")
        if is_folder(entry) and target.is_dir() and not target.is_symlink():
            return
        if os.path.lexists(target) and (path not in self._tree or is_folder(self._tree[path])):
            # It is, or holds, something of which there is no copy.
            target.rename(target.with_name(f"{target.name}.kept-{time.time_ns()}"))
        if is_folder(entry):
            target.mkdir()
            return
        draft = target.with_name(_HALF_WRITTEN)
        draft.unlink(missing_ok=True)
        if stat.S_ISLNK(entry.mode):
            draft.symlink_to(entry.content)
        else:
            with draft.open("xb") as file:
                os.fchmod(file.fileno(), stat.S_IMODE(entry.mode))
                copy(entry.content, file)
        draft.replace(target)

    def _survey(self, first: bool) -> dict[str, Stamp]:
        """Walks all that is known, asks once about all that is new, and goes on into the new folders."""
        found: dict[str, Stamp] = {}
        known, waiting = self._stamps, [""]
        while waiting:
            new: dict[str, Stamp] = {}
            while waiting:
                for path, stamp in self._list(waiting.pop()):
                    if path in known:
                        found[path] = stamp
                        if stat.S_ISDIR(stamp[0]):
                            waiting.append(f"{path}/")
                    else:
                        new[f"{path}/" if stat.S_ISDIR(stamp[0]) else path] = stamp
            if first:
                self._scope.read_rules_among(self._root, new)
            self._outside |= self._scope.outside(new.keys() - self._outside, self._vault)
            inside = new.keys() - self._outside
            found |= {path.rstrip("/"): new[path] for path in inside}
            waiting = [path for path in inside if path.endswith("/")]
            if first:
                self._check_size(found)
        return found

    def _list(self, folder: str) -> Iterator[tuple[str, Stamp]]:
        descriptor = os.open(f"{self._root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in os.listdir(descriptor):  # noqa: PTH208
                try:
                    info = os.lstat(name, dir_fd=descriptor)
                except FileNotFoundError:
                    continue
                if stat.S_IFMT(info.st_mode) in _KINDS:
                    yield folder + name, (info.st_mode, info.st_size, info.st_mtime_ns, info.st_ctime_ns)
        finally:
            os.close(descriptor)

    def _check_size(self, stamps: dict[str, Stamp]) -> None:
        if len(stamps) > MAX_PATHS or sum(stamp[1] for stamp in stamps.values()) > MAX_BYTES:
            raise ValueError(
                f"The workspace {self._root} is over the limit of {MAX_PATHS:,} paths or {MAX_BYTES / 10**9:g} GB. "
                "Name a smaller folder, or list what need not be rolled back in a .gitignore."
            )


def _may_change_unseen(stamp: Stamp, now: int) -> bool:
    """A second write in the same tick of the disk's clock leaves the same stamp. Some disks tick once in 2 s."""
    changed = stamp[3]
    return now - changed < (5 * 10**7 if changed % 10**9 else 3 * 10**9)


def _remove(path: Path, entry: Entry) -> None:
    if not is_folder(entry):
        path.unlink(missing_ok=True)
        return
    try:
        path.rmdir()
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # Ignored files stay, and so does their folder.
            raise
