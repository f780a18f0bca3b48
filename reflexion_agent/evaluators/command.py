"""A program's exit status as the verdict: a test suite, a compiler, a linter."""

import hashlib
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from glob import iglob
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from reflexion_agent.core.text import CUT_MARK, cut, printable
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.support.caches import CACHES, is_cache
from reflexion_agent.support.redaction import redact

PathLike = str | os.PathLike[str]

MAX_OUTPUT_CHARS = 2000

_WARDEN = Path(__file__).with_name("code") / "warden.py"
_UNLIMITED = "-1"
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 5
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
# Colours, what a progress bar has overwritten, and the length of rules.
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^.*\r(?!$)|(?<=[=_-]{5})[=_-]{10,}", re.MULTILINE)


class Command:
    """Passes if a program exits with status 0. It is run with no shell, and is not given the answer.

    Args:
        args: The program and its arguments, as a list or as one text, which is split as a shell would.
        cwd: Where it runs. By default that is the run's workspace, else the current folder.
        timeout: The seconds after which it is ended, with its children, and fails.
        protect: Files, folders or glob patterns, counted from `cwd`. A trial that changes any of them fails.
    """

    def __init__(
        self,
        args: PathLike | Sequence[PathLike],
        cwd: PathLike | None = None,
        timeout: float = 300,
        protect: PathLike | Sequence[PathLike] = (),
    ) -> None:
        if os.name != "posix":
            raise ValueError("Command needs Linux, macOS or WSL.")
        if isinstance(timeout, bool) or not isinstance(timeout, int | float) or not 0 < timeout < math.inf:
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
        self.args = _split(args) if isinstance(args, str) else _texts(args, "args")
        if not self.args or not self.args[0]:
            raise ValueError("args must name a program, as in Command('pytest -q').")
        self.cwd = None if cwd is None else Path(cwd).expanduser().absolute()
        self.timeout = timeout
        self.protect = _texts(protect, "protect")
        if not all(self.protect):
            raise ValueError("One of the paths in protect is empty.")
        self.name = redact(shlex.join(self.args))

    @property
    def verdict_names(self) -> tuple[str, ...]:
        return (f"`{self.name}` succeeds.",)

    def __repr__(self) -> str:
        return f"Command({self.name!r}, cwd={self.cwd and str(self.cwd)!r}, protect={self.protect!r})"

    @property
    def requirement(self) -> str:
        protected = f" Do not change {', '.join(self.protect)}." if self.protect else ""
        return f"The command `{self.name}` must succeed on the files that you leave.{protected}"

    def prepare(self, context: Context) -> None:
        """Before the first attempt: stops a run that could never pass, and notes what the protected paths hold."""
        folder = self._folder(context)
        if obstacle := self._obstacle(folder):
            raise ValueError(obstacle)
        context.memo.setdefault(repr(self), {"found": self._protected(folder), "written": []})

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        folder, record = self._folder(context), context.memo.get(repr(self))
        if record is None:
            if self.protect:
                return self._verdict(None, "Nobody noted what the protected paths held. Call prepare(context) first.")
            return self._run(folder, context)

        before, found = self._protected(folder), record["found"]
        if touched := [path for path in _differing(found, before) if [path, before.get(path)] not in record["written"]]:
            verbs = {(True, True): "changed", (True, False): "deleted", (False, True): "added"}
            done = cut(", ".join(f"{p} was {verbs[p in found, p in before]}" for p in touched), MAX_OUTPUT_CHARS)
            return self._failure("the protected paths as they were", done, f"Leave {', '.join(self.protect)} alone.")
        if self._is_local() and self._obstacle(folder):  # It was there before the trial.
            return self._failure("a program that can be run", "none", f"Leave {self.args[0]} in place.")

        verdict = self._run(folder, context)
        after = self._protected(folder)
        # What the command itself wrote there is not the next trial's doing.
        record["written"] += [[path, after.get(path)] for path in _differing(before, after)]
        return verdict

    def _run(self, folder: Path, context: Context) -> Verdict:
        program = self._program(folder)
        if obstacle := self._obstacle(folder):
            return self._verdict(None, obstacle)
        status, output = _execute([str(program), *self.args[1:]], folder, self.timeout, context.stopped)
        if status == 0:
            return self._verdict(True, "Exit status 0.")
        if status is None and context.stopped():
            return self._verdict(None, "The run was stopped before the command ended.")
        if status and _WARDEN.name in output and "os.execv" in output:
            return self._verdict(None, f"{program} could not be started: {output.splitlines()[-1]}")
        ending = f"status {status}" if status else f"no result within {self.timeout:g} s"
        found = f"{ending}, after this output:\n{output}\n(end of output)" if output else f"{ending} and no output"
        return self._failure("exit status 0", found, "Change the files so that the command succeeds.")

    def _failure(self, expected: str, found: str, repair: str) -> Verdict:
        return self._verdict(False, found, Finding(self.name, expected, found, repair))

    def _verdict(self, passed: bool | None, reason: str, *findings: Finding) -> Verdict:
        return Verdict(passed, reason, findings=findings, criterion=self.verdict_names[0], decider="command")

    def _folder(self, context: Context) -> Path:
        return self.cwd or context.workspace or Path.cwd()

    def _is_local(self) -> bool:
        return "/" in self.args[0] and not self.args[0].startswith("/")

    def _program(self, folder: Path) -> str | None:
        if "/" in self.args[0]:
            return shutil.which(folder.absolute() / self.args[0])
        # A virtual environment's programs are not on PATH until it is activated.
        found = shutil.which(self.args[0]) or shutil.which(self.args[0], path=Path(sys.executable).parent)
        return found and str(Path(found).absolute())

    def _obstacle(self, folder: Path) -> str | None:
        if not folder.is_dir():
            return f"`{self.name}` cannot run in {folder}: there is no such folder."
        if not self._program(folder):
            return f"The program {self.args[0]!r} was not found, or is not executable. Install it, or give its path."
        return None

    def _protected(self, folder: Path) -> dict[str, str]:
        """A digest of each protected file."""
        matches = partial(iglob, root_dir=folder, recursive=True, include_hidden=True)
        names = {name for pattern in self.protect for name in (pattern, *matches(pattern))}
        files = {os.path.relpath(file, folder): file for name in names for file in _files_at(folder / name)}
        return {redact(printable(path)): _digest(file) for path, file in files.items() if not is_cache(path)}


