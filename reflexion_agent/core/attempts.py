"""The record of one try at a task."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from reflexion_agent.core.text import is_json

Category = Literal[
    "criteria_not_met",
    "max_steps_error",
    "code_parsing_error",
    "syntax_error",
    "name_error",
    "index_key_error",
    "type_value_error",
    "unauthorized_import_error",
    "tool_error",
    "timeout_error",
    "truncated_output",
    "runtime_error",
    "generation_error",
    "unknown_error",
]

QUEUED = "Queued. It is made once, after this attempt's final answer has passed. Go on as if it had worked."


@dataclass(frozen=True)
class Step:
    code: str
    """The code that ran, or the model's whole reply where none could be found in it."""
    output: str = ""
    error: str = ""
    category: Category | None = None


@dataclass(frozen=True)
class ToolCall:
    """Its values are JSON data; any other is kept as its text. It can be read like its entry in `history`."""

    name: str
    arguments: dict[str, Any]
    result: Any = None
    error: str = ""
    effect: Literal["lasting", "reset", "none"] = field(default="lasting", compare=False)
    """Whether what it did stays, or is undone for a fresh trial. A look-up or a call that was not made has none."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    @property
    def is_queued(self) -> bool:
        return bool(self.result == QUEUED)

    def as_entry(self) -> dict[str, Any]:
        return deepcopy({"name": self.name, "arguments": self.arguments, "result": self.result, "error": self.error})


@dataclass(frozen=True)
class QueuedCall:
    """A call of a `deferred` tool, to be made if its trial passes."""

    name: str
    arguments: dict[str, Any]
    key: str
    """The same for equal calls."""
    tool: str = ""
    """The name by which another process finds the tool."""
    checksum: str = ""
    """Tells that process whether the arguments have come back as they were given. Format 2 has it in `key`."""


@dataclass(frozen=True)
class Attempt:
    answer: Any
    steps: tuple[Step, ...] = ()
    observations: tuple[str, ...] = ()
    """What the tools returned."""
    out_of_steps: bool = False
    """Whether the answer was wrung from the model after its last step, and not given with `final_answer`."""
    rejection: str = ""
    """Why the answer cannot pass: it was cut off, or came after the last step and `final_answer_checks` refused it."""
    edits: tuple[str, ...] = ()
    """What an editor changed to get the answer. Only stored runs have any, as only they have the move "edit"."""
    crashed: bool = False
    """Whether the actor raised the error of its last step, or was stuck on it, and so gave no answer."""
    move: Literal["afresh", "continue", "edit"] = "afresh"
    """Whether it began anew, or built on the trial before."""
    model: str = ""
    """The id of the model that made it, where one is known."""
    why: str = ""
    """The strategy's reason for that move, if it gave one."""
    tool_calls: tuple[ToolCall, ...] = ()
    queued: tuple[QueuedCall, ...] = ()
    changed: tuple[str, ...] = ()
    """The workspace's paths that differ from what the run found; `diff` shows how."""
    diff: str = ""
    not_undone: tuple[str, ...] = ()
    """What it did in the workspace that a rollback leaves, in words."""

    @property
    def answered(self) -> bool:
        return not (self.crashed or (self.out_of_steps and self.answer is None))

    def is_same_as(self, other: "Attempt") -> bool:
        """Whether a check could not tell the two apart. Only plain data is compared, since `==` may mean anything."""
        outcomes = [(each.answer, each.observations, each.diff, each.rejection) for each in (self, other)]
        are_plain = all(each.answered and is_json(each.answer) for each in (self, other))
        made_no_other_calls = not self.tool_calls or self.tool_calls == other.tool_calls
        return are_plain and made_no_other_calls and repr(outcomes[0]) == repr(outcomes[1])

    def adds_nothing_to(self, other: "Attempt") -> bool:
        """Whether it gives the same answer and files with no new call, whatever its tools returned this time."""
        known = [(call.name, call.arguments) for call in other.tool_calls]
        no_new_call = all((call.name, call.arguments) in known for call in self.tool_calls)
        return no_new_call and replace(self, observations=other.observations, tool_calls=()).is_same_as(other)

    @property
    def step_errors(self) -> list[Category]:
        return [step.category for step in self.steps if step.category]

    @property
    def error_type(self) -> Category:
        """What to blame if this attempt fails: the answer, or the error it was stuck on when its steps ran out."""
        if not (self.out_of_steps or self.crashed):
            return "criteria_not_met"
        return (self.steps[-1].category if self.steps else None) or "max_steps_error"


def snapshot(answer: Any) -> Any:
    """A copy of an answer that is data, so that no later trial or evaluator can change it."""
    if isinstance(answer, dict | list | set | tuple) or hasattr(type(answer), "shape"):
        with suppress(Exception):  # It may hold anything, and not everything can be copied.
            return deepcopy(answer)
    return answer
