import os

import pytest

from reflexion_agent.small import cores


@pytest.mark.parametrize(
    ("allowed", "quota", "expected"),
    [({0, 1, 2, 3}, "max 100000", 2), ({0, 2}, "max 100000", 1), ({0, 1}, "50000 100000", 1), ({7, 8, 9}, "", 3)],
)
def test_threads_follow_affinity_physical_cores_and_quota(tmp_path, monkeypatch, allowed, quota, expected):
    for cpu, siblings in enumerate(["0,2", "1,3", "0,2", "1,3"]):
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology/thread_siblings_list").write_text(siblings)
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(cores, "_CPUS", tmp_path)
    monkeypatch.setattr(cores, "_CPU_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: allowed, raising=False)
    assert cores.usable_cores() == expected
