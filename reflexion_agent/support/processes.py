"""Running a program that cannot be trusted to end: within limits, confined if asked, and with nothing left running."""

import json
import math
import os
import re
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import py_landlock

from reflexion_agent.support.redaction import is_secret_name, redact

_WARDEN = Path(__file__).with_name("warden.py")
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 30
_KEPT_BYTES = 2**18
# Wider than what is redacted: a variable left out by mistake can be passed, but a leak cannot be taken back.
_SUSPECT_NAME = re.compile(
    r"(?:(?<!^GIT_CONFIG_)KEY|TOKEN|SECRET|PASS(?:WORD|WD|PHRASE)?|_PWD?|CRED(?:ENTIAL)?|AUTH|COOKIE|JWT|BEARER"
    r"|DSN|WEBHOOK|HEADER|CONNECTION_?STRING)S?(?![A-Z])",
    re.IGNORECASE,
)
_SUSPECT_VALUE = re.compile(r"://[^/\s]+@|(?:password|pwd|token|secret|key|sig)=|PRIVATE KEY", re.IGNORECASE)


@dataclass(frozen=True)
class Limits:
    timeout: float
    memory_mb: int | None = None
    max_output: int | None = None
    """Without it, a program may print any amount, and only the end is kept."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            is_number = isinstance(value, int | float) and not isinstance(value, bool)
            if not (is_number and 0 < value < math.inf) and (value is not None or name == "timeout"):
                raise ValueError(f"{name} must be a number above 0, not {value!r}.")


@dataclass(frozen=True)
class Exit:
    status: int
    output: str
    """Standard output and standard error together, without credentials."""
    exceeded: str | None = None
    """Why the process had to be ended, in words."""

    @property
    def cause(self) -> str:
        """Why a process that should have gone on did not."""
        if self.exceeded:
            return self.exceeded
        if self.status - 128 in set(signal.Signals):
            return f"a crash ({signal.Signals(self.status - 128).name})"
        return f"an early exit with status {self.status}"


def without_credentials(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in environment.items()
        if not (is_secret_name(name) or _SUSPECT_NAME.search(name) or _SUSPECT_VALUE.search(value))
        and redact(value) == value
    }


def why_unconfined() -> str | None:
    """Why this system cannot confine a process, or None if it can."""
    try:
        py_landlock.get_abi_version()
    except (py_landlock.LandlockError, OSError) as error:
        return str(error)
    return None


def run(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    limits: Limits,
    *,
    readable: Iterable[str | Path] | None = None,
    stopped: Callable[[], bool] = lambda: False,
) -> Exit:
    """Run the program at the path `command[0]`, with no input. Raises OSError if it cannot be started.

    Given `readable`, it is confined: it can write only in `folder`, and read only there, in those paths and in the
    system's. It has no TCP, and cannot signal other processes.
    """
    orders = {
        "memory": limits.memory_mb and int(limits.memory_mb * 2**20),
        # The clock here ends a run. This limit is a backstop, should both this process and the warden be killed.
        "cpu_seconds": math.ceil(limits.timeout * (os.cpu_count() or 1)) + 1,
        "readable": None if readable is None else list(map(str, readable)),
        "libraries": str(Path(py_landlock.__file__).parents[1]),
    }
    warden = subprocess.Popen(
        [sys.executable, "-I", "-S", _WARDEN, json.dumps(orders), *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        bufsize=0,
        cwd=folder,
        env=environment,
        start_new_session=True,
    )
    family = _Family(warden.pid)
    with warden:
        try:
            output, exceeded = _watch(warden, family, limits, stopped)
        finally:
            _stop(warden)
            family.kill()
        assert warden.stderr
        if (complaint := warden.stderr.read().decode(errors="replace").strip()) and warden.wait():
            raise OSError(f"{command[0]} could not be started: {complaint.splitlines()[-1]}")
    return Exit(warden.returncode, redact(output.decode(errors="replace")), exceeded)


class _Family:
    """The warden's descendants, seen from outside. A kernel limit holds for each alone, and not on macOS."""

    def __init__(self, pid: int) -> None:
        self._warden = psutil.Process(pid)
        self._seen: set[psutil.Process] = set()

    def memory(self) -> int:
        total = 0
        with suppress(psutil.Error):
            for process in self._warden.children(recursive=True):
                self._seen.add(process)
                with suppress(psutil.Error):
                    total += process.memory_info().rss
        return total

    def kill(self) -> None:
        for process in self._seen:
            with suppress(psutil.Error):  # psutil refuses to signal an id that has passed to another process.
                process.kill()


def _watch(
    warden: subprocess.Popen[bytes], family: _Family, limits: Limits, stopped: Callable[[], bool]
) -> tuple[bytearray, str | None]:
    assert warden.stdout
    output = bytearray()
    deadline, next_look = time.monotonic() + limits.timeout, time.monotonic() + _POLL_SECONDS
    with selectors.DefaultSelector() as selector:
        selector.register(warden.stdout, selectors.EVENT_READ)
        while True:
            # Both are noted first, so that what was printed until then is still read.
            has_ended, is_late = warden.poll() is not None, time.monotonic() >= deadline
            if selector.select(_POLL_SECONDS):
                if not (chunk := warden.stdout.read(2**16)):
                    return output, None
                output += chunk
            elif has_ended:
                return output, None
            if limits.max_output is None:
                del output[:-_KEPT_BYTES]
            elif len(output) > limits.max_output:
                return output, f"more than {limits.max_output:,} bytes of output"
            if time.monotonic() >= next_look:
                if stopped():
                    return output, "no result before the run was stopped"
                if family.memory() > (limits.memory_mb or math.inf) * 2**20:
                    return output, f"more than {limits.memory_mb} MB of memory in use"
                next_look = time.monotonic() + _POLL_SECONDS
            if is_late:
                return output, f"no result within {limits.timeout:g} s"


def _stop(warden: subprocess.Popen[bytes]) -> None:
    assert warden.stdin
    with suppress(BrokenPipeError):
        warden.stdin.write(b"!")
    with suppress(subprocess.TimeoutExpired):
        warden.wait(_GRACE_SECONDS)
    warden.kill()
