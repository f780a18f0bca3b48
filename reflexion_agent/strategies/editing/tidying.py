"""The edits that take no model. They change a text's form or shorten it, and add no words but those a rule dictates."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count, pairwise

from reflexion_agent.evaluators.rules import Count, EndsWith, LetterCase, Rule, StartsWith
from reflexion_agent.evaluators.rules.formats import InQuotes
from reflexion_agent.strategies.editing.distance import distance, gap
from reflexion_agent.strategies.editing.draft import Draft, Span
from reflexion_agent.strategies.editing.trimming import LIST_UNITS, trimmed
from reflexion_agent.strategies.editing.wording import LIST_MARKER, is_negated, is_whole, words_of

# Only where the mark is punctuation, unlike those of "0,125", "[1, 5]", "No, thanks", "n!", "May—June" or "2**3".
_INSTEAD_OF = {
    "commas": (r"(?<!\b[Nn]o),(?=[\s\"”]|$)(?!(?<=\d,) \d{1,3}\b)", ""),
    "exclamation marks": (r"(?<=[^\W\d]|[\])])(?<!\b[a-z])(?:(\?)!+|!+)(?=[\s\"”)*]|$)", lambda mark: mark[1] or "."),
    "semicolons": (r";(?=\s)", ","),
    "em dashes": (r"(?<=[^\W\d])(?: — ?|— |—(?![A-Z]))(?=[^\W\d])", ", "),
    "quotation marks": (r'(?<!\S)["“]([^"“”\n]+)["”]', r"\1"),
    "bold spans": (r"(?<!\w)\*\*(\S.*?)\*\*(?!\w)", r"\1"),
}
# Code, link targets, entities, addresses and paths, and words whose case is a value: "SAVE20", "10 mW", "µg".
_VERBATIM = re.compile(
    r"(`[^`\n]+`|\]\([^)\s]+\)|&\w+;|(?<!\S)(?=\S*[/@])\S*\w\.\w\S*[\w/]|(?<!\S)~?/\w\S*"
    r"|\b(?=\w*\d)(?=\w*[A-Z])\w+|(?<=\d )(?:[a-z][A-Z]\w*|[A-Z][A-Za-z]?\b)|[µμ]\w\b)"
)
_LEAD_IN = re.compile(r"(?:here|below|sure|certainly|of course|okay)\b.*:(?=\n)", re.IGNORECASE)


def tidied(draft: Draft, rules: Sequence[Rule]) -> Draft:
    """The closest to keeping the rules that code can bring the draft: the draft itself, if no closer."""
    stages = [draft]
    # Twice, since one edit can undo another: a closing phrase may bring capitals.
    for rule in [*rules, *rules]:
        if (before := gap(stages[-1], rule)) and gap(reformed := _reformed(stages[-1], rule), rule) < before:
            stages.append(reformed)
    for rule in rules:
        stages.append(trimmed(stages[-1], rule, rules))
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
        case Count(unit=unit) if unit in LIST_UNITS and rule.low and not rule.count(draft.passage):
            return _as_list(draft, rule)
        case InQuotes():
            body = draft.body.strip('"') if draft.body.count('"') % 2 else draft.body
            return replace(draft, in_quotes=True).rewritten(body, "Put it in quotation marks.")
        case StartsWith(forbidden=False) if (lead_in := _LEAD_IN.match(draft.body)) and not is_negated(lead_in[0]):
            return draft.without(Span(*lead_in.span()))
        case EndsWith(forbidden=False):
            return _ended(draft, rule.text)
    return draft


def _changed(text: str, change: Callable[[str], str]) -> str:
    return "".join(part if place % 2 else change(part) for place, part in enumerate(_VERBATIM.split(text)))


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
    if draft.sentences and words_of(draft[draft.sentences[-1]]) == words_of(phrase):
        return draft.replaced(draft.sentences[-1], phrase, edit)
    runs_on = "\n" not in draft.body and not draft.items and is_whole(draft.body)
    return draft.inserted(len(draft.body), (" " if runs_on else "\n\n") + phrase, edit)
