"""The edits that take no model. They change a text's form or shorten it, and add no words but those a rule dictates."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

from reflexion_agent.evaluators.rules import Count, EndsWith, LetterCase, Rule, StartsWith
from reflexion_agent.evaluators.rules.formats import InQuotes
from reflexion_agent.evaluators.rules.prose import urls_in
from reflexion_agent.repair.distance import distance, gap, surplus
from reflexion_agent.repair.draft import LIST_MARKER, Draft, Span

# A text that would lose more than this is better written again.
MOST_TRIMMED = 0.5

_LIST_UNITS = ("bullets", "numbered items", "list items")
_LENGTH_UNITS = ("words", "characters", "non-space characters", "sentences", "lines", "paragraphs")
_INSTEAD_OF = {
    "commas": (r"(?<=\d),(?=\d{3}\b)|,(?=[\s\"”]|$)", ""),
    "exclamation marks": (r"(?<=[.?])!+|!+(?=[.?])|(!+)", lambda marks: "." if marks[1] else ""),
    "semicolons": (r";", ","),
    "em dashes": (r" ?— ?", ", "),
    "ampersands": (r" & ", " and "),
    "quotation marks": (r'["“”]', ""),
    "bold spans": (r"\*\*(\S.*?)\*\*", r"\1"),
}


def tidied(draft: Draft, rules: Sequence[Rule]) -> Draft:
    """The closest to keeping the rules that code can bring the draft: the draft itself, if no closer."""
    stages = [draft]
    # Twice, since one edit can undo another: a closing phrase may bring capitals, and make the text too long.
    for rule in [*rules, *rules]:
        if before := gap(stages[-1], rule):
            closer = (each for each in _reformed(stages[-1], rule) if gap(each, rule) < before)
            stages.append(next(closer, stages[-1]))
    for rule in rules:
        stages.append(_trimmed(stages[-1], rule, rules))
    return min(stages, key=lambda stage: distance(stage, rules))


def _reformed(draft: Draft, rule: Rule) -> Iterator[Draft]:
    match rule:
        case LetterCase(case=case):
            change = str.lower if case == "lower" else str.upper
            yield draft.rewritten(_outside_addresses(draft.body, change), f"Put it in {case}case.")
        case Count(unit=unit, at_most=0) if unit in _INSTEAD_OF:
            body = _outside_addresses(draft.body, lambda text: re.sub(*_INSTEAD_OF[unit], text))
            bare = replace(draft, in_quotes=False) if unit == "quotation marks" else draft
            yield bare.rewritten(body, f"Took out the {unit}.")
        case Count(unit=unit) if unit in _LIST_UNITS and rule.low and not rule.count(draft.passage):
            yield from _as_list(replace(draft, in_quotes=False), rule)
        case InQuotes():
            unpaired = draft.body.count('"') % 2
            body = draft.body.strip('"') if unpaired else draft.body
            yield replace(draft, in_quotes=True).rewritten(body, "Put it in quotation marks.")
        case StartsWith(forbidden=False):
            yield from _starting(draft, rule.text)
        case EndsWith(forbidden=False):
            yield from _ending(draft, rule.text)


def _outside_addresses(text: str, change: Callable[[str], str]) -> str:
    """Addresses and `code` stay as they are."""
    protected = "|".join([r"`[^`\n]+`", *map(re.escape, sorted(urls_in(text), key=len, reverse=True))])
    parts = re.split(f"({protected})", text)
    return "".join(part if place % 2 else change(part) for place, part in enumerate(parts))


def _as_list(draft: Draft, rule: Count) -> Iterator[Draft]:
    markers = (f"{number}. " if rule.unit == "numbered items" else "- " for number in count(1))
    edit = f"Set it out as {rule.unit}."
    if draft.items:
        yield draft.rewritten(LIST_MARKER.sub(lambda _: next(markers), draft.body), edit)
    elif len(sentences := draft.sentences) >= rule.low and not draft.passage.headings:
        starts = [sentences[len(sentences) * item // rule.low].start for item in range(1, rule.low)]
        items = (" ".join(draft.body[start:end].split()) for start, end in pairwise([0, *starts, None]))
        yield draft.rewritten("\n".join(next(markers) + item for item in items), edit)


def _starting(draft: Draft, phrase: str) -> Iterator[Draft]:
    """Without what leads up to the phrase, such as "Here is your text:"."""
    for sentence in draft.sentences[1:2]:
        yield draft.replaced(Span(0, sentence.start), "", f'Cut what stood before "{phrase}".')


def _ending(draft: Draft, phrase: str) -> Iterator[Draft]:
    """A last sentence that starts like the phrase gives way to it."""
    edit = f'Ended it with "{phrase}"'
    for last in draft.sentences[-1:]:
        if draft[last].casefold().startswith(phrase.casefold().rstrip(".!?")):
            yield draft.replaced(last, phrase, edit)
    runs_on = "\n" not in draft.body and not draft.items and draft.body.endswith((".", "!", "?"))
    yield draft.inserted(len(draft.body), (" " if runs_on else "\n\n") + phrase, edit)


def _trimmed(draft: Draft, rule: Rule, rules: Sequence[Rule]) -> Draft:
    """Cut to length from the end, passing over whatever another rule needs."""
    if not (isinstance(rule, Count) and rule.unit in _LIST_UNITS + _LENGTH_UNITS):
        return draft
    shorter = draft
    while surplus(shorter, rule):
        if not (cut := _with_one_cut(shorter, rule, rules)) or len(cut.body) < len(draft.body) * (1 - MOST_TRIMMED):
            return draft
        shorter = cut
    return shorter


def _with_one_cut(draft: Draft, rule: Count, rules: Sequence[Rule]) -> Draft | None:
    gaps = {each: gap(draft, each) for each in rules}
    for piece in reversed(_pieces(draft, rule.unit)):
        cut = draft.without(piece, f'Cut "{draft[piece]}"')
        if gap(cut, rule) < gaps[rule] and all(gap(cut, each) <= before for each, before in gaps.items()):
            return cut
    return None


def _pieces(draft: Draft, unit: str) -> list[Span]:
    if unit in _LIST_UNITS:
        return draft.items
    if unit in ("lines", "paragraphs"):
        return [Span(*found.span()) for found in re.finditer(r".+" if unit == "lines" else r".+(?:\n.+)*", draft.body)]
    return draft.sentences
