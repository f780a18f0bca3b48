"""A Dask cluster in this process. benchmarks/experiment_cluster.py kills a worker and the coordinator of a real one."""

import pytest

from reflexion_agent.experiments import run_experiment
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

distributed = pytest.importorskip("distributed")


@pytest.mark.usefixtures("no_report")
def test_a_cluster_gives_the_same_outcomes_and_keeps_to_the_budget(tmp_path, request):
    def run(folder, **options):
        return run_experiment(rig.tasks(2, expected="please"), rig.learner, tmp_path / folder, trials=2, **options)

    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, processes=False, **loopback) as cluster:
        result = run("cluster", cluster=cluster.scheduler_address, budget={"calls": 7})
    assert (result.spent.calls, bool(result.stopped)) == (7, True)

    request.getfixturevalue("in_this_process")
    assert run("cluster").outcomes == run("here").outcomes
    assert len(rig.calls()) == 1 + 8
