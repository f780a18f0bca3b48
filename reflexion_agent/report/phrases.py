"""The words that every view of a run shares."""

import json
from dataclasses import dataclass

from reflexion_agent.core.attempts import Attempt, QueuedCall, ToolCall
from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.text import as_text, cut, printable
from reflexion_agent.support.redaction import redact

MAX_HEADLINE_CHARS = 120


def shown(value: object) -> str:
    """An object first becomes text here, so this is where a key inside it is removed."""
    return str(value) if isinstance(value, str) else redact(as_text(value))


def excerpt(value: object, limit: int) -> str:
    return printable(cut(shown(value), limit))


def one_line(value: object, limit: int = 600) -> str:
    return " ".join(excerpt(value, limit).split())


def answer_excerpt(attempt: Attempt) -> str:
    return excerpt(attempt.answer, 600).strip() if attempt.answered else ""


def headline(task: str) -> str:
    """The start of the task's first line."""
    line = task.strip().partition("\n")[0].rstrip()
    return line if len(line) <= MAX_HEADLINE_CHARS else line[: MAX_HEADLINE_CHARS - 1].rstrip() + "…"


@dataclass(frozen=True)
class EffectLine:
    trial: int
    marks: tuple[str, ...]
    """What a reader of the answer would not expect of it."""
    call: str
    outcome: str

    def __str__(self) -> str:
        marks = f" ({', '.join(self.marks)})" if self.marks else ""
        return f"Trial {self.trial}{marks}: {self.call} → {self.outcome}"


def effect_lines(result: ReflexionResult) -> list[EffectLine]:
    """The run's effects, the marked ones first."""
    failed = {
        entry["trial"] for entry in result.history if entry["status"] == "failure" or entry["trial"] < result.trials
    }
    lines = []
    for effect in result.get("effects", ()):
        trial, call = effect["trial"], ToolCall(effect["name"], effect["arguments"])
        marks = {"failed trial": trial in failed, "cut-off trial": trial > result.trials, "in doubt": effect["error"]}
        outcome = as_text(effect["error"] or effect["result"])
        lines.append(EffectLine(trial, tuple(mark for mark in marks if marks[mark]), as_call(call), outcome))
    return sorted(lines, key=lambda line: not line.marks)


def effects_warning(lines: list[EffectLine]) -> str:
    """Empty if every effect is known to have been made by a trial that did not fail."""
    in_doubt = sum("in doubt" in line.marks for line in lines)
    stray = sum(bool(line.marks) for line in lines) - in_doubt
    warnings = [
        (stray, "of a trial that did not pass took effect, and nothing undid that."),
        (in_doubt, "may or may not have taken effect."),
    ]
    return " ".join(f"{count:,} call{'s' * (count > 1)} {text}" for count, text in warnings if count)


def outcome(result: ReflexionResult) -> str:
    if result.success:
        return f"Passed in trial {result.trials}."
    return f"Did not pass ({result.stop_reason}). {result.error}"


def answer_title(result: ReflexionResult) -> str:
    """Empty where there is no answer to show."""
    if result.success:
        return "Answer"
    return "" if result.output is None else "Best attempt"


def as_call(call: ToolCall | QueuedCall) -> str:
    arguments = (f"{name}={_as_literal(value)}" for name, value in call.arguments.items())
    name = call.name.rpartition("<locals>.")[2]  # A queued call is known by its function's qualified name.
    return f"{name}({', '.join(arguments)})"


def move_of(attempt: Attempt, trial: int) -> str:
    """How a trial began. Empty for a first one, unless the strategy gave a reason."""
    moves = {
        "afresh": "Started afresh." if trial > 1 else "",
        "continue": f"Went on from trial {trial - 1}.",
        "edit": f"Edited the answer of trial {trial - 1}.",
    }
    return f"{moves[attempt.move]} {attempt.why}".strip()


def _as_literal(value: object) -> str:
    return json.dumps(str(value), ensure_ascii=False) if isinstance(value, str) else shown(value)
