"""A trial put into words, with no model call."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from reflexion_agent.core.attempts import Step, ToolCall
from reflexion_agent.core.passages import without_passages_of
from reflexion_agent.core.state import Trial
from reflexion_agent.core.text import as_text, cut
from reflexion_agent.core.verdicts import Verdict

# Enough to see what kind of thing a tool returned. What was wrong with it is in the findings and the errors.
MAX_OUTPUT_CHARS = 800
MAX_REMINDER_CHARS = 300
MAX_FINDINGS_CHARS = 2_000
SHORT_ARGUMENTS_CHARS = 100
ROOM_FOR_LONG_ARGUMENTS = 5
LEAST_USEFUL_CHARS = 200

_STRING_LITERAL = r"""(?P<quote>'{3}|"{3}|'|")(?:\\.|(?!(?P=quote))[^\\])*(?P=quote)"""
_GIVES_TEXT = re.compile(rf"final_answer\(\s*{_STRING_LITERAL}\s*\)", re.DOTALL)


def summarise_findings(trial: Trial, limit: int = MAX_FINDINGS_CHARS) -> str:
    """What failed and how to repair it."""
    lines = [_repair(verdict) for verdict in trial.shortfalls]
    errors = {step.category: step.error for step in trial.attempt.steps if step.category}
    lines += [f"- A step failed ({category}): {cut(error, 300)}" for category, error in errors.items()]
    return _fit(lines, limit)


def summarise_verdicts(verdicts: Iterable[Verdict]) -> str:
    return _fit([_repair(verdict) for verdict in verdicts], MAX_FINDINGS_CHARS)


def reminders(trial: Trial, stated: Collection[str]) -> tuple[str, ...]:
    """One imperative for each failure, which makes sense without the answer. `stated` are the task's own criteria."""
    lines = [cut(step.error, MAX_REMINDER_CHARS) for step in trial.attempt.steps if step.category == "tool_error"][-1:]
    for verdict in trial.shortfalls:
        lines.append(
            cut(verdict.criterion if verdict.criterion in stated else _imperative(verdict), MAX_REMINDER_CHARS)
        )
    return tuple(dict.fromkeys(filter(None, lines)))


def advice(trial: Trial, stated: Collection[str]) -> str:
    """What the evaluators said to do, less what holds only for this answer or for the task's own criteria."""
    findings = (
        finding for verdict in trial.failures if verdict.criterion not in stated for finding in verdict.findings
    )
    return " ".join(dict.fromkeys(finding.repair for finding in findings))


def account(steps: tuple[Step, ...], limit: int) -> str:
    """What the actor did. Each error's category leads, so that no cut can remove it."""
    tally = Counter(step.category for step in steps if step.category)
    parts = [f"Errors: {', '.join(f'{count} x {name}' for name, count in tally.items())}"] if tally else []
    for number, step in enumerate(steps, start=1):
        parts.append(f"Step {number}:\n{step.code}")
        if step.output:
            parts.append(f"Output:\n{cut(step.output, MAX_OUTPUT_CHARS)}")
        if step.category:
            parts.append(f"Error ({step.category}): {step.error}")
    return _fit(parts, limit)


def only_spells_out_the_answer(step: Step) -> bool:
    return not step.category and bool(_GIVES_TEXT.fullmatch(step.code))


def account_of_calls(calls: Iterable[ToolCall], failed_answers: str, limit: int) -> str:
    """Each distinct call, and what came of it. An answer that was tried out with a tool is not shown again."""
    lines = (
        f"{call.name}({without_passages_of(failed_answers, cut(_arguments(call), MAX_OUTPUT_CHARS))}) {_outcome(call)}"
        for call in calls
    )
    return _fit(list(dict.fromkeys(lines)), limit)


def account_of_look_ups(trials: Iterable[Iterable[ToolCall]], failed_answers: str, limit: int) -> str:
    """Each trial's new calls share the room that earlier trials left, so what was told once stays in a prompt cache.

    A call that a later trial made again is told with its later results.
    """
    latest: dict[str, list[ToolCall]] = {}
    first_made: list[list[str]] = []
    for calls in trials:
        made: dict[str, list[ToolCall]] = {}
        for call in calls:
            made.setdefault(f"{call.name}({_arguments(call)})", []).append(call)
        first_made.append([request for request in made if request not in latest])
        latest |= made
    told = ""
    for requests in filter(None, first_made):
        if (room := limit - len(told)) >= LEAST_USEFUL_CHARS:
            told += account_of_calls((call for each in requests for call in latest[each]), failed_answers, room) + "\n"
    return told.removesuffix("\n")


def account_of_effects(calls: Iterable[ToolCall], limit: int) -> str:
    """Every call. Long arguments, such as a mail's body, get room beyond the limit: a customer now holds them."""
    told = [(call, _arguments(call)) for call in calls]
    long_arguments = sum(len(arguments) for _, arguments in told if len(arguments) > SHORT_ARGUMENTS_CHARS)
    lines = [f"{call.name}({arguments}) {cut(_outcome(call), MAX_OUTPUT_CHARS)}" for call, arguments in told]
    return _fit(lines, limit + min(long_arguments, limit * ROOM_FOR_LONG_ARGUMENTS))


def _arguments(call: ToolCall) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in call.arguments.items())


def _outcome(call: ToolCall) -> str:
    return f"failed: {call.error}" if call.error else f"returned: {as_text(call.result)}"


def _imperative(verdict: Verdict) -> str:
    """Without what was found, which a small model would give again."""
    if not verdict.findings:
        return verdict.reason or verdict.criterion
    first = verdict.findings[0]
    return f"{first.where}: expected {first.expected}. {first.repair}"


def _repair(verdict: Verdict) -> str:
    # A judge's finding only restates the criterion, around its advice.
    details = [each.repair if f'"{verdict.criterion}"' in each.expected else str(each) for each in verdict.findings]
    if verdict.reason and not any(verdict.reason.lower() in detail.lower() for detail in details):
        details.insert(0, verdict.reason)
    label = "Not met" if verdict.passed is False else "Not confirmed"
    return "\n  ".join([f"- {label}: {verdict.criterion}", *details])


def _fit(parts: list[str], limit: int) -> str:
    """Join the parts within `limit` characters, cutting only the longest, so that one cannot crowd out the rest."""
    room, share = limit - len(parts), limit
    for done, length in enumerate(sorted(map(len, parts))):
        if length * (len(parts) - done) > room:
            share = max(room // (len(parts) - done), 60)
            break
        room -= length
    return cut("\n".join(cut(part, share) for part in parts), limit)
