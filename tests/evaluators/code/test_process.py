import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from reflexion_agent.evaluators.code import warden
from reflexion_agent.evaluators.code.process import Limits, run

LEAVE_A_DAEMON = """
import os, time
ready, tell = os.pipe()
if not os.fork():
    os.setsid()
    if os.fork():
        os._exit(0)
    print(os.getpid(), flush=True)
    os.write(tell, b"!")
    time.sleep(30)
    os._exit(0)
os.read(ready, 1)
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on Linux's subreapers and memory limit")


def python(source, folder, timeout=20, memory_mb=100):
    return run([sys.executable, "-S", "-c", source], folder, Limits(timeout, memory_mb, max_output=10_000))


@linux_only
@pytest.mark.parametrize(
    ("ending", "timeout", "cause"),
    [
        ("", 20, "an early exit with status 0"),
        ("while True: pass", 1, "no result within 1 s"),
        ("while True: print('x' * 100)", 20, "more than 10,000 bytes of output"),
        ("os.killpg(0, 9)", 20, "a crash (SIGKILL)"),
    ],
)
def test_nothing_outlives_a_run_however_it_ends(tmp_path, ending, timeout, cause):
    ended = python(LEAVE_A_DAEMON + ending, tmp_path, timeout)
    assert ended.cause == cause
    assert len(ended.output) < 100_000
    assert not psutil.pid_exists(int(ended.output.split()[0]))


@linux_only
def test_a_memory_hog_is_refused_its_memory(tmp_path):
    assert "MemoryError" in python("bytearray(200 * 2**20)", tmp_path).output


def test_memory_is_counted_over_all_children(tmp_path):
    ended = python("import os, time; os.fork(); os.fork(); held = b'x' * 30 * 2**20; time.sleep(30)", tmp_path)
    assert ended.exceeded == "more than 100 MB of memory in use"


def test_the_command_dies_with_its_wardens_parent(tmp_path):
    sleeper = [sys.executable, "-c", "import os, time; print(os.getpid(), flush=True); time.sleep(30)"]
    command = [sys.executable, "-I", warden.__file__, str(2**30), "30", *sleeper]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        process.stdin.close()
        assert process.wait(20) == 137
    assert not psutil.pid_exists(pid)


def test_the_child_gets_no_secrets_no_input_and_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    source = "import json, os, sys; print(json.dumps([dict(os.environ), os.getcwd(), sys.stdin.read()]))"
    environment, folder, given = json.loads(python(source, tmp_path).output)
    assert "hunter2" not in environment.values()
    assert (environment["HOME"], folder, given) == (str(tmp_path), str(tmp_path), "")


def test_runs_in_threads_do_not_disturb_each_other(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: python(f"print({n})", tmp_path).output, range(4))) == [
            "0\n",
            "1\n",
            "2\n",
            "3\n",
        ]
