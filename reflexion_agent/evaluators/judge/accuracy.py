"""How often a judge is wrong, on answers whose right verdict is known."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smolagents import Model

from reflexion_agent.core.text import MAX_ANSWER_CHARS, MAX_TASK_CHARS
from reflexion_agent.evaluators.judge import judge_items
from reflexion_agent.evaluators.judge.wording import as_bool
from reflexion_agent.evaluators.panel import outcome_of
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.splitting import split_criteria
from reflexion_agent.readers import Record, read_records
from reflexion_agent.support.intervals import wilson

_OTHER_LABELS = {"1": True, "1.0": True, "good": True, "y": True, "0": False, "0.0": False, "bad": False, "n": False}


@dataclass(frozen=True)
class LabelledAnswer:
    task: str
    criteria: tuple[str, ...]
    answer: str
    label: bool
    """Whether the answer really meets all the criteria."""


@dataclass(frozen=True)
class Judged:
    case: LabelledAnswer
    passed: bool | None
    reason: str


@dataclass(frozen=True)
class Rate:
    count: int
    of: int

    @property
    def rate(self) -> float | None:
        return self.count / self.of if self.of else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.count, self.of)


def read_labelled(path: Path, notify: Callable[[str], None] = print) -> list[LabelledAnswer]:
    """The file's answers. `notify` is told what was passed over or assumed in reading it."""
    records = read_records(path, required=("criterion", "answer", "label"), optional=("task",))
    for note in records.notes:
        notify(note)
    return [_case(record) for record in records]


def judge_all(model: Model, cases: Iterable[LabelledAnswer], *, decoy_test: bool = False) -> Iterator[Judged]:
    """Judge each answer as a run would, except that no criterion is left to code."""
    memos: dict[str, dict[str, Any]] = {}
    for case in cases:
        context = Context(case.task, memo=memos.setdefault(case.task, {}), judge=lambda _: model)
        verdicts = judge_items(case.criteria, case.answer, context, decoy_test=decoy_test)
        passed = outcome_of(verdicts)
        yield Judged(case, passed, next(verdict.reason for verdict in verdicts if verdict.passed is passed))


def rates_of(judged: Sequence[Judged]) -> dict[str, Rate]:
    """An unjudged answer is neither accepted nor rejected, and stays in the denominators."""
    on_good = [each.passed for each in judged if each.case.label]
    on_bad = [each.passed for each in judged if not each.case.label]
    return {
        "false_accept": Rate(on_bad.count(True), len(on_bad)),
        "false_reject": Rate(on_good.count(False), len(on_good)),
        "unjudged_bad": Rate(on_bad.count(None), len(on_bad)),
        "unjudged_good": Rate(on_good.count(None), len(on_good)),
    }


def _case(record: Record) -> LabelledAnswer:
    task, answer = _text(record.get("task") or ""), _text(record["answer"])
    if len(task) > MAX_TASK_CHARS or len(answer) > MAX_ANSWER_CHARS:
        raise record.error(
            f"the task or the answer is too long. A task may have {MAX_TASK_CHARS:,} characters, "
            f"and an answer {MAX_ANSWER_CHARS:,}."
        )
    try:
        criteria = split_criteria(record["criterion"])
    except (TypeError, ValueError) as error:
        raise record.error(f"'criterion' cannot be used. {error}") from error
    if not criteria:
        raise record.error("'criterion' is empty. Fill it in, or remove the record.")
    written = record.identifier("label").casefold()
    label = _OTHER_LABELS.get(written, as_bool(written))
    if label is None:
        raise record.error(f"the label is {written!r}. Write true or false, pass or fail, yes or no, 1 or 0.")
    return LabelledAnswer(task, criteria, answer, label)


def _text(value: object) -> str:
    # The reader gives JSON's fractions as Decimals, and the judge must see them as the numbers they were.
    return json.dumps(value, ensure_ascii=False, default=float) if isinstance(value, dict | list) else str(value)
