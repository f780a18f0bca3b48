"""What testing Python and testing Rust share: where the tests come from, and the verdict."""

import hashlib
import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import Any, ClassVar

from reflexion_agent.core.errors import RunStopped
from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import MAX_ANSWER_CHARS, cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.inspection import with_given_code
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.models.chat import ModelLike, message, text_of, was_cut_off
from reflexion_agent.prompts import render
from reflexion_agent.support import processes

logger = logging.getLogger(__name__)

MAX_FINDINGS = 5
MAX_GENERATED = 50

GIVEN, EXAMPLE, WRITTEN = "test", "docstring example", "model-written test"
"""The origins of tests, as findings name them."""

REPAIR = "Change the code so that this holds."
REPAIR_STOP = "Make the code return: no endless loop, unbounded growth, printing or exit."

# Where programs and libraries are. Nothing else of the parent's environment is handed on.
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "LIBRARY_PATH")
_INHERITED = ("PATH", *_LIBRARY_PATHS, "SDKROOT", "DEVELOPER_DIR")


@dataclass(frozen=True)
class Outcome:
    """What came of one run. It is a pass only with no findings and every test passed."""

    findings: Sequence[Finding]
    passed: int = 0
    total: int = 0


class CannotTest(Exception):
    """The answer could not be tested, through no fault of its own."""


