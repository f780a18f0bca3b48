"""An answer, and each part of it, as something to measure."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import dropwhile, groupby
from typing import Any, TypeVar

from reflexion_agent.core.text import as_text, is_data
from reflexion_agent.evaluators.rules.markdown import Block, Item, Kind, blocks_in
from reflexion_agent.evaluators.rules.prose import (
    caseless,
    folded,
    has_stop,
    is_fragment,
    is_label,
    is_url,
    sentences_in,
    urls_in,
    without_urls,
    words_in,
)

T = TypeVar("T")

_HAS_MARKER = re.compile(r"\s*(?:[-*+•]|\d+[.)]|#+)\s")
_BOLD_LABEL = re.compile(r"(?:\d+[.)] )?\*\*[^*\n]*[^*\n.!?]\*\*:?")
_HEADING_NUMBER = re.compile(r"^(?:\d+(?:\.\d+)*[.):]|\d+(?:\.\d+)+|[IVX]+\.) ")
_OPENING_SECTIONS = ("introduction", "overview", "summary", "abstract", "background")
_CLOSING_SECTIONS = ("conclusion", "conclusions", "references", "sources")
_ITEM_NUMBER = re.compile(r"#* *(\*\*)?(?:Step )?\d{1,2}[.):](\*\*)? +")


@dataclass(frozen=True, eq=False)
class Passage:
    """The whole answer, or one section, paragraph, item, line, sentence or word of it."""

    blocks: tuple[Block, ...]
    source: str
    title: str = ""
    name: str = "the answer"
    marker: str = ""
    """A list item's bullet or number, with which its source starts."""
    _found: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def found(self, find: Callable[..., T], *args: Hashable) -> T:
        """`find(self, *args)`, worked out once for all the rules that ask. The result is shared: do not change it."""
        key = find, args
        if key not in self._found:
            self._found[key] = find(self, *args)
        result: T = self._found[key]
        return result

    def named(self, name: str) -> "Passage":
        return replace(self, name=name)

    def of_kind(self, kind: Kind) -> list[Block]:
        return [block for block in self.blocks if block.kind == kind]

    @cached_property
    def body(self) -> list[Block]:
        """The blocks under any title and lead-in, such as "Here are three tips:"."""
        return list(dropwhile(_introduces, self.blocks))

    @cached_property
    def text(self) -> str:
        """All that a reader sees, without Markdown's marks."""
        return "\n".join(block.text for block in self.blocks)

    @cached_property
    def prose(self) -> str:
        """The text outside code blocks, unless there is nothing else."""
        return "\n".join(block.text for block in self.blocks if block.kind != "code") or self.text

    @cached_property
    def wording(self) -> str:
        """The prose without addresses, whose digits, capitals and punctuation are not the writer's."""
        return without_urls(self.prose)

    def searchable(self, *, match_case: bool, as_written: bool = False) -> str:
        """The text to look for a phrase in: what a reader sees, less its addresses, or else the source."""
        return self.found(_searchable, match_case, as_written)

    @cached_property
    def links(self) -> list[str]:
        return [link for block in self.blocks for link in block.links]

    @cached_property
    def words(self) -> list[str]:
        """All of them, in code too, so that no wrapping hides any from a limit."""
        return words_in("\n".join([self.text, *(block.unseen for block in self.blocks)]))

    @cached_property
    def sentences(self) -> list["Passage"]:
        """Those of the text, without the labels around it. Labels alone, such as "Paris", make one."""
        found = [sentence for block in self.blocks for sentence in _sentences(block, self._is_frame)]
        return (
            found
            or [each for block in self.of_kind("paragraph") for each in _pieces(block, sentences_in(block.text))][:1]
        )

    @cached_property
    def paragraphs(self) -> list["Passage"]:
        blocks = [block for block in self.of_kind("paragraph") if not block.items and block.text]
        body = [index for index, block in enumerate(blocks) if block.links or not self._is_frame(block.text)]
        return [_joined([block]) for block in (blocks[body[0] : body[-1] + 1] if body else blocks)]

    @cached_property
    def _is_framed(self) -> bool:
        """Whether punctuated text follows a greeting or plain title. Then what lacks a stop is no sentence."""
        first, *rest = self.text.split("\n")
        return self.blocks[0].kind == "paragraph" and is_fragment(first) and any(map(has_stop, rest))

    def _is_frame(self, text: str) -> bool:
        """Whether these lines only stand around the text, as a letter's greeting and signature do."""
        lines = text.split("\n")
        is_stanza = len(lines) > 1 and not is_label(lines[0])
        return not is_stanza and all(map(is_fragment if self._is_framed else is_label, lines))

    @cached_property
    def lines(self) -> list["Passage"]:
        return [line for block in self.blocks for line in _lines(block) if line.source]

    @cached_property
    def headings(self) -> list["Passage"]:
        return [Passage((block,), block.text, block.text) for block in self.of_kind("heading")]

    @cached_property
    def titled_parts(self) -> list["Passage"]:
        """What stands under each heading, subsections included."""
        return [self._under(index) for index, block in enumerate(self.blocks) if block.kind == "heading"]

    @cached_property
    def sections(self) -> list["Passage"]:
        """What stands under each outermost heading. A lone heading above all the others is a title, not a section."""
        headings = [(index, block) for index, block in enumerate(self.blocks) if block.kind == "heading"]
        sections = []
        if len(headings) > 1 and all(block.level > headings[0][1].level for _, block in headings[1:]):
            index, title = headings.pop(0)
            if title_key(title.text) in _OPENING_SECTIONS:
                sections.append(_joined(self.blocks[index + 1 : headings[0][0]], title.text))
        outermost = 6
        for index, block in headings:
            if block.level <= outermost:
                outermost = block.level
                sections.append(self._under(index))
        return sections

    def _under(self, index: int) -> "Passage":
        heading, end = self.blocks[index], index + 1
        while end < len(self.blocks) and (self.blocks[end].kind != "heading" or self.blocks[end].level > heading.level):
            end += 1
        return _joined(self.blocks[index + 1 : end], heading.text)

    @cached_property
    def headed_items(self) -> list["Passage"]:
        """A list written as its outermost numbered headings. Those that start "1. Introduction" are a report's."""
        items: list[Passage] = []
        is_report: dict[int, bool] = {}
        end = 0
        for index, block in enumerate(self.blocks):
            if index < end or block.kind != "heading" or not _ITEM_NUMBER.match(block.text):
                continue
            key = title_key(block.text).removeprefix("executive ")
            if not is_report.setdefault(block.level, key in _OPENING_SECTIONS) and key not in _CLOSING_SECTIONS:
                body = self._under(index).blocks
                items.append(_joined([_unnumbered(block), *body]))
                end = index + 1 + len(body)
        return items if len(items) > 1 else []

    def items(self, wanted: Callable[[Item], bool]) -> list["Passage"]:
        """The outermost list items of the wanted kind, each with whatever is nested in it."""

        def outermost(block: Block) -> Item | None:
            return next((item for item in block.items if wanted(item)), None)

        return [_item(item, blocks) for item, blocks in groupby(self.blocks, outermost) if item is not None]


