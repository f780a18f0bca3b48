"""A criterion as words, numbers, quotations and symbols."""

import re
from dataclasses import dataclass
from typing import Literal

_TOKEN = re.compile(
    r"""
      ["“„”](?P<double>[^"“”]+)["”“] | «(?P<angled>[^«»]+)» | `(?P<ticked>[^`]+)`
    | (?<!\w)['‘](?P<single>(?:[^'‘’]|(?<=\w)['’](?=\w))++)['’](?!\w)
    | (?P<postscript>\b(?:P\.){1,2}S\b\.?)
    | (?P<address>(?:https?://[^\s"”`()]*|(?<![\w.+-])[\w.+-]++@[\w.-]*)[\w/])
    | (?P<site>(?<![\w.-])(?:[a-z\d-]++\.)+(?:com|org|net|edu|gov|io|dev)\b)
    | (?P<number>(?:\d{1,3}(?:,\d{3}){1,2}|\d{1,9})(?!\w|[.,]\d))
    | (?P<word>[eE]\.g\.?(?!\w)|\w+(?:['’]\w+)?)
    | (?P<hyphen>(?<=\w)[-‑](?=[^\W\d])|(?<=[^\W\d])[-‑](?=\d))
    | (?P<symbol><=|>=|\.\.\.|\*\*\*|\#+|\S)
    """,
    re.VERBOSE,
)
_BOLD = re.compile(r"""("[^"]*"|«[^«»]*»|`[^`]*`)|(?<!\*)\*\*(?!\*)""")
_SPELLINGS = {
    "cannot": "can not",
    "can't": "can not",
    "won't": "will not",
    "dont": "do not",
    "doesnt": "does not",
    "it's": "it is",
    "that's": "that is",
    "let's": "let us",
    "i'd": "i would",
    "we'd": "we would",
    "i'm": "i am",
    "we're": "we are",
    "you'll": "you will",
    "you'd": "you had",
    "you're": "you are",
    "there's": "there is",
    "once": "one time",
    "twice": "two times",
    "thrice": "three times",
    "an": "a",
    "e.g": "eg",
    "e.g.": "eg",
    "&": "and",
    "–": "-",
    "—": "-",
    "≤": "<=",
    "≥": ">=",
    "→": ">",
}
_SLIPS = {
    "at least": "atleast",
    "at most": "atmost",
    "up to": "upto",
    "should not": "shouldnt",
    "must not": "mustnt",
    "least": "lest leat leats",
    "exactly": "exacly exaclty exactely excatly",
    "maximum": "maximun maxium maximium",
    "minimum": "minimun mininum minumum minium",
    "between": "betwen beetween bewteen btwn",
    "should": "shoud shuld sould",
    "include": "inlcude incude inculde",
    "answer": "anwser awnser answear",
    "response": "responce reponse respone",
    "length": "lenght lenth",
    "words": "wrods wds wordes",
    "characters": "charachters caracters charaters charactors charecters",
    "sentence": "sentance sentense",
    "sentences": "sentances sentenses senteces",
    "paragraph": "paragrah paragrap paragaph pargraph",
    "paragraphs": "paragrahs paragraps paragaphs pargraphs",
    "bullet": "bulet",
    "bullets": "bulets bullits",
    "commas": "comas",
    "separated": "seperated",
}
_SPELLINGS |= {slip: meant for meant, slips in _SLIPS.items() for slip in slips.split()}
_COMPARATIVES = ("more", "less", "fewer", "longer", "shorter", "greater")
# Whatever these set apart must be understood like the rest, so they add nothing.
_SILENT = ("(", ")", "[", "]", ":")
_EMPHASIS = (
    "please",
    "pls",
    "plz",
    "kindly",
    "explicitly",
    "literally",
    "really",
    "definitely",
    "seriously",
    "honestly",
)
_SHARED_NOUNS = {"question": "marks", "exclamation": "marks", "em": "dashes", "en": "dashes"}
_BETWEEN_ITEMS = (":", ",", "and", "or", "nor")
_WORDS_FOLLOW = re.compile(r"\b(?:(?:the|these|following) (?:word|term)s?|keywords?)\b(?! count)[^\"]*$")
_UNQUOTED_WORDING = re.compile(
    r"(\b(?:reads?(?: exactly)?|line (?:\w+ be|is) exactly|(?:the|this) (?:exact )?phrase"
    r"|(?:the|this) exact (?:question|sentence)|with the (?:exact )?(?:words|line)"
    r"|with(?=: (?:Dear|Hello|Hi|(?:Best|Kind) [Rr]egards|Yours|Thank you)\b)): )"
    r"([A-Z][\w'’]*+(?: [\w'’]++){0,7}[?!]?)\.?$"
)
_DESCRIBES_WORDING = re.compile(
    r"(?i)^(?:an?|the|one|two|three)\b|\b(?:and|or|then|followed|plus|with|in|at|on|if|unless|when|but|etc|once|twice"
    r"|times|exactly|verbatim|only|somewhere|please|name|date|some\w+|none|x+|words?|characters?|sentences?)\b"
)


