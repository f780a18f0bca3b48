"""The plugin by which pytest tells `Command` what became of each test. PYTEST_DONT_REWRITE

A copy runs in the user's own Python and pytest, which may be older, so it imports nothing from this package. It adds
a line to the report beside that copy as each thing happens, so a process that ends early leaves a true report.
JUnit's report would not do: it is written at the end, and does not say whose code made a test skip.
"""

from __future__ import annotations

import json
import os
import sys
import traceback
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import SkipTest

import pytest
from reflexion_patches import patches  # type: ignore[import-not-found]

_SKIPS = (pytest.skip.Exception, pytest.xfail.Exception, SkipTest)
_TESTS = (pytest.Function, pytest.Module)
_LIBRARIES = Path(pytest.__file__).parents[1]
_PYTHON = (f"{Path(os.__file__).parent}/", f"{_LIBRARIES}/")
_OPENED: set[tuple[str, str]] = set()
# Opened at once, since a test may replace `open` or the whole file system.
_REPORT = os.open(Path(__file__).with_name("report"), os.O_WRONLY | os.O_APPEND)


def _tell(kind: str, subject: object = "", detail: str = "", *, write: Any = os.write, dumps: Any = json.dumps) -> None:
    write(_REPORT, (dumps([kind, str(subject), detail]) + "\n").encode())


def _is_library(file: str) -> bool:
    """Also what has no file, as in "built-in" and "<frozen os>"."""
    return not file.startswith("/") or file.startswith(_PYTHON) or "-packages/" in file


def _hear(event: str, args: tuple[Any, ...], *, cwd: Any = os.getcwd) -> None:
    """Tells whose code opens a file, since a file that a test reads may hold what the test expects."""
    if event not in ("open", "sqlite3.connect") or not isinstance(args[0], (str, os.PathLike)):
        return
    frame: Any = sys._getframe().f_back
    while frame and _is_library(frame.f_code.co_filename):
        frame = frame.f_back
    with suppress(Exception):  # It would be raised by the test's own `open`.
        opened = os.path.join(cwd(), args[0]), frame.f_code.co_filename if frame else ""  # noqa: PTH118
        if frame and opened not in _OPENED and not _is_library(opened[0]):
            _OPENED.add(opened)
            _tell("opened", *opened)


_tell("loaded")
sys.addaudithook(_hear)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("cache_dir", "Kept out of the user's folder.", default=str(Path(__file__).with_name("cache")))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    # The share that passed is known only if every test has its turn.
    config.option.maxfail = 0
    config.option.lf = config.option.stepwise = False
    config.option.continue_on_collection_errors = True
    config.pluginmanager.register(_Reporter(config))
    if config.inipath:
        _tell("file", config.inipath)


class _Reporter:
    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.sources: list[str] = []

    def name(self, nodeid: str) -> str:
        """Counted from where pytest was started, since a new setup.py can move its root."""
        file, separator, test = nodeid.partition("::")
        return os.path.relpath(self.config.rootpath / file, self.config.invocation_params.dir) + separator + test

    def pytest_plugin_registered(self, plugin: object) -> None:
        file = getattr(plugin, "__file__", None)
        if isinstance(file, str) and file != __file__ and _LIBRARIES not in Path(file).parents:
            installed = [each for each, _ in self.config.pluginmanager.list_plugin_distinfo()]
            _tell("plugin", file)
            if plugin not in installed:  # Or it may well be the code under test.
                _tell("file", file)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        """xdist's workers have started by now. Any pytest that a test starts is not part of the suite."""
        others = [name for name in os.environ.get("PYTEST_PLUGINS", "").split(",") if name != __name__]
        os.environ["PYTEST_PLUGINS"] = ",".join(others)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            _tell("collected", self.name(item.nodeid))
            for example in item.dtest.examples if hasattr(item, "dtest") else ():
                _tell("example", self.name(item.nodeid), f">>> {example.source}{example.want}{example.options or ''}")

    def pytest_sessionfinish(self) -> None:
        for module in list(sys.modules.values()):
            # A subclass may be lazy, and load when it is asked.
            file = vars(module).get("__file__") if type(module) is type(sys) else None
            if isinstance(file, str) and not file.startswith(str(_LIBRARIES)):
                _tell("module", file)
        for name, file in patches("\n".join(self.sources), _is_library):
            _tell("patched", name, file)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, None]:
        report = (yield).get_result()
        # A file that is collected for its doctests is the code under test.
        for_doctests = self.config.getoption("doctestmodules", False) and collector.session.isinitpath(collector.path)
        if type(collector) is pytest.Module and not for_doctests:
            _tell("file", collector.path)
            self.sources.append(collector.path.read_text(errors="replace"))
        if report.failed:
            _tell("unloadable", self.name(report.nodeid), _failure(report))
        elif report.skipped:
            _tell("skipped", self.name(report.nodeid), _reason(report))
            self.trace_skip(collector, report.call.excinfo)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: Any) -> Generator[None, Any, None]:
        raised = call.excinfo
        yield
        self.trace_skip(item, raised or call.excinfo)  # pytest supplies a TestCase's error only in this hook.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            _tell("failed", self.name(report.nodeid), _failure(report))
        elif report.skipped:
            _tell("skipped", self.name(report.nodeid), _reason(report))
        elif report.when == "teardown":
            _tell("ended", self.name(report.nodeid))

    def trace_skip(self, node: pytest.Item | pytest.Collector, raised: Any) -> None:
        """Tells through which files a skip was raised, besides the test's own."""
        error = raised and raised.value
        while isinstance(error, _SKIPS):
            files = {Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)}
            for file in files - {node.path if isinstance(node, _TESTS) else None}:
                if _LIBRARIES not in file.parents:
                    _tell("through", self.name(node.nodeid), str(file))
            error = error.__context__


def _failure(report: Any) -> str:
    if crash := getattr(report.longrepr, "reprcrash", None):
        return f"{crash.message} (at {Path(crash.path).name}:{crash.lineno})"
    lines = report.longreprtext.splitlines()
    return "\n".join([line[1:].strip() for line in lines if line.startswith("E ")] or lines)


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"Expected to fail: {report.wasxfail}"
    return str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
