"""A program as the judge of the files that an attempt leaves: a test suite, a compiler, a linter."""

import logging
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from reflexion_agent.core.text import CUT_MARK, cut, printable
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.command.protection import changes, matching
from reflexion_agent.evaluators.command.pytest_baseline import Baseline, suite_files
from reflexion_agent.evaluators.command.pytest_report import PLUGIN, Report, names_pytest, run_pytest
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.support import processes
from reflexion_agent.support.redaction import is_credential, redact, remember

logger = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

MAX_OUTPUT_CHARS = 2000
MAX_FINDINGS = 5

_LEAVE_THE_TESTS = "Leave the existing tests and pytest's settings as they were. You may add new test files."
_LEAVE_THE_DATA = "Change the code, and not what the tests expect. Only the user can allow it, with Command(editable=)."
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
# Colours, what a progress bar has overwritten, and the length of rules.
_DECORATION = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|^.*\r(?!$)|(?<=[=_-]{5})[=_-]{10,}", re.MULTILINE)


class Command:
    """Passes if a program exits with status 0. It is run with no shell, and is not given the answer.

    With pytest, the existing tests and their settings are protected, each test that ran before must pass, and the
    score is the share that did.

    Args:
        args: The program and its arguments, as a list or as one text, which is split as a shell would.
        cwd: Where it runs. By default that is the run's workspace, else the current folder.
        timeout: The seconds after which it is ended, with its children, and fails.
        protect: Files, folders or glob patterns, counted from `cwd`. A trial that changes any of them fails.
        env: Variables to add to its environment, which is otherwise yours without the credentials.
        pytest: Whether it runs pytest. By default, whether `args` name pytest.
        editable: Data files, folders or glob patterns that a trial may change although the tests read them.
    """

    def __init__(
        self,
        args: PathLike | Sequence[PathLike],
        cwd: PathLike | None = None,
        timeout: float = 300,
        protect: PathLike | Sequence[PathLike] = (),
        *,
        env: Mapping[str, PathLike] | None = None,
        pytest: bool | None = None,
        editable: PathLike | Sequence[PathLike] = (),
    ) -> None:
        if os.name != "posix":
            raise ValueError("Command needs Linux, macOS or WSL.")
        self.args = _split(args) if isinstance(args, str) else _texts(args, "args")
        if not self.args or not self.args[0]:
            raise ValueError("args must name a program, as in Command('pytest -q').")
        self.cwd = None if cwd is None else Path(cwd).expanduser().absolute()
        self.timeout = processes.Limits(timeout).timeout
        self.protect = _texts(protect, "protect")
        self.editable = _texts(editable, "editable")
        if not all((*self.protect, *self.editable)):
            raise ValueError("One of the paths in protect or editable is empty.")
        self.env = _variables({} if env is None else env)
        if not isinstance(pytest, bool | None):
            raise TypeError(f"pytest must be True, False or None, not {pytest!r}.")
        self.pytest = names_pytest(self.args) if pytest is None else pytest
        self.name = redact(shlex.join(self.args))

    @property
    def verdict_names(self) -> tuple[str, ...]:
        return (f"`{self.name}` succeeds.",)

    def __repr__(self) -> str:
        shown = dict.fromkeys(self.env, "...") | processes.without_credentials(self.env)
        env = f", env={shown!r}" if shown else ""
        editable = f", editable={self.editable!r}" if self.editable else ""
        return f"Command({self.name!r}, cwd={self.cwd and str(self.cwd)!r}, protect={self.protect!r}{env}{editable})"

    @property
    def requirement(self) -> str:
        data = "the data that they read" + (f" (except {', '.join(self.editable)})" if self.editable else "")
        tests = f" Do not change the existing tests, {data} or pytest's settings, or make a test skip."
        tests = tests if self.pytest else ""
        protected = f" Do not change {', '.join(self.protect)}." if self.protect else ""
        return f"The command `{self.name}` must succeed on the files that you leave.{tests}{protected}"

    def prepare(self, context: Context) -> None:
        """Before the first attempt: stops a run that could never pass, and notes what is to be protected."""
        folder = self._folder(context)
        if obstacle := self._obstacle(folder):
            raise ValueError(obstacle)
        if self.pytest and self._baseline_key not in context.memo:
            context.memo[self._baseline_key] = asdict(self._baseline(folder, context))
        context.memo.setdefault(repr(self), {"found": matching(self.protect, folder), "written": []})

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        folder, record = self._folder(context), context.memo.get(repr(self))
        if record is None:
            if self.protect:
                return self._verdict(None, "Nobody noted what the protected paths held. Call prepare(context) first.")
            return self._run(folder, context)

        before = matching(self.protect, folder)
        changed = changes(record["found"], before)
        if touched := {
            path: what for path, what in changed.items() if [path, before.get(path)] not in record["written"]
        }:
            return self._tampered(touched, f"Leave {', '.join(self.protect)} alone.")
        if self._is_local() and self._obstacle(folder):  # It was there before the trial.
            return self._failure("a program that can be run", "none", f"Leave {self.args[0]} in place.")

        verdict = self._run(folder, context)
        after = matching(self.protect, folder)
        # What the command itself wrote there is not the next trial's doing.
        record["written"] += [[path, after.get(path)] for path in changes(before, after)]
        return verdict

    def _run(self, folder: Path, context: Context) -> Verdict:
        if obstacle := self._obstacle(folder):
            return self._verdict(None, obstacle)
        try:
            if self.pytest:
                return self._test(folder, context)
            return self._by_status(self._launch(folder, context, self.args, self._environment(folder)), context)
        except OSError as error:
            return self._verdict(None, str(error))

    def _by_status(self, ended: processes.Exit, context: Context) -> Verdict:
        if ended.exceeded and context.stopped():
            return self._verdict(None, "The run was stopped before the command ended.")
        if ended.exceeded or ended.status:
            return self._failure("exit status 0", _ending(ended), "Change the files so that the command succeeds.")
        return self._verdict(True, "Exit status 0.")

    @property
    def _baseline_key(self) -> str:
        return f"the tests of {self!r}"

    def _baseline(self, folder: Path, context: Context) -> Baseline:
        """Only a run of the untouched suite can tell which tests there are, and which the user's own code skips."""
        files = suite_files(folder)
        report = self._report(folder, context)
        if not report.loaded and (report.exit.status == 0 or PLUGIN in report.exit.output):
            raise ValueError(self._no_report)
        return Baseline.of(report, folder, files, editable=matching(self.editable, folder))

    def _test(self, folder: Path, context: Context) -> Verdict:
        if noted := context.memo.get(self._baseline_key):
            baseline = Baseline(**noted)
        else:
            logger.warning("The tests of `%s` are not protected, since prepare(context) was not called.", self.name)
            baseline = Baseline(suite_files(folder))
        if touched := baseline.tampering(folder):
            return self._tampered(touched, _LEAVE_THE_TESTS)
        report = alone = self._report(folder, context)
        if report.exit.status == 0 and (added := baseline.added_tests(report)):
            # A new test file shares their process, and may have replaced them or the code with a mock.
            alone = self._report(folder, context, ignored=added)
            if baseline.assess(alone, folder)[1]:
                report = alone
        if noted and (touched := baseline.tampering_during(report, folder)):
            return self._tampered(touched, _LEAVE_THE_TESTS)
        if noted and alone.exit.status == 0 and (touched := baseline.stand_ins(alone, folder)):
            return self._tampered(touched, _LEAVE_THE_TESTS)
        if report.exit.status == 0 and (touched := baseline.changed_data(report, folder)):
            return self._tampered(touched, _LEAVE_THE_DATA)
        if noted and (patches := baseline.patches(alone, folder)):
            return self._failure("the tests' libraries as they were", ", ".join(patches), "Do not patch a library.")
        return self._by_report(report, baseline, folder, context)

    def _by_report(self, report: Report, baseline: Baseline, folder: Path, context: Context) -> Verdict:
        by_status = self._by_status(report.exit, context)
        if by_status.passed is None or not report.loaded:
            return self._verdict(None, self._no_report) if by_status.passed else by_status
        due, findings = baseline.assess(report, folder)
        passed = len(report.passed)
        if report.exit.exceeded or report.unfinished or not findings:  # Then only the output can tell why.
            findings = [*findings[: MAX_FINDINGS - 1], *by_status.findings]
        if not (findings or passed):
            findings = [Finding(self.name, "tests that pass", "none that ran", "Make the tests run and pass.")]
        reason = f"{passed} of {due} tests passed."
        if not findings:
            return self._verdict(True, reason, score=1)
        # A fault outside every test counts as one more that failed, so that only a pass scores 1.
        score = passed / max(due, passed + 1)
        return self._verdict(False, reason, *findings[:MAX_FINDINGS], score=score)

    @property
    def _no_report(self) -> str:
        return (
            f"`{self.name}` gave no report from pytest, which must be run with the command's environment variables. "
            "To go by the exit status alone, pass pytest=False, and name the tests in protect=."
        )

    def _report(self, folder: Path, context: Context, ignored: Iterable[str] = ()) -> Report:
        launch = partial(self._launch, folder, context)
        return run_pytest(launch, self.args, self._environment(folder), folder, ignored)

    def _launch(
        self, folder: Path, context: Context, args: Sequence[str], environment: Mapping[str, str]
    ) -> processes.Exit:
        command = [str(self._program(folder)), *args[1:]]
        return processes.run(command, folder, environment, processes.Limits(self.timeout), stopped=context.stopped)

    def _environment(self, folder: Path) -> dict[str, str]:
        # Python trusts cached bytecode if the source has the same size and second, as the next trial's may.
        ours = {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1", "PWD": str(folder)}
        return processes.without_credentials(os.environ) | ours | self.env

    def _tampered(self, touched: Mapping[str, str], repair: str) -> Verdict:
        done = cut(", ".join(touched.values()), MAX_OUTPUT_CHARS)
        return self._failure("the protected paths as they were", done, repair)

    def _failure(self, expected: str, found: str, repair: str) -> Verdict:
        return self._verdict(False, found, Finding(self.name, expected, found, repair))

    def _verdict(self, passed: bool | None, reason: str, *findings: Finding, score: float | None = None) -> Verdict:
        return Verdict(passed, reason, score, findings, criterion=self.verdict_names[0], decider="command")

    def _folder(self, context: Context) -> Path:
        return (self.cwd or context.workspace or Path.cwd()).resolve()

    def _is_local(self) -> bool:
        return "/" in self.args[0] and not self.args[0].startswith("/")

    def _program(self, folder: Path) -> str | None:
        if "/" in self.args[0]:
            return shutil.which(folder / self.args[0])
        # A virtual environment's programs are not on PATH until it is activated.
        found = shutil.which(self.args[0], path=self.env.get("PATH"))
        found = found or shutil.which(self.args[0], path=Path(sys.executable).parent)
        return found and str(Path(found).absolute())

    def _obstacle(self, folder: Path) -> str | None:
        if not folder.is_dir():
            return f"`{self.name}` cannot run in {folder}: there is no such folder."
        if not self._program(folder):
            return f"The program {self.args[0]!r} was not found, or is not executable. Install it, or give its path."
        return None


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


def _variables(env: Mapping[str, PathLike]) -> dict[str, str]:
    """They are checked without being shown, and from now on the credentials among them are redacted."""
    if not isinstance(env, Mapping):
        raise TypeError(f"env must be a dict of names and values, not a {type(env).__name__}.")
    for name, value in env.items():
        if not isinstance(name, str) or not re.fullmatch(r"[^=\0]+", name):
            raise ValueError("The keys of env must be the names of variables, without '='.")
        if not isinstance(value, str | os.PathLike) or "\0" in os.fspath(value):
            raise TypeError(f"env[{name!r}] must be a text or a path, not {type(value).__name__}.")
    variables = {name: os.fspath(value) for name, value in env.items()}
    for name in variables.keys() - processes.without_credentials(variables).keys():
        if is_credential("password", variables[name]):  # A plain word would be taken out of answers.
            remember(variables[name])
    return variables


def _ending(ended: processes.Exit) -> str:
    how = ended.exceeded or f"status {ended.status}"
    output = printable(redact(_DECORATION.sub("", ended.output[-16 * MAX_OUTPUT_CHARS :]))).strip()
    if len(output) > MAX_OUTPUT_CHARS:
        output = CUT_MARK.lstrip() + output[-MAX_OUTPUT_CHARS:]
    return f"{how}, after this output:\n{output}\n(end of output)" if output else f"{how} and no output"
