"""A Dask cluster in this process. benchmarks/experiment_cluster.py kills a worker and the coordinator of a real one."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from reflexion_agent.experiments import run_experiment
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.usefixtures("no_report")

LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}


def test_a_cluster_gives_the_same_outcomes_and_keeps_to_the_budget(tmp_path, request):
    def run(folder, **options):
        return run_experiment(rig.tasks(2, expected="please"), rig.learner, tmp_path / folder, trials=2, **options)

    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as cluster:
        result = run("cluster", cluster=cluster.scheduler_address, budget={"calls": 7})
    assert (result.spent.calls, bool(result.stopped)) == (7, True)

    request.getfixturevalue("in_this_process")
    assert run("cluster").outcomes == run("here").outcomes
    assert len(rig.calls()) == 1 + 8


def test_an_adaptive_cluster_with_no_workers_is_made_to_start_one(tmp_path):
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms", wait_count=10_000)
        result = run_experiment(rig.tasks(1), rig.learner, tmp_path, arms="reflect", cluster=cluster.scheduler_address)

    assert [outcome.stop_reason for outcome in result.outcomes] == ["passed"]


def test_a_worker_that_is_started_only_for_a_waiting_task_is_waited_for(tmp_path, caplog):
    with (
        distributed.LocalCluster(n_workers=0, threads_per_worker=1, **LOOPBACK) as cluster,
        ThreadPoolExecutor() as own,
    ):
        own.submit(lambda: rig.wait_until(lambda: cluster.scheduler.tasks) and cluster.scale(1))
        result = run_experiment(rig.tasks(1), rig.learner, tmp_path, arms="single", cluster=cluster.scheduler_address)

    assert result.remaining == 0
    assert "Waiting for a worker" in caplog.text


def test_a_cluster_that_never_has_a_worker_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("reflexion_agent.experiments.workers.cluster.FIRST_WORKER_SECONDS", 0.1)
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster, pytest.raises(OSError, match="has no workers"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path, cluster=cluster.scheduler_address)


def test_a_run_that_gets_no_reply_takes_no_other_with_it(monkeypatch):
    """Dask repeats a finished run whose worker died with its result, and nobody answers that one."""
    from reflexion_agent.experiments.workers import cluster

    asked, given_up, job = threading.Event(), threading.Event(), pickle.dumps(rig.asks_once)

    def reply_afterwards(request):
        asked.set()
        assert given_up.wait(300)
        return "finished"

    get = distributed.Queue.get

    def get_unless_unheard(queue, timeout=None):
        if str(queue.name).startswith("unheard"):
            raise TimeoutError
        return get(queue)

    monkeypatch.setattr(distributed.Queue, "get", get_unless_unheard)
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as dask,
        closing(cluster.Cluster(dask.scheduler_address, 2)) as workers,
        ThreadPoolExecutor() as own,
    ):
        heard = own.submit(workers.run, job, 300, reply_afterwards)
        assert asked.wait(300)
        unheard = workers._client.submit(cluster._relay, workers._name, 2, "unheard", job, 300)
        assert unheard.exception() is not None
        given_up.set()
        assert heard.result().ending == "finished"
