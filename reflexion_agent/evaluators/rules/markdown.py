"""Markdown as a flat run of blocks, each with the text that a reader sees."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal

from reflexion_agent.evaluators.rules.prose import BULLETS, has_stop, urls_in, with_plain_spaces

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

Kind = Literal["paragraph", "heading", "code", "table", "divider"]

_MAX_NESTING = 20
_TYPED_BULLET = re.compile(rf"^([ \t]*)[{BULLETS}][ \t]*", re.MULTILINE)
_BOLD_NUMBER = re.compile(r"^([ \t]*)\*\*(\d{1,3}[.)])(?:\*\* | (?=\S))", re.MULTILINE)
_BOLD_LINE = re.compile(r"\*\*([^*\n]{0,99}[^*\n.!])\*\*:?[ \t]*")
_WRAPPED = re.compile(r"(`{3,9})(?:markdown|md)[ \t]*\n(.*)\n[ \t]*\1", re.DOTALL | re.IGNORECASE)
_TEXT_FENCES = ("markdown", "md", "text", "txt", "plain", "plaintext")
_SIGN_OF_CODE = re.compile(r"[={}<>_$\\]|\w[(\[]|[a-z]\.[a-z]{2}|^--?[a-z]")
_MAX_FENCES_DEEP = 3
_MARKED = {"strong_open": "bold", "em_open": "italic", "code_inline": "code", "image": "image"}


@dataclass(frozen=True)
class Item:
    """A list item, known by the position of its token."""

    position: int
    numbered: bool
    list_position: int
    fences: tuple[int, ...] = ()
    """The positions of the fences around it, in each of which positions start again."""


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str
    source: str
    level: int = 0
    """A heading's number of # signs; 0 for a line in bold that stands in for a heading."""
    items: tuple[Item, ...] = ()
    """The list items that hold this block, outermost first."""
    links: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()
    quoted: bool = False
    fence: int | None = None
    """The position of the fence that holds this block, whether as code or as text."""
    unseen: str = ""
    """Words that are written but not shown: an image's description, a link's title, a cell too many."""


