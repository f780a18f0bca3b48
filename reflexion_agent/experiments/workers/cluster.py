"""The same runs on Dask distributed.

Dask places each run and, if its worker dies, places it again. A Dask task only relays: the run itself is in a `Pool` on
that worker's machine, which can stop it at its time limit, as Dask cannot. Requests travel by Dask's queues.
"""

# mypy: disable-error-code="no-untyped-call"

import logging
import pickle
import signal
import threading
import uuid
from contextlib import ExitStack, closing, suppress
from typing import Any

from distributed import Client, KilledWorker, LocalCluster, Queue, get_client, get_worker

from reflexion_agent.experiments.workers.jobs import Ask, Report, TrackerCall
from reflexion_agent.experiments.workers.pool import Pool

logger = logging.getLogger(__name__)

LOCAL_WORKERS = 2
FIRST_WORKER_SECONDS = 900
REPLY_SECONDS = 20
"""After this long without a reply, a worker gives the run up. Its processes end once they are idle."""

_pools: dict[tuple[str, str], Pool] = {}
_pools_lock = threading.Lock()


class Cluster:
    def __init__(self, address: str, concurrency: int) -> None:
        self._name = f"reflexion-{uuid.uuid4().hex}"
        self._concurrency = concurrency
        self._closed = False
        with ExitStack() as stack:
            target = stack.enter_context(_local_cluster(concurrency)) if address == "local" else address
            self._client = Client(target, set_as_default=False)
            stack.callback(self._client.close)
            self._wait_for_a_worker(address)
            if address == "local":
                self._client.run(_leave_ctrl_c_to_the_coordinator)
            self._stack = stack.pop_all()

    def run(self, job: bytes, time_limit: float, ask: Ask) -> Report:
        try:
            return self._run(job, time_limit, ask)
        except KilledWorker:
            return Report("outage", "Every worker that took this run was lost.")
        except _CoordinatorSilent:
            return Report("outage", "The worker lost touch with the coordinator.")
        except Exception as error:
            if self._closed:
                return Report("stopped")
            if isinstance(error, OSError):
                raise
            raise OSError(
                f"The cluster failed ({type(error).__name__}: {error}). Check that the scheduler is up and that every "
                "worker has this version of reflexion-agent, then run the same command again to go on."
            ) from error

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            with self._stack, suppress(OSError, RuntimeError):
                self._client.run(_close_pool, self._name, on_error="ignore")

    def _wait_for_a_worker(self, address: str) -> None:
        if self._client.nthreads():
            return
        logger.warning("Waiting for a worker at %s. If it starts none by itself, run `dask worker`.", address)
        try:  # An adaptive cluster starts workers only once a task is waiting.
            self._client.submit(int, pure=False).result(timeout=FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise OSError(f"The cluster at {address} has no workers. Start one with `dask worker`.") from None

    def _run(self, job: bytes, time_limit: float, ask: Ask) -> Report:
        key = f"reflexion-run-{uuid.uuid4().hex}"
        with closing(Queue(key, self._client)) as requests, ExitStack() as stack:
            future = self._client.submit(_relay, self._name, self._concurrency, key, job, time_limit, key=key)
            future.add_done_callback(lambda _: _put_end(requests))
            replies: Any = None
            while message := requests.get():
                sender, request = pickle.loads(message)
                if request is None:  # A worker has taken the run up. If another had it, that one is heard no more.
                    replies = stack.enter_context(closing(Queue(sender, self._client)))
                elif sender == replies.name:
                    replies.put(pickle.dumps(ask(request)))
            report: Report = future.result()
            return report


def _local_cluster(concurrency: int) -> LocalCluster:
    return LocalCluster(
        n_workers=min(LOCAL_WORKERS, concurrency),
        threads_per_worker=concurrency,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.CRITICAL,
    )


def _leave_ctrl_c_to_the_coordinator() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


class _CoordinatorSilent(Exception):
    pass


def _put_end(requests: Queue) -> None:
    with suppress(Exception):  # The client has closed, which ends the wait as well.
        requests.put(b"")


def _relay(experiment: str, concurrency: int, queue: str, job: bytes, time_limit: float) -> Report:
    client, worker, sender = get_client(), get_worker(), f"{queue}-{uuid.uuid4().hex}"
    with _pools_lock:
        pool = _pools.setdefault((experiment, worker.id), Pool(min(concurrency, worker.state.nthreads)))
    with closing(Queue(queue, client)) as requests, closing(Queue(sender, client)) as replies:

        def ask(request: TrackerCall) -> Any:
            requests.put(pickle.dumps((sender, request)))
            try:
                return pickle.loads(replies.get(timeout=REPLY_SECONDS))
            except TimeoutError:
                # Only this run is given up: Dask repeats a run that has ended if its worker dies with the result.
                raise _CoordinatorSilent from None

        requests.put(pickle.dumps((sender, None)))
        return pool.run(job, time_limit, ask)


def _close_pool(experiment: str, dask_worker: Any) -> None:
    if pool := _pools.pop((experiment, dask_worker.id), None):
        pool.close()
