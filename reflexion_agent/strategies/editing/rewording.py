"""The edits that a model proposes: one sentence written again, or one more written for the text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from smolagents import ChatMessage

from reflexion_agent.evaluators.rules import Count, Each, Mentions, Rule, StartsWith
from reflexion_agent.evaluators.rules.document import document_of
from reflexion_agent.models.chat import ending_of, text_of
from reflexion_agent.prompts import load, render
from reflexion_agent.strategies.editing.distance import shortfall
from reflexion_agent.strategies.editing.draft import Draft, Span
from reflexion_agent.strategies.editing.prose import LIST_MARKER, is_whole

MAX_LINES = 4
"""Of one reply."""
_WORDS_IN_A_SENTENCE = 20


@dataclass(frozen=True)
class Request:
    """What to ask the model, and the drafts that a line of its reply could give."""

    prompt: str
    place: Callable[[str], Iterator[Draft]]

    def drafts(self, reply: ChatMessage) -> Iterator[Draft]:
        lines = text_of(reply).splitlines()
        whole = {"complete": lines, "cut_off": lines[:-1]}.get(ending_of(reply), [])
        bare = (Draft.of(LIST_MARKER.sub("", line.strip().lstrip("> "))).body for line in whole)
        for line in list(filter(None, bare))[:MAX_LINES]:
            yield from self.place(line)


def requests_for(draft: Draft, rule: Rule) -> list[Request]:
    """What would bring the draft closer to a broken rule. The list is empty for a fault that is not local."""
    if missing := shortfall(draft, rule):
        return _additions(draft, rule, missing)
    match rule:
        case StartsWith(forbidden=False):
            return [_rewrite(draft, first, rule) for first in draft.sentences[:1]]
        case Each(part="sentence", rule=broken) | (Mentions(at_most=0) | Count(at_most=0) as broken):
            culprits = (each for each in draft.sentences if broken.findings(document_of(draft[each])))
            return [_rewrite(draft, each, broken) for each in culprits]
    return []


def _rewrite(draft: Draft, sentence: Span, rule: Rule) -> Request:
    old = draft[sentence]

    def place(new: str) -> Iterator[Draft]:
        yield draft.replaced(sentence, new, f'Reworded "{old}" as "{new}"')

    return Request(render("repair.rewrite", sentence=old, rule=rule.stated("Your sentence")), place)


def _additions(draft: Draft, rule: Rule, missing: int) -> list[Request]:
    """Only what could say nothing new: never a link, a figure, an item or a paragraph."""
    word = rule.text if isinstance(rule, Mentions) else ""
    unit = rule.unit if isinstance(rule, Count) else "sentences"
    piece = load("repair")["pieces"].get(unit)
    if not piece or missing > _WORDS_IN_A_SENTENCE:
        return []
    place = _with_title if unit == "<<titles>>" else _with_sentence
    return [Request(render("repair.add", text=draft.body, piece=piece, word=word), partial(place, draft))]


def _with_sentence(draft: Draft, line: str) -> Iterator[Draft]:
    """At the end, or before a last sentence that has to stay last. A model often starts by copying the text out."""
    ends = [each.end for each in draft.sentences if is_whole(draft[each])]
    places = [(end, " ") for end in reversed(ends[-2:])] or [(len(draft.body), "\n")]
    if is_whole(new := line.removeprefix(draft.body).strip()) and new not in draft.body:
        for position, space in places:
            yield draft.inserted(position, space + new, f'Added "{new}"')


def _with_title(draft: Draft, line: str) -> Iterator[Draft]:
    title = line.removeprefix("Title:").strip('<>"*# ')
    yield draft.inserted(0, f"<<{title}>>\n\n", f'Added the title "{title}"')
