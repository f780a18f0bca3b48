"""How many threads the engine should run. One too many slows it several-fold, since its threads wait on each other."""

import os
from pathlib import Path

_CPU_QUOTA = Path("/sys/fs/cgroup/cpu.max")
_CPUS = Path("/sys/devices/system/cpu")


def usable_cores() -> int:
    """The physical cores that this process may run on, within its container's quota."""
    cores = _physical_cores()
    return max(1, min(cores, _quota() or cores))


def _physical_cores() -> int:
    if not hasattr(os, "sched_getaffinity"):
        import psutil

        return psutil.cpu_count(logical=False) or 1
    allowed = os.sched_getaffinity(0)
    try:
        return len({(_CPUS / f"cpu{cpu}/topology/thread_siblings_list").read_text() for cpu in allowed})
    except OSError:
        return len(allowed)


def _quota() -> int | None:
    try:
        allowance, period = _CPU_QUOTA.read_text().split()
        return max(1, int(allowance) // int(period))
    except (OSError, ValueError):  # No such file, or an allowance of "max".
        return None
