"""Questions for a tool with a quirk that only a failure reveals. A family shares one, so lessons can carry over."""

from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

from smolagents import Tool

from reflexion_agent.core.text import as_text, cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.matching import as_number
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.suites.data import load, render
from reflexion_agent.experiments.suites.quirks import OPERATIONS, QUIRKS, Quirk, Table
from reflexion_agent.experiments.tasks import Task
from reflexion_agent.tools import read_only

TASKS_PER_FAMILY = 10


@dataclass(frozen=True, kw_only=True)
class ToolTask(Task):
    family: str
    table: dict[str, Any]
    """What the tool knows of the subjects that the question names."""
    unit: str

    @property
    def max_steps(self) -> int:
        return 4

    def tools(self) -> list[Tool]:
        return [read_only(Service(_quirk(self.family), self.table))]

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        audit = partial(_audit, _quirk(self.family), len(self.table), self.unit)
        return [Check(audit, name="A believable number from the tool", requirement=render("tools.requirement"))]


class Service(Tool):
    # A paged service takes an argument that its description leaves out.
    skip_forward_signature_validation = True

    def __init__(self, quirk: Quirk, table: Table) -> None:
        family = quirk.family
        self.name = family["tool"]
        self.description = family["description"]
        self.inputs = {family["parameter"]: {"type": "string", "description": f"Which {family['parameter']}."}}
        self.output_type = family["returns"]
        super().__init__()  # type: ignore[no-untyped-call]
        self._respond = partial(quirk.respond, table)

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        (parameter,) = self.inputs
        if parameter in kwargs:
            args = (kwargs.pop(parameter), *args)
        if not args or not isinstance(args[0], str):
            raise TypeError(f"{self.name} takes one {parameter}, as a string.")
        return self._respond(*args, **kwargs)


def generate() -> tuple[Task, ...]:
    """The families take turns, out of step, so that any run of tasks has some of each quirk and difficulty."""
    random = Random("tools")
    return tuple(
        _task(family, (turn + lead) % TASKS_PER_FAMILY, random)
        for turn in range(TASKS_PER_FAMILY)
        for lead, family in enumerate(load("tools")["families"])
    )


def _task(name: str, turn: int, random: Random) -> ToolTask:
    quirk = _quirk(name)
    easiest, *others = quirk.family["questions"].items()
    operation, question = others[turn // 2 % len(others)] if turn % 2 else easiest
    subjects = [quirk.family["subjects"][turn]]
    if "{1}" in question:
        subjects.append(random.choice([other for other in quirk.family["subjects"] if other not in subjects]))
    table = quirk.draw(subjects, random)
    # Now and then the tool's own unit is the one wanted, which catches a lesson that is applied blindly.
    units = list(quirk.family.get("units", [""]))
    unit = units[0] if turn % 3 == 2 else units[-1]
    expected = str(OPERATIONS[operation](quirk.numbers_in(table, unit)))
    text = render("tools.task", question=question.format(*subjects, unit=unit), tool=quirk.family["tool"])
    return ToolTask(f"tools-{name}-{turn + 1:02}", text, expected=expected, family=name, table=table, unit=unit)


def _quirk(name: str) -> Quirk:
    family = load("tools")["families"][name]
    return QUIRKS[family["quirk"]](family)


def _audit(quirk: Quirk, lookups: int, unit: str, answer: Any, context: Context) -> Verdict:
    number = as_number(answer)
    finding: Finding | None
    if number is None:
        finding = Finding("answer", "one number", cut(as_text(answer), 80), "Pass final_answer the number alone.")
    else:
        finding = quirk.fault(number, context.observations, lookups, unit)
    if finding is None:
        return Verdict(True, "Nothing shows it to be wrong.")
    return Verdict(False, f"Expected {finding.expected}, found {finding.found}.", findings=(finding,))
