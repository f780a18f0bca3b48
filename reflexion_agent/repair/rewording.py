"""The edits that take a model: one sentence written again, or one more piece written for the text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from reflexion_agent.evaluators.rules import Count, Each, Mentions, Rule, StartsWith
from reflexion_agent.evaluators.rules.prose import sentences_in
from reflexion_agent.prompts import load, render
from reflexion_agent.repair.distance import gap, shortfall
from reflexion_agent.repair.draft import LIST_MARKER, Draft, Span

# Enough to carry on in the text's voice.
MAX_SHOWN_CHARS = 500
SENTENCE_TOKENS = 60
_WORDS_IN_A_SENTENCE = 20
_ABOUT_THE_TEXT = re.compile(r"\b(?:the|this|your|that) (?:text|sentence|keyword)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Request:
    """What to ask the model, and the drafts that its reply could give."""

    prompt: str
    drafts: Callable[[list[str]], Iterator[Draft]]
    """From the reply's lines."""
    max_tokens: int = SENTENCE_TOKENS


def requests_for(draft: Draft, rule: Rule, task: str) -> list[Request]:
    """The ways to bring the draft closer to a broken rule, best first. None for a fault that is not local."""
    if shortfall(draft, rule):
        return _additions(draft, rule, task)
    if isinstance(rule, StartsWith) and not rule.forbidden:
        return [_rewrite(draft, first, rule) for first in draft.sentences[:1]]
    before = gap(draft, rule)
    culprits = (each for each in draft.sentences if gap(draft.without(each, ""), rule) < before)
    if isinstance(rule, Each) and rule.part == "sentence":
        return [_rewrite(draft, each, rule.rule) for each in culprits]
    if isinstance(rule, Mentions | Count) and rule.at_most == 0:
        return [_rewrite(draft, each, rule) for each in culprits]
    return []


def _rewrite(draft: Draft, sentence: Span, rule: Rule) -> Request:
    def drafts(lines: list[str]) -> Iterator[Draft]:
        for new in lines[:1]:
            yield draft.replaced(sentence, new, f'Reworded "{draft[sentence]}" as "{new}"')

    return Request(render("repair.rewrite", sentence=draft[sentence], rule=f"{rule.stated('Your sentence')}."), drafts)


def _additions(draft: Draft, rule: Rule, task: str) -> list[Request]:
    """Never of links, figures or the like, which a model that has not looked them up would invent."""
    ask = partial(render, "repair.add", text=_last_part(draft), rule="")
    match rule:
        case Mentions(text=word):
            prompt = ask(what="one short sentence", rule=render("repair.with_word", word=word))
            return [Request(prompt, partial(_with_word, draft, word))]
        case Count(unit="words") if (words := shortfall(draft, rule)) > _WORDS_IN_A_SENTENCE:
            prompt = render("repair.extend", task=task, text=_last_part(draft), words=words + _WORDS_IN_A_SENTENCE)
            return [
                Request(prompt, partial(_with_paragraphs, draft), max_tokens=min(2 * words + SENTENCE_TOKENS, 1024))
            ]
        case Count(unit=unit) if what := load("repair")["pieces"].get(unit):
            return [Request(ask(what=what), partial(_PLACED.get(unit, _with_sentence), draft))]
    return []


def _last_part(draft: Draft) -> str:
    starts = (each.start for each in draft.sentences if len(draft.body) - each.start <= MAX_SHOWN_CHARS)
    return draft.body if len(draft.body) <= MAX_SHOWN_CHARS else draft.body[next(starts, -MAX_SHOWN_CHARS) :]


def _new_sentences(draft: Draft, line: str) -> list[str]:
    """Those that are whole, and that the draft does not have: a model often starts by copying it out."""
    whole = (each for each in sentences_in(line) if each.rstrip("\"'”’)*").endswith((".", "!", "?")))
    return [each for each in whole if each.casefold().rstrip(".!?") not in draft.body.casefold()]


def _with_sentence(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    """At the end, or before a last sentence that has to stay last. A signature is no sentence."""
    ends = [each.end for each in draft.sentences if draft[each].endswith((".", "!", "?"))] or [len(draft.body)]
    for new in (sentence for line in lines for sentence in _new_sentences(draft, line)):
        for end in reversed(ends[-2:]):
            yield draft.inserted(end, f" {new}", f'Added "{new}"')


def _with_word(draft: Draft, word: str, lines: list[str]) -> Iterator[Draft]:
    """A model that cannot work a word in puts it in quotes or brackets, which is not to use it."""
    set_apart = re.compile(rf"[\"'“‘\[]{re.escape(word)}[.,]?[\"'”’\]]", re.IGNORECASE)
    return _with_sentence(draft, [line for line in lines if not set_apart.search(line)])


def _with_paragraphs(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    if new := "\n\n".join(filter(None, (" ".join(_new_sentences(draft, line)) for line in lines))):
        edit = f"Added {len(new.split()):,} words."
        yield draft.inserted(len(draft.body), f"\n\n{new}", edit)
        if (last_break := draft.body.rfind("\n\n")) > 0:
            yield draft.inserted(last_break, f"\n\n{new}", edit)


def _with_item(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    for last in draft.items[-1:]:
        marker = draft[last].split()[0]
        marker = f"{int(marker[:-1]) + 1}{marker[-1]}" if marker[0].isdigit() else marker
        for new in (line for line in lines if line.casefold() not in draft.body.casefold()):
            yield draft.inserted(last.end, f"\n{marker} {new}", f'Added "{new}"')


def _with_title(draft: Draft, lines: list[str]) -> Iterator[Draft]:
    for title in (line.removeprefix("Title:").strip('<>"*# ') for line in lines[:1]):
        yield draft.inserted(0, f"<<{title}>>\n\n", f'Added the title "{title}"')


_PLACED = {
    "paragraphs": _with_paragraphs,
    "<<titles>>": _with_title,
    **dict.fromkeys(("bullets", "numbered items", "list items"), _with_item),
}


def lines_of(reply: str) -> list[str]:
    """Without markers, quotation marks around them, or a lead-in such as "Here it is:"."""
    lines = (Draft.of(LIST_MARKER.sub("", line.strip().lstrip("> "))).body for line in reply.splitlines())
    return [line for line in lines if line and not line.endswith(":") and not _ABOUT_THE_TEXT.search(line)]
