"""A criterion as words, numbers, quotations and symbols."""

import re
from dataclasses import dataclass
from typing import Literal

_TOKEN = re.compile(
    r"""
      ["“„](?P<double>[^"“”]+)["”“] | «(?P<angled>[^«»]+)» | `(?P<ticked>[^`]+)`
    | (?<!\w)['‘](?P<single>(?:[^'‘’]|(?<=\w)['’](?=\w))++)['’](?!\w)
    | (?P<number>(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?!\w|[.,]\d))
    | (?P<word>\w+(?:['’]\w+)?)
    | (?P<hyphen>(?<=\w)[-‑](?=[^\W\d])|(?<=[^\W\d])[-‑](?=\d))
    | (?P<symbol><=|>=|\*\*\*|\#+|\S)
    """,
    re.VERBOSE,
)
_BOLD = re.compile(r"""("[^"]*"|`[^`]*`)|(?<!\*)\*\*(?!\*)""")
_SPELLINGS = {
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "dont": "do not",
    "doesnt": "does not",
    "it's": "it is",
    "there's": "there is",
    "once": "one time",
    "twice": "two times",
    "thrice": "three times",
    "an": "a",
    "&": "and",
    "–": "-",
    "—": "-",
    "≤": "<=",
    "≥": ">=",
}
# Whatever these set apart must be understood like the rest, so they add nothing.
_SILENT = ("(", ")", "[", "]", ":")


@dataclass(frozen=True)
class Token:
    kind: Literal["word", "number", "quote", "symbol"]
    text: str
    """As it was written."""
    key: str = ""
    """What the grammar's own words are compared with."""


def tokens_of(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(_BOLD.sub(r"\1", text)):
        group = str(match.lastgroup)
        written = match[group]
        if group == "number":
            tokens.append(Token("number", written, written))
        elif group in ("word", "symbol"):
            tokens += [Token("word" if group == "word" else "symbol", written, key) for key in _keys(written)]
        elif group != "hyphen":
            tokens.append(Token("quote", written))
    return tokens


def _keys(written: str) -> list[str]:
    key = written.lower().replace("’", "'")
    return _SPELLINGS.get(key, key.replace("n't", " not")).split()


def significant(tokens: list[Token]) -> list[Token]:
    """The tokens without brackets, colons, "please" and the closing punctuation."""
    kept = [token for token in tokens if token.key not in (*_SILENT, "please")]
    while kept and kept[-1].key in (".", "!", ";", ",", "and"):
        kept.pop()
    return kept
