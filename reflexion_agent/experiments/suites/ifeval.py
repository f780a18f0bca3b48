"""IFEval (Zhou et al. 2023): prompts with instructions that code can check."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from reflexion_agent.core.text import as_text
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.suites.ifeval_checks import CHECKS
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, refuse_repeated_ids

_COUNTS = ("num_", "nth_")
_LISTS = ("keywords", "forbidden_words")


@dataclass(frozen=True)
class Instructed(Task):
    """`expected` holds the instructions, as pairs of a kind and its arguments."""

    def grade(self, answer: Any) -> bool:
        """The set's strict score for a whole prompt."""
        text = "" if answer is None else as_text(answer)
        return bool(text.strip()) and all(CHECKS[kind](text, **arguments) for kind, arguments in self.expected)


def read(records: Records) -> TaskSet:
    refuse_repeated_ids((_key(record), record) for record in records)
    tasks: list[Task] = []
    uncovered: Counter[str] = Counter()
    for record in records:
        instructions = _instructions(record)
        if kinds := sorted({kind for kind, _ in instructions} - CHECKS.keys()):
            uncovered.update(kinds)
        else:
            criteria = dict.fromkeys(line for each in instructions for line in _criteria(*each, record))
            tasks.append(Instructed(_key(record), record.text("prompt").strip(), tuple(criteria), instructions))
    reasons = ", ".join(f"{kind} ({count})" for kind, count in sorted(uncovered.items()))
    if not tasks:
        raise records[0].error(f"every prompt has a kind of instruction that is not covered: {reasons}.")
    notes = list(records.notes)
    if skipped := len(records) - len(tasks):
        notes.append(f"Skipped {skipped} of {len(records)} prompts, for instructions that are not covered: {reasons}.")
    if judged := sum(not all(map(read_rule, task.criteria)) for task in tasks):
        notes.append(f"In the loop, {judged} of {len(tasks)} prompts have a criterion that goes to the judge.")
    return TaskSet("ifeval", tuple(tasks), tuple(notes))


def _key(record: Record) -> str:
    return record.identifier("key") or record.text("key")


def _instructions(record: Record) -> tuple[tuple[str, dict[str, Any]], ...]:
    kinds, arguments = record.get("instruction_id_list"), record.get("kwargs")
    if not (_is_list_of(str, kinds) and _is_list_of(dict, arguments)) or len(kinds or ()) != len(arguments or ()):
        raise record.error("'instruction_id_list' and 'kwargs' must be lists of one length, as IFEval publishes them.")
    # The Hugging Face copy gives every instruction every argument, mostly null.
    return tuple(
        (kind.strip(), {name: _argument(name, value, record) for name, value in given.items() if value is not None})
        for kind, given in zip(record["instruction_id_list"], record["kwargs"], strict=True)
    )


def _argument(name: str, value: Any, record: Record) -> Any:
    if name.startswith(_COUNTS) or name.endswith("frequency"):
        # pandas writes whole numbers as 3.0 once their column has a gap.
        if isinstance(value, int | Decimal) and value == int(value) >= 0:
            return int(value)
    elif _is_list_of(str, value) if name in _LISTS else isinstance(value, str) and value.strip():
        return value
    raise record.error(f"{value!r:.60} is not a value that IFEval gives to {name!r}. Correct it.")


def _is_list_of(kind: type, value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _criteria(kind: str, arguments: dict[str, Any], record: Record) -> list[str]:
    """The instruction in plain English, for the loop."""
    try:
        CHECKS[kind]("", **arguments)
    except (KeyError, TypeError):
        raise record.error(f"{kind} cannot be checked with the arguments {arguments!r:.200}. Correct them.") from None
    on_one_line = {name: " ".join(each.split()) if isinstance(each, str) else each for name, each in arguments.items()}
    return render(f"ifeval.{kind.partition(':')[2]}", **on_one_line).splitlines()
