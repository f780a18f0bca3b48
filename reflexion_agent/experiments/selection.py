"""Which tasks an experiment runs."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from reflexion_agent.arguments import PathLike, whole_number
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.experiments.tasks import Task, TaskSet


def select_tasks(source: PathLike | TaskSet | Iterable[Task], start: int, limit: int | None) -> TaskSet:
    """At most `limit` tasks, after skipping the first `start`."""
    whole_number("start", start, least=0)
    if limit is not None:
        whole_number("limit", limit, least=1)
    task_set = _as_task_set(source)
    if start >= len(task_set.tasks):
        raise ValueError(f"There is nothing to run: there are {len(task_set.tasks):,} tasks, and start is {start:,}.")
    return replace(task_set, tasks=task_set.tasks[start:][:limit])


def _as_task_set(source: PathLike | TaskSet | Iterable[Task]) -> TaskSet:
    if isinstance(source, TaskSet):
        return source
    if isinstance(source, str | os.PathLike):
        return load_tasks(source if isinstance(source, str) else Path(source))
    tasks = tuple(source)
    for task in tasks:
        if not (isinstance(task, Task) and isinstance(task.id, str) and isinstance(task.criteria, tuple | list)):
            raise TypeError(f"Each task must be like Task('an id', 'the task', ('a criterion',)), not {task!r:.200}.")
    return TaskSet("tasks", tasks)
