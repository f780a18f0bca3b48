"""Files' bytes, in a bare git repository of our own. No setting, attribute or hook of the user's reaches it."""

import os
import re
import shutil
import stat
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from reflexion_agent.tools.workspace.entries import Entry, Tree, as_file

_BATCH = 1_000


class GitError(OSError):
    """A file could not be saved or fetched. The message has git's own words."""


class Vault:
    def __init__(self, path: Path) -> None:
        self._path = path

    def create(self) -> None:
        if not self._path.exists():
            with TemporaryDirectory(dir=self._path.parent) as scratch:  # So that a kill cannot leave half of one.
                self._git("init", "--quiet", "--bare", "--template=", GIT_DIR=f"{scratch}/vault")
                Path(scratch, "vault").rename(self._path)

    def add_files(self, paths: Sequence[str]) -> list[str]:
        """Saves the files, and gives their ids."""
        batches = [paths[start : start + _BATCH] for start in range(0, len(paths), _BATCH)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [blob for blobs in pool.map(self._add_batch, batches) for blob in blobs]

    def _add_batch(self, paths: Sequence[str]) -> list[str]:
        lines = "".join(f"{_quoted(path)}\n" for path in paths)
        return self._git("hash-object", "-w", "--no-filters", "--stdin-paths", given=lines).decode().split()

    def add(self, content: str | bytes) -> str:
        return self._git("hash-object", "-w", "--stdin", given=content).decode().strip()

    def read(self, blob: str) -> bytes:
        return self._git("cat-file", "blob", blob)

    def extends(self, start: Entry | None, whole: Entry | None) -> bool:
        """Whether both are files, and the second begins with all of the first."""
        if not (start and whole and stat.S_ISREG(start.mode) and stat.S_ISREG(whole.mode)):
            return False
        return self.read(whole.content).startswith(self.read(start.content))

    @contextmanager
    def copier(self) -> Iterator[Callable[[str, BinaryIO], None]]:
        """Gives a function that writes a saved file's bytes. One process serves all of its calls."""
        command, pipe = ["git", "cat-file", "--batch"], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self._environment(), process_group=0) as git:

            def copy(blob: str, file: BinaryIO) -> None:
                assert git.stdin and git.stdout
                os.write(git.stdin.fileno(), f"{blob}\n".encode())
                header = git.stdout.readline().split()
                left = int(header[2]) if len(header) == 3 else -1
                while left > 0 and (chunk := git.stdout.read(min(left, 2**20))):
                    left -= file.write(chunk)
                if left or git.stdout.read(1) != b"\n":
                    raise GitError(f"{self._path} is damaged: it cannot give the file {blob}.")

            yield copy

    def diff(self, paths: Sequence[str], old: Tree, new: Tree) -> str:
        """A unified diff of those paths. A file over 1 MB counts as binary."""
        trees = (self._tree_of(paths, old), self._tree_of(paths, new))
        options = ("-c", "core.bigFileThreshold=1m", "-c", "core.quotePath=false")
        return self._git(*options, "diff-tree", "--patch", *trees).decode(errors="replace")

    def ignored(self, rules: dict[str, str], paths: Iterable[str]) -> set[str]:
        """Which of the paths the rules ignore. `rules` holds .gitignore files by folder; folders end in a slash."""
        asked = {f"./{path.rstrip('/')}": path for path in paths}  # Without the dot, a leading colon is magic.
        with TemporaryDirectory() as mirror:
            # Git reads rules only from a working tree, and looks there to see what is a folder.
            for folder in {*rules, *(path for path in asked.values() if path.endswith("/"))}:
                Path(mirror, folder).mkdir(parents=True, exist_ok=True)
            for folder, text in rules.items():
                Path(mirror, folder, ".gitignore").write_bytes(os.fsencode(text))
            command = ("-C", mirror, "--work-tree=.", "check-ignore", "--no-index", "--stdin", "-z")
            found = self._git(*command, given="".join(f"{path}\0" for path in asked))
        return {asked[path] for path in os.fsdecode(found).split("\0") if path}

    def _tree_of(self, paths: Sequence[str], tree: Tree) -> str:
        lines = [f"{self._as_git_has_it(entry)}\t{path}\0" for path in paths if (entry := as_file(tree.get(path)))]
        with TemporaryDirectory() as scratch:
            self._git("update-index", "-z", "--index-info", given="".join(lines), GIT_INDEX_FILE=f"{scratch}/index")
            return self._git("write-tree", GIT_INDEX_FILE=f"{scratch}/index").decode().strip()

    def _as_git_has_it(self, entry: Entry) -> str:
        return f"{entry.mode:o} {self.add(entry.content) if stat.S_ISLNK(entry.mode) else entry.content}"

    def _git(self, *args: str, given: str | bytes = "", **variables: str) -> bytes:
        done = subprocess.run(
            ["git", *args],
            input=os.fsencode(given),
            capture_output=True,
            cwd=self._path.parent,
            env=self._environment() | variables,
            process_group=0,  # Ctrl-C must not reach a rollback that it has itself set off.
        )
        if done.returncode not in (0, 1) or (done.returncode and done.stderr):  # A silent 1 means "none found".
            cause = done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}"
            raise GitError(f"The workspace's git failed: {cause}")
        return done.stdout

    def _environment(self) -> dict[str, str]:
        """Without HOME, git finds none of the user's configuration."""
        inherited = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        ours = {"GIT_DIR": str(self._path), "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1", "GIT_FLUSH": "0"}
        return inherited | ours


def require_git() -> None:
    if not shutil.which("git"):
        raise ValueError("workspace= needs the program git. Install it, or put it on PATH.")


def _quoted(path: str) -> str:
    return '"' + re.sub(r'["\\\r\n]', lambda match: f"\\{ord(match[0]):03o}", path) + '"'
