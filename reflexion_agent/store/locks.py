"""Which runs are live. Each holds a lock on a file of its own, which the system frees if its process dies."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from reflexion_agent.support.database import OWNER_ONLY, StoreError

# `is_held` takes a free lock for a moment, which must not pass for a live run.
_PATIENCE_SECONDS = 0.25


class RunLock:
    def __init__(self, store: Path, run_id: str) -> None:
        self._run_id = run_id
        self._path = Path(f"{os.path.realpath(store)}-lock-{hashlib.sha256(run_id.encode()).hexdigest()[:16]}")
        self._lock = FileLock(self._path, mode=OWNER_ONLY, thread_local=False)

    def __enter__(self) -> None:
        try:
            self._lock.acquire(timeout=_PATIENCE_SECONDS)
        except Timeout:
            live = f"The run {self._run_id!r} is live in another process or thread. Let it end first."
            raise ValueError(live) from None
        except OSError as error:
            raise StoreError(f"Cannot use {self._path}: {error.strerror}. Use another path.") from error

    def __exit__(self, *_: object) -> None:
        self.release()

    def release(self) -> None:
        if self._lock.is_locked:
            # Only its holder may remove the file. Windows refuses, and there filelock removes it.
            with suppress(OSError):
                self._path.unlink()
            self._lock.release()

    def is_held(self) -> bool:
        with suppress(OSError):
            try:
                if self._path.exists():
                    self._lock.acquire(blocking=False)
                    self.release()
            except Timeout:
                return True
        return False
