"""The edits that take a model: one sentence written again, or one more piece written for the text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from reflexion_agent.evaluators.rules import Count, Each, Mentions, Rule, StartsWith
from reflexion_agent.evaluators.rules.document import document_of
from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.prompts import load, render
from reflexion_agent.strategies.editing.distance import shortfall
from reflexion_agent.strategies.editing.draft import Draft, Span
from reflexion_agent.strategies.editing.trimming import LIST_UNITS
from reflexion_agent.strategies.editing.wording import (
    exact_parts,
    is_negated,
    is_whole,
    names_in,
    quantities_in,
    words_of,
)

# Enough to carry on in the text's voice.
MAX_SHOWN_CHARS = 500
SENTENCE_TOKENS = 60
MAX_TOKENS = 1024
_WORDS_IN_A_SENTENCE = 20


@dataclass(frozen=True)
class Request:
    """What to ask the model, and the drafts that the lines of its reply could give."""

    prompt: str
    drafts: Callable[[list[str]], Iterator[Draft]]
    max_tokens: int = SENTENCE_TOKENS


def requests_for(draft: Draft, rule: Rule, task: str) -> list[Request]:
    """What would bring the draft closer to a broken rule. The list is empty for a fault that is not local."""
    if shortfall(draft, rule):
        return _additions(draft, rule, task)
    match rule:
        case StartsWith(forbidden=False):
            return [_rewrite(draft, first, rule) for first in draft.sentences[:1]]
        case Each(part="sentence", rule=broken) | (Mentions(at_most=0) | Count(at_most=0) as broken):
            culprits = (each for each in draft.sentences if broken.findings(document_of(draft[each])))
            return [_rewrite(draft, each, broken) for each in culprits]
    return []


def _rewrite(draft: Draft, sentence: Span, rule: Rule) -> Request:
    old = draft[sentence]
    banned = rule.text if isinstance(rule, Mentions) and rule.at_most == 0 else ""

    def drafts(lines: list[str]) -> Iterator[Draft]:
        for new in lines:
            if _could_mean_the_same(old, new, banned):
                yield draft.replaced(sentence, new, f'Reworded "{old}" as "{new}"')

    return Request(render("repair.rewrite", sentence=old, rule=rule.stated("Your sentence")), drafts)


def _could_mean_the_same(old: str, new: str, banned: str) -> bool:
    """It has the same numbers, addresses, names and negation, and at least one of the longer words."""
    names = words_of(" ".join(names_in(old))).keys() - words_of(banned)
    longer = {word for word in words_of(old).keys() - words_of(banned) if len(word) > 3}
    quantities = [each for each in quantities_in(old) if each not in quantities_in(banned)]
    same_facts = quantities == quantities_in(new) and is_negated(old) == is_negated(new) and names <= set(words_of(new))
    return same_facts and bool(longer & words_of(new).keys()) and (is_whole(new) or not is_whole(old))


def _additions(draft: Draft, rule: Rule, task: str) -> list[Request]:
    """Never of links, figures or the like, which a model that has not looked them up would invent."""
    shown = _last_part(draft)
    match rule:
        case Mentions(text=word):
            return [Request(render("repair.with_word", text=shown, word=word), partial(_with_word, draft, word))]
        case Count(unit="words") if (missing := shortfall(draft, rule)) > _WORDS_IN_A_SENTENCE:
            words = missing + _WORDS_IN_A_SENTENCE
            prompt = render("repair.extend", task=task, text=shown, words=words)
            return [Request(prompt, partial(_with_paragraphs, draft), min(2 * words, MAX_TOKENS))]
        case Count(unit=unit) if piece := load("repair")["pieces"].get(unit):
            place = _PLACES.get(unit, _with_sentence)
            return [Request(render("repair.add", text=shown, piece=piece), partial(place, draft))]
    return []


def _last_part(draft: Draft) -> str:
    starts = (each.start for each in draft.sentences if len(draft.body) - each.start <= MAX_SHOWN_CHARS)
    return draft.body if len(draft.body) <= MAX_SHOWN_CHARS else draft.body[next(starts, -MAX_SHOWN_CHARS) :]


def _is_addable(new: str, draft: Draft, given: str = "") -> bool:
    """It is not in the draft, which a model often starts by copying out, and brings no number or address of its own."""
    is_copy = new.casefold().rstrip(".!?") in draft.body.casefold()
    return not is_copy and exact_parts(new) <= exact_parts(f"{draft.body} {given}")


def _new_sentences(draft: Draft, line: str, given: str = "") -> list[str]:
    return [each for each in dict.fromkeys(sentences_in(line)) if is_whole(each) and _is_addable(each, draft, given)]


def _with_sentence(draft: Draft, lines: list[str], given: str = "") -> Iterator[Draft]:
    """At the end, or before a last sentence that has to stay last. A signature is no sentence."""
    ends = [each.end for each in draft.sentences if is_whole(draft[each])]
    places = [(end, " ") for end in reversed(ends[-2:])] or [(len(draft.body), "\n")]
    for new in (sentence for line in lines for sentence in _new_sentences(draft, line, given)):
        for position, space in places:
            yield draft.inserted(position, space + new, f'Added "{new}"')


def _with_word(draft: Draft, word: str, lines: list[str]) -> Iterator[Draft]:
    """A model that cannot work a word in puts it in quotes or brackets, which is not to use it."""
    set_apart = re.compile(rf"[\"'“‘\[]{re.escape(word)}[.,]?[\"'”’\]]", re.IGNORECASE)
    return _with_sentence(draft, [line for line in lines if not set_apart.search(line)], word)


def _with_paragraphs(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    paragraphs = dict.fromkeys(" ".join(_new_sentences(draft, line)) for line in lines)
    if new := "\n\n".join(filter(None, paragraphs)):
        for paragraph in reversed(draft.paragraphs[-2:]):
            yield draft.inserted(paragraph.end, f"\n\n{new}", f"Added {len(new.split()):,} words.")


def _with_item(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    for last in draft.items[-1:]:
        marker = draft[last].split()[0]
        marker = f"{int(marker[:-1]) + 1}{marker[-1]}" if marker[0].isdigit() else marker
        for new in (line for line in lines if _is_addable(line, draft)):
            yield draft.inserted(last.end, f"\n{marker} {new}", f'Added "{new}"')


def _with_title(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    for title in (line.removeprefix("Title:").strip('<>"*# ') for line in lines[:1]):
        if exact_parts(title) <= exact_parts(draft.body):
            yield draft.inserted(0, f"<<{title}>>\n\n", f'Added the title "{title}"')


_PLACES: dict[str, Callable[[Draft, list[str]], Iterator[Draft]]] = {
    "paragraphs": _with_paragraphs,
    "<<titles>>": _with_title,
    **dict.fromkeys(LIST_UNITS, _with_item),
}
