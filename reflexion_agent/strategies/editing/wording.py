"""What an editor has to tell about a piece of text: whether it is prose, whole, or holds something exact."""

import ast
import re
from collections import Counter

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
_EXACT = re.compile(r"(?:https?://|www\.)[^\s)>]*[\w/]|[\w.+-]+@[\w.-]*\w|(?:(?<!\w)[-−$€£¥])?\d+(?:[.,:]\d+)*%?")
# From two, since "one" is as often a pronoun.
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_QUANTITY = re.compile(rf"{_EXACT.pattern}|\b(?:{'|'.join(NUMBER_WORDS)}|\w+teen|hundred|thousand|[mb]illion)\b")
_NEGATION = re.compile(r"\b(?:no|not|never|none|nothing|nobody|neither|cannot|without|avoid)\b|n['’]t\b", re.IGNORECASE)
_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+")


def is_prose(answer: object) -> bool:
    """Code, data and tables are never edited: one comma less may keep a rule and ruin the answer."""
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
    """Whether it ends as a sentence does, and closes every quotation, bracket and emphasis that it opens."""
    unpaired = sentence.count('"') % 2 or sentence.count("*") % 2 or sentence.count("**") % 2
    balanced = not unpaired and all(sentence.count(pair[0]) == sentence.count(pair[1]) for pair in ("()", "[]", "“”"))
    return balanced and sentence.rstrip("\"'”’)*").endswith((".", "!", "?", "。", "！", "？"))


def exact_parts(text: str) -> set[str]:
    """Its numbers and addresses."""
    return set(_EXACT.findall(text))


def quantities_in(sentence: str) -> list[str]:
    """Its exact parts and the numbers that it spells out, in order."""
    return _QUANTITY.findall(sentence.casefold())


def is_negated(sentence: str) -> bool:
    return bool(_NEGATION.search(sentence))


def names_in(sentence: str) -> set[str]:
    return set(_NAME.findall(sentence))


def words_of(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.casefold()))