@dataclass(frozen=True)
class Token:
    kind: Literal["word", "number", "quote", "site", "symbol"]
    text: str
    """As it was written."""
    key: str = ""
    """What the grammar's own words are compared with."""


def tokens_of(text: str) -> list[Token]:
    tokens = []
    for match in _TOKEN.finditer(_BOLD.sub(r"\1", text)):
        group = str(match.lastgroup)
        written = match[group]
        if group in ("number", "site"):
            tokens.append(Token("number" if group == "number" else "site", written, written))
        elif group == "word" and re.fullmatch(r"\d{1,3}x", written):
            tokens += tokens_of(f"{written[:-1]} times")
        elif group in ("word", "symbol"):
            tokens += [Token("word" if group == "word" else "symbol", written, key) for key in _keys(written)]
        elif group != "hyphen":
            tokens.append(Token("quote", written))
    return _with_than(_with_shared_nouns(tokens))


def with_wording_quoted(text: str) -> str:
    """Supplies the quotes in "the last line must read: Yours faithfully", unless the words may be instructions."""
    match = _UNQUOTED_WORDING.search(text)
    return text if not match or _DESCRIBES_WORDING.search(match[2]) else f'{text[: match.end(1)]}"{match[2]}"'


def _with_than(tokens: list[Token]) -> list[Token]:
    """Mends "more then 5", but not "3 or more then 2 links"."""
    for position in range(1, len(tokens) - 1):
        before, slip, after = tokens[position - 1 : position + 2]
        is_comparison = before.key in _COMPARATIVES and (position == 1 or tokens[position - 2].key != "or")
        if is_comparison and (slip.key == "then" or (slip.key in ("that", "of") and after.kind == "number")):
            tokens[position] = Token("word", slip.text, "than")
    return tokens


def _with_shared_nouns(tokens: list[Token]) -> list[Token]:
    """Turns "question or exclamation marks" into "question marks or exclamation marks"."""
    for position in reversed(range(len(tokens) - 2)):
        first, joint, second = (token.key for token in tokens[position : position + 3])
        if joint in ("or", "and", "/") and first in _SHARED_NOUNS and second in _SHARED_NOUNS:
            tokens.insert(position + 1, Token("word", _SHARED_NOUNS[first], _SHARED_NOUNS[first]))
    return tokens


def _keys(written: str) -> list[str]:
    key = written.lower().replace("’", "'")
    return _SPELLINGS.get(key, key.replace("n't", " not").replace("_count", " count")).split()


def _may_be_named(tokens: list[Token], position: int) -> bool:
    """Whether a word may be one to look for, as in "avoid the words very and really" or a heading's title."""
    before = " ".join(token.key or '"' for token in tokens[:position])
    after = tokens[position + 1].key if position + 1 < len(tokens) else "."
    is_listed = position > 0 and tokens[position - 1].key in _BETWEEN_ITEMS and after in (*_BETWEEN_ITEMS, ".")
    is_in_title = tokens[position].text.istitle() and before[-1:].isalpha()
    return is_listed or is_in_title or _WORDS_FOLLOW.search(before) is not None


def significant(tokens: list[Token]) -> list[Token]:
    """The tokens without brackets, colons, emphasis and the punctuation at either end."""
    kept = [
        token
        for position, token in enumerate(tokens)
        if token.key not in _SILENT and (token.key not in _EMPHASIS or _may_be_named(tokens, position))
    ]
    while kept and kept[0].key == ",":
        kept.pop(0)
    while kept and kept[-1].key in (".", "...", "!", ";", ",", "and"):
        kept.pop()
    return kept
