"""Kills a stored run at seeded points and resumes it, each in a fork. Prints what each round left, as JSON."""

import json
import os
import random
import signal
import sys
import threading
from itertools import count
from pathlib import Path

from smolagents import tool

import reflexion_agent
from reflexion_agent import ReflexionAgent
from reflexion_agent.testing import ScriptedModel, code
from reflexion_agent.tools import deferred, files_only, once

# Where a kill can come between an effect, or a change to the folder, and its record. None of these polls, so the
# number of points does not depend on the machine's speed.
PACKAGE = Path(reflexion_agent.__file__).parent
PATTERNS = ("tools/ledger.py", "tools/release.py", "tools/workspace/*.py", "core/keeping.py", "store/journal.py")
WATCHED = {__file__, *(str(path) for pattern in PATTERNS for path in PACKAGE.glob(pattern))}


def run(home):
    folder = home / "folder"

    def log(line):
        with (home / "effects").open("a") as effects:
            effects.write(f"{line}\n")

    @tool
    def charge(amount: int) -> None:
        """Charge.

        Args:
            amount: How much.
        """
        log("charge")

    @tool
    def mail(text: str) -> None:
        """Mail.

        Args:
            text: What.
        """
        log(f"mail {text}")

    @tool
    def write(name: str) -> None:
        """Write.

        Args:
            name: Which file.
        """
        (folder / name).write_text(name)
        with (folder / "notes").open("a") as notes:
            notes.write(f" {name}")

    def reply(prompt):
        word = "right" if "Not right." in prompt else "wrong"
        if "# charging" not in prompt:
            return code(f"# charging\ncharge({len(word)})")
        return code(f"write({word!r})\nmail({word!r})\nfinal_answer({word!r})")

    tools, checks = [once(charge), deferred(mail), files_only(write)], [lambda text: (text == "right", "Not right.")]
    options = {"strategy": "feedback", "prompt_style": "compact", "verbosity_level": -1}
    agent = ReflexionAgent(
        tools, ScriptedModel(reply), evaluators=checks, store=home / "s", workspace=folder, **options
    )
    result = agent.run("Go.", run_id="r")
    (home / "result").write_text(json.dumps([result.output, result.stop_reason]))


def in_a_fork(home, kill_at=None):
    """Gives the exit status. The points are the calls and returns in the watched files."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    points = count()

    def pass_a_point(frame, event, _):
        if frame.f_code.co_filename not in WATCHED:
            return None
        frame.f_trace_lines = False
        if next(points) == kill_at:
            os.kill(os.getpid(), signal.SIGKILL)
        return pass_a_point

    sys.settrace(pass_a_point)
    threading.settrace(pass_a_point)
    run(home)
    (home / "points").write_text(str(next(points)))
    os._exit(0)


def new_home(root, name):
    (root / name / "folder").mkdir(parents=True)
    (root / name / "folder" / "notes").write_text("start")
    return root / name


if __name__ == "__main__":
    root, rounds = Path(sys.argv[1]), int(sys.argv[2])
    run(new_home(root, "first"))  # So that no fork has anything to import.
    in_a_fork(whole := new_home(root, "whole"))
    for point in random.Random(13).sample(range(int((whole / "points").read_text())), rounds):
        home = new_home(root, str(point))
        statuses = in_a_fork(home, point), in_a_fork(home)
        effects = (home / "effects").read_text().splitlines() if (home / "effects").exists() else []
        files = {path.name: path.read_text() for path in (home / "folder").iterdir()}
        print(json.dumps([point, statuses, effects, files, json.loads((home / "result").read_text())]), flush=True)
