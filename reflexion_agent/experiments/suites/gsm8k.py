"""GSM8K (Cobbe et al. 2021): sums in words, whose answer is one number."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from reflexion_agent.core.text import as_text, cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.matching import as_number
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, refuse_repeated_ids

_MARK = "####"
_THOUSANDS = re.compile(r"(?<=\d)(?:,|\{,\}|,?\\[,!])(?=\d{3}(?!\d))")  # As in prose, or in LaTeX.
_NUMBER = re.compile(r"(?:(?<![\w)])-)?\d*\.?\d+")


@dataclass(frozen=True, kw_only=True)
class WordProblem(Task):
    question: str

    @property
    def max_steps(self) -> int:
        return 3

    @property
    def agreement_key(self) -> Callable[[Any], object]:
        return _number

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        return [Check(_is_a_number, name="The answer is a number")]

    def grade(self, answer: Any) -> bool:
        return _number(answer) == Decimal(self.expected)

    def plain_prompt(self, requirements: Sequence[str] = ()) -> str:
        return render("gsm8k.plain", question=self.question)

    def plain_answer(self, reply: str) -> str:
        numbers = _NUMBER.findall(_THOUSANDS.sub("", reply))
        return numbers[-1] if numbers else reply


def is_in(records: Records) -> bool:
    """Any file may have questions and answers, so the set is known by its worked solutions, or else by its ids."""
    return all(
        "question" in record
        and "answer" in record
        and (f"\n{_MARK} " in str(record["answer"]) or str(record.get("id")).lower().startswith("gsm8k"))
        for record in records
    )


def read(records: Records) -> TaskSet:
    tasks = tuple(_problem(number, record) for number, record in enumerate(records, 1))
    refuse_repeated_ids((task.id, record) for task, record in zip(tasks, records, strict=True))
    return TaskSet("gsm8k", tasks, tuple(records.notes))


def _problem(number: int, record: Record) -> WordProblem:
    question, written = record.text("question").strip(), str(record["answer"]).rpartition(_MARK)[2].strip()
    if (expected := _number(written)) is None:
        raise record.error(f"the answer {written!r:.60} is not a number. End it as GSM8K does, in '{_MARK} 18'.")
    identifier = record.identifier("id") or f"gsm8k-{number:04}"
    return WordProblem(identifier, render("gsm8k.task", question=question), expected=str(expected), question=question)


def _number(answer: Any) -> Decimal | None:
    """The number that the whole answer is. In this set a comma can only separate thousands."""
    return as_number(_THOUSANDS.sub("", answer) if isinstance(answer, str) else answer)


def _is_a_number(answer: Any) -> Verdict:
    if _number(answer) is not None:
        return Verdict(True, "It is a number.")
    finding = Finding("answer", "a number", repr(cut(as_text(answer), 80)), render("gsm8k.no_number"))
    return Verdict(False, f"Expected {finding.expected}, found {finding.found}.", findings=(finding,))
