"""Rust code against tests."""

import os
import re
import secrets
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.code import rust_source
from reflexion_agent.evaluators.code.evaluator import REPAIR, REPAIR_STOP, CannotTest, CodeTests, Outcome
from reflexion_agent.support.processes import Exit, Limits

_COMPILER_LIMITS = Limits(timeout=60, memory_mb=2048, max_output=10_000_000)
_COMPILER_FLAGS = ("--edition=2021", "--test", "--cap-lints=allow", "--color=never", "-Cdebuginfo=0")
_HOW_TO_GET = "Install Rust from https://rustup.rs, or with your package manager, and put rustc on PATH."

# Declared ahead of the answer, the tests are out of reach of its macros; the named imports beat those it exports.
_SUITE = "mod suite_{number} {{ use super::*; use ::std::{{assert, assert_eq, assert_ne, panic, vec}};\n{tests}\n}}"
# The harness runs this last. Unless its name, which the answer is not told, is printed, the run was cut short.
_LAST_TEST = "mod the_end {{ #[test] fn t{token}() {{}} }}"
_RUN_FLAGS = ("--test-threads=1", "--nocapture", "--include-ignored", "--color=never", "checks::")

_STARTED = re.compile(r"(?m)^test checks::(?:suite_(\d+)|the_end)::(\S+)(?: - should panic)? \.\.\. ")
_PANIC = re.compile(r"panicked at (\S+?):(\d+):\d+:\n(.*?)(?:\nnote: |\nFAILED|\Z)", re.DOTALL)
_SIDES = re.compile(r"left == right.*?\n *left: (.*)\n *right: (.*)", re.DOTALL)


def find_rustc() -> str:
    """The compiler itself. What is on PATH is usually rustup's stand-in, which needs the user's own HOME."""
    cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    command = shutil.which("rustc") or shutil.which("rustc", path=cargo / "bin")
    if command is None:
        raise FileNotFoundError(f"RustTests needs rustc, which was not found. {_HOW_TO_GET}")
    asked = subprocess.run([command, "--print", "sysroot"], capture_output=True, text=True, check=False)
    if asked.returncode:
        said = cut(asked.stderr.strip(), 300)
        raise FileNotFoundError(f"{command} does not work: {said} With rustup, run `rustup default stable`.")
    return shutil.which("rustc", path=Path(asked.stdout.strip()) / "bin") or command


class RustTests(CodeTests):
    """Compiles the answer with `rustc` and runs it against assertions, a `fn main` of them, `#[test]`s or examples."""

    language = "Rust"

    def _last_function(self, prompt: str) -> str | None:
        names = rust_source.FUNCTION.findall(rust_source.masked(prompt))
        return names[-1] if names else None

    def _prepare(self) -> None:
        if self.prompt and not self._last_function(self.prompt):
            raise ValueError("prompt must be Rust that ends with a function's signature. Prose belongs in the task.")
        if self.generate and not self.prompt:
            raise ValueError("To have Rust tests written, pass prompt=: they are compiled against its signature.")
        if self.tests:
            rust_source.refuse_idle_tests(self.tests, self.entry_point)
        self._rustc = find_rustc()
        self._prompt_examples = self._compiling(rust_source.example_tests(self.prompt)) if self.examples else []

    def _examples_in(self, text: str) -> str:
        return "\n".join(self._prompt_examples if self.prompt else rust_source.example_tests(text))

    def _usable(self, tests: list[str]) -> list[str]:
        closed = [f"{test};" if test.endswith(")") else test for test in tests]
        return self._compiling([test for test in closed if rust_source.is_assertion(test, self.entry_point)])

    def _compiling(self, tests: list[str]) -> list[str]:
        """Those tests that compile against the prompt's signature."""
        if not tests:
            return []
        with TemporaryDirectory(prefix="reflexion-") as folder:
            statements = "\n".join(tests)
            source = f"{rust_source.opened(self.prompt)}todo!() }}\nfn trial() {{\n{statements}\n}}"
            Path(folder, "answer.rs").write_text(source, encoding="utf-8", errors="replace")
            if not self._compile(Path(folder), "--emit=metadata"):
                return tests
        half = len(tests) // 2
        return self._compiling(tests[:half]) + self._compiling(tests[half:]) if half else []

    def _compile(self, folder: Path, *flags: str) -> list[str]:
        """Compile answer.rs in the folder to a test program. The compiler's errors, or none if it succeeded."""
        # The compiler is confined too, since `include_str!` reads any file.
        toolchain = [Path(each).resolve().parent.parent for each in (self._rustc, shutil.which("cc")) if each]
        ended = self._launch([self._rustc, *_COMPILER_FLAGS, *flags, "answer.rs"], folder, _COMPILER_LIMITS, toolchain)
        if ended.exceeded:
            return [f"{ended.exceeded} from the compiler"]
        if ended.status == 0:
            return []
        if re.search(r"(?m)^error: (linker `.*` not found|could not exec the linker)", ended.output):
            raise CannotTest("rustc found no linker that it may run. Install a C compiler, such as gcc or clang.")
        messages = [part.strip() for part in re.split(r"(?m)^(?=error)", ended.output) if part.startswith("error")]
        return [cut(each, 900) for each in messages if not each.startswith("error: aborting")] or [ended.cause]

    def _run(self, answer: str, suites: Mapping[str, str], folder: Path) -> Outcome:
        code = rust_source.program(answer, self.prompt, self.entry_point)
        if equality := rust_source.false_equality(code, self.prompt + self.tests):
            return Outcome([Finding("the code", "a true comparison", f"`{equality}`", "Return plain values.")])
        token = secrets.token_hex(16)
        functions = [rust_source.as_test_functions(source) for source in suites.values()]
        modules = [_SUITE.format(number=number, tests=tests) for number, tests in enumerate(functions)]
        checks = "\n".join(["use super::*;", *modules, _LAST_TEST.format(token=token)])
        (folder / "checks.rs").write_text(checks, encoding="utf-8", errors="replace")
        (folder / "answer.rs").write_text(f"mod checks; {code}", encoding="utf-8", errors="replace")
        if errors := self._compile(folder):
            messages = [error.replace("mod checks; ", "") for error in errors[:3]]
            return Outcome([Finding("the code", "it to compile", each, "Correct this error.") for each in messages])
        (folder / "checks.rs").unlink()
        ended = self._launch([str(folder / "answer"), *_RUN_FLAGS], folder, self.limits)
        return _Report(checks, list(suites), self.entry_point).read(ended, token)


