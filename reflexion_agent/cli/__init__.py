"""The `reflexion` command. Exit status: 0 passed, 1 did not pass, 2 bad input, 3 model failure."""

import sys
import traceback
from typing import NoReturn

import typer

from reflexion_agent.cli import bench, criteria, judge_check, lessons, report, run, runs, workspace
from reflexion_agent.core.errors import MissingExtraError, ModelError
from reflexion_agent.core.text import printable
from reflexion_agent.support.database import StoreError
from reflexion_agent.support.redaction import redact

# Typer's own tracebacks print local variables, and a key may be among them.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(run.run)
app.command()(criteria.criteria)
app.command()(judge_check.judge_check)
app.command()(bench.bench)
app.command()(report.report)
app.add_typer(runs.app, name="runs")
app.add_typer(lessons.app, name="lessons")
app.add_typer(workspace.app, name="workspace")


@app.callback()
def reflexion() -> None:
    """An agent that checks its answer, reflects on what went wrong, and tries again."""


def main(args: list[str] | None = None) -> None:
    try:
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
