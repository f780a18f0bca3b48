"""Reading the reply that a model gives once its steps have run out."""

import ast
import re
from contextlib import suppress
from typing import Any

from reflexion_agent.models.chat import without_thinking

_NOT_PYTHON = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def answer_in(reply: str, tags: tuple[str, str]) -> Any:
    """Prose, or the literal in a `final_answer(...)` call. Any other action is no answer: nothing is left to run it."""
    reply = without_thinking(reply)
    code = _action_in(reply, tags)
    if code is None:
        return reply or None
    with suppress(*_NOT_PYTHON):
        match ast.parse(code.strip()).body:
            case [*_, ast.Expr(ast.Call(ast.Name("final_answer"), arguments, keywords))]:
                (value,) = [*arguments, *(keyword.value for keyword in keywords)]
                return ast.literal_eval(value)
    return None


def _action_in(reply: str, tags: tuple[str, str]) -> str | None:
    for opening, closing in (tags, ("```python", "```"), ("```py", "```")):
        _, opened, rest = reply.partition(opening)
        code = rest.partition(closing)[0]
        # A task may ask for a function, and then its source is the answer.
        is_definition = re.search(r"^(def|class) ", code, re.MULTILINE) and "final_answer(" not in code
        if opened and not is_definition:
            return code
    return reply if reply.startswith("final_answer(") else None
