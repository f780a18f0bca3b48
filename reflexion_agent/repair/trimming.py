"""Cutting a text to length by whole sentences, items or paragraphs."""

from collections.abc import Iterator, Sequence
from itertools import islice

from reflexion_agent.evaluators.rules import Count, Rule
from reflexion_agent.repair.distance import gap, surplus
from reflexion_agent.repair.draft import Draft, Span
from reflexion_agent.repair.wording import exact_parts, is_whole

LIST_UNITS = ("bullets", "numbered items", "list items")
MAX_CUTS = 20
MAX_PIECES_TRIED = 10

_PROSE_UNITS = ("words", "characters", "non-space characters", "sentences", "paragraphs")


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
    too_many, sections = surplus(draft, rule), _filled_sections(draft)
    for cut in map(draft.without, islice(_spare_pieces(draft, rule.unit), MAX_PIECES_TRIED)):
        helps = surplus(cut, rule) < too_many and all(gap(cut, each) <= before for each, before in gaps)
        if helps and not cut.is_gutted and _filled_sections(cut) == sections:
            yield cut


def _spare_pieces(draft: Draft, unit: str) -> Iterator[Span]:
    """From the end backwards. Prose keeps its opening, and its conclusion for as long as anything else can go."""
    if unit in LIST_UNITS:
        yield from reversed(draft.items)
        return
    pieces = [each for each in (draft.paragraphs if unit == "paragraphs" else draft.sentences) if is_whole(draft[each])]
    for piece in [*reversed(pieces[1:-1]), *pieces[1:][-1:]]:
        if exact_parts(draft[piece]) <= exact_parts(draft.body[: piece.start] + " " + draft.body[piece.end :]):
            yield piece


def _filled_sections(draft: Draft) -> int:
    return sum(bool(section.blocks) for section in draft.passage.titled_parts)
