"""Reading the reply that a model gives once its steps have run out."""

import ast
import re
from contextlib import suppress
from typing import Any

from reflexion_agent.models.code_reading import blocks_in

_NOT_PYTHON = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)


def answer_in(reply: str, tags: tuple[str, str]) -> Any:
    """Prose, or the literal in a `final_answer(...)` call. Any other action is no answer: nothing is left to run it."""
    reply = reply.strip()
    code = _action_in(reply, tags)
    if code is None:
        return reply or None
    with suppress(*_NOT_PYTHON):
        match ast.parse(code).body:
            case [*_, ast.Expr(ast.Call(ast.Name("final_answer"), arguments, keywords))]:
                (value,) = [*arguments, *(keyword.value for keyword in keywords)]
                return ast.literal_eval(value)
    return None


def _action_in(reply: str, tags: tuple[str, str]) -> str | None:
    if reply.startswith("final_answer("):
        return reply
    for block in sorted(blocks_in(reply, tags), key=lambda block: block.tags != tags):
        # A task may ask for a function, and then its source is the answer.
        if "final_answer(" in block.code or not re.search(r"^(def|class) ", block.code, re.MULTILINE):
            return block.code
    return None
