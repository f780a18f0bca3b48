"""IFEval's instructions, each decided as the set's own strict scoring decides it, oddities included.

The keyword parameters are named as in the published file.
"""

import json
import re
from collections.abc import Callable

CONSTRAINED_RESPONSES = ("My answer is yes.", "My answer is no.", "My answer is maybe.")

_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}


def _holds(count: int, relation: str, bound: int) -> bool:
    return {"at least": count >= bound, "less than": count < bound}[relation]


def _occurrences(phrase: str, text: str) -> int:
    """Inside other words too."""
    return len(re.findall(re.escape(phrase), text, re.IGNORECASE))


def _pieces(text: str, divider: str) -> list[str]:
    """What stands between the dividers, which may also open and close the text. Nothing if two enclose a blank."""
    pieces = [piece.strip() for piece in text.split(divider)]
    return [piece for piece in pieces if piece] if all(pieces[1:-1]) else []


def _keywords(text: str, keywords: list[str]) -> bool:
    return all(_occurrences(keyword, text) for keyword in keywords)


def _frequency(text: str, keyword: str, relation: str, frequency: int) -> bool:
    return _holds(_occurrences(keyword.strip(), text), relation, frequency)


def _forbidden_words(text: str, forbidden_words: list[str]) -> bool:
    return not any(re.search(rf"\b{re.escape(word)}\b", text, re.IGNORECASE) for word in forbidden_words)


def _letter_frequency(text: str, letter: str, let_relation: str, let_frequency: int) -> bool:
    return _holds(text.lower().count(letter.lower()), let_relation, let_frequency)


def _words(text: str, relation: str, num_words: int) -> bool:
    return _holds(len(re.findall(r"\w+", text)), relation, num_words)


def _paragraphs(text: str, num_paragraphs: int) -> bool:
    return len(_pieces(text, "***")) == num_paragraphs


def _first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph.split() for paragraph in text.split("\n\n")]
    if sum(map(bool, paragraphs)) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    opening = "".join(paragraphs[nth_paragraph - 1][:1]).lstrip("'").lstrip('"')
    return re.split(r"""[.,?!'"]""", opening)[0].lower() == first_word.lower()


def _placeholders(text: str, num_placeholders: int) -> bool:
    return len(re.findall(r"\[[^\]\n]*\]", text)) >= num_placeholders


def _postscript(text: str, postscript_marker: str) -> bool:
    marker = postscript_marker.strip()
    return re.search(_POSTSCRIPTS.get(marker, re.escape(marker.lower())), text.lower()) is not None


def _bullets(text: str, num_bullets: int) -> bool:
    return sum(len(re.findall(rf"(?m)^\s*{mark}.*", text)) for mark in (r"\*[^*]", "-")) == num_bullets


def _highlights(text: str, num_highlights: int) -> bool:
    spans = [span for stars in (r"\*", r"\*\*") for span in re.findall(rf"{stars}([^\n*]*){stars}", text)]
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d+", text)) >= num_sections


def _json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json|Json|JSON)?|```\Z", "", text.strip()).strip())
    except (ValueError, RecursionError):
        return False
    return True


def _title(text: str) -> bool:
    return any(title.lstrip("<").rstrip(">").strip() for title in re.findall(r"<<.+>>", text))


def _two_responses(text: str) -> bool:
    responses = _pieces(text, "******")
    return len(responses) == len(set(responses)) == 2


def _repeats(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


def _ends(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


CHECKS: dict[str, Callable[..., bool]] = {
    "combination:repeat_prompt": _repeats,
    "combination:two_responses": _two_responses,
    "detectable_content:number_placeholders": _placeholders,
    "detectable_content:postscript": _postscript,
    "detectable_format:constrained_response": lambda text: any(each in text for each in CONSTRAINED_RESPONSES),
    "detectable_format:json_format": _json,
    "detectable_format:multiple_sections": _sections,
    "detectable_format:number_bullet_lists": _bullets,
    "detectable_format:number_highlighted_sections": _highlights,
    "detectable_format:title": _title,
    "keywords:existence": _keywords,
    "keywords:forbidden_words": _forbidden_words,
    "keywords:frequency": _frequency,
    "keywords:letter_frequency": _letter_frequency,
    "length_constraints:nth_paragraph_first_word": _first_word,
    "length_constraints:number_paragraphs": _paragraphs,
    "length_constraints:number_words": _words,
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": _ends,
    "startend:quotation": lambda text: re.fullmatch(r'".*"', text.strip(), re.DOTALL) is not None,
}