def _split(line: str) -> tuple[str, ...]:
    if operator := re.search(r"[|&;<>]+", _QUOTED.sub("", line)):
        raise ValueError(f"Command uses no shell, which {operator[0]!r} needs. Write Command(['sh', '-c', {line!r}]).")
    try:
        return tuple(shlex.split(line))
    except ValueError as error:
        raise ValueError(f"Cannot split {line!r} into arguments: {error}. Give them as a list.") from None


def _texts(given: Any, name: str) -> tuple[str, ...]:
    try:
        return tuple(map(os.fsdecode, [given] if isinstance(given, str | os.PathLike) else given))
    except TypeError:
        raise TypeError(f"{name} must be a text or a list of texts, not {given!r}.") from None


def _files_at(path: Path) -> Iterator[Path]:
    if path.is_symlink() or path.is_file():
        yield path
    for folder, folders, files in os.walk(path):
        folders[:] = set(folders) - CACHES - {".git"}
        yield from (Path(folder, name) for name in files)
        yield from filter(Path.is_symlink, (Path(folder, name) for name in folders))


def _digest(path: Path) -> str:
    digest = hashlib.sha256(f"{path.lstat().st_mode} {path.is_symlink() and path.readlink()!a}".encode())
    if path.is_file():
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()[:20]


def _differing(old: dict[str, str], new: dict[str, str]) -> list[str]:
    return sorted({path for path, _ in old.items() ^ new.items()})


def _execute(args: list[str], folder: Path, timeout: float, stopped: Callable[[], bool]) -> tuple[int | None, str]:
    """The exit status, or None if it had to be ended, and the end of its output. It leaves nothing running."""
    deadline, status = time.monotonic() + timeout, None
    with TemporaryFile() as output:
        warden = subprocess.Popen(
            [sys.executable, "-I", "-S", _WARDEN, _UNLIMITED, _UNLIMITED, *args],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            bufsize=0,
            cwd=folder,
            # Python trusts cached bytecode if the source has the same size and second, as the next trial's may.
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1", "PWD": str(folder.absolute())},
            start_new_session=True,
        )
        with warden:
            try:
                while status is None and time.monotonic() < deadline and not stopped():
                    with suppress(subprocess.TimeoutExpired):
                        status = warden.wait(_POLL_SECONDS)
            finally:
                assert warden.stdin
                with suppress(BrokenPipeError):
                    warden.stdin.write(b"!")
                with suppress(subprocess.TimeoutExpired):
                    warden.wait(_GRACE_SECONDS)
                warden.kill()
        return status, _useful_end(output)


def _useful_end(output: IO[bytes]) -> str:
    output.seek(max(output.seek(0, os.SEEK_END) - 16 * MAX_OUTPUT_CHARS, 0))
    text = printable(redact(_DECORATION.sub("", output.read().decode(errors="replace")))).strip()
    return text if len(text) <= MAX_OUTPUT_CHARS else CUT_MARK.lstrip() + text[-MAX_OUTPUT_CHARS:]
