"""Cutting a text to length by whole sentences, items or paragraphs."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from reflexion_agent.evaluators.rules import Count, Rule
from reflexion_agent.strategies.editing.distance import gap, surplus
from reflexion_agent.strategies.editing.draft import Draft, Span
from reflexion_agent.strategies.editing.wording import NUMBER_WORDS, exact_parts, is_whole, names_in, words_of

LIST_UNITS = ("bullets", "numbered items", "list items")
MAX_CUTS = 20
MAX_PIECES_TRIED = 10

_PROSE_UNITS = ("words", "characters", "non-space characters", "sentences", "paragraphs")
_CROSS_REFERENCE = re.compile(r"\w (?:step|item|point) \d", re.IGNORECASE)
_LEAD_IN_TO_NOTHING = re.compile(r":\**\s*(?:\Z|\n(?![-*+•] |\d)\S.*:\**$)", re.MULTILINE)


def trimmed(draft: Draft, rule: Rule, rules: Sequence[Rule]) -> Draft:
    """The draft within the rule's limit, or unchanged if no harmless cuts get it there."""
    if not (isinstance(rule, Count) and rule.unit in LIST_UNITS + _PROSE_UNITS):
        return draft
    shorter = draft
    for _ in range(MAX_CUTS):
        if not surplus(shorter, rule) or not (cut := next(_harmless_cuts(shorter, rule, rules), None)):
            break
        shorter = cut
    return draft if surplus(shorter, rule) else shorter


def _harmless_cuts(draft: Draft, rule: Count, rules: Sequence[Rule]) -> Iterator[Draft]:
    gaps = [(each, gap(draft, each)) for each in rules]
    too_many, outline = surplus(draft, rule), _outline(draft)
    for cut in map(draft.without, islice(_spare_pieces(draft, rule.unit), MAX_PIECES_TRIED)):
        helps = surplus(cut, rule) < too_many and all(gap(cut, each) <= before for each, before in gaps)
        if helps and not cut.is_gutted and _outline(cut) == outline:
            yield cut


def _spare_pieces(draft: Draft, unit: str) -> Iterator[Span]:
    """From the end backwards. Prose keeps its opening, and its conclusion for as long as anything else can go."""
    if unit in LIST_UNITS:
        yield from () if _speaks_of_its_items(draft) else reversed(draft.items)
        return
    pieces = [each for each in (draft.paragraphs if unit == "paragraphs" else draft.sentences) if is_whole(draft[each])]
    for piece in [*reversed(pieces[1:-1]), *pieces[1:][-1:]]:
        rest = f"{draft.body[: piece.start]} {draft.body[piece.end :]}"
        if exact_parts(draft[piece]) <= exact_parts(rest) and all(name in rest for name in names_in(draft[piece])):
            yield piece


def _speaks_of_its_items(draft: Draft) -> bool:
    """As in "five tips:" or "go back to step 3", which a cut would make false."""
    size = len(draft.items)
    introduction = words_of(draft.body[: draft.items[0].start]) if size else ()
    spelt = dict(enumerate(NUMBER_WORDS, start=2)).get(size)
    return str(size) in introduction or spelt in introduction or bool(_CROSS_REFERENCE.search(draft.body))


def _outline(draft: Draft) -> tuple[int, int]:
    """A cut that changes this has left a heading or a lead-in with nothing under it."""
    filled_sections = sum(bool(section.blocks) for section in draft.passage.titled_parts)
    return filled_sections, len(_LEAD_IN_TO_NOTHING.findall(draft.body))
