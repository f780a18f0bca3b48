"""A few worker processes with threads, in which a run that hangs or crashes harms no other."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from reflexion_agent.experiments.workers.jobs import Ask, Report
from reflexion_agent.experiments.workers.process import WorkerGone, WorkerProcess
from reflexion_agent.models.local.cores import usable_cores

MOST_PROCESSES = 4
RUNS_WORTH_A_PROCESS = 8
SOLITARY_PROCESSES = 2
IDLE_SECONDS = 30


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


@dataclass(eq=False)
class _Host:
    process: WorkerProcess = field(default_factory=WorkerProcess)
    runs: int = 0
    retired: bool = False
    """A thread cannot be killed. A process with one that hangs takes no new run, and ends with the last it has."""
    idle_timer: threading.Timer | None = None


class _Processes:
    def __init__(self, size: int, *, threads: int) -> None:
        self._size, self._is_solitary = size, threads == 1
        self._places = threading.Semaphore(size * threads)
        self._hosts: list[_Host] = []
        self._lock = threading.RLock()
        self._closed = False

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report | None:
        """None if the run was cut short, and may not be to blame."""
        with self._places, self._host() as host:
            if host is None:
                return None
            try:
                report = self._run_on(host, job, time_limit, ask)
            except ChildProcessError:
                if not self._closed:
                    raise
                return None
            return None if self._closed and report and report.ending == "crashed" else report

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for host in list(self._hosts):
                self._end(host)

    def _run_on(self, host: _Host, job: bytes, time_limit: float, ask: Ask) -> Report | None:
        with suppress(WorkerGone):
            if report := host.process.run(job, time_limit, ask):
                return report
            host.retired = True
            if self._is_solitary or host.process.responds():
                return Report("timed_out", f"The run was stopped at its time limit of {time_limit:g} s.")
        status = self._end(host)
        return Report("crashed", f"Its process ended with exit status {status}.") if self._is_solitary else None

    @contextmanager
    def _host(self) -> Iterator[_Host | None]:
        with self._lock:
            host = None if self._closed else self._least_busy()
            if host:
                host.runs += 1
                _stop_timer(host)
        try:
            yield host
        finally:
            if host:
                self._release(host)

    def _least_busy(self) -> _Host:
        usable = [host for host in self._hosts if not host.retired and host.process.is_alive]
        if len(usable) < self._size and all(host.runs for host in usable):
            self._hosts.append(_Host())
            return self._hosts[-1]
        return min(usable, key=lambda host: host.runs)

    def _release(self, host: _Host) -> None:
        with self._lock:
            host.runs -= 1
            if host.retired:
                self._end_if_idle(host)
            elif not host.runs:
                host.idle_timer = threading.Timer(IDLE_SECONDS, self._end_if_idle, [host])
                host.idle_timer.daemon = True
                host.idle_timer.start()

    def _end_if_idle(self, host: _Host) -> None:
        with self._lock:
            if not host.runs:
                self._end(host)

    def _end(self, host: _Host) -> int:
        with self._lock:
            host.retired = True
            _stop_timer(host)
            self._hosts = [other for other in self._hosts if other is not host]
            return host.process.end()


def _stop_timer(host: _Host) -> None:
    if host.idle_timer:
        host.idle_timer.cancel()
