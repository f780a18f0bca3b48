"""Batches on real worker processes. benchmarks/batch_scale.py kills a worker of a real cluster."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from reflexion_agent.experiments.coordination.resources import Resources
from tests.experiments import rig
from tests.mock_provider import KEY, MockProvider


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_a_kill_loses_no_answer_and_repeats_no_effect(shop_with_workers, ending):
    shop = shop_with_workers
    shop.edit("ReflexionAgent([]", "ReflexionAgent([mail]")
    shop.before_replying(
        'if Path("calls").read_text().split().count(name) == 1: return code(f"mail({name!r})")',
        'while name == "b" and Path("hold").exists(): time.sleep(0.02)',
    )
    shop.table("name", *"abc")
    Path("hold").touch()
    command = [sys.executable, "-m", "reflexion_agent", *shop.arguments("--concurrency", "1")]
    with subprocess.Popen(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}) as batch:
        try:
            rig.wait_until(lambda: shop.calls.count("b") == 2)
            workers = psutil.Process(batch.pid).children()
            if ending == "SIGKILL":
                shop.table("name", "b", name="b.csv")
                assert "Another batch is running" in shop.reflexion(*shop.arguments(file="b.csv", out="c.csv"))[2]
            batch.send_signal(getattr(signal, ending))
            assert batch.wait() == {"SIGKILL": -9, "SIGINT": 130}[ending]
        finally:
            batch.kill()
    rig.wait_until(lambda: all(map(rig.is_gone, workers)))
    if ending == "SIGINT":
        assert shop.column("success") == ["true", "false", "false"]
    Path("hold").unlink()
    shop.run()

    assert "a" not in shop.calls
    assert (shop.log("mails"), shop.column("success")) == (["a", "b", "c"], ["true"] * 3)


def test_a_row_that_ends_its_process_harms_no_other(shop_with_workers):
    shop = shop_with_workers
    shop.before_replying('if name == "b": os._exit(7)')
    shop.table("name", *"abc")
    shop.run("--concurrency", 1)

    assert shop.column("success") == ["true", "false", "true"]
    assert "exit status 7" in shop.column("error")[1]


def test_the_embedded_model_is_loaded_in_one_process(shop_with_workers, monkeypatch):
    shop, workers, started = shop_with_workers, Resources.workers, []
    monkeypatch.setattr(Resources, "workers", lambda resources: started.append(resources) or workers(resources))
    shop.edit("def make():", "class Embedded(ScriptedModel):\n    embedded, slots = True, 2\n\n\ndef make():")
    shop.edit("[], ScriptedModel", "[], Embedded")
    shop.before_replying('note("processes", str(os.getpid()))')
    shop.table("name", *"abcdef")
    shop.run("--concurrency", 32)

    assert (len(set(shop.log("processes"))), started[-1].concurrency) == (1, 2)


def test_the_commands_own_agent_needs_no_extra(shop, monkeypatch):
    for extra in ("cloudpickle", "scipy", "matplotlib", "distributed"):
        monkeypatch.setitem(sys.modules, extra, None)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    shop.table("name", "mug", "pot")
    with MockProvider("<code>final_answer('A fine mug')</code>") as provider:
        command = ["batch", "in.csv", "--task", "Describe {name}.", "--criteria", "Mentions {name}", "--max-trials", 1]
        command += ["--api-base", provider.url, "--model"]
        assert shop.reflexion(*command, "openai/gpt-4.1-mini")[0] == 0
        rows = shop.rows("in.answers.csv")
        assert [(row["success"], row["tokens"]) for row in rows] == [("true", "18"), ("false", "18")]
        assert rows[0]["cost_usd"].startswith("0.0000")
        assert shop.reflexion(*command, "openai/gpt-4.1-mini")[0] == 0
        assert shop.reflexion(*command, "openai/gpt-4.1")[0] == 0
        assert [request.body["model"] for request in provider.requests] == ["gpt-4.1-mini"] * 2 + ["gpt-4.1"] * 2
        assert shop.reflexion("runs", "reopen", rows[1]["run_id"], "--more-trials", 1)[0] == 1
    assert "needs the extra 'cluster'" in shop.run("--cluster", "local", status=2)


def test_a_cluster_runs_the_same_batch(shop_with_workers):
    shop, distributed = shop_with_workers, pytest.importorskip("distributed")
    shop.table("name", "mug", "pot")
    loopback = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as cluster:
        shop.run("--cluster", cluster.scheduler_address)
    assert (shop.calls, shop.column("success")) == (["mug", "pot"], ["true"] * 2)

    assert "2 of 2 rows were replayed" in shop.run()
