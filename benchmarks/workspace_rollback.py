"""A rollback of 10 changed files, against `git status` on the same folder in the same state.

    python benchmarks/workspace_rollback.py [FILES...]

The folder is a committed repository of 1 KB files, 20 to a folder, with a .gitignore. Each round rewrites 6 files,
deletes 2 and adds 2. The rollback is timed from cold: it has to find the changes and save them before it undoes them.
"""

import logging
import os
import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from reflexion_agent.core.events import RunStarted
from reflexion_agent.core.state import Progress
from reflexion_agent.tools.workspace import Workspace

ROUNDS = 9
TARGET = 5


def git(folder, *args):
    settings = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com", "-c", "gc.auto=0")
    return subprocess.check_output(["git", *settings, *args], cwd=folder)


def timed(function, *args):
    start = time.perf_counter()
    function(*args)
    return time.perf_counter() - start


def make_repository(folder, count, dice):
    files = [folder / f"package{n // 1000}" / f"module{n // 20}" / f"file{n}.py" for n in range(count)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(dice.randbytes(512).hex())
    (folder / ".gitignore").write_text("*.log\nbuild/\n")
    time.sleep(1)  # Git reads again any file that is as new as its index, which would flatter us.
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(folder, *command)
    return files


def change(files, dice):
    chosen = dice.sample(files, 10)
    for file in [*chosen[:6], *(file.with_suffix(".new") for file in chosen[6:8])]:
        file.write_text(dice.randbytes(512).hex())
    for file in chosen[8:]:
        file.unlink()


def measure(count, folder):
    dice = random.Random(0)
    files = make_repository(folder, count, dice)
    workspace, rounds = Workspace(folder), []
    start = time.perf_counter()
    with workspace.during_run(Progress([RunStarted(run_id="benchmark", task="")])):
        first = time.perf_counter() - start
        for trial in range(1, ROUNDS + 1):
            change(files, dice)
            rounds.append((timed(git, folder, "status"), timed(workspace.before_attempt, trial, True)))
            time.sleep(1)
            assert git(folder, "status", "--porcelain") == b""
    status, rollback = map(median, zip(*rounds, strict=True))
    print(
        f"{count:,} files: rollback {rollback * 1000:.0f} ms, git status {status * 1000:.0f} ms, "
        f"{rollback / status:.1f} times (target: {TARGET}). First snapshot: {first:.1f} s."
    )
    return rollback / status


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    ratios = []
    for count in map(int, sys.argv[1:] or (10_000, 100_000)):
        with TemporaryDirectory() as scratch:
            os.environ["REFLEXION_DATA_DIR"] = f"{scratch}/data"
            ratios.append(measure(count, Path(scratch, "project")))
    sys.exit(max(ratios) > TARGET)
