"""Each command, in a new process. Its time includes the start of Python and the imports."""

from pathlib import Path

from benchmarks.speed import inputs
from benchmarks.speed.from_python import stored_lessons
from benchmarks.speed.measuring import Feature, Work, reflexion

AGENT = ("--agent", "benchmarks.speed.inputs:agent_for_a_task")
STORE = ("--store", "runs.db")


def run(size: int) -> Work:
    return reflexion("run", inputs.essay(size), *AGENT)


def criteria(size: int) -> Work:
    Path("answer.md").write_text(inputs.essay(500 * size))
    return reflexion("criteria", *inputs.rules(size), "--answer-file", "answer.md")


def listing(size: int) -> Work:
    inputs.stored_runs(size)
    return reflexion("runs", "list", "--limit", size, *STORE)


def show(size: int) -> Work:
    inputs.stored_run(size)
    return reflexion("runs", "show", "long", *STORE)


def export(size: int) -> Work:
    inputs.stored_run(size)
    return reflexion("runs", "export", "long", *STORE)


def report_on_one(size: int) -> Work:
    inputs.stored_run(size)
    return reflexion("report", "long", *STORE)


def report_on_all(size: int) -> Work:
    inputs.stored_runs(size)
    return reflexion("report", "--limit", size, *STORE)


def lessons(size: int) -> Work:
    return reflexion("lessons", "search", stored_lessons(size), "--store", "lessons.db")


def batch(size: int) -> Work:
    return reflexion("batch", inputs.task_file(size), *AGENT, "--out", "answers.csv")


def bench(size: int) -> Work:
    return reflexion("bench", inputs.task_file(size), *AGENT, "--arms", "retry,reflect", "--out", "results")


FEATURES = [
    Feature("`run --agent`", run, 2_000, "characters of task"),
    Feature("`criteria`", criteria, 10, "criteria"),
    Feature("`runs list`", listing, 20, "runs"),
    Feature("`runs show`", show, 5, "trials"),
    Feature("`runs export`", export, 5, "trials"),
    Feature("`report ID`", report_on_one, 5, "trials"),
    Feature("`report`", report_on_all, 20, "runs"),
    Feature("`lessons search`", lessons, 300, "lessons"),
    Feature("`batch`", batch, 20, "rows"),
    Feature("`bench`", bench, 10, "tasks"),
]
