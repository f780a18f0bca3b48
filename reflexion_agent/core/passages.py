"""Keeping a failed answer out of what the next trial is told. Shown a piece of it, a model gives it again."""

import re
from difflib import SequenceMatcher

MAX_QUOTED_WORDS = 7

# Case and operators count, since a correction may differ in nothing else.
_WORD = re.compile(r"""[^\s"'`.,;:!?](?:\S*[^\s"'`.,;:!?])?""")


def without_passages_of(answer: str, text: str) -> str:
    """The text, with "..." for each long run of words that it shares with the answer."""
    words = list(_WORD.finditer(text))
    matcher = SequenceMatcher(None, [word[0] for word in words], _WORD.findall(answer), autojunk=False)
    start, _, length = matcher.find_longest_match()
    if length <= MAX_QUOTED_WORDS:
        return text
    before, after = text[: words[start].start()], text[words[start + length - 1].end() :]
    return without_passages_of(answer, f"{before}...{after}")
