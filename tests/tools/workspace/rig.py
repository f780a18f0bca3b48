"""Drives the workspace's hook as the loop does."""

import os
import shlex
import stat
import subprocess
from contextlib import contextmanager

from reflexion_agent import Reflexion
from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.events import AttemptFinished, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.tools.workspace import Workspace


class Run:
    def __init__(self, folder, run_id="job", task="Mend it."):
        self.folder = folder
        self.state = Progress([RunStarted(run_id=run_id, task=task)])

    @contextmanager
    def live(self):
        self.hook = Workspace(self.folder)
        with self.hook.during_run(self.state):
            yield self

    def trial(self, work=lambda: None, score=0.0, fresh=True, judge=lambda: None):
        number = len(self.state.trials) + 1
        self.hook.before_attempt(number, fresh)
        work()
        attempt = self.hook.after_attempt(number, Attempt("done"))
        self.state.record(AttemptFinished(number, attempt))
        self.hook.before_verdict(number)
        judge()
        self.state.record(judged := VerdictGiven(number, (Verdict(score == 1, score=score),)))
        self.hook.on_event(judged)
        return attempt


def loop(folder, *works, check=lambda answer: answer == "last", **options):
    """A run with one trial for each function. The last one answers "last", and the others their number."""
    trials = iter(enumerate(works, 1))

    def act(task, guidance):
        number, work = next(trials)
        work()
        return "last" if number == len(works) else number

    options = {"strategy": "retry", "max_trials": len(works)} | options
    return Reflexion(act, evaluators=[check], workspace=folder, **options)


def command_in(text):
    """The arguments of the `reflexion` command that ends the text."""
    return shlex.split(text.rpartition(": reflexion ")[2])


def nothing():
    pass


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def contents(folder):
    """Everything about a folder but its times."""
    found = {}
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        data = os.fspath(path.readlink()) if stat.S_ISLNK(mode) else stat.S_ISREG(mode) and path.read_bytes()
        found[str(path.relative_to(folder))] = (stat.filemode(mode), data)
    return found


def texts(folder):
    return {name: data.decode() for name, (mode, data) in contents(folder).items() if mode.startswith("-")}


def git(folder, *args):
    identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
    return subprocess.run(["git", *identity, *args], cwd=folder, check=True, capture_output=True, text=True).stdout


def commit(folder, *forced):
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "add", "--force", "--", *forced)
    git(folder, "commit", "-m", "Start")
