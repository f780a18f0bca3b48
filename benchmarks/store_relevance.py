"""How often is a task given a lesson from another kind of task?

    python benchmarks/store_relevance.py hotpotqa.jsonl humaneval.jsonl ifeval.jsonl

Each file is one kind of task, with a `prompt` or a `question` on each line. Every other task of one file leaves a
lesson. The rest of that file, and all of the other files, then ask for lessons.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

from reflexion_agent.store import LessonStore, lesson_tables
from reflexion_agent.support.database import Database


def tasks_in(path: Path) -> list[str]:
    records = map(json.loads, path.read_text(encoding="utf-8").splitlines())
    return [record.get("prompt") or record["question"] for record in records]


def store_of(path: Path, tasks: list[str]) -> LessonStore:
    with Database(path, "lessons", lesson_tables.MIGRATIONS).write() as connection:
        for number, task in enumerate(tasks):
            lesson = lesson_tables.add_lesson(connection, f"Check it{'.' * number}", 2)
            lesson_tables.add_source(connection, lesson, lesson_tables.task_text(task), str(number))
    return LessonStore(path)


def given(store: LessonStore, tasks: list[str]) -> str:
    return f"{sum(bool(store.recall(task)) for task in tasks)} of {len(tasks)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    kinds = {file.stem: tasks_in(file) for file in parser.parse_args().files}
    print("| lessons from | same kind, given any | other kinds, given any |\n|---|---|---|")
    with TemporaryDirectory() as folder:
        for name, tasks in kinds.items():
            store = store_of(Path(folder, f"{name}.db"), tasks[::2])
            others = [task for other in kinds if other != name for task in kinds[other]]
            print(f"| {len(tasks[::2])} of {name} | {given(store, tasks[1::2])} | {given(store, others)} |")


if __name__ == "__main__":
    main()
