"""The parts of a reflection that follows the form in prompts/reflection.yaml."""

import re

from reflexion_agent.core.passages import without_passages_of

_FACTS = re.compile(r"(?ims)(^[^\w\n]*known[^\w\n]*:.*?(?=[*_]*\b(?:dead ends|next time)\b|\Z))")
_LESSON = re.compile(r"(?s)\bLesson[*_]*:[*_\s]*(\S.*)")
_HEADING = re.compile(r"(?i)known|dead ends|next time|lesson")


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
