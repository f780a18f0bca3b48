"""The files in an experiment's folder."""

import errno
import os
import stat
import sys
from pathlib import Path

import pytest

from reflexion_agent.experiments import run_experiment
from tests.experiments import rig
from tests.experiments.rig import in_this_process  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process")


def reports(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("experiment."))
    return {path: path.read_bytes() for path in files}


@pytest.mark.parametrize("opening", [b"{", b"# Does", b"<?xml", b"<!doctype"], ids=["json", "md", "chart", "page"])
def test_a_full_disk_leaves_the_old_report_and_no_draft(tmp_path, monkeypatch, opening):
    for _ in range(2):  # So that the report is that of a replay already.
        run_experiment(rig.tasks(1), rig.learner, tmp_path, arms="retry")
    before, write = reports(tmp_path), Path.write_bytes

    def fill_up(path, data):
        if not data.lower().startswith(opening.lower()):
            return write(path, data)
        write(path, data[:10])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(OSError, match="No space left"):
        run_experiment(rig.tasks(1), rig.learner, tmp_path, arms="retry")

    assert reports(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX permissions")
@pytest.mark.parametrize("exists", [False, True])
def test_the_stores_and_the_runs_pages_are_their_owners_alone(tmp_path, request, exists):
    mask = os.umask(0o022)
    request.addfinalizer(lambda: os.umask(mask))
    out, cache = tmp_path / "out", tmp_path / "replies.db"
    if exists:
        out.mkdir()

    run_experiment(rig.tasks(1), rig.learner, out, arms="reflect", lessons=True, cache=cache)

    private = [out / "experiment.db", out / "lessons" / "reflect-1.db", out / "runs", cache, *out.rglob("*.db-*")]
    assert [path for path in private if path.stat().st_mode & 0o077] == []
    assert stat.S_IMODE(out.stat().st_mode) == (0o755 if exists else 0o700)