class CodeTests(ABC):
    language: ClassVar[str]

    def __init__(
        self,
        tests: str | Iterable[str] = (),
        *,
        prompt: str = "",
        entry_point: str | None = None,
        examples: bool | None = None,
        generate: int = 0,
        model: ModelLike | None = None,
        timeout: float = 10,
        memory_mb: int = 512,
        max_output: int = 1_000_000,
        confine: bool = True,
    ) -> None:
        """
        Args:
            tests: Source code of tests, as one string or several.
            prompt: The given code, ending with the signature and docstring of the function to write.
            entry_point: That function's name. By default, the last function in `prompt`.
            examples: Whether to run the examples in `prompt`, or else in the task. By default, if nothing else is run.
            generate: How many tests the model writes, once in a run.
            model: Who writes them. By default, the run's judge model.
            timeout: Seconds for all the tests together.
            memory_mb: Memory for the process and its children.
            max_output: Bytes that they may print.
            confine: Whether the system keeps the code from your files, your processes and the network.
        """
        if os.name != "posix":
            raise OSError(f"{type(self).__name__} needs Linux or macOS to limit a process. On Windows, use WSL.")
        self.tests = _joined(tests)
        if not isinstance(prompt, str):
            raise TypeError(f"prompt must be source code as a string, not {type(prompt).__name__}.")
        if entry_point is not None and not (isinstance(entry_point, str) and entry_point.isidentifier()):
            raise ValueError(f"entry_point must be a function's name, not {entry_point!r}.")
        if type(generate) is not int or not 0 <= generate <= MAX_GENERATED:
            raise ValueError(f"generate must be a number of tests from 0 to {MAX_GENERATED}, not {generate!r}.")
        self.prompt = prompt
        self.entry_point = entry_point or self._last_function(prompt)
        self.examples = not (self.tests or generate) if examples is None else examples
        self.generate = generate
        self.model = model
        self.limits = processes.Limits(timeout, memory_mb, max_output)
        self._unconfined = not confine
        if generate and not self.entry_point:
            raise ValueError("To have tests written, name the function: pass prompt= or entry_point=.")
        self._prepare()
        if not (self.tests or generate or (self.examples and (not prompt or self._examples(prompt)))):
            raise ValueError("There are no tests to run. Pass tests, a prompt with >>> examples, or generate=.")

    @property
    def requirement(self) -> str:
        return with_given_code(self._form, self.prompt)

    @property
    def _form(self) -> str:
        return render("tests.requirement", language=self.language, entry_point=self.entry_point)

    @property
    def needs_judge(self) -> bool:
        return bool(self.generate) and self.model is None

    @property
    def verdict_names(self) -> tuple[str, ...]:
        return (self._criterion,)

    def __repr__(self) -> str:
        settings = ascii((self.tests, self.prompt, self.examples, self.generate, self.limits))
        digest = hashlib.sha256(settings.encode()).hexdigest()[:12]
        return f"{type(self).__name__}({self.entry_point or 'code'} {digest})"

    def evaluate(self, answer: Any, context: Context) -> Verdict:
        if not isinstance(answer, str) or not answer.strip() or len(answer) > MAX_ANSWER_CHARS:
            found = f"{len(answer):,} characters" if isinstance(answer, str) else f"a {type(answer).__name__}"
            return self._verdict(Outcome([Finding("answer", "source code", found, self._form)]))
        try:
            suites, missing = self._suites(context)
            if suites:
                with TemporaryDirectory(prefix="reflexion-", ignore_cleanup_errors=True) as folder:
                    verdict = self._verdict(self._run(str(answer), suites, Path(folder)))
                if not (verdict.passed and missing):
                    return verdict
        except (CannotTest, OSError) as error:
            missing = f"The tests could not be run: {error}"
        return Verdict(None, missing, criterion=self._criterion, decider="tests")

    @property
    def _criterion(self) -> str:
        return f"Passes the {self.language} tests" + (f" of {self.entry_point}" if self.entry_point else "")

    def _verdict(self, outcome: Outcome) -> Verdict:
        passed = not outcome.findings and outcome.passed == outcome.total > 0
        reason = f"{outcome.passed} of {outcome.total} tests passed." if outcome.total else "No test could run."
        if outcome.findings:
            first = outcome.findings[0]
            reason += " " + cut(f"{first.where}: expected {first.expected}, found {first.found}", 300)
        # A fault outside every test counts as one more that failed, so that only a pass scores 1.
        score = 1.0 if passed else outcome.passed / max(outcome.total, outcome.passed + 1)
        findings = tuple(dict.fromkeys(outcome.findings))[:MAX_FINDINGS]
        return Verdict(passed, reason, score, findings, self._criterion, decider="tests")

    def _suites(self, context: Context) -> tuple[dict[str, str], str]:
        """The tests' source by origin, and why any that were asked for are missing."""
        suites, missing = {GIVEN: self.tests}, ""
        if self.examples:
            suites[EXAMPLE] = self._examples(self.prompt or context.task)
            if not suites[EXAMPLE] and not (self.tests or self.generate):
                missing = "The task has no usable >>> examples, so there is nothing to test."
        if self.generate:
            try:
                suites[WRITTEN] = "\n".join(self._written(context))
            except CannotTest as error:
                missing = str(error)
        return {origin: source for origin, source in suites.items() if source}, missing

    def _examples(self, text: str) -> str:
        """The text's examples, unless they are all about other functions and so would pass any answer."""
        source = self._examples_in(text)
        return source if not self.entry_point or re.search(rf"\b{self.entry_point}\b", source) else ""

    def _written(self, context: Context) -> list[str]:
        key = f"tests written for {self!r}"
        if key not in context.memo:
            context.memo[key] = self._write(context)
        if not context.memo[key]:
            raise CannotTest("The model wrote no usable test. Pass tests of your own, or a stronger model.")
        return list(context.memo[key])

    def _write(self, context: Context) -> list[str]:
        # The writer never sees an answer, or it would test what the code does in place of what it should do.
        description = context.task if self.prompt.strip() in context.task else f"{context.task}\n\n{self.prompt}"
        request = render(
            "tests.write",
            count=self.generate,
            language=self.language,
            entry_point=self.entry_point,
            description=description.strip(),
        )
        writer = context.judge(self.model)
        # The embedded model tends to run on. A hosted one may need the room to reason.
        options: dict[str, Any] = {"max_tokens": 60 * self.generate} if profile_of(writer).rambles else {}
        try:
            reply = writer.generate([message("user", request)], **options)
        except RunStopped:
            raise
        except Exception as error:
            raise CannotTest(f"The model could not write tests: {error}") from error
        lines = text_of(reply).split("\n")
        if was_cut_off(reply):
            lines.pop()  # "== 12" may be the start of "== 120".
        proposed = [test[1] for line in lines if (test := re.match(r"[\s\d.)*`-]*(assert.*)", line.rstrip("` \r")))]
        return self._usable(list(dict.fromkeys(proposed)))[: self.generate]

    def _launch(
        self, command: Sequence[str], folder: Path, limits: processes.Limits, toolchain: Iterable[str | Path] = ()
    ) -> processes.Exit:
        """Run a program that has the answer in it. Of the user's files, it can read only the toolchain."""
        environment = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            "HOME": str(folder),
            "TMPDIR": str(folder),
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "OMP_NUM_THREADS": "1",  # NumPy would otherwise claim memory for every core.
        }
        libraries = [path for name in _LIBRARY_PATHS for path in environment.get(name, "").split(os.pathsep)]
        readable = None if self._unconfined or not _can_confine() else [*toolchain, *libraries]
        return processes.run(command, folder, environment, limits, readable=readable)

    @abstractmethod
    def _last_function(self, prompt: str) -> str | None:
        """The name of the function with which the prompt ends."""

    @abstractmethod
    def _prepare(self) -> None:
        """Refuse settings that could never work."""

    @abstractmethod
    def _examples_in(self, text: str) -> str:
        """The text's examples as test source."""

    @abstractmethod
    def _usable(self, tests: list[str]) -> list[str]:
        """Those one-line tests that are not broken."""

    @abstractmethod
    def _run(self, answer: str, suites: Mapping[str, str], folder: Path) -> Outcome:
        """Run the answer against the tests, which are keyed by origin."""


@cache
def _can_confine() -> bool:
    if reason := processes.why_unconfined():
        logger.warning(
            "This system cannot confine the code under test (%s), so that code can change your files and use the "
            "network. Run it in a container, or pass confine=False to accept that.",
            reason,
        )
    return not reason


def _joined(tests: str | Iterable[str]) -> str:
    parts = list(tests) if isinstance(tests, Iterable) and not isinstance(tests, str) else [tests]
    if not all(isinstance(part, str) for part in parts):
        raise TypeError("tests must be source code: a string or a list of strings. For a file, pass its text.")
    return "\n".join(dedent(str(part)) for part in parts).strip()
