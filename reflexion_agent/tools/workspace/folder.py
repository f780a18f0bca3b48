"""Reading and rewriting the folder itself.

Git's index is not used, since it knows nothing of empty folders, most modes, or the files in a nested repository.
"""

import errno
import glob
import os
import stat
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import tenacity

from reflexion_agent.tools.workspace import open_files
from reflexion_agent.tools.workspace.entries import Changes, Entry, Tree, is_folder, parents, with_changes
from reflexion_agent.tools.workspace.history import History
from reflexion_agent.tools.workspace.stamps import Stamp, walk
from reflexion_agent.tools.workspace.vault import GitError

_UNSURE = Stamp(0, 0, 0, 0)


class Folder:
    def __init__(self, history: History, left_out: set[str]) -> None:
        self._root, self._vault, self._scratch, self._left_out = history.root, history.vault, history.home, left_out
        self._tree: Tree = {}
        self._stamps: dict[str, Stamp] = {}
        self._journaled: set[str] = set()

    def covers(self, path: str) -> bool:
        return self._left_out.isdisjoint((path, *parents(path)))

    # A file may vanish between being listed and being read.
    @tenacity.retry(
        retry=tenacity.retry_if_exception_type((GitError, FileNotFoundError)),
        stop=tenacity.stop_after_attempt(3),
        reraise=True,
    )
    def save(self) -> Tree:
        """The folder as it is now, with its bytes safe in the vault."""
        began = time.time_ns()
        self._root.mkdir(parents=True, exist_ok=True)  # A trial may have deleted it whole.
        open_files.flush_ours(self._root)
        stamps = walk(self._root, without=self._left_out)
        self._journaled = open_files.fold_journals(self._root, stamps)
        touched = {path: stamp for path, stamp in stamps.items() if self._stamps.get(path) != stamp}
        changes: Changes = dict.fromkeys(self._stamps.keys() - stamps.keys())
        blobs = self._save_files([path for path, stamp in touched.items() if stamp.is_file])
        for path, stamp in touched.items():
            # Path.readlink would tidy the target.
            content = os.readlink(self._root / path) if stat.S_ISLNK(stamp.mode) else blobs.get(path, "")  # noqa: PTH115
            changes[path] = Entry(stamp.mode, content)
            if stamp.may_change_unseen(began):
                stamps[path] = _UNSURE
        self._tree, self._stamps = with_changes(self._tree, changes), stamps
        return self._tree

    def _save_files(self, paths: list[str]) -> dict[str, str]:
        blobs = {}
        for path in self._journaled.intersection(paths):
            if content := open_files.read_database(self._root / path):
                blobs[path] = self._vault.add(content)
        plain = [path for path in paths if path not in blobs]
        return blobs | dict(zip(plain, self._vault.add_files([f"{self._root}/{path}" for path in plain]), strict=True))

    def apply(self, changes: Changes, held: Collection[str]) -> list[str]:
        """Call `save` first. After a kill, this can be done again.

        Gives the files that were mended under a program that has them open, and so may not hold the wanted bytes.
        """
        now = self._tree
        in_use = [path for path in changes if path in held or path in self._journaled]
        mended = [path for path in in_use if self._rewrite_database(path, changes[path], path in held)]
        mended += [path for path in in_use if path not in mended and self._shorten(path, changes[path])]
        changes = {path: entry for path, entry in changes.items() if path not in mended}
        holders = {path.rpartition("/")[0] for path in changes}
        read_only = {path: now[path] for path in holders if is_folder(now.get(path)) and not now[path].mode & 0o200}
        steps = sorted((read_only | changes).items())
        for path, _ in steps:
            if is_folder(now.get(path)):
                _set_mode(self._root / path, now[path].mode | 0o700)
        for path, wanted in reversed(steps):
            if path in self._journaled:
                for suffix in open_files.JOURNALS:
                    (self._root / (path + suffix)).unlink(missing_ok=True)
            if path in now and (not wanted or is_folder(wanted) != is_folder(now[path])):
                _remove(self._root / path, now[path])
        with self._vault.copier() as copy:
            for path, wanted in steps:
                if wanted:
                    self._write(path, wanted, copy)
        for path, wanted in reversed(steps):
            if wanted and is_folder(wanted):
                _set_mode(self._root / path, wanted.mode)
            elif path.endswith(".py"):
                _forget_bytecode(self._root / path)
        open_files.move_ours_to_the_end(self._root, in_use)
        return mended

    def _shorten(self, path: str, wanted: Entry | None) -> bool:
        """Takes out what was appended. A file that should be gone is emptied, or its program would write to nothing."""
        now, file = self._tree.get(path), self._root / path
        if not now or path in self._journaled or path.endswith(open_files.JOURNALS) or file.lstat().st_nlink > 1:
            return False
        if wanted and not (wanted.mode == now.mode and self._vault.extends(wanted, now)):
            return False
        size = len(self._vault.read(wanted.content)) if wanted else 0
        with file.open("a+b", buffering=0) as opened:
            opened.seek(len(self._vault.read(now.content)))
            not_yet_saved = opened.read()
            opened.truncate(size)
            opened.write(not_yet_saved)
        return True

    def _rewrite_database(self, path: str, wanted: Entry | None, is_held: bool) -> bool:
        """One that should be gone, but is open, is emptied: its connections would go on writing to a deleted file."""
        if not ((stat.S_ISREG(wanted.mode) if wanted else is_held) and open_files.is_database(self._root / path)):
            return False
        with TemporaryDirectory(dir=self._scratch) as scratch:
            source = Path(scratch, "database")
            source.write_bytes(self._vault.read(wanted.content) if wanted else b"")
            if source.stat().st_size and not open_files.is_database(source):
                return False
            open_files.copy_database(source, self._root / path)
        if wanted:
            _set_mode(self._root / path, wanted.mode)
        return True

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
        elif stat.S_ISLNK(entry.mode):
            target.unlink(missing_ok=True)
            target.symlink_to(entry.content)
        else:
            with _emptied(target, entry.mode) as file:
                copy(entry.content, file)
            _set_mode(target, entry.mode)


def _emptied(path: Path, mode: int) -> BinaryIO:
    """The same file where that can be, so that it keeps its owner, and whoever has it open sees the change."""
    with suppress(OSError):
        info = path.lstat()
        if stat.S_ISREG(info.st_mode) and info.st_nlink == 1:  # Another name for it may lie outside the folder.
            _set_mode(path, mode)
            return path.open("wb")
    path.unlink(missing_ok=True)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, stat.S_IMODE(mode)))


def _set_mode(path: Path, mode: int) -> None:
    """Only if it differs, since only the owner may."""
    if stat.S_IMODE(path.stat().st_mode) != stat.S_IMODE(mode):
        path.chmod(stat.S_IMODE(mode))


def _forget_bytecode(source: Path) -> None:
    """Python and pytest take a cached file for current if its source has the same size and the same second."""
    for cache in {source.with_name("__pycache__"), Path(cache_from_source(source)).parent}:
        for compiled in cache.glob(f"{glob.escape(source.stem)}.*.pyc"):
            compiled.unlink(missing_ok=True)


def _remove(path: Path, entry: Entry) -> None:
    if not is_folder(entry):
        path.unlink(missing_ok=True)
        return
    try:
        path.rmdir()
    except OSError as error:
        if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # What has no copy stays, and so does its folder.
            raise
