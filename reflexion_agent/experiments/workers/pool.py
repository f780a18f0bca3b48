"""A few worker processes with threads, in which a run that hangs or crashes harms no other.

loky and pebble give each run a process, of about 300 MB, and none can share an embedded model. They, and Dask's local
cluster, also leave a frozen worker and its children running when their parent is killed.
"""

import math
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Client, Connection
from pathlib import Path

from reflexion_agent.experiments.workers.jobs import Ask, Report, TrackerCall
from reflexion_agent.small.cores import usable_cores

MOST_PROCESSES = 4
RUNS_WORTH_A_PROCESS = 8
SOLITARY_PROCESSES = 2
IDLE_SECONDS = 30
SETUP_SECONDS = 300
PING_SECONDS = 3


class Pool:
    """When a process dies or freezes, nobody knows which of its runs did it. So each goes on from its last event in a
    process of its own, and only one that fails there is blamed."""

    def __init__(self, concurrency: int) -> None:
        size = min(math.ceil(concurrency / RUNS_WORTH_A_PROCESS), usable_cores(), MOST_PROCESSES)
        self._shared = _Processes(size, threads=math.ceil(concurrency / size))
        self._solitary = _Processes(SOLITARY_PROCESSES, threads=1) if concurrency > 1 else self._shared

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report:
        return self._shared.run(job, time_limit, ask) or self._solitary.run(job, time_limit, ask) or Report("stopped")

    def close(self) -> None:
        self._solitary.close()
        self._shared.close()


class _Processes:
    def __init__(self, size: int, *, threads: int) -> None:
        self._size, self._is_solitary = size, threads == 1
        self._places = threading.Semaphore(size * threads)
        self._workers: set[_Worker] = set()
        self._lock = threading.RLock()
        self._closed = False

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report | None:
        """None if the run was cut short, and may not be to blame."""
        with self._places:
            with self._lock:
                if self._closed:
                    return None
                worker = self._least_busy()
                worker.runs += 1
                worker.stop_timer()
            try:
                return self._run_on(worker, job, time_limit, ask)
            finally:
                self._release(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in list(self._workers):
                self._end(worker)

    def _run_on(self, worker: "_Worker", job: bytes, time_limit: float, ask: Ask) -> Report | None:
        with suppress(_WorkerGone):
            if report := worker.run(job, time_limit, ask):
                return report
            worker.retired = True
            if self._is_solitary or worker.responds():
                return Report("timed_out", f"The run was stopped at its time limit of {time_limit:g} s.")
        status = self._end(worker)
        if self._closed:
            return None
        if not worker.has_started:
            raise ChildProcessError(f"A worker process could not start (exit status {status}).")
        return Report("crashed", f"Its process ended with exit status {status}.") if self._is_solitary else None

    def _least_busy(self) -> "_Worker":
        usable = [worker for worker in self._workers if not worker.retired and worker.is_alive]
        if len(usable) < self._size and all(worker.runs for worker in usable):
            usable.append(_Worker())
            self._workers.add(usable[-1])
        return min(usable, key=lambda worker: worker.runs)

    def _release(self, worker: "_Worker") -> None:
        with self._lock:
            worker.runs -= 1
            if worker.retired:
                self._end_if_idle(worker)
            elif not worker.runs:  # On a cluster, nobody closes the pool of a coordinator that was killed.
                worker.idle_timer = threading.Timer(IDLE_SECONDS, self._end_if_idle, [worker])
                worker.idle_timer.daemon = True
                worker.idle_timer.start()

    def _end_if_idle(self, worker: "_Worker") -> None:
        with self._lock:
            if not worker.runs:
                self._end(worker)

    def _end(self, worker: "_Worker") -> int:
        with self._lock:
            self._workers.discard(worker)
            return worker.end()


class _WorkerGone(Exception):
    """The process ended in the middle of a run."""


class _Worker:
    """Started afresh, not forked, and without `multiprocessing`'s import of the main script, which notebooks lack."""

    def __init__(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="reflexion-"))
        self._address = rf"\\.\pipe\{folder.name}" if sys.platform == "win32" else str(folder / "socket")
        self.runs = 0
        self.has_started = False
        self.retired = False
        """A thread cannot be killed. A process with one that hangs takes no new run, and ends with the last it has."""
        self.idle_timer: threading.Timer | None = None
        self._process = _python("-m", "reflexion_agent.experiments.workers.server", self._address)
        self._watchdog = _python(str(Path(__file__).with_name("watchdog.py")), str(self._process.pid), str(folder))
        with suppress(OSError):
            _close_input(self._process, b"watched\n")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report | None:
        """The run's report, or None at its time limit. Building the agent and waiting for `ask` do not count."""
        with self._connect() as connection:
            _send(connection, job)
            if not _is_heard_from(connection, max(time_limit, SETUP_SECONDS)):
                return None
            deadline = time.monotonic() + time_limit
            while not isinstance(message := _receive(connection), Report):
                asked = time.monotonic()
                _send(connection, pickle.dumps(ask(message)))
                deadline += time.monotonic() - asked
                if not _is_heard_from(connection, deadline - time.monotonic()):
                    return None
            return message

    def responds(self) -> bool:
        """Whether the process can still run a thread. One that is stuck in compiled code holds up all the others."""
        with suppress(_WorkerGone), self._connect() as connection:
            _send(connection, b"")
            return connection.poll(PING_SECONDS) and bool(_receive(connection))
        return False

    def stop_timer(self) -> None:
        if self.idle_timer:
            self.idle_timer.cancel()

    def end(self) -> int:
        """Kill the process, if it still lives, and give its exit status."""
        self.retired = True
        self.stop_timer()
        _close_input(self._watchdog)
        self._watchdog.wait()
        self._process.kill()
        return self._process.wait()

    def _connect(self) -> Connection:
        while self.is_alive:
            try:
                connection = Client(self._address)
            except (FileNotFoundError, ConnectionError):
                time.sleep(0.02)
            else:
                self.has_started = True
                return connection
        raise _WorkerGone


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


def _is_heard_from(connection: Connection, seconds: float) -> bool:
    return connection.poll(max(seconds, 0))


def _receive(connection: Connection) -> Report | TrackerCall:
    try:
        message: Report | TrackerCall = connection.recv()
    except (EOFError, OSError):
        raise _WorkerGone from None
    return message
