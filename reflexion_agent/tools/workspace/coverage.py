"""Which paths a run keeps copies of. That is settled at its start, so that no trial can change it."""

import os
import subprocess
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from reflexion_agent.core.text import printable
from reflexion_agent.support.caches import is_cache
from reflexion_agent.support.database import database_paths
from reflexion_agent.tools.workspace.entries import parents
from reflexion_agent.tools.workspace.open_files import JOURNALS
from reflexion_agent.tools.workspace.stamps import Stamp, list_folder, walk
from reflexion_agent.tools.workspace.vault import Vault

MAX_PATHS = 250_000
MAX_BYTES = 2 * 10**9
WAIVERS = ".reflexionignore"


@dataclass
class Coverage:
    prefix: str = ""
    """Where the workspace lies in a repository round it."""
    rules: dict[str, str] = field(default_factory=dict)
    """Ignore rules by folder, counted from the top of that repository. A folder's path ends in a slash."""
    tracked: list[str] = field(default_factory=list)
    """What the user has added to git in spite of the rules."""
    in_use: list[str] = field(default_factory=list)
    """The stores of this process, which record the run and so must not go back with it."""
    rebuilt: list[str] = field(default_factory=list)
    """Ignored folders that a package manager or a compiler can make again."""
    unsaved: list[str] = field(default_factory=list)
    """What is ignored, or a `.git`, and needs no copy: the user has waived it, or no trial could change it."""

    @classmethod
    def of(cls, root: Path, vault: Vault) -> Self:
        """Refuses a folder in which a failed trial could destroy something for good."""
        coverage = cls(in_use=_own_stores(root))
        coverage._read_surroundings(root, vault)
        taken, optional = coverage._sort(root, vault, reads_rules=True)
        coverage.rebuilt = [path for path in optional if _can_be_rebuilt(root / path)]
        coverage.unsaved = _waived(root, set(optional) - set(coverage.rebuilt), vault)
        wanted = sorted(set(optional) - coverage.left_out)
        weights = {path: coverage._weigh(root, path) for path in wanted}
        paths, size = len(taken), sum(stamp.size for stamp in taken)
        at_risk = []
        for path, (more_size, more_paths) in sorted(weights.items(), key=lambda item: item[1]):
            if _fits(paths + more_paths, size + more_size):
                paths, size = paths + more_paths, size + more_size
            else:
                at_risk.append(path)
        if at_risk:
            raise ValueError(
                f"A failed trial could destroy {printable(', '.join(at_risk))} for good, because the workspace cannot "
                f"keep a copy of what is unreadable, or over the limit of {MAX_PATHS:,} paths or "
                f"{MAX_BYTES / 10**9:g} GB. Move it elsewhere, or accept the risk by listing it in {root / WAIVERS}."
            )
        return coverage

    @classmethod
    def from_json(cls, data: dict[str, Any], root: Path, vault: Vault) -> Self:
        coverage = cls(**data)
        coverage.in_use += _own_stores(root)
        if "unsaved" not in data:  # The first format has no copy of any ignored file or `.git`.
            coverage.unsaved = coverage._sort(root, vault, reads_rules=False)[1]
        return coverage

    @property
    def left_out(self) -> set[str]:
        return {*self.in_use, *self.rebuilt, *self.unsaved}

    def ignored(self, paths: Collection[str], vault: Vault) -> set[str]:
        """A folder's path must end in a slash."""
        if not (self.rules and (asked := set(paths) - set(self.tracked))):
            return set()
        ignored = vault.ignored(self.rules, [self.prefix + path for path in asked])
        return {path.removeprefix(self.prefix) for path in ignored}

    def _sort(self, root: Path, vault: Vault, *, reads_rules: bool) -> tuple[list[Stamp], list[str]]:
        """What git would track, and the outermost paths that it would not. Git is asked once for each depth."""
        taken: list[Stamp] = []
        optional: list[str] = []
        folders = [""]
        while folders:
            listed = (each for folder in folders for each in list_folder(root, folder))
            level = {f"{path}/" if stamp.is_folder else path: stamp for path, stamp in listed}
            if reads_rules:
                self._read_rules_among(root, level)
            others = self.ignored(level, vault) | {path for path in level if _name(path) == ".git"}
            optional += sorted(path.rstrip("/") for path in others if path not in self.in_use)
            inside = level.keys() - others - set(self.in_use)
            taken += [level[path] for path in inside]
            folders = [path for path in inside if path.endswith("/")]
            if reads_rules and not _fits(len(taken), sum(stamp.size for stamp in taken)):
                raise ValueError(
                    f"The workspace {root} is over the limit of {MAX_PATHS:,} paths or {MAX_BYTES / 10**9:g} GB. "
                    f"Name a smaller folder, or list what need not be rolled back in both .gitignore and {WAIVERS}."
                )
        return taken, optional

    def _weigh(self, root: Path, path: str) -> tuple[int, int]:
        """Its bytes and paths. What cannot be read weighs too much, unless it cannot be changed either."""
        try:
            stamps = {} if path in self.unsaved else walk(root, top=path, without=self.left_out)
        except PermissionError as error:
            if not (Path(error.filename).is_absolute() and _is_sealed(error.filename)):
                return MAX_BYTES + 1, 0
            self.unsaved.append(os.path.relpath(error.filename, root))
            return self._weigh(root, path)
        if all(os.access(f"{root}/{each}", os.R_OK) for each, stamp in stamps.items() if stamp.is_file):
            return sum(stamp.size for stamp in stamps.values()), len(stamps)
        return MAX_BYTES + 1, 0

    def _read_surroundings(self, root: Path, vault: Vault) -> None:
        """Takes in the rules from outside the folder: the user's own, and those of a repository round it."""
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
        personal = root / (_ask_git(root, "config", "--path", "core.excludesFile") or settings / "git" / "ignore")
        self._read("", personal)
        if prefix := _ask_git(root, "rev-parse", "--show-prefix"):
            within = Coverage(prefix, dict(self.rules))
            within._read_repository(root, "", top="")
            for depth, folder in enumerate([*(f"{each}/" for each in parents(prefix[:-1])), ""]):
                within._read(folder, root.parents[depth] / ".gitignore")
            # A repository that ignores the whole folder has no say in it, or no change would have a diff.
            if not within.ignored(["any file"], vault):
                self.prefix, self.rules, self.tracked = within.prefix, within.rules, within.tracked

    def _read_rules_among(self, root: Path, paths: Collection[str]) -> None:
        names = [(_name(path), path.rstrip("/")) for path in paths]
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


