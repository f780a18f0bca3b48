"""HumanEval, in Python (Chen et al. 2021) and in Rust (MultiPL-E, Cassano et al. 2022)."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from reflexion_agent.evaluators import PythonTests, RustTests
from reflexion_agent.evaluators.code.rust import find_rustc
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, refuse_repeated_ids

_LANGUAGES = {"py": "Python", "python": "Python", "rs": "Rust", "rust": "Rust"}
_LOADS_AT_ALL = {"Python": "assert callable({})", "Rust": "assert!(std::mem::size_of_val(&{}) == 0);"}


@dataclass(frozen=True, kw_only=True)
class CodeTask(Task):
    """`expected` holds the set's tests. Its reference solution is not even kept."""

    language: str
    prompt: str
    entry_point: str | None

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        if self_tests:
            return [self._tests(generate=self_tests)]
        try:
            return [self._tests(examples=True)]
        except ValueError:  # The docstring has no example that can be run.
            name = self._tests(self.expected).entry_point
            return [self._tests(_LOADS_AT_ALL[self.language].format(name))]

    def grade(self, answer: Any) -> bool:
        verdict = self._tests(self.expected).evaluate(answer, Context())
        if verdict.passed is None:
            raise OSError(f"{self.id} could not be graded. {verdict.reason}")
        return verdict.passed

    def plain_prompt(self, requirements: Sequence[str] = ()) -> str:
        """The tests themselves find the code in the reply."""
        return render("published.plain_code", language=self.language, prompt=self.prompt.strip())

    def _tests(self, tests: str = "", **options: Any) -> PythonTests | RustTests:
        runner = RustTests if self.language == "Rust" else PythonTests
        return runner(tests, prompt=self.prompt, entry_point=self.entry_point, **options)


def read(records: Records) -> TaskSet:
    tasks = tuple(map(_task, records))
    refuse_repeated_ids((task.id, record) for task, record in zip(tasks, records, strict=True))
    in_rust = any(task.language == "Rust" for task in tasks)
    if in_rust:
        find_rustc()  # Its absence should stop the experiment before anything is spent.
    notes = [*records.notes, "The answers are run on this machine."]
    if without := sum(">>>" not in task.prompt for task in tasks):
        notes.append(
            f"{without} of {len(tasks)} problems have no >>> example. "
            "Unless the model writes tests, the loop only checks that their code loads."
        )
    return TaskSet("humaneval-rust" if in_rust else "humaneval", tasks, tuple(notes))


def _task(record: Record) -> CodeTask:
    written = record.identifier("language") or "python"
    if (language := _LANGUAGES.get(written.lower())) is None:
        raise record.error(f"the language {written!r} cannot be run. Use the Python or the Rust problems.")
    identifier = record.text("name" if "name" in record else "task_id").strip()
    prompt = record.text("prompt")
    # MultiPL-E's tests begin by closing the function that its prompt opens.
    tests = record.text("tests").lstrip().removeprefix("}") if "tests" in record else record.text("test")
    entry_point = None if "stop_tokens" in record else record.text("entry_point").strip()
    if entry_point and entry_point not in re.findall(r"\w+", prompt):
        raise record.error(f"the entry point {entry_point!r} is not in the prompt. Correct one of them.")
    text = render("published.code", language=language, prompt=prompt.strip())
    return CodeTask(identifier, text, expected=tests, language=language, prompt=prompt, entry_point=entry_point)
