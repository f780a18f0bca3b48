"""The words of a text that tell it from other texts."""

import math
import re
import unicodedata
from functools import lru_cache

# Scripts that put no space between words: Thai, kana and Han. They are read in overlapping pairs of characters.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Python's \w leaves out the vowel signs of Indic scripts.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+)")

_OPERATORS = {"+": "plus", "-": "minus", "*×": "times", "/÷": "divided", "%": "percent", "^": "power"}
# English grammar words, then words that any task may use whatever it is about.
_STOP_TEXT = """
    a about above after again all also always am an and any are as at be because been before being below between both
    but by can could d did do does doing down during each every few for from had has have he her here him his how i if
    in into is it its just ll m many may me might more most much must my next nor now of off on once one only or other
    our out over own re s same shall she should so some such t than that the their them then there these they this those
    through to too under until up us ve very was we were what when where whether which while who whom whose why will
    with would you your avoid cannot never no not without
    answer calculate compute create describe determine explain final find following get give given help make need please
    provide question result return say short show task tell use using want write
"""
STOP_WORDS = frozenset(_STOP_TEXT.split())


def terms(text: str) -> list[str]:
    """Its distinct stems; failing those its operators, then its numbers. A task with other figures is the same task."""
    words = list(dict.fromkeys(stems(text)))
    operators = [name for signs, name in _OPERATORS.items() if any(sign in text for sign in signs)]
    return [word for word in words if not word.isdigit()] or stems(" ".join(operators)) or words


def likeness(one: str, other: str) -> float:
    """The cosine of their terms, from 0 to 1."""
    ours, theirs = set(terms(one)), set(terms(other))
    return len(ours & theirs) / math.sqrt(len(ours) * len(theirs) or 1)


def stems(text: str) -> list[str]:
    text = re.sub(r"\b\w+n['’]t\b", "not", unicodedata.normalize("NFKC", text).casefold())
    found = []
    for unspaced, word in _WORD.findall(text):
        if unspaced:
            found += [unspaced[start : start + 2] for start in range(max(len(unspaced) - 1, 1))]
        elif word not in STOP_WORDS:
            found.append(stem(word))
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    import snowballstemmer  # It loads every language.

    return str(snowballstemmer.stemmer("english").stemWord(word))  # A stemmer has state, so threads cannot share one.
