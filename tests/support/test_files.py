import signal

import pytest

from reflexion_agent.cli import main
from reflexion_agent.store import RunStore
from reflexion_agent.support.files import write_whole
from tests.store.helpers import exit_status, fork, needs_fork, run_events

pytestmark = needs_fork


def on_a_full_disk(*args):
    """The command's exit status, in a process whose files cannot grow past 40 kB."""

    def run():
        import resource

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))
        with pytest.raises(SystemExit, match="2"):
            main([str(arg) for arg in args])

    return exit_status(fork(run))


def test_a_full_disk_leaves_the_old_page_and_no_half_of_an_export(tmp_path):
    store, out = RunStore(tmp_path / "runs.db"), tmp_path / "out"
    store.save(run_events("a", notes=["Think. " * 200] * 60))
    out.mkdir()
    (page := out / "page.html").write_text("The old page.")
    assert on_a_full_disk("report", "a", "--store", store.path, "--out", page) == 0
    assert on_a_full_disk("runs", "export", "a", "--store", store.path, "--output", out / "a.json") == 0
    assert (list(out.iterdir()), page.read_text()) == ([page], "The old page.")


def test_a_link_and_the_files_permissions_stay(tmp_path):
    (page := tmp_path / "page.html").touch(0o600)
    (link := tmp_path / "link.html").symlink_to(page)
    write_whole(link, "é\n")
    assert (link.is_symlink(), page.read_bytes(), page.stat().st_mode & 0o777) == (True, "é\n".encode(), 0o600)
