"""Telling prose, which may be edited, from code and data."""

import ast
import re

from reflexion_agent.core.text import python_statements

# Each proposed edit has the whole text measured again.
MAX_EDITED_CHARS = 12_000

LIST_MARKER = re.compile(r"^(?:[-*+•]|\d{1,3}[.)]) +", re.MULTILINE)

_CODE_OR_TABLE = re.compile(
    r"^[ \t]*(?:```|~~~|\||<\w+[ >]|#!|\$ )|^(?:\t| {4})[ \t]*(?![-*+•] |\d+[.)] )\S|(?:[{}][,;]?|\);)[ \t]*$"
    r"|^ +[a-z_]\w*:(?: |$)|^:?-+:? ?\|",
    re.MULTILINE,
)
_SENTENCE_END = re.compile(r"[\w)\]][.!?]+[\"'”’)*]*(?:\s|$)|[。！？]")
_VERSE = re.compile(r"[A-Z][a-z'’]*(?:,? [A-Z]?[a-z'’]*)+,?")


def is_prose(answer: object) -> bool:
    if not isinstance(answer, str) or len(answer) > MAX_EDITED_CHARS or _CODE_OR_TABLE.search(answer):
        return False
    text = answer.strip()
    if LIST_MARKER.match(text):
        return True
    match python_statements(text):
        case [] | [ast.Expr(ast.Constant(str()))]:
            lines = [line for line in text.strip('"').splitlines() if line]
            return bool(_SENTENCE_END.search(text) or (lines and all(map(_VERSE.fullmatch, lines))))
    return False


def is_whole(sentence: str) -> bool:
    """Whether it ends as a sentence does, unlike a signature or a lead-in."""
    return bool(re.search(r"[.!?。！？][\"'”’)]?\**$", sentence))
