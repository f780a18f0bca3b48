"""A script that runs one command under limits, then kills whatever the command left behind.

    python warden.py ORDERS_AS_JSON COMMAND...

It stops the command as soon as its own input is written to or closed, so also when its parent dies. Being a process
of its own, it can fork and set limits, which a parent with threads cannot safely do. The command's output and errors
both go to standard output, so standard error holds only what kept it from starting.
"""

import ctypes
import json
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 256 * 2**20
PR_SET_CHILD_SUBREAPER = 36
# Not all of /usr, /opt or /proc: applications keep their keys in the first two, and processes in the last.
SYSTEM = (
    *("bin", "sbin", "lib*", "etc", "sys", "nix/store", "gnu/store", "home/linuxbrew"),
    *("usr/*bin", "usr/lib*", "usr/share", "usr/local/*bin", "usr/local/lib*", "usr/local/share"),
    *("proc/self", "proc/*info", "proc/stat", "proc/sys"),
)
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


def main(orders_as_json: str, *command: str) -> int:
    orders = json.loads(orders_as_json)
    if sys.platform == "linux":
        # Orphans now become this process's children, even those that have left the command's session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        if orders["readable"] is not None:
            confine(orders["readable"], orders["libraries"])
        become(command, orders["memory"], orders["cpu_seconds"])
    threading.Thread(target=stop_on_request, args=(child,), daemon=True).start()
    _, status = os.waitpid(child, 0)
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    kill_orphans()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def become(command: tuple[str, ...], memory: int | None, cpu_seconds: int) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    # An ignored or blocked signal stays so in the command, and Python ignores SIGPIPE.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    limits = {
        resource.RLIMIT_DATA: memory,
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    sys.stderr = os.fdopen(os.dup(2), "w")  # For an error from execv. The command does not inherit it.
    os.dup2(1, 2)
    for kind, limit in limits.items():
        if limit is not None:
            with suppress(ValueError, OverflowError, OSError):  # The system has a lower limit, or lacks this kind.
                resource.setrlimit(kind, (limit, limit))
    os.execv(command[0], command)


def confine(readable: list[str], libraries: str) -> None:
    sys.path.append(libraries)
    from py_landlock import AccessFs, Landlock

    system = [str(path) for pattern in SYSTEM for path in Path("/").glob(pattern)]
    rules = Landlock(strict=False)  # An older kernel enforces the part that it knows.
    rules.add_path_rule("/", access=AccessFs.READ_DIR)
    rules.add_path_rule(*filter(os.path.exists, [*system, *readable]), access=AccessFs.READ_FILE | AccessFs.EXECUTE)
    rules.add_path_rule(*filter(os.path.exists, DEVICES), access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    # multiprocessing keeps its locks in /dev/shm.
    rules.add_path_rule(*filter(os.path.exists, [".", "/dev/shm"]), access=~(AccessFs.MAKE_CHAR | AccessFs.MAKE_BLOCK))
    rules.apply()


def stop_on_request(child: int) -> None:
    os.read(0, 1)
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)


def kill_orphans() -> None:
    """Each orphan that dies hands its own children over, so go on until there is none to wait for."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                for orphan in children():
                    with suppress(OSError):
                        os.kill(orphan, signal.SIGKILL)


def children() -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                found.append(int(process.name))
    return found


if __name__ == "__main__":
    os._exit(main(*sys.argv[1:]))