class _Report:
    """Reads what Rust's test harness printed."""

    def __init__(self, checks: str, origins: list[str], entry_point: str | None) -> None:
        self.checks = checks
        self.origins = origins
        self.entry_point = entry_point

    def read(self, ended: Exit, token: str) -> Outcome:
        _, *fields = _STARTED.split(ended.output)
        runs = list(zip(fields[0::3], fields[1::3], fields[2::3], strict=True))
        finished = bool(runs) and runs[-1][1] == f"t{token}" and not ended.exceeded
        # The harness prints a test's result just before the next one starts, so the last to start has none.
        failed = [run for run in runs[:-1] if not run[2].endswith("ok\n")]
        findings = [self._failure(*run) for run in failed]
        if not finished or (ended.status and not failed):
            where = self._where(*runs[-1][:2]) if runs else "the code"
            crash = re.search(r"memory allocation of \d+ bytes failed|stack overflow", ended.output[-500:])
            findings.insert(0, Finding(where, "a result", crash[0] if crash else ended.cause, REPAIR_STOP))
        ran = len(runs[:-1])
        return Outcome(findings, ran - len(failed), ran if finished else rust_source.count_tests(self.checks) - 1)

    def _failure(self, suite: str, name: str, output: str) -> Finding:
        panics = _PANIC.findall(output)
        if not panics:
            return Finding(self._where(suite, name), "it to pass", cut(" ".join(output.split()), 300), REPAIR)
        file, line, message = panics[-1]
        if file != "checks.rs":
            return Finding(self._where(suite, name), "a result", f"a panic: {cut(message.strip(), 300)}", REPAIR)
        assertion = rust_source.assertion_at(self.checks, int(line))
        values, sides = _SIDES.search(message), rust_source.sides_of(assertion)
        if not (values and sides):
            return Finding(self._named(suite, assertion), "it to hold", cut(message.strip(), 300), REPAIR)
        called = [bool(re.search(rf"\b(?:candidate|{self.entry_point})\(", side)) for side in sides]
        actual = int(called == [False, True])
        expected, found = (cut(values[side + 1].strip(), 300) for side in (1 - actual, actual))
        return Finding(self._named(suite, sides[actual]), expected, found, REPAIR)

    def _where(self, suite: str | None, name: str) -> str:
        """The test's one assertion, or else its name."""
        start = self.checks.find(f"fn {name}(", self.checks.find(f"mod suite_{suite} "))
        if suite is None:
            return "the code"
        body = self.checks[start:].partition("#[test]")[0].partition("\nmod ")[0]
        if start < 0 or body.count("assert") != 1:
            return self._named(suite, "fn main" if name.startswith("case_") else name)
        return self._named(suite, rust_source.assertion_at(body, 1))

    def _named(self, suite: str, call: str) -> str:
        call = call.replace("candidate(", f"{self.entry_point}(") if self.entry_point else call
        return cut(f"{dict(enumerate(self.origins)).get(int(suite or 0), 'test')} {call}", 400)
