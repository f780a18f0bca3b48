"""Finding a word or phrase in a passage."""

import re

from reflexion_agent.evaluators.rules.document import Passage
from reflexion_agent.evaluators.rules.prose import caseless, folded

# Scripts written without spaces have no word boundaries to look for.
_SPACED_LETTER = r"[^\W_\u0e00-\u0e7f\u3040-\u9fff]"
_INSIDE_A_WORD = rf"(?<={_SPACED_LETTER})(?={_SPACED_LETTER})"
_CONTINUES = re.compile(rf"{_INSIDE_A_WORD}|(?<=\d[.,])(?=\d)")
_GOES_ON = re.compile(rf"{_INSIDE_A_WORD}|(?<=\d)(?=[.,]\d)")


class Phrase:
    """It is not found inside a longer word or number, unless `as_letters`. The case of an acronym always matters.

    A pattern of its own would be slow to compile, and far slower than `str.find` on a long answer.
    """

    def __init__(self, text: str, *, match_case: bool = False, as_letters: bool = False) -> None:
        text = folded(text)
        is_acronym = text.isupper() and text.isalpha() and 1 < len(text) <= 3
        self.match_case = match_case or (is_acronym and not as_letters)
        self.text = text if self.match_case else caseless(text)
        self._as_letters = as_letters

    def stands_at(self, text: str, start: int) -> bool:
        """`text` is folded, and caseless unless the case must match."""
        if start < 0 or not text.startswith(self.text, start):
            return False
        return self._as_letters or not (_CONTINUES.match(text, start) or _GOES_ON.match(text, start + len(self.text)))

    def places_in(self, passage: Passage, *, as_written: bool = False) -> list[int]:
        text = passage.searchable(match_case=self.match_case, as_written=as_written)
        places, start = [], 0
        while self.text and (start := text.find(self.text, start)) >= 0:
            if self.stands_at(text, start):
                places.append(start)
                start += len(self.text)
            else:
                start += 1
        return places
