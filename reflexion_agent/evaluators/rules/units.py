"""What can be counted in a passage, and the parts that a rule can be confined to."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from reflexion_agent.evaluators.rules import addresses
from reflexion_agent.evaluators.rules.document import Passage, document_of, plain
from reflexion_agent.evaluators.rules.markdown import Kind
from reflexion_agent.evaluators.rules.prose import is_url

Finder = Callable[[Passage], Sequence[str]]

_NUMBER = r"(?<![\w.,])(?<![^\W\d]-)(?<!\[)(?<!\[\^)\d++(?:[.,:/]\d++)*+"
_DOLLARS = rf"(?i)(?:\$|\bUSD) ?\d++(?:[.,]\d++)*+|{_NUMBER} ?(?:[mb]illion |thousand )?(?:dollars?|USD)\b"
_PUNCTUATION = ".,;:!?\"'“”‘’()"
_PICTURE = (
    "[\U0001f300-\U0001faff\U0001f191-\U0001f19a\u2600-\u2604\u2607-\u2712\u2714\u2716-\u2767\u2795-\u2797"
    "\u2b1b\u2b1c\u2b50\u2b55\u231a\u231b\u23e9-\u23f3]"
)
_EMOJI = f"[\U0001f1e6-\U0001f1ff]{{2}}|{_PICTURE}(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d{_PICTURE})*|.\ufe0f"


@dataclass(frozen=True)
class Unit:
    singular: str
    find: Finder
    hint: str = ""
    """How to write one, for a writer who has written none."""
    find_forbidden: Finder | None = None
    """What breaks a ban, if not all that `find` gives: "no lists" allows numbered headings."""


def _title(passage: Passage) -> list[Passage]:
    """The main heading, or else the first line."""
    main = [heading for heading in passage.headings if heading.blocks[0].level == 1]
    return main[:1] or [plain(line.text) for line in passage.lines[:1]]


PARTS: dict[str, Callable[[Passage], list[Passage]]] = {
    "word": lambda passage: [plain(word.strip(_PUNCTUATION)) for word in passage.words],
    "sentence": lambda passage: passage.sentences,
    "line": lambda passage: passage.lines,
    "paragraph": lambda passage: passage.paragraphs,
    "section": lambda passage: passage.sections,
    "heading": lambda passage: passage.headings,
    "title": _title,
    "list item": lambda passage: passage.items(lambda item: True) or passage.headed_items,
    "bullet": lambda passage: passage.items(lambda item: not item.numbered),
    "numbered item": lambda passage: passage.items(lambda item: item.numbered) or passage.headed_items,
}


def _part(name: str, hint: str = "") -> Unit:
    return Unit(name, lambda passage: [part.title or part.text for part in PARTS[name](passage)], hint)


def _in_wording(pattern: str) -> Finder:
    return lambda passage: re.findall(pattern, passage.wording)


def _in_source(pattern: str) -> Finder:
    return lambda passage: re.findall(pattern, passage.source)


def _blocks(kind: Kind) -> Finder:
    return lambda passage: [block.source for block in passage.of_kind(kind)]


def _fences(passage: Passage) -> list[str]:
    return list({block.fence: block.source for block in passage.blocks if block.fence is not None}.values())


def _marks(*wanted: str) -> Finder:
    return lambda passage: [mark for block in passage.blocks for mark in block.marks if mark in wanted]


def _headings(levels: range, passage: Passage) -> list[str]:
    return [block.text for block in passage.of_kind("heading") if block.level in levels]


def _lists(kinds: tuple[bool, ...], passage: Passage) -> list[str]:
    items = (item for block in passage.blocks for item in block.items if item.numbered in kinds)
    return ["list" for _ in {(item.fences, item.list_position) for item in items}]


def _list(name: str, kinds: tuple[bool, ...], hint: str) -> Unit:
    written = partial(_lists, kinds)
    return Unit(name, lambda passage: written(passage) or ["list" for _ in passage.headed_items[:1]], hint, written)


def _item(name: str, kinds: tuple[bool, ...], hint: str) -> Unit:
    def written(passage: Passage) -> list[str]:
        return [part.text for part in passage.items(lambda item: item.numbered in kinds)]

    return replace(_part(name, hint), find_forbidden=written)


def _nested_items(passage: Passage) -> list[str]:
    return list({block.items[-1]: block.text for block in passage.blocks if len(block.items) > 1}.values())


def _block_quotes(passage: Passage) -> list[str]:
    return [next(run).text for quoted, run in groupby(passage.blocks, lambda block: block.quoted) if quoted]


def _characters(passage: Passage) -> str:
    return passage.source.removeprefix(passage.marker)


def _questions(passage: Passage) -> list[str]:
    texts = [part.text for part in passage.sentences + passage.headings]
    return [text for text in texts if text.rstrip("\"'”’)!").endswith(("?", "？", "؟"))]


def _capitalised_words(passage: Passage) -> list[str]:
    return [word for word in passage.words if word.isupper() and sum(map(str.isupper, word)) > 1]


def _markdown_marks(passage: Passage) -> list[str]:
    marked = (
        block for block in passage.blocks if block.kind not in ("paragraph", "code") or block.items or block.quoted
    )
    inline = _marks("bold", "italic", "code", "image")(passage)
    return [*(block.source for block in marked), *_fences(passage), *inline, *re.findall(r"\]\(", passage.source)]


_HEADING = 'Start a heading\'s line with "## ".'
_BULLET = 'Put each on its own line, starting with "- ".'
_NUMBERED = 'Put each on its own line, starting with "1. ", "2. " and so on.'
_LINK = "Write each address in full, starting with https://."

UNITS: dict[str, Unit] = {
    "words": Unit("word", lambda passage: passage.words),
    "characters": Unit("character", _characters),
    "non-space characters": Unit("non-space character", lambda passage: "".join(_characters(passage).split())),
    "non-ASCII characters": Unit("non-ASCII character", _in_source(r"[^\x00-\x7f]")),
    "letters": Unit("letter", lambda passage: list(filter(str.isalpha, passage.text))),
    "sentences": _part("sentence"),
    "lines": _part("line"),
    "paragraphs": _part("paragraph", "Separate paragraphs with a blank line."),
    "sections": _part("section", _HEADING),
    "headings": _part("heading", _HEADING),
    "Markdown headings": Unit("Markdown heading", partial(_headings, range(1, 7)), _HEADING),
    **{
        f"level-{level} headings": Unit(
            f"level-{level} heading",
            partial(_headings, range(level, level + 1)),
            f'Start its line with "{"#" * level} ".',
        )
        for level in range(1, 7)
    },
    "list items": _item("list item", (True, False), _BULLET),
    "bullets": _part("bullet", _BULLET),
    "numbered items": _item("numbered item", (True,), _NUMBERED),
    "nested items": Unit("nested item", _nested_items),
    "lists": _list("list", (True, False), _BULLET),
    "bulleted lists": Unit("bulleted list", partial(_lists, (False,)), _BULLET),
    "numbered lists": _list("numbered list", (True,), _NUMBERED),
    "code blocks": Unit("code block", _fences, "Put the code between lines of ```."),
    "tables": Unit("table", _blocks("table"), "Write it as a Markdown table."),
    "dividers": Unit("divider", _blocks("divider")),
    "bold spans": Unit("bold span", _marks("bold"), "Write **bold** like this."),
    "italic spans": Unit("italic span", _marks("italic"), "Write *italics* like this."),
    "highlighted spans": Unit("highlighted span", _marks("bold", "italic"), "Write one like *this*."),
    "inline code spans": Unit("inline code span", _marks("code"), "Write `code` like this."),
    "images": Unit("image", _marks("image"), "Write one like ![text](address)."),
    "block quotes": Unit("block quote", _block_quotes, 'Start its line with "> ".'),
    "Markdown marks": Unit("Markdown mark", _markdown_marks),
    "links": Unit("link", lambda passage: passage.links, _LINK),
    "URLs": Unit("URL", addresses.urls, _LINK),
    "Markdown links": Unit("Markdown link", addresses.markdown_links, "Write one like [text](https://example.com)."),
    "bare URLs": Unit("bare URL", addresses.bare_urls, _LINK),
    "HTTPS links": Unit("HTTPS link", partial(addresses.by_scheme, True), _LINK),
    "non-HTTPS links": Unit("non-HTTPS link", partial(addresses.by_scheme, False)),
    "linked domains": Unit("linked domain", addresses.domains, _LINK),
    "email addresses": Unit("email address", _in_wording(r"(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+")),
    "figures": Unit("figure", _in_wording(_NUMBER), "Write numbers in digits."),
    "percentages": Unit("percentage", _in_wording(rf"(?i){_NUMBER} ?(?:%|per ?cent\b)"), "Write one like 25%."),
    "dollar amounts": Unit("dollar amount", _in_wording(_DOLLARS), "Write one like $20."),
    "YYYY-MM-DD dates": Unit("YYYY-MM-DD date", _in_wording(r"(?<!\d)\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?!\d)")),
    "digits": Unit("digit", _in_wording(r"\d")),
    "questions": Unit("question", _questions),
    "hashtags": Unit("hashtag", _in_wording(r"(?<![\w#&])#\d*+[^\W\d]\w*")),
    "emoji": Unit("emoji", _in_wording(_EMOJI)),
    "placeholders": Unit("placeholder", _in_wording(r"\[[^\W\d][^\[\]\n]*+\]"), "Write one like [name]."),
    "<<titles>>": Unit("<<title>>", _in_source(r"<<[^<>\n]++>>")),
    "capital letters": Unit("capital letter", lambda passage: list(filter(str.isupper, passage.wording))),
    "lowercase letters": Unit("lowercase letter", lambda passage: list(filter(str.islower, passage.wording))),
    "words in capitals": Unit("word in capitals", _capitalised_words),
    "punctuation marks": Unit("punctuation mark", _in_wording(r"[.,;:!?…—–\"“”()\[\]]|(?<!\w)['‘’-]|['‘’-](?!\w)")),
    "commas": Unit("comma", _in_wording("[,，،]")),
    "full stops": Unit("full stop", _in_wording(r"(?<!\d)\.|\.(?!\d)|。")),
    "semicolons": Unit("semicolon", _in_wording("[;；]")),
    "colons": Unit("colon", _in_wording("[:：]")),
    "exclamation marks": Unit("exclamation mark", _in_wording("[!！]")),
    "question marks": Unit("question mark", _in_wording("[?？؟]")),
    "quotation marks": Unit("quotation mark", _in_wording('["“”«»]')),
    "apostrophes": Unit("apostrophe", _in_wording(r"(?<=\w)['’]")),
    "parentheses": Unit("parenthesis", _in_wording(r"\([^()]*+\)|[()]")),
    "square brackets": Unit("square bracket", _in_wording(r"\[[^\[\]]*+\]|[\[\]]")),
    "ellipses": Unit("ellipsis", _in_wording(r"\.{3,}|…")),
    "em dashes": Unit("em dash", _in_wording("—")),
    "en dashes": Unit("en dash", _in_wording("–")),
    "dashes": Unit("dash", _in_wording(r"[—–]|-{2,}| - ")),
    "hyphens": Unit("hyphen", _in_wording("-")),
    "ampersands": Unit("ampersand", _in_wording("&")),
    "asterisks": Unit("asterisk", _in_source(r"\*")),
    "line breaks": Unit("line break", _in_source("\n")),
    "blank lines": Unit("blank line", _in_source(r"\n[ \t]*+(?=\n)")),
}


def amount(number: int, unit: str) -> str:
    return f"{number:,} {UNITS[unit].singular if number == 1 else unit}"


def identity(found: str) -> str:
    """What two finds share if they are the same word, sentence or address."""
    if is_url(found):
        host, _, path = re.sub(r"(?i)^(?:\w+://)?(?:www\.)?", "", found).partition("#")[0].partition("/")
        return f"{host.lower()}/{path.rstrip('/')}"
    return " ".join(found.casefold().split()).strip(_PUNCTUATION)


def measured_facts(answer_text: str) -> str:
    """A few lines of counts, for a judge that cannot count."""
    answer = document_of(answer_text)

    def counts(*units: str) -> str:
        return ", ".join(amount(len(UNITS[unit].find(answer)), unit) for unit in units)

    links = list(filter(addresses.leads_somewhere, answer.links))
    return (
        f"Length: {counts('words', 'characters', 'sentences', 'paragraphs')}.\n"
        f"Structure: {counts('headings', 'numbered items', 'bullets', 'code blocks')}.\n"
        f"Content: {counts('figures', 'percentages')}, {amount(len(links), 'links')} "
        f"({len(set(map(identity, links)))} distinct)."
    )
