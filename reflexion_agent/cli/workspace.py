"""`reflexion workspace`: list, restore and forget the snapshots of a folder."""

import json
import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from reflexion_agent.cli import options
from reflexion_agent.core.text import cut, printable
from reflexion_agent.support.caches import is_cache
from reflexion_agent.tools.workspace.entries import in_short, is_folder
from reflexion_agent.tools.workspace.history import History, Snapshot, check_folder
from reflexion_agent.tools.workspace.timeline import Timeline

app = typer.Typer(help="Restore files that a run changed or rolled back.", no_args_is_help=True, rich_markup_mode=None)

Folder = Annotated[Path, typer.Option("--folder", help="The folder that was the run's workspace.")]


@app.command("list")
def list_snapshots(folder: Folder = Path(), limit: options.Limit = 20, as_json: options.AsJson = False) -> None:
    """List the newest snapshots of a folder.

    A trial's snapshot shows the paths that the trial changed. Any other snapshot shows the paths that differ from the
    start of its run.
    """
    history = History(folder)
    rows = [_row(snapshot) for snapshot in history.snapshots()[-limit:]]
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    for row in rows:
        print(printable("{number:>4}  {time}  {run_id}  {what:<8}  ".format_map(row)), end="")
        print(printable(cut(", ".join(row["changed"]), 200)))
    if not rows:
        print(printable(f"No snapshots of {history.root}. --folder names another folder."))


@app.command()
def restore(
    number: Annotated[int, typer.Argument(help="The snapshot's number, from `reflexion workspace list`.")],
    paths: Annotated[list[str] | None, typer.Argument(help="Restore only these paths, relative to the folder.")] = None,
    folder: Folder = Path(),
) -> None:
    """Restore a snapshot, or apply a trial's changes.

    The folder's current files are saved as a new snapshot first, so you can undo this command.
    """
    history = History(folder)
    snapshot = next((snapshot for snapshot in history.snapshots() if snapshot.number == number), None)
    if snapshot is None:
        raise ValueError(
            f"{history.root} has no snapshot {number}. `reflexion workspace list` shows its snapshots, "
            "and --folder names another folder."
        )
    history.root.mkdir(parents=True, exist_ok=True)
    check_folder(history.root)
    only = [os.path.relpath(history.root / path, history.root) for path in paths or ()]
    with history.locked():
        before = Timeline.load(history, snapshot.start).restore(snapshot, [] if "." in only else only)
    print(
        f"Restored. What was there is snapshot {before.number}."
        if before
        else "The files already match that snapshot, so nothing was changed."
    )


@app.command()
def forget(
    folder: Folder = Path(), yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False
) -> None:
    """Delete all snapshots of a folder, to free disk space.

    The runs that used the folder can then no longer be resumed or reopened.
    """
    history = History(folder)
    if not history.home.exists():
        raise ValueError(f"There are no snapshots of {history.root}.")
    if yes or typer.confirm(printable(f"Delete every snapshot of {history.root}?"), abort=True):
        history.forget()
        print(printable(f"Forgot the snapshots of {history.root}."))


def _row(snapshot: Snapshot) -> dict[str, Any]:
    own = snapshot.changes if snapshot.undo is None else snapshot.undo
    paths = [path for path in own if not (is_folder(own[path]) or is_folder(snapshot.changes.get(path)))]
    return {
        "number": snapshot.number,
        "time": datetime.fromtimestamp(snapshot.time).isoformat(" ", "seconds"),
        "run_id": snapshot.run_id,
        "what": f"trial {snapshot.trial}" if snapshot.trial else snapshot.kind,
        "changed": in_short(path for path in paths if not is_cache(path)),
    }
