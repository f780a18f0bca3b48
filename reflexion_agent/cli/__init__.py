"""The `reflexion` command. Exit status: 0 passed, 1 did not pass, 2 bad input, 3 model failure."""

import gc
import importlib
import sys
import traceback
from collections.abc import Callable, Container
from typing import NoReturn

import typer

from reflexion_agent.core.errors import MissingExtraError, ModelError
from reflexion_agent.core.text import printable
from reflexion_agent.support.database import StoreError
from reflexion_agent.support.env_files import load_env_for_a_command
from reflexion_agent.support.redaction import redact

# Each is the module of that name, which holds either a function of that name or a group called `app`.
COMMANDS = {
    "run": "Try a task until the answer meets the criteria.",
    "batch": "Run a task for each row of a table, and write the answers.",
    "criteria": "Show which criteria code can check, and which need a judge model.",
    "judge-check": "Measure how often a judge model is wrong on labelled answers.",
    "bench": "Compare strategies with plain retry on a set of tasks.",
    "report": "Show what failed in stored runs and why, and write it as a page.",
    "runs": "List, show, resume, reopen, export and delete stored runs.",
    "lessons": "List, search and delete the advice that runs have saved for later tasks.",
    "workspace": "Restore files that a run changed or rolled back.",
}


def application(wanted: Container[str] = COMMANDS) -> typer.Typer:
    """The commands that are not wanted are only listed, since importing one takes far longer than showing help."""
    # Typer's own tracebacks print local variables, and a key may be among them.
    app = typer.Typer(
        help="An agent that checks its answer, reflects on what went wrong, and tries again.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(load_env_for_a_command)
    for name, summary in COMMANDS.items():
        command = _load(name.replace("-", "_")) if name in wanted else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, short_help=summary)(command)
    return app


def _load(name: str) -> Callable[..., object]:
    members = vars(importlib.import_module(f"{__name__}.{name}"))
    command: Callable[..., object] = members.get("app") or members[name]
    return command


def main(args: list[str] | None = None) -> None:
    words = [word for word in (sys.argv[1:] if args is None else args) if not word.startswith("-")]
    try:
        app = application(wanted=words[:1])
        if args is None:  # The process is ours, and what it has imported need never be searched for garbage.
            gc.freeze()
        app(args, prog_name="reflexion")
    except ModelError as error:
        _fail(error, status=3)
    except (ValueError, OSError, MissingExtraError, StoreError) as error:
        _fail(error, status=2)
    except Exception:  # Python's own report would print any key that the error quotes.
        print(printable(redact(traceback.format_exc())), end="", file=sys.stderr)
        sys.exit(1)


def _fail(error: Exception, *, status: int) -> NoReturn:
    print(f"Error: {printable(redact(str(error)))}", file=sys.stderr)
    sys.exit(status)
