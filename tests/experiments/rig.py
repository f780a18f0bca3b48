"""What the runner's tests share. Workers import this module, so its functions can be sent to them."""

import os
import re
import time
from pathlib import Path

import psutil
import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.experiments import Task
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.workers.jobs import Report
from reflexion_agent.experiments.workers.run import run_job
from reflexion_agent.testing import ScriptedModel, answer

REFLECTION = "Next time, say it politely."
MODELS = []


class Refusal(Exception):
    """A provider's error that asks for no wait before the next try."""

    def __init__(self, status_code, message="No."):
        super().__init__(message)
        self.status_code, self.headers = status_code, {"retry-after": "0"}


class InThisProcess:
    def run(self, job, time_limit, ask):
        return run_job(job, ask)

    def close(self):
        pass


@pytest.fixture
def no_report(monkeypatch):
    """Leaves out the charts, which take longer than the rest. Gives the settings that each report would show."""
    shown = []

    def summarise(outcomes, *, settings):
        shown.append(settings)
        return type("Summary", (), {"conclusion": f"{len(outcomes)} outcomes."})

    monkeypatch.setattr("reflexion_agent.experiments.analysis.summary.summarise", summarise)
    monkeypatch.setattr("reflexion_agent.experiments.reporting.files.write_experiment", lambda *arguments: None)
    monkeypatch.setattr("reflexion_agent.experiments.reporting.tables.headline", lambda summary: "")
    return shown


@pytest.fixture
def in_this_process(monkeypatch):
    """Runs without worker processes, so that `calls` sees every model."""
    MODELS.clear()
    monkeypatch.setattr(Resources, "workers", lambda resources: InThisProcess())


def model(*replies, **settings):
    MODELS.append(made := ScriptedModel(*replies, **settings))
    return made


def calls():
    """The prompt and the options of every call so far."""
    return [call for each in MODELS for call in zip(each.prompts, each.options, strict=True)]


def prompts():
    return [prompt for prompt, _ in calls()]


def is_actors(prompt):
    return not prompt.startswith("You review")


def polite(text):
    return "please" in str(text), "Mind your manners."


def learns_by_reflecting(prompt):
    if not is_actors(prompt):
        return REFLECTION
    return answer("please" if REFLECTION in prompt else "now")


def learner(task):
    return ReflexionAgent([], model(learns_by_reflecting), evaluators=[polite], prompt_style="compact")


def asks_once(ask):
    """A job that ends as the coordinator says."""
    return Report(ask(("anything",)))


def tasks(count, **fields):
    return [Task(f"n{number}", f"Ask for parcel {number}.", **fields) for number in range(1, count + 1)]


def by_arm(result):
    return {outcome.arm: outcome for outcome in result.outcomes}


def note_call(folder, label):
    with Path(folder, "calls").open("a") as log:
        log.write(f"{label} {os.getpid()}\n")


def noted_calls(folder):
    log = Path(folder, "calls")
    return re.findall(r"(\S+) (\d+)\n", log.read_text()) if log.exists() else []


def wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
