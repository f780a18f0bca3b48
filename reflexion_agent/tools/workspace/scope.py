"""Which paths belong to a run. That is settled at its start, so that no trial can change it by editing a .gitignore."""

import os
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from reflexion_agent.support.database import database_paths
from reflexion_agent.tools.workspace.entries import parents
from reflexion_agent.tools.workspace.vault import Vault


@dataclass
class Scope:
    """A folder's path ends in a slash here."""

    prefix: str = ""
    """Where the workspace lies in a repository round it."""
    rules: dict[str, str] = field(default_factory=dict)
    """Ignore rules by folder, counted from the top of that repository."""
    tracked: list[str] = field(default_factory=list)
    """What the user has added to git in spite of the rules."""
    in_use: list[str] = field(default_factory=list)

    def outside(self, paths: Collection[str], vault: Vault) -> set[str]:
        found = {path for path in paths if Path(path).name == ".git" or path in self.in_use}
        if self.rules and (asked := set(paths) - found - set(self.tracked)):
            ignored = vault.ignored(self.rules, [self.prefix + path for path in asked])
            found |= {path.removeprefix(self.prefix) for path in ignored}
        return found

    def read_surroundings(self, root: Path, vault: Vault) -> None:
        """Takes in the rules from outside the folder: the user's own, and those of a repository round it."""
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
        personal = root / (_ask_git(root, "config", "--path", "core.excludesFile") or settings / "git" / "ignore")
        self._read("", personal)
        if prefix := _ask_git(root, "rev-parse", "--show-prefix"):
            within = Scope(prefix, dict(self.rules))
            within._read_repository(root, "", top="")
            for depth, folder in enumerate([*(f"{each}/" for each in parents(prefix[:-1])), ""]):
                within._read(folder, root.parents[depth] / ".gitignore")
            # A repository that ignores the whole folder has no say in it, or nothing would be rolled back.
            if not within.outside(["any file"], vault):
                self.prefix, self.rules, self.tracked = within.prefix, within.rules, within.tracked

    def read_rules_among(self, root: Path, paths: Collection[str]) -> None:
        names = [(path.rstrip("/").rpartition("/")[2], path.rstrip("/")) for path in paths]
        for folder in (path.removesuffix(name) for name, path in names if name == ".git"):
            self._read_repository(root, folder, top=self.prefix + folder)
        for folder in (path.removesuffix(name) for name, path in names if name == ".gitignore"):
            self._read(self.prefix + folder, root / folder / ".gitignore")

    def _read_repository(self, root: Path, folder: str, top: str) -> None:
        if excludes := _ask_git(root / folder, "rev-parse", "--git-path", "info/exclude"):
            self._read(top, root / folder / excludes)
        listed = _ask_git(root / folder, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        for path in (folder + name for name in listed.split("\0") if name):
            self.tracked += [path, *(f"{parent}/" for parent in parents(path))]

    def _read(self, folder: str, file: Path) -> None:
        """Later rules outrank earlier ones."""
        with suppress(OSError):
            text = os.fsdecode(file.read_bytes()).removeprefix("\ufeff")
            self.rules[folder] = f"{self.rules.get(folder, '')}{text}\n"


def files_in_use(root: Path) -> list[str]:
    """What this process has open for writing there, such as its store or its log. Replacing those would ruin them."""
    import psutil

    opened = [Path(file.path) for file in psutil.Process().open_files() if getattr(file, "mode", "w") != "r"]
    opened += database_paths()
    paths = {path.relative_to(root).as_posix() for path in opened if path.is_relative_to(root)}
    return sorted(path + companion for path in paths for companion in ("", "-wal", "-shm", "-journal", "-lock"))


def _ask_git(folder: Path, *args: str) -> str:
    """Asks the user's own git, which only reads. Outside a repository, the answer is empty."""
    elsewhere = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    done = subprocess.run(
        ["git", "-c", "core.fsmonitor=", *args],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in elsewhere},
    )
    return os.fsdecode(done.stdout).removesuffix("\n")
