import os
import sys
import traceback

import pytest

from reflexion_agent.core.attempts import Attempt, Step
from reflexion_agent.core.events import AttemptFinished, Note, ReflectionWritten, RunComplete, RunStarted, VerdictGiven
from reflexion_agent.core.state import Progress
from reflexion_agent.core.usage import Usage
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.support.redaction import remember

KEY = "sk-" + "a1B2c3D4" * 4
remember(KEY)

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


class BadKey(Exception):
    status_code = 401


def run_events(run_id, task="Add.", *, notes=(), ending="passed", lessons=()):
    """A failed trial for each note, then one that passes if the run does. With `ending=None` it is cut off."""
    events = [RunStarted(run_id, task, lessons=tuple(lessons))]
    for trial, note in enumerate([*notes, None] if ending == "passed" else notes, start=1):
        spent = {"actor": Usage(1, 100, 10)}
        events.append(AttemptFinished(trial, Attempt(f"answer {trial}", (Step("code"),)), usage=spent, seconds=0.5))
        events.append(VerdictGiven(trial, (Verdict(note is None, criterion="right"),)))
        if note is not None:
            events.append(ReflectionWritten(trial, Note(note)))
    return [*events, RunComplete(ending)] if ending else events


def teach(store, run_id, task, *notes, **kwargs):
    store.learn(Progress(run_events(run_id, task, notes=notes, **kwargs)))


def timeless(result):
    trials = [trial | {"duration": 0} for trial in result["metrics"]["trials"]]
    return result | {"metrics": result["metrics"] | {"trials": trials}}


def fork(work):
    """Runs `work` in a copy of this process, which has its imports done, and gives the copy's id."""
    if child := os.fork():
        return child
    try:
        work()
    except BaseException:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)
    os._exit(0)


def exit_status(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def bytes_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())
