"""The edits that code proposes: to a text's form, and cuts. Whether they keep its meaning is the judge's to say."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, pairwise

from reflexion_agent.evaluators.rules import Count, EndsWith, LetterCase, Rule, StartsWith
from reflexion_agent.evaluators.rules.formats import InQuotes
from reflexion_agent.strategies.editing.distance import distance, gap, surplus
from reflexion_agent.strategies.editing.draft import Draft, Span
from reflexion_agent.strategies.editing.prose import LIST_MARKER, is_whole

MAX_CUTS = 3
"""A text that needs more is better written again."""

_LIST_UNITS = ("bullets", "numbered items", "list items")
_PROSE_UNITS = ("words", "characters", "non-space characters", "sentences", "paragraphs")
_INSTEAD_OF = {
    "commas": (r",(?=[\s\"”]|$)", ""),
    "exclamation marks": (r"(?<=\?)!+|(!)+", lambda marks: "." if marks[1] else ""),
    "semicolons": (r";(?=\s)", ","),
    "em dashes": (r" ?— ?", ", "),
    "quotation marks": (r'["“]([^"“”\n]+)["”]', r"\1"),
    "bold spans": (r"\*\*(\S.*?)\*\*", r"\1"),
}
_CODE_OR_ADDRESS = re.compile(r"(`[^`\n]+`|\]\([^)\s]+\)|(?<!\S)(?=\S*[/@])\S*\w\.\w\S*[\w/])")
_LEAD_IN = re.compile(r".*:(?=\n)")


def tidied(draft: Draft, rules: Sequence[Rule]) -> Draft:
    """The closest to keeping the rules that code can bring the draft: the draft itself, if no closer."""
    stages = [draft]
    # Twice, since one edit can undo another: a closing phrase may bring capitals.
    for rule in [*rules, *rules]:
        if (before := gap(stages[-1], rule)) and gap(reformed := _reformed(stages[-1], rule), rule) < before:
            stages.append(reformed)
    for rule in rules:
        stages.append(_trimmed(stages[-1], rule, rules))
    return min(stages, key=lambda stage: distance(stage, rules))


def _reformed(draft: Draft, rule: Rule) -> Draft:
    match rule:
        case LetterCase(case=case):
            change = str.lower if case == "lower" else str.upper
            return draft.rewritten(_changed(draft.body, change), f"Put it in {case}case.")
        case Count(unit=unit, at_most=0) if unit in _INSTEAD_OF:
            body = _changed(draft.body, lambda text: re.sub(*_INSTEAD_OF[unit], text))  # type: ignore[call-overload]
            bare = replace(draft, in_quotes=False) if unit == "quotation marks" else draft
            return bare.rewritten(body, f"Took out the {unit}.")
        case Count(unit=unit) if unit in _LIST_UNITS and rule.low and not rule.count(draft.passage):
            return _as_list(draft, rule)
        case InQuotes():
            body = draft.body.strip('"') if draft.body.count('"') % 2 else draft.body
            return replace(draft, in_quotes=True).rewritten(body, "Put it in quotation marks.")
        case StartsWith(forbidden=False) if lead_in := _LEAD_IN.match(draft.body):
            return draft.without(Span(*lead_in.span()))
        case EndsWith(forbidden=False):
            return _ended(draft, rule.text)
    return draft


def _changed(text: str, change: Callable[[str], str]) -> str:
    return "".join(part if place % 2 else change(part) for place, part in enumerate(_CODE_OR_ADDRESS.split(text)))


def _as_list(draft: Draft, rule: Count) -> Draft:
    """A list of the other kind gets new markers, and a lone paragraph is shared out among the items."""
    markers = (f"{number}. " if rule.unit == "numbered items" else "- " for number in count(1))
    if draft.items:
        body = LIST_MARKER.sub(lambda _: next(markers), draft.body)
    elif "\n" not in draft.body and len(sentences := draft.sentences) >= rule.low:
        starts = [sentences[len(sentences) * item // rule.low].start for item in range(1, rule.low)]
        body = "\n".join(next(markers) + draft.body[start:end].strip() for start, end in pairwise([0, *starts, None]))
    else:
        return draft
    return replace(draft, in_quotes=False).rewritten(body, f"Set it out as {rule.unit}.")


def _ended(draft: Draft, phrase: str) -> Draft:
    edit = f'Ended it with "{phrase}"'
    for last in draft.sentences[-1:]:
        if draft[last].casefold().rstrip(".!?") == phrase.casefold().rstrip(".!?"):
            return draft.replaced(last, phrase, edit)
    runs_on = "\n" not in draft.body and not draft.items and is_whole(draft.body)
    return draft.inserted(len(draft.body), (" " if runs_on else "\n\n") + phrase, edit)


def _trimmed(draft: Draft, rule: Rule, rules: Sequence[Rule]) -> Draft:
    """The draft within the rule's limit, or unchanged if a few cuts do not get it there."""
    if not (isinstance(rule, Count) and rule.unit in _LIST_UNITS + _PROSE_UNITS):
        return draft
    shorter = draft
    for _ in range(MAX_CUTS):
        if surplus(shorter, rule):
            cuts = map(shorter.without, _last_pieces(shorter, rule.unit))
            shorter = next(
                (cut for cut in cuts if all(gap(cut, each) <= gap(shorter, each) for each in rules)), shorter
            )
    return draft if surplus(shorter, rule) else shorter


def _last_pieces(draft: Draft, unit: str) -> list[Span]:
    """The last, and in running text the one before, since a rule may need the last. Never the first."""
    prose = draft.paragraphs if unit == "paragraphs" else [each for each in draft.sentences if is_whole(draft[each])]
    return (draft.items if unit in _LIST_UNITS else prose)[:0:-1][: 1 if draft.items else 2]