@cache
def _parser(nesting: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

    # An indented answer is nearly always a triple-quoted string, not a code block.
    # A source given as "[1]: https://..." must stay text, where the "reference" rule would swallow it.
    parser = Parser("commonmark", {"html": False, "maxNesting": _MAX_NESTING})
    parser.enable("table").disable(["code", "reference"])
    return parser if nesting else parser.disable(["list", "blockquote"])


def blocks_in(text: str, fences_deep: int = 0) -> tuple[Block, ...]:
    text = with_plain_spaces(text).replace("\r\n", "\n").replace("\r", "\n")
    if wrapped := _WRAPPED.fullmatch(text.strip()):
        text = wrapped[2]
    lines = text.split("\n")
    text = _BOLD_NUMBER.sub(_number_first, _TYPED_BULLET.sub(r"\1- ", _dedented(lines)))
    tokens = _parser(nesting=True).parse(text)
    if any(token.level >= _MAX_NESTING - 1 for token in tokens):
        tokens = _parser(nesting=False).parse(text)  # The parser would skip whatever lies deeper.
    blocks = list(_blocks(tokens, lines, fences_deep))
    if any(block.kind == "heading" for block in blocks):
        return tuple(blocks)
    return tuple(part for block in blocks for part in _with_bold_heading(block, is_last=block is blocks[-1]))


def _dedented(lines: list[str]) -> str:
    """Like a docstring, whose first line has lost its indent, unless that line opens a list."""
    opens_list = re.match(r"\s*(?:[-*+•]|\d+[.)])\s", lines[0])
    measured = lines if opens_list else lines[1:]
    margin = min((len(line) - len(line.lstrip()) for line in measured if line.strip()), default=0)
    return "\n".join([lines[0].lstrip(), *(line[margin:] for line in lines[1:])])


def _number_first(match: re.Match[str]) -> str:
    return f"{match[1]}{match[2]} " + ("" if match[0].endswith("** ") else "**")


def _blocks(tokens: Sequence["Token"], lines: list[str], fences_deep: int) -> Iterator[Block]:
    items: list[Item] = []
    lists: list[int] = []
    quotes = 0
    for position, token in enumerate(tokens):
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                lists.append(position)
            case "bullet_list_close" | "ordered_list_close":
                lists.pop()
            case "list_item_open":
                items.append(Item(position, tokens[lists[-1]].tag == "ol", lists[-1]))
            case "list_item_close":
                items.pop()
            case "blockquote_open" | "blockquote_close":
                quotes += token.nesting
            case "fence" if fences_deep < _MAX_FENCES_DEEP and _holds_text(token):
                for block in blocks_in(token.content, fences_deep + 1):
                    inner = (replace(item, fences=(position, *item.fences)) for item in block.items)
                    yield replace(block, items=(*items, *inner), fence=position)
            case "paragraph_open" | "heading_open" | "table_open" | "fence" | "hr":
                source = "\n".join(lines[slice(*token.map or (0, 0))]).strip()
                yield replace(_block(tokens, position, source), items=tuple(items), quoted=quotes > 0)


def _holds_text(fence: "Token") -> bool:
    """Whether a fence only wraps ordinary writing, which is then measured like the rest."""
    label, words = fence.info.strip().lower(), fence.content.split()
    if not words or words[0][0] + words[-1][-1] in ("{}", "[]") or " " in label:
        return False
    is_wordy = 10 * sum(_SIGN_OF_CODE.search(word) is not None for word in words) < len(words)
    may_be_text = any(map(has_stop, words)) or not (label or "#" in words)
    return label in _TEXT_FENCES or (is_wordy and may_be_text)


def _block(tokens: Sequence["Token"], position: int, source: str) -> Block:
    token = tokens[position]
    match token.type:
        case "fence":
            return Block("code", token.content.rstrip(), source, fence=position, unseen=token.info.partition(" ")[2])
        case "hr":
            return Block("divider", "", source)
        case "heading_open":
            return replace(_inline("heading", tokens[position + 1].children, source), level=int(token.tag[1]))
        case "table_open":
            rows = [re.split(r"(?<!\\)\|", line.strip("> |")) for line in source.split("\n")]
            surplus = " ".join(cell for row in rows for cell in row[len(rows[1]) :])
            table = _inline("table", list(_cells(tokens, position)), source)
            return replace(table, unseen=f"{table.unseen} {surplus}")
    return _inline("paragraph", tokens[position + 1].children, source)


def _cells(tokens: Sequence["Token"], position: int) -> Iterator["Token"]:
    while (token := tokens[position]).type != "table_close":
        yield from token.children or [token]
        position += 1


def _inline(kind: Kind, children: Sequence["Token"] | None, source: str) -> Block:
    children = children or []
    marks = tuple(_MARKED[child.type] for child in children if child.type in _MARKED)
    unseen = " ".join(f"{child.content} {child.attrs.get('title', '')}" for child in children if child.attrs)
    text = "".join(map(_seen, children)).strip()
    return Block(kind, text, source, links=tuple(_links(children)), marks=marks, unseen=unseen)


def _seen(token: "Token") -> str:
    if token.type in ("softbreak", "hardbreak", "tr_close"):
        return "\n"
    if token.type in ("td_close", "th_close"):
        return " "
    return token.content if token.type in ("text", "code_inline") else ""


def _links(children: Sequence["Token"]) -> Iterator[str]:
    """Each link's target, and each address written outside a link."""
    in_link = False
    for is_link_edge, run in groupby(children, lambda child: child.type in ("link_open", "link_close")):
        if not is_link_edge:
            yield from () if in_link else urls_in("".join(map(_seen, run)))
            continue
        for edge in run:
            in_link = edge.type == "link_open"
            if in_link and edge.attrs["href"] not in ("", "#"):
                yield str(edge.attrs["href"])


def _with_bold_heading(block: Block, is_last: bool) -> Iterator[Block]:
    """In an answer with no # headings, a bold line above some text is a heading."""
    first_line, _, rest = block.source.partition("\n")
    title, _, text = block.text.partition("\n")
    if block.kind != "paragraph" or block.items or not _BOLD_LINE.fullmatch(first_line) or (is_last and not rest):
        yield block
        return
    yield Block("heading", title, first_line, links=() if rest else block.links, marks=block.marks[:1])
    if rest:
        yield replace(block, text=text, source=rest.strip(), marks=block.marks[1:])