def _searchable(passage: Passage, match_case: bool, as_written: bool) -> str:
    if not match_case:
        return caseless(passage.searchable(match_case=True, as_written=as_written))
    return folded(passage.source if as_written else without_urls(passage.text))


def _joined(blocks: Iterable[Block], title: str = "") -> Passage:
    blocks = tuple(blocks)
    return Passage(blocks, "\n\n".join(block.source for block in blocks), title)


def _item(item: Item, blocks: Iterable[Block]) -> Passage:
    passage = _joined(replace(block, items=block.items[block.items.index(item) + 1 :]) for block in blocks)
    marker = _HAS_MARKER.match(passage.source)
    return replace(passage, marker=marker[0] if marker else "")


def _unnumbered(heading: Block) -> Block:
    source = _ITEM_NUMBER.sub(lambda number: "" if number[2] else number[1] or "", heading.source, count=1)
    return replace(heading, text=_ITEM_NUMBER.sub("", heading.text, count=1), source=source)


def _sentences(block: Block, is_frame: Callable[[str], bool]) -> list[Passage]:
    if block.kind == "code" or _BOLD_LABEL.fullmatch(block.source):
        return []
    pieces = _pieces(block, sentences_in(block.text))
    if block.kind != "paragraph":  # A heading or table is not made of sentences, unless it plainly holds several.
        stopped = [piece for piece in pieces if has_stop(piece.text)]
        return stopped if len(stopped) > 1 else []
    if pieces and not block.items and f"\n{block.text}".endswith(f"\n{pieces[-1].text}") and is_frame(pieces[-1].text):
        return pieces[:-1]
    return pieces


def _pieces(block: Block, texts: list[str]) -> list[Passage]:
    """Parts of a block, as plain text. A block that is in one piece keeps its links and marks."""
    if len(texts) == 1:
        return [Passage((replace(block, items=()),), texts[0])]
    return [plain(text, block.kind) for text in texts]


def _introduces(block: Block) -> bool:
    is_lead_in = block.kind == "paragraph" and block.text.endswith(":") and len(sentences_in(block.text)) == 1
    return not block.items and (block.kind == "heading" or is_lead_in)


def plain(text: str, kind: Kind = "paragraph") -> Passage:
    return Passage((Block(kind, text, text, links=tuple(urls_in(text))),), text)


def _lines(block: Block) -> Iterator[Passage]:
    seen, written = block.text.split("\n"), block.source.split("\n")
    for line, source in zip(_pieces(block, seen), written if len(written) == len(seen) else seen, strict=True):
        yield replace(line, source=source.strip())


def title_key(title: str) -> str:
    """A heading without its case, number, or the symbols and colon around it."""
    title = _HEADING_NUMBER.sub("", folded(title).lstrip("# "))
    letters = [index for index, character in enumerate(title) if character.isalnum() or character in "+#"]
    return (title[letters[0] : letters[-1] + 1] if letters else title).casefold()


def document_of(answer: Any) -> Passage:
    """The answer as a passage. The latest few are kept, so all the rules share one parse."""
    return _document(as_text(answer), is_data(answer))


@lru_cache(maxsize=4)
def _document(text: str, was_data: bool) -> Passage:
    text = text.removeprefix("\ufeff")
    try:
        markdown = _as_markdown(json.loads(text)) if was_data else text
    except (ValueError, RecursionError):
        markdown = text
    return Passage(blocks_in(markdown), text.replace("\r\n", "\n").strip())


def _as_markdown(value: Any) -> str:
    """Data as a person would lay it out: a list as list items, a mapping as labelled paragraphs."""
    if isinstance(value, dict):
        entries = ((key, _as_markdown(entry)) for key, entry in value.items())
        return "\n\n".join(key + (":\n" if _HAS_MARKER.match(text) else ": ") + text for key, text in entries)
    if isinstance(value, list):
        texts = map(_as_markdown, value)
        return "\n".join(text if _HAS_MARKER.match(text) else "- " + text.replace("\n", "\n  ") for text in texts)
    return str(value)


def links_in(text: str) -> list[str]:
    """The web addresses that the text links to or writes out, outside code blocks: each once, in order."""
    return list(dict.fromkeys(filter(is_url, document_of(text).links)))
