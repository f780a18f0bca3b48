"""A function's source text, by which a stored run or an experiment knows it again."""

import inspect
from types import CodeType
from typing import Any


def source_of(code: Any) -> str | None:
    """The text of a function or a class, or None where Python keeps none, as for a script on standard input."""
    try:
        lines, first = inspect.getsourcelines(code)
    except (OSError, TypeError):
        return None
    return _lambda_in(lines, first, inspect.unwrap(code).__code__) if code.__name__ == "<lambda>" else "".join(lines)


def _lambda_in(lines: list[str], first: int, code: CodeType) -> str:
    """Without the rest of its lines, which may hold another lambda, or set a budget."""
    spans = [
        ((top - first, left or 0), (bottom - first, right))
        for top, bottom, left, right in code.co_positions()
        if top and bottom and right
    ]
    if not spans:
        return "".join(lines)
    (top, left), (bottom, right) = min(start for start, _ in spans), max(end for _, end in spans)
    body = [line.encode() for line in lines[top : bottom + 1]]  # Columns count bytes.
    body[-1] = body[-1][:right]
    parameters = ", ".join(inspect.getargs(code).args)
    return f"lambda {parameters}: {b''.join(body)[left:].decode(errors='replace')}"
