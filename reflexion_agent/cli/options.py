"""Options that several commands share."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from reflexion_agent.readers.text_files import read_text

STRATEGY, MAX_TRIALS, MAX_STEPS = "reflect", 5, 6

ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        help="The model to use: a LiteLLM id, 'local', or 'local:' and a GGUF file. The default is REFLEXION_MODEL, "
        "then Gemini if GEMINI_API_KEY is set, then the embedded model.",
    ),
]
AgentFactory = Annotated[
    str | None,
    typer.Option(
        "--agent",
        metavar="MODULE:FACTORY",
        help="Use your own agent. FACTORY is a function in MODULE that returns a ReflexionAgent or a Reflexion. "
        "MODULE is imported from the working directory.",
    ),
]
ApiBase = Annotated[
    str | None, typer.Option("--api-base", help="The URL of the server for --model. Other models do not use it.")
]
Seed = Annotated[int | None, typer.Option("--seed", help="Makes sampling repeatable, where the model takes a seed.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
Limit = Annotated[int, typer.Option("--limit", min=1, max=1_000_000_000, help="Show at most this many.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show every step.")]
CriteriaFile = Annotated[Path | None, typer.Option("--criteria-file", help="Read criteria from this text file.")]
StoreFile = Annotated[
    Path | None,
    typer.Option(
        "--store",
        help="The SQLite file of runs and lessons. The default is store.db in REFLEXION_DATA_DIR, or else in your user "
        "data folder.",
    ),
]
Search = Annotated[bool, typer.Option("--search", help="Let the agent search the web.")]
MaxTrials = Annotated[int | None, typer.Option(min=1, help=f"The most trials for a task. Default: {MAX_TRIALS}.")]
MaxSteps = Annotated[int | None, typer.Option(min=1, help=f"The most steps in each trial. Default: {MAX_STEPS}.")]
Agree = Annotated[int | None, typer.Option(min=2, help="Pass only once this many trials give the same answer.")]
EscalateTo = Annotated[
    str | None, typer.Option(metavar="MODEL", help="A stronger model, to use after a failure or a disagreement.")
]
EscalateAfter = Annotated[
    int | None, typer.Option(min=1, help="How many trials must fail before --escalate-to is used. Default: 1.")
]
Lessons = Annotated[bool, typer.Option("--lessons", help="Use and keep lessons across tasks.")]
Concurrency = Annotated[
    int, typer.Option(min=1, help="How many tasks run at a time. The embedded model takes one for each of its slots.")
]
BudgetTokens = Annotated[int | None, typer.Option(min=1, help="Stop after this many tokens, over all tasks.")]
BudgetCalls = Annotated[int | None, typer.Option(min=1, help="Stop after this many model calls, over all tasks.")]
BudgetSeconds = Annotated[float | None, typer.Option(help="Stop after this many seconds, over all tasks.")]
BudgetDollars = Annotated[float | None, typer.Option(help="Stop after this many dollars, over all tasks.")]
RequestsPerMinute = Annotated[float | None, typer.Option(help="The most requests a minute, for all workers together.")]
Cluster = Annotated[str | None, typer.Option(help="Run on Dask: a scheduler's address, or 'local'.")]


def _rate(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter(f"it takes a share from 0 to 1, such as 0.9 for 90%, and not {value:g}.")
    return value


FailUnder = Annotated[
    float | None,
    typer.Option(metavar="RATE", callback=_rate, help="Exit with status 1 if a smaller share passes, such as 0.9."),
]


def gate(passed: int, total: int, fail_under: float | None) -> None:
    """Exit with status 1 if too few passed. `total` counts all that were planned, finished or not."""
    if fail_under is not None and (not total or passed / total < fail_under):
        print(f"{passed:,} of {total:,} passed, which is under the --fail-under of {fail_under:g}.", file=sys.stderr)
        raise typer.Exit(1)


def store_path(given: Path | None) -> Path:
    """The store that was named, else the user's own."""
    folder = os.environ.get("REFLEXION_DATA_DIR", "").strip() or user_data_path("reflexion-agent", appauthor=False)
    return (given or Path(folder, "store.db")).expanduser().absolute()


def existing_store(given: Path | None) -> Path:
    """The same, for a command that only reads or deletes, and so should make no file."""
    path = store_path(given)
    if not path.exists():
        raise ValueError(f"There is no store at {path}. `reflexion run` makes one; --store names another.")
    return path


def nothing_stored_yet(given: Path | None) -> bool:
    return given is None and not store_path(given).exists()


def gather_criteria(given: list[str] | None, file: Path | None) -> list[str]:
    """The criteria from the command line, then those in the file."""
    criteria = list(given or ())
    if file is not None:
        if not (text := read_text(file)).strip():
            raise ValueError(f"{file} is empty. Write one criterion a line.")
        criteria.append(text)
    if not all(text.strip() for text in criteria):
        raise ValueError("One of the criteria is empty.")
    return criteria


def goes_to_subcommand(context: typer.Context) -> bool:
    """For a group that lists when it is called bare. Options before a subcommand are refused, not ignored."""
    if context.invoked_subcommand is None:
        return False
    if any(context.params[option.name or ""] != option.default for option in context.command.params):
        raise ValueError(f"Put the options after `{context.invoked_subcommand}`.")
    return True