def fingerprint(root: Path, *paths: str) -> int | None:
    """Changes when a file does, at or below those paths. It reads none of them."""
    with suppress(OSError):
        stamps = (each for path in paths for each in walk(root, top=path).items())
        return hash(frozenset((path, stamp) for path, stamp in stamps if not (stamp.is_folder or is_cache(path))))
    return None


def repository_outside(root: Path) -> Path | None:
    """The folder's `.git`, if that lies elsewhere. Git is not asked, since it refuses another owner's repository."""
    git = next((git for folder in (root, *root.parents) if os.path.lexists(git := folder / ".git")), None)
    if git and git.is_file():  # A linked working tree, or a submodule.
        git = git.parent / os.fsdecode(git.read_bytes()).removeprefix("gitdir: ").strip()
    return git.resolve() if git and not git.resolve().is_relative_to(root) else None


def _own_stores(root: Path) -> list[str]:
    paths = {path.relative_to(root).as_posix() for path in database_paths() if path.is_relative_to(root)}
    return sorted(path + companion for path in paths for companion in ("", "-lock", *JOURNALS))


def _can_be_rebuilt(folder: Path) -> bool:
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
    return folder.name == "node_modules" or any(os.path.lexists(folder / mark) for mark in marks)


def _waived(root: Path, paths: Collection[str], vault: Vault) -> list[str]:
    if not (root / WAIVERS).is_file():
        return []
    rules = os.fsdecode((root / WAIVERS).read_bytes()).removeprefix("\ufeff")
    asked = [f"{path}/" if (root / path).is_dir() else path for path in paths]
    return sorted(path.rstrip("/") for path in vault.ignored({"": rules}, asked))


def _is_sealed(folder: str) -> bool:
    """Whether it is another user's and closed to this one, as a container's volume often is."""
    return os.lstat(folder).st_uid != os.geteuid() and not os.access(folder, os.W_OK)


def _fits(paths: int, size: int) -> bool:
    return paths <= MAX_PATHS and size <= MAX_BYTES


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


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
