"""The script that runs an answer and its tests, in the child process. It imports nothing from this package.

It reads and deletes job.json, and writes one line to the report for each event. A line counts only if it carries the
job's token, and a test only if its pass is reported: printing and exiting prove nothing.
"""

import ast
import builtins
import inspect
import io
import json
import linecache
import os
import re
import runpy
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar

T = TypeVar("T")
ANSWER = "solution.py"
MAX_SHOWN = 300
SIMPLE = frozenset({int, float, bool, str, bytes, complex, type(None)})
DECOYS = (object(), -7.1e300, -(7**70), "\0decoy", ["\0decoy"], ("\0decoy",), {"\0decoy": 0})


class AlwaysEqual(BaseException):
    """Not an Exception, so that a test which expects one cannot take this for it."""


@dataclass
class Assertion:
    call: str
    relation: str
    expected: str
    values: dict[str, Any] = field(default_factory=dict)

    def was_false(self, error: BaseException) -> bool:
        """Whether the error is this assertion's own, and not one raised on the way to its values."""
        return type(error) is AssertionError and "actual" in self.values


class Probe:
    """What the rewritten tests call, as `__probe__`."""

    def __init__(self, report: Callable[..., None]) -> None:
        self.report = report
        self.open: list[Assertion] = []
        self.blamed: tuple[BaseException, dict[str, str]] | None = None
        self.refuted: dict[str, str] | None = None
        """An assertion that was false in this test. It counts even if the test catches the error."""

    @contextmanager
    def case(self, number: int, origin: str) -> Iterator[None]:
        self.report(event="started", case=number)
        self.refuted = None
        try:
            yield
        except BaseException as error:
            self.report(event="failed", case=number, origin=origin, **self.details(error))
        else:
            self.report(event="failed" if self.refuted else "passed", case=number, origin=origin, **self.refuted or {})

    @contextmanager
    def assertion(self, call: str, relation: str, expected: str, names: list[str]) -> Iterator[None]:
        self.open.append(assertion := Assertion(call, relation, expected))
        try:
            yield
        except BaseException as error:
            if not (self.blamed and self.blamed[0] is error):
                self.blamed = error, explain(assertion, names, error)
            if assertion.was_false(error):
                self.refuted = self.blamed[1]
            raise
        finally:
            self.open.pop()

    def details(self, error: BaseException) -> dict[str, str]:
        if isinstance(error, ModuleNotFoundError) and not answer_lines(error):
            return {"found": describe(error), "missing": str(error.name)}
        if isinstance(error, PermissionError) and not answer_lines(error):
            return {"found": describe(error), "refused": ""}
        return self.blamed[1] if self.blamed and self.blamed[0] is error else {"found": describe(error)}

    def actual(self, value: T) -> T:
        self.open[-1].values["actual"] = self.honest(value)
        return value

    def expected(self, value: T) -> T:
        self.open[-1].values["expected"] = value
        return value

    def message(self, text: T) -> T:
        self.open[-1].values["message"] = text
        return text

    def honest(self, value: T) -> T:
        """The value, unless some part of it claims to equal anything."""
        parts, seen = [value], set()
        for part in parts:
            if type(part) not in SIMPLE and id(part) not in seen:
                seen.add(id(part))
                if equals_a_decoy(part):
                    raise AlwaysEqual
                parts += parts_of(part)
        return value

    def run(self, test: Callable[[], Any]) -> None:
        if inspect.iscoroutine(result := test()):
            result = __import__("asyncio").run(result)
        if result is False:
            raise AssertionError("the test returned False")

    def run_method(self, test_class: Any, name: str) -> None:
        """Run one method of a unittest or pytest class."""
        if hasattr(test_class, "debug"):
            sys.modules["unittest"].TestSuite([test_class(name)]).debug()
            return
        instance = test_class()
        if hasattr(test_class, "setup_class"):
            test_class.setup_class(*[test_class][: len(inspect.signature(test_class.setup_class).parameters)])
        if hasattr(instance, "setup_method"):
            instance.setup_method(*[name][: len(inspect.signature(instance.setup_method).parameters)])
        self.run(getattr(instance, name))

    def value(self, example: Callable[[], object]) -> object:
        """What the example returns, or else the value that it prints."""
        with redirect_stdout(io.StringIO()) as printed:
            value = example()
        with suppress(SyntaxError, ValueError):
            return ast.literal_eval(printed.getvalue()) if value is None else value
        return value

    def shown(self, example: Callable[[], object]) -> str:
        """What the interactive prompt would show."""
        with redirect_stdout(io.StringIO()) as printed:
            if (value := example()) is not None:
                print(repr(value))
        return " ".join(printed.getvalue().split())

    def raised(self, example: Callable[[], object]) -> str | None:
        try:
            example()
        except Exception as error:
            return type(error).__name__
        return None


