"""Python code against tests."""

import ast
import json
import re
import secrets
import site
import sys
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.code import python_source
from reflexion_agent.evaluators.code.evaluator import GIVEN, REPAIR, REPAIR_STOP, CannotTest, CodeTests, Outcome
from reflexion_agent.evaluators.code.python_cases import Cases, Function
from reflexion_agent.support import patches
from reflexion_agent.support.processes import Exit

_CHILD = Path(__file__).with_name("python_child.py")
_PARTS_OF_PYTHON = ("bin", "lib", "lib64", "share", "ssl", "pyvenv.cfg")  # A prefix may also be a project's folder.


class PythonTests(CodeTests):
    """Runs the answer against assert statements, test functions, a `check(candidate)` or docstring examples."""

    language = "Python"

    @property
    def _given(self) -> ast.Module:
        given = python_source.given_code(self.prompt)
        if given is None:
            raise ValueError("prompt must be Python: a signature and its docstring. Prose belongs in the task.")
        return given

    def _last_function(self, prompt: str) -> str | None:
        names = [node.name for node in self._given.body if isinstance(node, Function | ast.ClassDef)]
        return names[-1] if names else None

    def _prepare(self) -> None:
        self._helpers = python_source.helpers_in(self._given, self.entry_point)
        cases = Cases(self.entry_point)
        try:
            cases.add(self.tests, GIVEN)
        except SyntaxError as error:
            raise ValueError(f"The tests are not valid Python: {error.msg}, on line {error.lineno}.") from None
        if self.tests and not cases.names:
            raise ValueError("The tests check nothing. Write assert statements, test_ functions or check(candidate).")

    def _examples_in(self, text: str) -> str:
        return python_source.example_tests(text)

    def _usable(self, tests: list[str]) -> list[str]:
        return [test for test in tests if python_source.is_usable(test, self._given, self.entry_point)]

    def _run(self, answer: str, suites: Mapping[str, str], folder: Path) -> Outcome:
        cases, token = Cases(self.entry_point), secrets.token_hex(16)
        job = {
            "token": token,
            "entry_point": self.entry_point,
            "given": ast.unparse(self._given),
            "helpers": self._helpers,
            "patches": patches.__file__,
            "readings": python_source.readings(answer, self.prompt, self.entry_point),
            "suites": [cases.add(source, origin) for origin, source in suites.items()],
        }
        (folder / "job.json").write_text(json.dumps(job))
        with (folder / "report").open("w+", errors="replace") as report:
            ended = self._launch([sys.executable, "-P", "-B", "-Wignore", str(_CHILD)], folder, self.limits, _python())
            events = [json.loads(line.removeprefix(token)) for line in report if line.startswith(token)]
        if not events and not ended.output and (folder / "job.json").exists():
            raise CannotTest(f"Python did not start: {ended.cause}. Raise timeout or memory_mb.")
        return _outcome(events, cases.names, ended)


@cache
def _python() -> list[str | Path]:
    """Python and its packages. Of a project installed as editable, that leaves out hidden files such as `.env`."""
    origins = [json.loads(package.read_text("direct_url.json") or "{}") for package in distributions()]
    projects = [unquote(urlsplit(each["url"]).path) for each in origins if each.get("dir_info", {}).get("editable")]
    sources = [path for project in projects for path in Path(project).glob("[!.]*")]
    installed = [Path(prefix, part) for prefix in (sys.prefix, sys.base_prefix) for part in _PARTS_OF_PYTHON]
    return [_CHILD, patches.__file__, sys.executable, *installed, *site.getsitepackages(), *sources]


def _outcome(events: list[dict[str, Any]], names: list[str], ended: Exit) -> Outcome:
    def cases(kind: str) -> list[int]:
        return [event["case"] for event in events if event["event"] == kind]

    for event in events:
        if event["event"] == "unloadable":
            return Outcome([Finding("the code", "it to load", event["found"], "Give complete, valid Python.")])
        if event["event"] == "patched":
            return Outcome([Finding(event["name"], "the library's own", "the code's", "Do not patch a library.")])
        if "missing" in event:
            raise CannotTest(f"they import {event['missing']}, which is not installed. The answer is `solution`.")
        if "refused" in event:
            raise CannotTest(f"they met {event['found']}. To let them out of their own folder, pass confine=False.")
    passed = set(cases("passed")) - set(cases("failed"))
    findings = [_finding(event, names) for event in events if event["event"] == "failed"]
    if ended.exceeded or not any(event["event"] == "finished" for event in events):
        running = [names[number] for number in cases("started") if number not in {*passed, *cases("failed")}]
        findings.insert(0, Finding(_tidy(running[-1]) if running else "the code", "a result", ended.cause, REPAIR_STOP))
    if not findings:
        skipped = [name for number, name in enumerate(names) if number not in passed]
        findings = [Finding(_tidy(name), "it to run", "that it was never reached", REPAIR) for name in skipped]
    return Outcome(findings, len(passed), len(names))


def _finding(event: dict[str, Any], names: list[str]) -> Finding:
    if "call" in event:
        return Finding(_tidy(f"{event['origin']} {event['call']}"), cut(event["expected"], 400), event["found"], REPAIR)
    where = "the tests' set-up" if event["case"] is None else names[event["case"]]
    return Finding(_tidy(where), "no error", event["found"], REPAIR)


def _tidy(where: str) -> str:
    return cut(re.sub(r"__probe__\.\w+\(lambda: (.*)\)", r"\1", where), 400)
