"""`reflexion lessons`: list, search and forget lessons."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.padding import Padding

from reflexion_agent.cli import options
from reflexion_agent.core.text import cut
from reflexion_agent.report.terminal import plain
from reflexion_agent.store import Lesson, LessonStore

_RUNS_SHOWN = 3

Examples = Annotated[bool, typer.Option("--examples", help="Show saved examples of solved tasks, not lessons.")]

app = typer.Typer(
    help="List, search and delete the advice that runs have saved for later tasks.", rich_markup_mode=None
)


@app.command("list")
def list_lessons(
    store: options.StoreFile = None,
    limit: options.Limit = 20,
    as_json: options.AsJson = False,
    examples: Examples = False,
) -> None:
    """List the newest lessons.

    Each lesson shows how many runs were given it, how many of those runs passed, and how many it helped to pass in
    fewer trials. A lesson that seldom helps is retired, and is no longer given to runs.
    """
    found = [] if options.nothing_stored_yet(store) else _open(store).lessons(limit, examples=examples)
    _show(found, store, as_json, examples)


@app.callback(invoke_without_command=True)
def list_by_default(
    context: typer.Context,
    store: options.StoreFile = None,
    limit: options.Limit = 20,
    as_json: options.AsJson = False,
    examples: Examples = False,
) -> None:
    if not options.goes_to_subcommand(context):
        list_lessons(store, limit, as_json, examples)


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(help="The words to look for.")],
    as_task: Annotated[
        bool,
        typer.Option("--task", help="Treat the words as a task, and show the lessons that its run would be given."),
    ] = False,
    store: options.StoreFile = None,
    limit: options.Limit = 20,
    as_json: options.AsJson = False,
    examples: Examples = False,
) -> None:
    """Find the lessons whose text or task contains all of the words."""
    found: list[Lesson] = []
    if not options.nothing_stored_yet(store):
        lessons, query = _open(store), " ".join(words)
        found = (
            lessons.relevant(query, examples=examples) if as_task else lessons.search(query, limit, examples=examples)
        )
    _show(found[:limit], store, as_json, examples)


@app.command()
def forget(
    ids: Annotated[list[int], typer.Argument(help="The ids that `reflexion lessons list` shows.")],
    store: options.StoreFile = None,
) -> None:
    """Delete lessons or examples, and the record of how they were used."""
    _open(store).forget(*ids)
    print(f"Forgot {', '.join(map(str, ids))}.")


def _open(store: Path | None) -> LessonStore:
    return LessonStore(options.existing_store(store), max_examples=1)


def _show(lessons: list[Lesson], store: Path | None, as_json: bool, examples: bool) -> None:
    if as_json:
        print(json.dumps([asdict(lesson) for lesson in lessons], indent=2))
        return
    console, kind = Console(), "Example" if examples else "Lesson"
    for lesson in lessons:
        record = f"given {lesson.given}, passed {lesson.passed}, helped {lesson.helped}"
        console.print(plain(f"{kind} {lesson.id} ({record}{', retired' if lesson.retired else ''})", "bold"))
        console.print(Padding.indent(plain(lesson.text), 2))
        console.print(Padding.indent(plain(_origin(lesson), "dim"), 2), "")
    if not lessons:
        console.print(plain(f"No {kind.lower()}s found in {options.store_path(store)}."), soft_wrap=True)


def _origin(lesson: Lesson) -> str:
    others = len(lesson.runs) - _RUNS_SHOWN
    runs = ", ".join(lesson.runs[:_RUNS_SHOWN]) + (f" and {others} more" if others > 0 else "")
    return f"From {runs}. First learned on the task: {cut(' '.join(lesson.task.split()), 200)}"
