"""What is kept of one folder, under the data folder: numbered snapshots, which are only ever added to."""

import hashlib
import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_data_path

from reflexion_agent.tools.workspace.entries import Changes, changes_from_json
from reflexion_agent.tools.workspace.vault import Vault, require_git

Kind = Literal["start", "trial", "replaced"]


@dataclass(frozen=True)
class Snapshot:
    number: int
    kind: Kind
    run_id: str
    start: int
    """The number of its run's first snapshot. Unlike a run's id, that cannot recur."""
    base: str
    """Where the vault has the folder as the run found it, and the run's coverage."""
    changes: Changes = field(default_factory=dict)
    """How the whole folder differs from that."""
    trial: int = 0
    mark: str = ""
    """Tells its task, or its attempt, from that of another run with the same id."""
    time: float = field(default_factory=time.time)
    undo: Changes | None = None
    """For each path that a trial itself changed, what was there before. Without it, all the changes are the trial's."""


class History:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.root = Path(folder).expanduser().resolve()
        self.home = _all_histories() / hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        self.vault = Vault(self.home / "vault.git")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Sole use of the folder. Those above it are locked too, but shared, which keeps out a run on any of them."""
        import fcntl

        with ExitStack() as held:
            for folder in (self.root, *self.root.parents):
                try:
                    descriptor = os.open(folder, os.O_RDONLY)
                except PermissionError:
                    continue
                held.callback(os.close, descriptor)
                try:
                    fcntl.flock(descriptor, (fcntl.LOCK_EX if folder == self.root else fcntl.LOCK_SH) | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise ValueError(
                        f"Another run is working in {folder}. Let it end first, or give each run its own folder."
                    ) from None
                held.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # Closing is not enough after a fork.
            for private in (self.home.parent, self.home):
                private.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.home.chmod(0o700)
            self.vault.create()
            yield

    def snapshots(self) -> list[Snapshot]:
        """Oldest first."""
        found = (self.read(str(number)) for number in self._numbers())
        return [
            Snapshot(**data | {name: changes_from_json(data[name]) for name in ("changes", "undo") if data.get(name)})
            for data in found
        ]

    def restore_command(self, number: int, paths: Sequence[str] = ()) -> str:
        command = ["reflexion", "workspace", "restore", str(number), "--folder", str(self.root)]
        return shlex.join([*command, "--", *paths] if paths else command)

    def next_number(self) -> int:
        return max(self._numbers(), default=0) + 1

    def add(self, snapshot: Snapshot) -> Snapshot:
        self.write(str(snapshot.number), vars(snapshot))
        return snapshot

    def read(self, name: str) -> Any:
        """The record of that name, or None."""
        file = self.home / f"{name}.json"
        try:
            return json.loads(file.read_bytes())
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise ValueError(f"{file} is damaged. Delete it; the other snapshots do not need it.") from error

    def write(self, name: str, data: Any) -> None:
        draft = self.home / "draft"
        draft.write_text(json.dumps(data), encoding="ascii")
        draft.replace(self.home / f"{name}.json")

    def erase(self, name: str) -> None:
        (self.home / f"{name}.json").unlink(missing_ok=True)

    def forget(self) -> None:
        with ExitStack() as held:
            with suppress(FileNotFoundError):  # The folder may be long gone.
                held.enter_context(self.locked())
            shutil.rmtree(self.home)

    def _numbers(self) -> list[int]:
        return sorted(int(file.stem) for file in self.home.glob("*.json") if file.stem.isdecimal())


def check_folder(folder: str | os.PathLike[str]) -> Path:
    """The folder's full path. Raises ValueError if it cannot be a workspace."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise ValueError(f"workspace must be the path of a folder, not {folder!r}.")
    if os.name != "posix":
        raise ValueError("workspace= needs Linux, macOS or WSL.")
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise ValueError(f"The workspace {root} {'is not a folder' if root.exists() else 'does not exist'}.")
    if _all_histories().is_relative_to(root):
        raise ValueError(
            f"The workspace {root} holds {_all_histories()}, where its copies would be kept. "
            "Name a smaller folder, or set REFLEXION_DATA_DIR to one outside it."
        )
    require_git()
    return root


def _all_histories() -> Path:
    folder = os.environ.get("REFLEXION_DATA_DIR", "").strip() or user_data_path("reflexion-agent", appauthor=False)
    return Path(folder, "workspaces").expanduser().resolve()
