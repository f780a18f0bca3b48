"""The files that the user's code reads while it runs. A prompt among them shows in no description of the agent."""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

from reflexion_agent.experiments.recognition import is_users_package

_CALLERS = ("reflexion_agent", "smolagents", "linecache")
"""What these open is their own, even if the user's code called them."""
_WRITING = os.O_WRONLY | os.O_RDWR
_LARGEST_BYTES = 20_000_000

_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)


@contextmanager
def files_opened() -> Iterator[dict[str, bool]]:
    """Gives a dict that fills with the paths that the user's code opens, and whether it wrote to each."""
    _listen()
    token = _opened.set(files := dict[str, bool]())
    try:
        yield files
    finally:
        _opened.reset(token)


def contents_of(path: str) -> str | None:
    """A digest of the file, or None if there is none. A large one is known by its size and time."""
    with suppress(OSError):
        if (file := Path(path)).is_file():
            if (status := file.stat()).st_size > _LARGEST_BYTES:
                return f"{status.st_size} bytes at {status.st_mtime_ns}"
            # The system's files, such as those in /proc, have no size and never read the same twice.
            return hashlib.sha256(file.read_bytes() if status.st_size else b"").hexdigest()[:16]
    return None


@cache
def _listen() -> None:
    sys.addaudithook(_note)


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.rename") or (files := _opened.get()) is None:
        return
    # A file is often saved by writing another and renaming that one.
    name, is_written = (arguments[0], bool(arguments[2] & _WRITING)) if event == "open" else (arguments[1], True)
    if isinstance(name, int) or (libraries := _libraries_below_user()) is None:
        return
    path = Path(os.fsdecode(name))
    with suppress(ValueError, OSError):
        path = path.relative_to(Path.cwd())  # So that a project can be moved with its results.
    # A library reads templates and tables for the user. Elsewhere it reads its own settings, keys and caches.
    is_visible = not path.is_absolute() and not any(
        part.startswith(".") or part == "site-packages" for part in path.parts
    )
    if is_visible or not libraries:
        files[str(path)] = files.get(str(path), False) or is_written


def _libraries_below_user() -> list[str] | None:
    """The installed packages through which the user's code is opening a file. None if it is not their code."""
    modules = [str(frame.f_globals.get("__name__")) for frame, _ in walk_stack(sys._getframe(2))]
    # What a module reads as it loads is in its globals. Counted here, it would tie the module's agents together.
    if "importlib._bootstrap" in modules:
        return None
    libraries: list[str] = []
    for package in (module.partition(".")[0] for module in modules):
        if package in _CALLERS:
            break
        if is_users_package(package):
            return libraries
        if package not in sys.stdlib_module_names:
            libraries.append(package)
    return None
