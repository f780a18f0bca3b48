"""A script that runs one command under limits, then kills whatever the command left behind.

    python warden.py MEMORY_BYTES CPU_SECONDS COMMAND...

It stops the command as soon as its own input is written to or closed, so also when its parent dies. Being a process
of its own, it can fork and set limits, which a parent with threads cannot safely do.
"""

import ctypes
import os
import resource
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path

MAX_FILE_BYTES = 256 * 2**20
PR_SET_CHILD_SUBREAPER = 36


def main(memory: str, cpu_seconds: str, *command: str) -> int:
    if sys.platform == "linux":
        # Orphans now become this process's children, even those that have left the command's session.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if child == 0:
        become(command, int(memory), int(cpu_seconds))
    threading.Thread(target=stop_on_request, args=(child,), daemon=True).start()
    _, status = os.waitpid(child, 0)
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    kill_orphans()
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def become(command: tuple[str, ...], memory: int, cpu_seconds: int) -> None:
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    limits = {
        resource.RLIMIT_DATA: memory,
        resource.RLIMIT_CPU: cpu_seconds,
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, limit in limits.items():
        with suppress(ValueError, OSError):  # The system has a lower limit already, or lacks this kind.
            resource.setrlimit(kind, (limit, limit))
    os.execv(command[0], command)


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
