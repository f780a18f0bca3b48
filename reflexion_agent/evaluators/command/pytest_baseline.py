"""A pytest suite as the run found it, against which each attempt is held."""

import configparser
import hashlib
import os
import tomllib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.command.protection import Digests, changes, digest_of, name_of
from reflexion_agent.evaluators.command.pytest_report import MAX_DETAIL_CHARS, Report
from reflexion_agent.support.caches import CACHES, is_cache

_SETTINGS = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "sitecustomize.py"}
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg", "tox.ini"}
_TEST_FOLDERS = {"test", "tests", "testdata", "test_data", "__snapshots__"}
_NOT_THE_PROJECT = CACHES | {"build", "dist", "node_modules", "site-packages"}
_MAX_DATA_BYTES = 10**7


@dataclass(frozen=True)
class Baseline:
    """Its fields are JSON values. Tests are counted by function, since parameters' ids may differ from run to run."""

    files: Digests = field(default_factory=dict)
    """The tests, their helpers and data, and pytest's settings."""
    outputs: list[str] = field(default_factory=list)
    """Those of the files that the command itself writes, and which therefore are not protected."""
    time: float = 0
    collected: dict[str, int] = field(default_factory=dict)
    unfinished: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    plugins: list[str] = field(default_factory=list)
    examples: dict[str, list[str]] = field(default_factory=dict)
    """Doctests lie in the code under test, so they are protected one by one."""
    data: Digests = field(default_factory=dict)
    """Every other file that a test might turn out to read, once the code lets it get that far."""
    read: list[str] = field(default_factory=list)
    patched: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, report: Report, folder: Path, files_before: Digests, editable: Collection[str]) -> "Baseline":
        after = suite_files(folder)
        files = after | _digests((folder / name for name in report.files), folder)
        read = _read_by(files, report)
        free = {name for name in editable if not (name.endswith(".py") or _is_setting(Path(name)))}
        found = [*filter(_may_be_data, _project_files(folder)), *(folder / name for name in read)]
        data = [file for file in found if os.access(file, os.R_OK)]
        return cls(
            files={name: digest for name, digest in files.items() if name not in free},
            data={
                name: digest
                for name, digest in _digests(data, folder).items()
                if name not in files and name not in free
            },
            read=sorted(read),
            patched=sorted(report.patched),
            outputs=list(changes(files_before, after)),
            time=report.time,
            collected=dict(_by_function(report.collected)),
            unfinished=sorted(_by_function(report.unfinished)),
            skipped=report.skipped,
            plugins=sorted(report.plugins),
            examples=report.examples,
        )

    @property
    def _has_tests(self) -> bool:
        return bool(self.collected) or any(name.endswith(".py") for name in self.files)

    def tampering(self, folder: Path) -> dict[str, str]:
        """What was done to the protected files. A new file counts only if it holds settings."""
        if not self._has_tests:
            return {}
        now = suite_files(folder, _is_setting) | _digests((folder / name for name in self.files), folder)
        return {name: what for name, what in changes(self.files, now).items() if name not in self.outputs}

    def tampering_during(self, report: Report, folder: Path) -> dict[str, str]:
        """The same after a run, which may have loaded new plugins, and reached tests that write data."""
        if not self._has_tests:
            return {}
        changed = self.tampering(folder)
        self.outputs.extend(name for name in changed if not (name.endswith(".py") or _is_setting(Path(name))))
        plugins = [name for name in report.plugins.difference(self.plugins, self.files) if self._is_new(folder / name)]
        added = {name: f"{name} was added as a plugin of pytest" for name in sorted(plugins)}
        doctests = [test for test, now in report.examples.items() if set(self.examples.get(test, ())) - set(now)]
        rewritten = {test: f"an example in {test} was changed" for test in doctests}
        return added | rewritten | {name: what for name, what in changed.items() if name not in self.outputs}

    def changed_data(self, report: Report, folder: Path) -> dict[str, str]:
        """Files that the existing tests open themselves, and may compare with. What the run wrote is its output."""
        read = _read_by(self.files, report).union(self.read).intersection(self.data)
        old = {name: self.data[name] for name in read if not _changed_since(folder / name, report.began)}
        changed = changes(old, _digests((folder / name for name in old), folder))
        return {name: f"{what}, and the existing tests read it" for name, what in changed.items()}

    def patches(self, report: Report, folder: Path) -> list[str]:
        """What the tests rely on, and the attempt's code has replaced."""
        new = {name: file for name, file in report.patched.items() if name not in self.patched}
        theirs = {name: file for name, file in new.items() if file not in self.files and file not in report.files}
        return [f"{file} replaces {name}" for name, file in sorted(theirs.items()) if self._is_new(folder / file)]

    def added_tests(self, report: Report) -> set[str]:
        """The new files whose tests ran beside the existing ones."""
        return report.files - self.files.keys() if self._ran_in(report) else set()

    def stand_ins(self, report: Report, folder: Path) -> dict[str, str]:
        """New modules among the tests that the existing tests imported. pytest finds those before the real code."""
        imported = report.modules.difference(self.files, report.files) if self._ran_in(report) else set()
        new = [name for name in imported if _is_among_tests(Path(name)) and self._is_new(folder / name)]
        with_code = [name for name in sorted(new) if (folder / name).stat().st_size]  # Not an empty __init__.py.
        return {name: f"{name} was added, and the existing tests import it" for name in with_code}

    def _ran_in(self, report: Report) -> bool:
        return any(test.partition("::")[0] in self.files for test in report.collected)

    def assess(self, report: Report, folder: Path) -> tuple[int, list[Finding]]:
        """How many tests had to pass, and a finding for those that did not."""
        failed = report.unloadable | report.failed
        evaded = {test: why for test, why in report.skipped.items() if self._was_evaded(test, report, folder)}
        findings = [Finding(test, "a pass", why, "Change the code so that it passes.") for test, why in failed.items()]
        findings += [Finding(test, "a pass", why, "Make it pass: a skip is no pass.") for test, why in evaded.items()]
        absent = _by_function(report.unfinished) + (Counter(self.collected) - _by_function(report.collected))
        due = len(report.passed) + len(findings) + absent.total()
        if absent and not report.unloadable:
            names = cut(", ".join(sorted(absent)), MAX_DETAIL_CHARS)
            findings.append(Finding(names, "a pass", "no result", "Let every test run to its end."))
        return due, findings

    def _was_evaded(self, test: str, report: Report, folder: Path) -> bool:
        if self.skipped.get(test) == report.skipped[test]:
            return False
        if test not in self.skipped and _function(test) in self.collected and _function(test) not in self.unfinished:
            return True
        # It did not get this far before, as when the code did not import. So what counts is whose code skips it.
        through = report.through.get(test, set()).difference(self.files, report.files)
        return any(self._is_new(folder / name) for name in through)

    def _is_new(self, file: Path) -> bool:
        return file.exists() and file.stat().st_ctime >= self.time


