"""Which tasks an experiment runs."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from reflexion_agent.arguments import PathLike, whole_number
from reflexion_agent.experiments.task_files import load_tasks
from reflexion_agent.experiments.tasks import Task, TaskSet


def select_tasks(
    source: PathLike | TaskSet | Iterable[Task], start: int, limit: int | None, only: str = "", skip: str = ""
) -> TaskSet:
    """At most `limit` tasks, after the first `start`, of those whose ids match `only` and do not match `skip`.

    Each of those is shell-style patterns, joined by commas.
    """
    whole_number("start", start, least=0)
    if limit is not None:
        whole_number("limit", limit, least=1)
    task_set = _as_task_set(source)
    wanted, unwanted = _matching(only, task_set), _matching(skip, task_set)
    part = tuple(task for task in task_set.tasks if (task.id in wanted or not wanted) and task.id not in unwanted)
    if start >= len(part):
        raise ValueError(f"There is nothing to run: there are {len(part):,} tasks, and start is {start:,}.")
    return replace(task_set, tasks=part[start:][:limit])


def _matching(patterns: str, task_set: TaskSet) -> set[str]:
    """A pattern that matches nothing is refused, since a slip would let tuning tasks into a test."""
    ids = [task.id for task in task_set.tasks]
    matching = set()
    for pattern in filter(None, map(str.strip, patterns.split(","))):
        if not (found := [each for each in ids if fnmatchcase(each, pattern)]):
            raise ValueError(f"No task's id matches {pattern!r}. They are like {', '.join(ids[:3])}; * is any text.")
        matching.update(found)
    return matching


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
