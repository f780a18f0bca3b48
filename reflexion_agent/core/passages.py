"""Keeping a failed answer out of what the next trial is told, and a task's facts out of what another task is.

Shown a piece of either, a model gives it again. A note has the form in prompts/reflection.yaml.
"""

import re
from difflib import SequenceMatcher

MAX_QUOTED_WORDS = 7

# Case and operators count, since a correction may differ in nothing else.
_WORD = re.compile(r"""[^\s"'`.,;:!?](?:\S*[^\s"'`.,;:!?])?""")
_FACTS = re.compile(r"(?ims)(^[^\w\n]*known[^\w\n]*:.*?(?=[*_]*\b(?:dead ends|next time)\b|\Z))")
_LESSON = re.compile(r"(?s)\bLesson[*_]*:[*_\s]*(\S.*)")
_HEADING = re.compile(r"(?i)known|dead ends|next time|lesson")


def without_passages_of(answer: str, text: str) -> str:
    """The text, with "..." for each long run of words that it shares with the answer."""
    words = list(_WORD.finditer(text))
    matcher = SequenceMatcher(None, [word[0] for word in words], _WORD.findall(answer), autojunk=False)
    start, _, length = matcher.find_longest_match()
    if length <= MAX_QUOTED_WORDS:
        return text
    before, after = text[: words[start].start()], text[words[start + length - 1].end() :]
    return without_passages_of(answer, f"{before}...{after}")


def without_quotations(answer: str, note: str) -> str:
    """A fact from a tool stays, though the answer had it too. Nothing stays of a note that only quoted."""
    parts = _FACTS.split(note)
    parts[::2] = [without_passages_of(answer, part) for part in parts[::2]]
    kept = "".join(parts)
    return kept if re.search(r"\w", _HEADING.sub("", kept)) else ""


def general_part(note: str) -> str:
    """What is meant for other tasks too: its lesson if it has one, else all but its facts."""
    lesson = _LESSON.search(note)
    return lesson[1] if lesson else _FACTS.sub("", note)
