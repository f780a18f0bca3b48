"""What can be known about evaluators before any is asked: what they need, what they require, and which they are."""

import re
from collections.abc import Iterable

from reflexion_agent.core.text import quoted
from reflexion_agent.evaluators.functions import Check, describe, name_of
from reflexion_agent.evaluators.protocol import Evaluator
from reflexion_agent.evaluators.rules import Rule
from reflexion_agent.support.identity import built_with, digest
from reflexion_agent.support.source import source_of

_GIVEN_CODE = re.compile(r"\n<(given-code-\w+)>\n(.*?)\n</\1>", re.DOTALL)


def needs_judge(evaluators: Iterable[Evaluator]) -> bool:
    """Whether any of them says that it will call the run's judge model."""
    return any(getattr(_unwrapped(each), "needs_judge", False) for each in evaluators)


def verdict_names(evaluator: Evaluator) -> tuple[str, ...]:
    """The criteria of the verdicts that it will give, as far as it says."""
    evaluator = _unwrapped(evaluator)
    if isinstance(evaluator, Rule):
        return (evaluator.requirement,)
    return tuple(getattr(evaluator, "verdict_names", [name_of(evaluator)]))


def _unwrapped(evaluator: Evaluator) -> Evaluator:
    inner = getattr(evaluator, "__wrapped__", None)
    return _unwrapped(inner) if isinstance(inner, Evaluator) else evaluator


def identify_evaluator(evaluator: Evaluator) -> str:
    """Its description, and a digest of what that leaves out. A named function can be mended and stay the same."""
    source = evaluator.function if isinstance(evaluator, Check) else evaluator
    if source is evaluator and type(evaluator).__repr__ is not object.__repr__:
        return describe(evaluator)
    # Anything else is as likely to be a log or a switch, which a run may change.
    traits = {name: value for name, value in built_with(source).items() if type(value) in (str, int, float, tuple)}
    if getattr(source, "__name__", "") == "<lambda>":
        return f"{describe(evaluator)} source {digest([traits, source_of(source)])}"
    return f"{describe(evaluator)} {digest(traits)}" if traits else describe(evaluator)


def with_given_code(requirement: str, code: str) -> str:
    """The code travels inside the text, so that whatever forwards a `requirement` forwards it too."""
    return f"{requirement}\n{quoted(code.strip(), 'given-code')}" if code.strip() else requirement


def requirements_of(evaluators: Iterable[Evaluator], task: str) -> list[str]:
    """Their requirements, less any given code that the task or an earlier requirement shows already."""
    shown = [_without_layout(task)]

    def unless_shown(block: re.Match[str]) -> str:
        code = _without_layout(block[2])
        if any(code in text for text in shown):
            return ""
        shown.append(code)
        return block[0]

    requirements = filter(None, (getattr(each, "requirement", "") for each in evaluators))
    return [_GIVEN_CODE.sub(unless_shown, str(requirement)) for requirement in requirements]


def _without_layout(text: str) -> str:
    return " ".join(text.split())