def equals_a_decoy(value: object) -> bool:
    for decoy in DECOYS:
        with suppress(Exception):
            if value == decoy:
                return True
    return False


def parts_of(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | frozenset):
        return list(value)
    return list(getattr(value, "__dict__", {}).values()) if type(value).__module__ == "solution" else []


def explain(assertion: Assertion, names: list[str], error: BaseException) -> dict[str, str]:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == "tests.py"]
    scope = {**frames[0].f_globals, **frames[0].f_locals}
    data = {name: scope[name] for name in names if name in scope}
    shown = [f"{name} = {show(v)}" for name, v in data.items() if not (callable(v) or inspect.ismodule(v))]
    values = assertion.values
    if not assertion.was_false(error):
        expected, found = assertion.expected, describe(error)
    elif "expected" in values:
        expected, found = contrast(values["expected"], values["actual"])
    else:
        expected, found = assertion.expected, show(values["actual"])
    return {
        "call": assertion.call + (f" with {', '.join(shown)}" if shown else ""),
        "expected": assertion.relation + expected,
        "found": found + (f" ({str(values['message'])[:200]})" if "message" in values else ""),
    }


def contrast(expected: object, actual: object) -> tuple[str, str]:
    """Both values, from near their first difference if that would otherwise be cut off."""
    same = sum(takewhile(bool, map(str.__eq__, text_of(expected), text_of(actual))))
    start = same - 50 if same > MAX_SHOWN - 50 else 0
    return show(expected, start), show(actual, start)


def show(value: object, start: int = 0) -> str:
    text = text_of(value)[start:]
    return ("..." if start else "") + text[:MAX_SHOWN] + ("..." if len(text) > MAX_SHOWN else "")


def text_of(value: object) -> str:
    try:
        return re.sub(r" at 0x[0-9a-f]+", "", repr(value))
    except Exception:
        return f"a {type(value).__name__}"


def answer_lines(error: BaseException) -> list[str | None]:
    return [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == ANSWER]


def describe(error: BaseException) -> str:
    if isinstance(error, AlwaysEqual):
        return "an object that claims to equal anything"
    lines = answer_lines(error)
    line = error.text if isinstance(error, SyntaxError) else lines[-1] if lines else None
    message = str(error.msg if isinstance(error, SyntaxError) else error)[:300]
    return type(error).__name__ + (f": {message}" if message else "") + (f" at `{line.strip()[:200]}`" if line else "")


def compiled(readings: list[str]) -> CodeType:
    """The first reading of the answer that is valid Python."""
    errors = []
    for source in readings:
        try:
            code = compile(source, ANSWER, "exec")
        except SyntaxError as error:
            errors.append(error)
        else:
            linecache.cache[ANSWER] = (len(source), None, source.splitlines(keepends=True), ANSWER)
            return code
    raise errors[0]


def run_job(job: dict[str, Any], probe: Probe) -> None:
    entry_point, original = job["entry_point"], dict(vars(builtins))
    solution = sys.modules["solution"] = ModuleType("solution")
    try:
        exec(compile(job["given"], "prompt.py", "exec"), vars(solution))
        if entry_point:
            vars(solution).pop(entry_point, None)
        exec(compiled(job["readings"]), vars(solution))
        if entry_point and entry_point not in vars(solution):
            raise NameError(f"the code does not define {entry_point}")
    except BaseException as error:
        probe.report(event="unloadable", found=describe(error))
        return
    # The tests keep their own `abs` and `len`, whatever the answer has done to those names.
    hidden = original.keys() - {entry_point} if entry_point else set()
    names = {name: value for name, value in vars(solution).items() if name not in hidden}
    for suite in job["suites"]:
        scope = {**names, "__name__": "solution", "__builtins__": original, "__probe__": probe}
        try:
            exec(compile(job["helpers"], "prompt.py", "exec"), scope)
            exec(compile(suite, "tests.py", "exec"), scope)
        except BaseException as error:
            probe.report(event="failed", case=None, origin="test", **probe.details(error))
    find_patches = runpy.run_path(job["patches"])["patches"]
    for name, _ in find_patches("\n".join(job["suites"]), ANSWER.__ne__):
        if not name.startswith("builtins."):  # The tests have kept their own.
            probe.report(event="patched", name=name)


def main() -> None:
    job = json.loads(Path("job.json").read_bytes())
    Path("job.json").unlink()
    file = os.open("report", os.O_WRONLY | os.O_APPEND)

    def report(**event: Any) -> None:
        os.write(file, f"{job['token']}{json.dumps(event)}\n".encode())

    run_job(job, Probe(report))
    report(event="finished")
    with suppress(Exception):
        sys.stdout.flush()
    os._exit(0)  # Without waiting for any thread that the answer started.


if __name__ == "__main__":
    main()
