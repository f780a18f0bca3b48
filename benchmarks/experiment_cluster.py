"""Kills a worker of a two-worker Dask cluster on loopback, then the coordinator, resumes, and audits the results.

Only the workers are given a key. Run: python benchmarks/experiment_cluster.py
"""

import logging
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
from distributed import Client, LocalCluster
from experiment_rig import Provider, check_finished, dask_worker, serving, start_bench

from reflexion_agent.core.events import Event
from reflexion_agent.experiments.coordination.folder import FILE, ExperimentFolder
from reflexion_agent.store import RunStore
from reflexion_agent.testing import answer

TASKS, CONCURRENCY, REPLY_SECONDS = 40, 4, 0.3
TRIALS = {"single": ["failure"], "retry": ["failure", "failure"], "reflect": ["failure", "success"]}
CALLS_A_TASK = 4
"""The shared first attempt, two second attempts and a reflection."""


def reply(request: str) -> str:
    if "You review" in request:
        return "Be courteous."
    return answer("please" if "Be courteous." in request else "now")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline, f"waited in vain until {what}"
        time.sleep(0.1)


def are_gone(processes: list[psutil.Process]) -> bool:
    try:
        return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)
    except psutil.NoSuchProcess:
        return False


def stored(folder: Path) -> dict[str, list[Event]]:
    with closing(RunStore(folder / "out" / FILE)) as store:
        return {run.run_id: store.events(run.run_id) for run in store.runs(limit=None)}


def audit(folder: Path, provider: Provider, snapshots: list[dict[str, list[Event]]]) -> None:
    runs = stored(folder)
    for snapshot in snapshots:
        assert all(runs[run_id][: len(events)] == events for run_id, events in snapshot.items()), "an event was lost"
    with closing(ExperimentFolder(folder / "out")) as results:
        outcomes = [results.outcome(run_id) for run_id in runs]
        counted = results.spent()[0].calls
    assert len({(each.task_id, each.arm) for each in outcomes}) == len(outcomes) == TASKS * len(TRIALS)
    for outcome in outcomes:
        assert outcome.ending == "finished" and [trial.status for trial in outcome.trials] == TRIALS[outcome.arm]
        assert all(trial.usage["actor"].calls == 1 and trial.hidden is not None for trial in outcome.trials)
    again = sum(count - CALLS_A_TASK for count in Counter(call.parcel for call in provider.calls).values())
    assert again <= 2 * CONCURRENCY, "more was bought again than was under way at the two kills"
    assert counted >= len(provider.calls), "the budget missed a call"
    print(f"{len(outcomes)} runs of {TASKS * len(TRIALS)}, each once, and every event stored before a kill is there.")
    print(f"The provider answered {len(provider.calls)} calls, {again} of them again; the budget counted {counted}.")


def main() -> None:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider = stack.enter_context(serving(reply, REPLY_SECONDS))
        cluster = stack.enter_context(LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"))
        logging.disable(logging.ERROR)  # The scheduler logs each broken connection.
        victim, survivor = (stack.enter_context(dask_worker(cluster.scheduler_address, threads=2)) for _ in range(2))
        client = stack.enter_context(Client(cluster))
        client.wait_for_workers(2)

        def start() -> subprocess.Popen:
            options = ["--trials", "2", "--concurrency", str(CONCURRENCY), "--cluster", cluster.scheduler_address]
            bench = start_bench(folder, TASKS, provider, *options, key=False)
            stack.callback(bench.kill)
            return bench

        bench = start()
        wait_until(lambda: len(provider.calls) >= TASKS and all(client.processing().values()), "both workers work")
        snapshots, orphans = [stored(folder)], victim.children(recursive=True)
        victim.kill()
        print(f"Killed a worker after {len(provider.calls)} calls.")
        wait_until(lambda: are_gone(orphans), "the killed worker's processes end")

        wait_until(lambda: len(provider.calls) >= 2.5 * TASKS, "the other worker carries on")
        orphans = survivor.children(recursive=True)
        bench.kill()
        assert bench.wait() != 0, "the experiment ended before it could be killed"
        print(f"Killed the coordinator after {len(provider.calls)} calls.")
        snapshots.append(stored(folder))

        check_finished(start(), folder)
        audit(folder, provider, snapshots)
        wait_until(lambda: are_gone(orphans) and not survivor.children(), "no process is left")
        print("No process was left behind.")


if __name__ == "__main__":
    main()
