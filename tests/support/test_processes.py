import os
import select
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from reflexion_agent.support.processes import Limits, run
from tests.support.clock import time_runs_out_when_stuck

LEAVE_A_DAEMON = """
import os, time
ready, tell = os.pipe()
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    print(os.getpid(), flush=True)
    os.write(tell, b"!")
    time.sleep(600)
    os._exit(0)
os.read(ready, 1)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's subreapers and memory limit")


def python(source, folder, max_output=10_000):
    return run([sys.executable, "-S", "-c", source], folder, {}, Limits(300, memory_mb=100, max_output=max_output))


@linux_only
@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("", "an early exit with status 0"),
        ("open('stuck', 'w')\nwhile True: pass", "no result within 300 s"),
        ("while True: print('x' * 100)", "more than 10,000 bytes of output"),
        ("os.killpg(0, 9)", "a crash (SIGKILL)"),
    ],
)
def test_nothing_outlives_a_run_however_it_ends(tmp_path, monkeypatch, ending, cause):
    time_runs_out_when_stuck(monkeypatch, tmp_path)
    ended = python(LEAVE_A_DAEMON + ending, tmp_path)
    assert ended.cause == cause
    assert len(ended.output) < 100_000
    assert not psutil.pid_exists(int(ended.output.split()[0]))


@linux_only
def test_a_memory_hog_is_refused_its_memory(tmp_path):
    assert "MemoryError" in python("bytearray(200 * 2**20)", tmp_path).output


def test_memory_is_counted_over_all_children(tmp_path):
    ended = python("import os, time; os.fork(); os.fork(); held = b'x' * 30 * 2**20; time.sleep(600)", tmp_path)
    assert ended.exceeded == "more than 100 MB of memory in use"


def test_the_command_dies_with_the_process_that_ran_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    program = """
from reflexion_agent.support.processes import Limits, run
run(["/bin/sh", "-c", "exec > pipe; echo started; exec /bin/sleep 600"], ".", {}, Limits(600))
"""
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path) as parent, (tmp_path / "pipe").open() as pipe:
        assert pipe.readline() == "started\n"
        parent.kill()
        assert select.select([pipe], [], [], 300)[0]
        assert pipe.read() == ""


def test_the_child_has_no_input_and_none_of_the_parents_signal_settings(tmp_path):
    assert python("import sys; print(repr(sys.stdin.read()))", tmp_path).output == "''\n"
    handler, mask = (
        signal.signal(signal.SIGHUP, signal.SIG_IGN),
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM}),
    )
    try:
        for name in ("PIPE", "HUP", "TERM"):
            assert run(["/bin/sh", "-c", f"kill -{name} $$"], tmp_path, {}, Limits(300)).cause == f"a crash (SIG{name})"
    finally:
        signal.signal(signal.SIGHUP, handler)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def test_without_a_limit_on_output_only_its_end_is_kept(tmp_path):
    ended = python("print('x' * 5_000_000, 'end')", tmp_path, max_output=None)
    assert (ended.status, ended.output[-6:]) == (0, "x end\n")
    assert len(ended.output) < 1_000_000


def test_runs_in_threads_do_not_disturb_each_other(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: python(f"print({n})", tmp_path).output, range(4))) == [
            "0\n",
            "1\n",
            "2\n",
            "3\n",
        ]
