"""The judge finds the parts that a criterion counts or measures, and code counts them.

A mark is a few words that the judge quotes from where a part begins. "First words ... last words" also ends the part.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.evaluators.rules.base import MAX_FINDINGS, excerpt
from reflexion_agent.evaluators.rules.counts import Count, Quota
from reflexion_agent.evaluators.rules.document import Passage, document_of
from reflexion_agent.evaluators.rules.markdown import Block, blocks_in

MAX_MARKS = 200

_ELLIPSIS = re.compile(r"\.{3}|…")
_GLOSSED = re.compile(r"([^()]+)\(([^()]+)\)?")
_MARKED_WORDS = 12
# A mark this near the start of a heading or list item opens it, as the name does in "Tip 2: Oil the chain".
_OPENING_CHARS = 20
_LABEL = re.compile(r"[^.!?:\n]{1,80}:(?:\s+|$)")
# Without bold type, only a few words or a line of their own are a label. More are the start of a sentence.
_PLAIN_LABEL = re.compile(r"[^.!?:\n]{1,80}:(?:\n|$)|(?:[^.!?:\s]++ ?){1,3}:\s+")
_UNFINISHED = re.compile(r"(?<=[.!?\n])[^.!?\n]*\Z")


class Place(NamedTuple):
    block: int
    offset: int


class Part(NamedTuple):
    start: Place
    end_of_mark: Place
    end: Place | None
    mark: str


def parts_marked(marks: Sequence[str], answer: str) -> list[Part]:
    """In the answer's order. A mark that is not in the answer marks nothing.

    Nor does one that overlaps another, unless its words also open another list item, as those of similar tips do.
    """
    blocks = document_of(answer).blocks
    parts: list[Part] = []
    for mark in sorted(marks[:MAX_MARKS], key=len, reverse=True):
        places = _located(mark, blocks)
        candidates = [*places[:1], *(each for each in places[1:] if _opens_an_item(each, blocks))]
        parts += islice((each for each in candidates if not any(_overlap(each, part) for part in parts)), 1)
    return sorted(parts, key=lambda each: each[:2])


def _overlap(one: Part, other: Part) -> bool:
    return one.start < other.end_of_mark and other.start < one.end_of_mark


def _opens_an_item(part: Part, blocks: Sequence[Block]) -> bool:
    return part.start.offset == 0 and bool(blocks[part.start.block].items)


def counted(quotas: Sequence[Quota], parts: Sequence[Part], answer: str) -> Ruling:
    """Whether the parts keep the quotas. There is no verdict where that turns on what the marks leave open."""
    rulings = [_measured(quota, parts, answer) if quota.unit else _numbered(quota, parts) for quota in quotas]
    if findings := [finding for ruling in rulings for finding in ruling.findings][:MAX_FINDINGS]:
        faults = "; ".join(f"{each.where}: expected {each.expected}, found {each.found}" for each in findings)
        return Ruling(False, f"{faults}.", findings=tuple(findings))
    return Ruling(all(ruling.passed for ruling in rulings) or None, " ".join(ruling.reason for ruling in rulings))


def _numbered(quota: Quota, parts: Sequence[Part]) -> Ruling:
    names = ", ".join(excerpt(part.mark) for part in parts)
    found = f"{len(parts)} ({names})" if parts else "none"
    if quota.is_loose and not 0 < len(parts) <= quota.low:
        return Ruling(None)
    if len(parts) < quota.low:
        repair = f"Add {quota.low - len(parts)} more, and name each clearly."
    elif quota.high is None or len(parts) <= quota.high:
        return Ruling(True, f"The judge found {found}.")
    else:
        repair = f"Remove {len(parts) - quota.high} of them."
    return Ruling(False, findings=(Finding("The answer", quota.expected, found, repair),))


def _measured(quota: Quota, parts: Sequence[Part], answer: str) -> Ruling:
    """A part is wrong only if it is so wherever it may end."""
    rule, blocks = Count(quota.unit, at_least=quota.low, at_most=quota.high), document_of(answer).blocks
    parts = [part for before, part in zip([None, *parts], parts, strict=False) if not _holds(before, part, blocks)]
    findings: list[Finding] = []
    is_certain = bool(parts)
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        extents = [each.named(f"The part {excerpt(part.mark)}") for each in _extents(part, following, blocks, rule)]
        faults = [rule.findings(extent) for extent in extents]
        if all(faults):
            findings += faults[-1] if rule.count(extents[-1]) < quota.low else faults[0]
        elif len(parts) == 1:
            is_certain &= not any(faults)
        elif following:  # What trails the last of several parts may well be a closing remark.
            is_certain &= not faults[-1]
    reason = f"Each part that the judge found has {rule.expected}."
    return Ruling(False if findings else is_certain or None, reason, findings=tuple(findings))


def _holds(part: Part | None, other: Part, blocks: Sequence[Block]) -> bool:
    """Whether the other mark only points at a detail of the list item that this one opens."""
    if not part or part.end or not (items := blocks[part.start.block].items):
        return False
    return items[-1] in blocks[other.start.block].items


def _extents(part: Part, following: Part | None, blocks: Sequence[Block], rule: Count) -> list[Passage]:
    """What the part may be: at its shortest, as soon as it is long enough, and up to the next mark or heading."""
    opening = blocks[part.start.block]
    limit = part.end or (following.start if following else Place(len(blocks), 0))
    pieces = list(blocks[part.start.block : limit.block])
    if part.end or limit.block == part.start.block:
        text = blocks[limit.block].text[: limit.offset]
        pieces.append(_with_text(blocks[limit.block], text if part.end else _UNFINISHED.sub("", text)))
    # A list item is one part, wherever in it the judge's words stand.
    start = 0 if opening.items and not part.end and limit.block > part.start.block else part.start.offset
    label = (_LABEL if opening.source.startswith("**") else _PLAIN_LABEL).match(pieces[0].text)
    own = "" if opening.kind == "heading" else pieces[0].text[max(start, label.end() if label else 0) :]
    if part.end:
        return [_passage([_with_text(opening, own), *pieces[1:]])]
    rest = list(takewhile(lambda block: block.kind != "heading", pieces[1:]))
    inside = [block for block in rest if opening.items and opening.items[-1] in block.items]
    is_title = not own.strip() or (opening.source.endswith("**") and opening.source.count("**") == 2)
    body = [] if is_title and rest else [_with_text(opening, own)]
    if opening.items and (body or inside):
        return [_passage(body + inside)]
    body += rest
    sizes = [size for size in range(1, len(body) + 1) if not _splits_a_list(body, size)]
    enough = bisect_left(sizes, rule.low, hi=len(sizes) - 1, key=lambda size: rule.count(_passage(body[:size])))
    return [_passage(body[: sizes[index]]) for index in sorted({0, enough, len(sizes) - 1})]


def _splits_a_list(blocks: Sequence[Block], size: int) -> bool:
    return size < len(blocks) and bool(blocks[size - 1].items and blocks[size].items)


def _with_text(block: Block, text: str) -> Block:
    return replace(block, text=text.strip(), source=text.strip())


def _passage(blocks: Sequence[Block]) -> Passage:
    return Passage(tuple(block for block in blocks if block.text), "\n\n".join(block.text for block in blocks).strip())


def _located(mark: str, blocks: Sequence[Block]) -> list[Part]:
    """Where the words stand twice, the part is likelier to be the block that they open than a passing mention."""
    first, *others = (_words(piece) for piece in _ELLIPSIS.split(mark))
    places = sorted(_places(first[:_MARKED_WORDS], blocks), key=lambda each: not _opens(each[0], blocks))
    if not places:
        # A judge may add a gloss of its own, as in "World Health Organization (WHO)".
        glossed = _GLOSSED.fullmatch(mark)
        return (_located(glossed[1], blocks) or _located(glossed[2], blocks)) if glossed else []
    ends = [end for _, end in _places(others[-1][-_MARKED_WORDS:], blocks)] if others else []
    parts = []
    for start, end_of_mark in places:
        later = [end for end in ends if end >= end_of_mark]
        # A refrain does not say which of its uses ends the part.
        parts.append(Part(start, end_of_mark, later[0] if len(later) == 1 else None, " ".join(first)))
    return parts


def _opens(place: Place, blocks: Sequence[Block]) -> bool:
    block = blocks[place.block]
    return place.offset <= (_OPENING_CHARS if block.items or block.kind == "heading" else 0)


def _words(quotation: str) -> list[str]:
    return re.findall(r"[^\W_]+", " ".join(block.text for block in blocks_in(quotation)))


def _places(words: Sequence[str], blocks: Sequence[Block]) -> Iterator[tuple[Place, Place]]:
    """Where the words start and end, whatever their case and the punctuation between them."""
    pattern = re.compile(r"(?<![a-z\d])" + r"[\W_]+".join(words) + r"(?![a-z\d])[^\w\s]*", re.IGNORECASE)
    for index, block in enumerate(blocks if words else ()):
        for match in pattern.finditer("\n".join([block.text, *block.links])):
            yield Place(index, match.start()), Place(index, match.end())
