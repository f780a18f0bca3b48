"""One child process, with limits on time, memory and output, that leaves nothing running."""

from __future__ import annotations

import math
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import psutil

_WARDEN = Path(__file__).with_name("warden.py")
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5
# Where programs and libraries are. Nothing else of the parent's environment is handed on.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "SDKROOT", "DEVELOPER_DIR")


@dataclass(frozen=True)
class Limits:
    timeout: float
    memory_mb: int
    max_output: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < math.inf:
                raise ValueError(f"{name} must be a number above 0, not {value!r}.")


@dataclass(frozen=True)
class Exit:
    status: int
    output: str
    """Standard output and standard error, together."""
    exceeded: str | None = None
    """The limit at which the process was stopped, in words."""

    @property
    def cause(self) -> str:
        """Why a process that should have gone on did not."""
        if self.exceeded:
            return self.exceeded
        if self.status - 128 in set(signal.Signals):
            return f"a crash ({signal.Signals(self.status - 128).name})"
        return f"an early exit with status {self.status}"


def run(command: Sequence[str], folder: Path, limits: Limits) -> Exit:
    # The parent's clock ends a run. The CPU limit is a backstop, should both the parent and the warden be killed.
    cpu_seconds = math.ceil(limits.timeout * (os.cpu_count() or 1)) + 1
    memory = int(limits.memory_mb * 2**20)
    warden = subprocess.Popen(
        [sys.executable, "-I", "-S", _WARDEN, str(memory), str(cpu_seconds), *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        cwd=folder,
        env=_environment(folder),
        start_new_session=True,
    )
    family = _Family(warden.pid)
    with warden:
        try:
            output, exceeded = _watch(warden, family, limits)
        finally:
            _stop(warden)
            family.kill()
    return Exit(warden.returncode, output.decode(errors="replace"), exceeded)


def _environment(folder: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        "HOME": str(folder),
        "TMPDIR": str(folder),
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "OMP_NUM_THREADS": "1",  # NumPy would otherwise claim memory for every core.
    }


def _watch(warden: subprocess.Popen[bytes], family: _Family, limits: Limits) -> tuple[bytearray, str | None]:
    assert warden.stdout is not None
    output = bytearray()
    deadline = time.monotonic() + limits.timeout
    next_look = time.monotonic() + _POLL_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(warden.stdout, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            if selector.select(_POLL_SECONDS):
                chunk = warden.stdout.read(2**16)
                if not chunk:
                    return output, None
                output += chunk
            elif warden.poll() is not None:
                return output, None
            if len(output) > limits.max_output:
                return output, f"more than {limits.max_output:,} bytes of output"
            if time.monotonic() >= next_look:
                if family.memory() > limits.memory_mb * 2**20:
                    return output, f"more than {limits.memory_mb} MB of memory in use"
                next_look = time.monotonic() + _POLL_SECONDS
    return output, f"no result within {limits.timeout:g} s"


def _stop(warden: subprocess.Popen[bytes]) -> None:
    assert warden.stdin is not None
    with suppress(BrokenPipeError):
        warden.stdin.write(b"!")
    try:
        warden.wait(_GRACE_SECONDS)
    except subprocess.TimeoutExpired:
        warden.kill()


class _Family:
    """The warden's descendants, seen from outside. A kernel limit holds for each alone, and not on macOS."""

    def __init__(self, pid: int) -> None:
        import psutil

        self._gone = psutil.Error
        self._warden = psutil.Process(pid)
        self._seen: set[psutil.Process] = set()

    def memory(self) -> int:
        total = 0
        with suppress(self._gone):
            for process in self._warden.children(recursive=True):
                self._seen.add(process)
                with suppress(self._gone):
                    total += process.memory_info().rss
        return total

    def kill(self) -> None:
        for process in self._seen:
            with suppress(self._gone):  # psutil refuses to signal an id that has passed to another process.
                process.kill()
