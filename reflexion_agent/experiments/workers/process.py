"""The parent's handle on one worker process."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path

from reflexion_agent.experiments.workers.jobs import Ask, Report, TrackerCall

SETUP_SECONDS = 300
PING_SECONDS = 3


class WorkerGone(Exception):
    """The process ended in the middle of a run."""


class WorkerProcess:
    """Started afresh, not forked, and without `multiprocessing`'s import of the main script, which notebooks lack."""

    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="reflexion-"))
        self._address = rf"\\.\pipe\{folder.name}" if sys.platform == "win32" else str(folder / "socket")
        self._has_started = False
        self._worker = _python("-m", "reflexion_agent.experiments.workers.server", self._address)
        self._watchdog = _python(str(Path(__file__).with_name("watchdog.py")), str(self._worker.pid), str(folder))
        with suppress(OSError):
            _close_input(self._worker, b"watched\n")

    @property
    def is_alive(self) -> bool:
        return self._worker.poll() is None

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report | None:
        """The run's report, or None at its time limit. Building the agent and waiting for `ask` do not count."""
        with self._connect() as connection:
            _send(connection, job)
            if not connection.poll(max(time_limit, SETUP_SECONDS)):
                return None
            deadline = time.monotonic() + time_limit
            while not isinstance(message := _receive(connection), Report):
                asked = time.monotonic()
                _send(connection, pickle.dumps(ask(message)))
                deadline += time.monotonic() - asked
                if not connection.poll(max(deadline - time.monotonic(), 0)):
                    return None
            return message

    def responds(self) -> bool:
        """Whether the process can still run a thread. One that is stuck in compiled code holds up all the others."""
        with suppress(WorkerGone), self._connect() as connection:
            _send(connection, b"")
            return connection.poll(PING_SECONDS) and bool(_receive(connection))
        return False

    def end(self) -> int:
        """Kill the process, if it still lives, and give its exit status."""
        _close_input(self._watchdog)
        self._watchdog.wait()
        self._worker.kill()
        return self._worker.wait()

    def _connect(self) -> Connection:
        while self.is_alive:
            try:
                connection = Client(self._address)
            except (FileNotFoundError, ConnectionError):
                time.sleep(0.02)
            else:
                self._has_started = True
                return connection
        if self._has_started:
            raise WorkerGone
        raise ChildProcessError(f"A worker process could not start (exit status {self._worker.returncode}).")


def _python(*arguments: str) -> "subprocess.Popen[bytes]":
    """A process that can import what this one can, and that Ctrl-C does not reach."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(folder).absolute()) for folder in sys.path)}
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=subprocess.PIPE,
        env=environment,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _close_input(process: "subprocess.Popen[bytes]", last_words: bytes = b"") -> None:
    assert process.stdin is not None
    if last_words:
        process.stdin.write(last_words)
    process.stdin.close()


def _send(connection: Connection, data: bytes) -> None:
    # A failure shows at the next read, where it cannot be mistaken for an OSError of the coordinator's own.
    with suppress(OSError):
        connection.send_bytes(data)


def _receive(connection: Connection) -> Report | TrackerCall:
    try:
        message: Report | TrackerCall = connection.recv()
    except (EOFError, OSError):
        raise WorkerGone from None
    return message
