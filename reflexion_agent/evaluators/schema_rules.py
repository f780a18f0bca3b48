"""Calling one of a schema's business rules, and turning whatever it gives into findings."""

import dis
import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import Any

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.json_data import shown
from reflexion_agent.evaluators.mistakes import BadVerdictError, warn_of_crash
from reflexion_agent.evaluators.protocol import Context

Rule = Callable[[Any], Iterable[Finding] | Finding | Verdict | bool | tuple[bool, str] | None]


def faults_under(rule: Rule, value: Any, context: Context) -> list[Finding]:
    try:
        outcome: Any = rule(value)
        if isinstance(outcome, Iterator):
            outcome = list(_with_its_return(outcome))
    except (RunStopped, ModelError):
        raise
    except Exception as error:
        warn_of_crash(name_of(rule), error, context)
        return [_broken(rule, f"{type(error).__name__}: {cut(str(error), 300)}")]
    match outcome.item() if getattr(outcome, "shape", None) == () else outcome:  # NumPy's scalars
        case None if _returns_nothing(rule):
            return []
        case True | (True, str() | None) | Verdict(passed=True):
            return []
        case False | (False, None | ""):
            return [_broken(rule, "that it does not")]
        case Verdict(passed=False) if outcome.findings:
            return list(outcome.findings)
        case (False, str(reason)) | Verdict(passed=False, reason=reason):
            return [_broken(rule, f"that it does not: {cut(reason, 300)}")]
        case Finding():
            return [outcome]
        case [*findings] if all(isinstance(finding, Finding) for finding in findings):
            return findings
    raise BadVerdictError(
        f"The rule {name_of(rule)} gave {outcome if outcome is None else shown(outcome)}. A rule must yield Finding "
        "objects, use only assert, or return a bool on every path, as in `return bool(re.match(...))`."
    )


def _with_its_return(items: Any) -> Iterator[Any]:
    """A generator's `return False` must not pass for want of a yield."""
    returned = yield from items
    if returned is not None and returned is not True:
        yield returned


def _returns_nothing(rule: Rule) -> bool:
    """Whether None is all that the rule can return. From any other rule, None is as likely to mean "no match"."""
    function: Any = inspect.unwrap(getattr(rule, "func", rule))
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    if code is None:
        return False
    for previous, instruction in pairwise(dis.get_instructions(code)):
        if instruction.opname == "RETURN_CONST" and instruction.argval is not None:
            return False
        loaded_none = previous.opname == "LOAD_CONST" and previous.argval is None and not instruction.is_jump_target
        if instruction.opname == "RETURN_VALUE" and not loaded_none:
            return False
    return True


def _broken(rule: Rule, found: str) -> Finding:
    """A rule that does not say what is wrong may at least have a docstring that says what is right."""
    stated = inspect.getdoc(rule) if inspect.isroutine(rule) else None
    expected = f'"{cut(" ".join(stated.split()), 200)}" to hold' if stated else "it to hold"
    return Finding(f"rule {name_of(rule)}", expected, found, "Correct the values that it checks.")


def name_of(rule: Rule) -> str:
    return str(getattr(getattr(rule, "func", rule), "__name__", type(rule).__name__))
