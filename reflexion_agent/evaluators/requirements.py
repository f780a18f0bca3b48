"""What the evaluators tell the actor about the answer that they want."""

import re
from collections.abc import Iterable

from reflexion_agent.core.text import quoted
from reflexion_agent.evaluators.protocol import Evaluator

_GIVEN_CODE = re.compile(r"\n<(given-code-\w+)>\n(.*?)\n</\1>", re.DOTALL)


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