def _changed_since(file: Path, time: float) -> bool:
    return file.exists() and file.stat().st_ctime > time


def _read_by(suite: Digests, report: Report) -> set[str]:
    """Within the folder. Python files are the code under test, which the tests open by importing it."""
    opened = (name for name, openers in report.opened.items() if not openers.isdisjoint(suite))
    return {name for name in opened if not (name.startswith("../") or name.endswith(".py") or is_cache(name))}


def _may_be_data(file: Path) -> bool:
    return file.suffix != ".py" and file.is_file() and file.stat().st_size <= _MAX_DATA_BYTES


def _function(test: str) -> str:
    file, separator, name = test.partition("::")
    return file + separator + name.partition("[")[0]


def _by_function(tests: Iterable[str]) -> Counter[str]:
    return Counter(map(_function, tests))


def _is_setting(path: Path) -> bool:
    # `python -m pytest` would run a pytest.py in place of pytest.
    return path.name in _SETTINGS | _SHARED_SETTINGS or path == Path("pytest.py")


def _is_in_suite(path: Path) -> bool:
    is_test = path.match("test_*.py") or path.match("*_test.py")
    return is_test or _is_setting(path) or _is_among_tests(path)


def _is_among_tests(path: Path) -> bool:
    return not _TEST_FOLDERS.isdisjoint(path.parent.parts)


def suite_files(folder: Path, wanted: Callable[[Path], bool] = _is_in_suite) -> Digests:
    """The files that belong to the suite by their names, and the settings that pytest would find further up."""
    within = [file for file in _project_files(folder) if wanted(file.relative_to(folder))]
    above = [parent / name for parent in folder.parents for name in _SETTINGS | _SHARED_SETTINGS]
    return _digests([*within, *above], folder)


def _project_files(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not _is_foreign(Path(parent, name))]
        yield from (Path(parent, name) for name in files)


def _is_foreign(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name in _NOT_THE_PROJECT or any(folder.glob("pyvenv.cfg"))


def _digests(files: Iterable[Path], folder: Path) -> Digests:
    found = {name_of(file, folder): _digest(file) for file in files if file.is_file()}
    return {name: digest for name, digest in found.items() if digest}


def _digest(file: Path) -> str | None:
    """Of a file that other tools share, only pytest's part counts. None means that it has no such part."""
    if file.name not in _SHARED_SETTINGS:
        return digest_of(file)
    try:
        part = _part_for_pytest(file)
    except (ValueError, AttributeError, configparser.Error):
        return digest_of(file)
    return hashlib.sha256(ascii(part).encode()).hexdigest()[:20] if part else None


def _part_for_pytest(file: Path) -> object:
    text = file.read_text(encoding="utf-8-sig")
    if file.suffix == ".toml":
        return tomllib.loads(text).get("tool", {}).get("pytest")
    sections = configparser.ConfigParser(interpolation=None, strict=False)
    sections.read_string(text)
    return [dict(sections[name]) for name in ("pytest", "tool:pytest") if name in sections]
