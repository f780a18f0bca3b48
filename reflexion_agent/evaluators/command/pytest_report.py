"""Running pytest so that it reports on each test."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from reflexion_agent.core.text import cut, printable
from reflexion_agent.evaluators.command.protection import name_of
from reflexion_agent.support import patches
from reflexion_agent.support.processes import Exit
from reflexion_agent.support.redaction import redact

PLUGIN = "reflexion_pytest_plugin"
MAX_DETAIL_CHARS = 600

_PYTEST = re.compile(r"(?:^|[\s/;&|(]|^-m)(?:py\.?test(?:-[\d.]+)?)(?:$|[\s;&|)])")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")  # It would make the same failure look new each time.

Launch = Callable[[Sequence[str], Mapping[str, str]], Exit]
"""Runs arguments in an environment."""


def names_pytest(args: Iterable[str]) -> bool:
    return any(map(_PYTEST.search, args))


@dataclass
class Report:
    """Tests are known by pytest's ids, and files by their path from the folder."""

    exit: Exit
    began: float
    time: float
    """When the run ended. Both are by the clock that stamps files."""
    loaded: bool = False
    collected: set[str] = field(default_factory=set)
    ended: set[str] = field(default_factory=set)
    failed: dict[str, str] = field(default_factory=dict)
    unloadable: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    """Those that xfailed too, each with its reason."""
    through: dict[str, set[str]] = field(default_factory=dict)
    """The files through which each skip was raised."""
    files: set[str] = field(default_factory=set)
    """Those that hold tests or settings."""
    plugins: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    """The files that were imported."""
    examples: dict[str, list[str]] = field(default_factory=dict)
    """What each doctest runs and expects."""

    opened: dict[str, set[str]] = field(default_factory=dict)
    """The files that were opened, each with the files whose code opened it."""
    patched: dict[str, str] = field(default_factory=dict)
    """The library functions that were replaced, each with the file that defines its replacement."""

    @property
    def passed(self) -> set[str]:
        return self.ended - self.failed.keys() - self.skipped.keys()

    @property
    def unfinished(self) -> set[str]:
        return self.collected - self.ended - self.failed.keys() - self.skipped.keys()

    def add(self, kind: str, subject: str, detail: str, folder: Path) -> None:
        match kind:
            case "loaded":
                self.loaded = True
            case "collected" | "ended":
                getattr(self, kind).add(subject)
            case "failed" | "unloadable" | "skipped":
                getattr(self, kind).setdefault(subject, cut(_ADDRESS.sub("", detail), MAX_DETAIL_CHARS))
            case "through":
                self.through.setdefault(subject, set()).add(name_of(folder / detail, folder))
            case "opened":
                self.opened.setdefault(name_of(Path(subject), folder), set()).add(name_of(Path(detail), folder))
            case "patched":
                self.patched[subject] = name_of(Path(detail), folder)
            case "example":
                self.examples.setdefault(subject, []).append(detail)
            case "file" | "plugin" | "module":
                getattr(self, f"{kind}s").add(name_of(folder / subject, folder))


def run_pytest(
    launch: Launch, args: Sequence[str], environment: Mapping[str, str], folder: Path, ignored: Iterable[str]
) -> Report:
    """The plugin goes in by the environment, which reaches pytest through any launcher, script or shell."""
    with TemporaryDirectory(prefix="reflexion-") as scratch:
        shutil.copy(Path(__file__).with_name("pytest_plugin.py"), Path(scratch, f"{PLUGIN}.py"))
        shutil.copy(patches.__file__, Path(scratch, "reflexion_patches.py"))
        (file := Path(scratch, "report")).touch()
        began = file.stat().st_ctime
        ignoring = shlex.join(f"--ignore={folder / name}" for name in sorted(ignored))
        additions = {
            "PYTHONPATH": os.pathsep.join(filter(None, [scratch, environment.get("PYTHONPATH")])),
            "PYTEST_PLUGINS": ",".join(filter(None, [environment.get("PYTEST_PLUGINS"), PLUGIN])),
            "PYTEST_ADDOPTS": f"{environment.get('PYTEST_ADDOPTS', '')} {ignoring}",
        }
        keeping_path = [arg.replace("PYTHONPATH=", f"PYTHONPATH={scratch}{os.pathsep}") for arg in args]
        ended = launch(keeping_path, {**environment, **additions})
        file.touch()
        report = Report(ended, began, file.stat().st_ctime)
        for line in file.read_text().split("\n")[:-1]:  # A kill may have cut the last one short.
            kind, subject, detail = (printable(redact(text)) for text in json.loads(line))
            report.add(kind, subject, detail, folder)
    return report
