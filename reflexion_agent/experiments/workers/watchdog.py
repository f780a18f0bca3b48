"""Ends a worker, and all that it started, once standard input closes: when its parent says so, or is killed.

This is a process of its own because a worker that is stuck in compiled code can run none of its threads. It is run by
path, as `python watchdog.py PID FOLDER`, and so stays small by importing nothing of the package.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress

import psutil


def main(pid: int, folder: str) -> None:
    with suppress(psutil.Error):
        worker = psutil.Process(pid)
        sys.stdin.read()
        for process in [worker, *worker.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()
    # The children of a worker that crashed are its children no longer, but they are still in its group.
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2])
