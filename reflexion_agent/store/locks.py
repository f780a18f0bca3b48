"""Which runs are live. Each holds a lock on one byte of an empty file, which the system frees if its process dies."""

import errno
import hashlib
import os
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reflexion_agent.support.database import StoreError

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

    def _unlock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_UNLCK, 1)

    def _test(descriptor: int) -> None:
        _lock(descriptor)
        _unlock(descriptor)

else:

    def _lock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TLOCK, 1)

    def _unlock(descriptor: int) -> None:
        os.lockf(descriptor, os.F_ULOCK, 1)

    def _test(descriptor: int) -> None:
        os.lockf(descriptor, os.F_TEST, 1)


_TAKEN = (errno.EACCES, errno.EAGAIN)


@dataclass
class _LockFile:
    descriptor: int
    held: set[int] = field(default_factory=set)


# POSIX locks belong to the process, and closing any descriptor of the file drops them all. So each file is opened
# once, and threads are told apart here. The mutex is re-entrant because a collected stream releases its lock.
_files: dict[Path, _LockFile] = {}
_mutex = threading.RLock()


class RunLock:
    def __init__(self, store: Path, run_id: str) -> None:
        self._run_id = run_id
        self._path = Path(f"{os.path.realpath(store)}-lock")
        self._byte = int.from_bytes(hashlib.sha256(run_id.encode()).digest()[:5])
        self._holder: int | None = None

    def __enter__(self) -> None:
        self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self) -> None:
        with _mutex:
            try:
                acquired = self._try_to_lock()
            except OSError as error:
                raise StoreError(f"Cannot use {self._path}: {error.strerror}. Use another path.") from error
            finally:
                self._close_if_idle()
            if not acquired:
                raise ValueError(f"The run {self._run_id!r} is live in another process or thread. Let it end first.")
            self._holder = os.getpid()

    def release(self) -> None:
        with _mutex:
            if self._holder == os.getpid():
                file = self._seek()
                _unlock(file.descriptor)
                file.held.remove(self._byte)
                self._close_if_idle()
            self._holder = None

    def is_held(self) -> bool:
        """Whether anyone holds it. Asking does not take it."""
        with _mutex, suppress(OSError):
            file = self._seek(flags=os.O_RDONLY)
            try:
                _test(file.descriptor)
                return self._byte in file.held
            except OSError as error:
                return error.errno in _TAKEN
            finally:
                self._close_if_idle()
        return False

    def _try_to_lock(self) -> bool:
        file = self._seek()
        if self._byte in file.held:
            return False
        try:
            _lock(file.descriptor)
        except OSError as error:
            if error.errno in _TAKEN:
                return False
            raise
        file.held.add(self._byte)
        return True

    def _seek(self, flags: int = os.O_RDWR | os.O_CREAT) -> _LockFile:
        if self._path not in _files:
            _files[self._path] = _LockFile(os.open(self._path, flags, 0o666))
        file = _files[self._path]
        os.lseek(file.descriptor, self._byte, os.SEEK_SET)
        return file

    def _close_if_idle(self) -> None:
        if self._path in _files and not _files[self._path].held:
            os.close(_files.pop(self._path).descriptor)


def _forget_the_parents_locks() -> None:
    while _files:
        os.close(_files.popitem()[1].descriptor)
    _mutex.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_mutex.acquire, after_in_parent=_mutex.release, after_in_child=_forget_the_parents_locks)
