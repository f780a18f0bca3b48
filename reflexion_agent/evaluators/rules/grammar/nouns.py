"""What criteria talk about: units to count, words to find, and parts of the answer."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from reflexion_agent.evaluators.rules.counts import Count, Heading, Letter, Mentions
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import WHOLE, Draft, Scope, both, either, require, same
from reflexion_agent.evaluators.rules.grammar.tokens import Token

Listing = tuple[tuple[str, ...], bool]
"""Some texts, and whether "or" joined them."""

_NOT_THE_WORD_MEANT = re.compile(
    r"a|the|and|or|not|no|in|at|of|to|that|which|from|count|limit|length|order|choice|above|below|given|provided|listed"
    r"|once|twice|correctly|properly|again|itself|is|must|should|\w+'\w+"
)
_NOT_A_TITLE = re.compile(r"and|or|markdown|english|title|case|x|n")

_UNITS = {
    "words": "word~",
    "characters": "(character~ | char~) [[,] (including | counting | with) (spaces | whitespace) | [,] spaces included]",
    "non-space characters": "(character~ | char~) [,] (excluding | not (counting | including) | without)"
    " (spaces | whitespace) | non (space | whitespace) character~",
    "sentences": "sentence~",
    "lines": "[non (empty | blank)] line~ [of text]",
    "paragraphs": "paragraph~ [[,] [each] separated (by | with) ([a] blank line~ | two (new lines | newlines))]",
    "sections": "[headed | titled] section~ | section~ with (headings | headers)",
    "headings": "[section] {heading}",
    "Markdown headings": "markdown [section] {heading}",
    "list items": "list (item~ | entry | entries) | item~ in (a | the) list",
    "bullets": "[markdown] {bullet} [in markdown [format]]",
    "numbered items": "{numbered_item}",
    "nested items": "(nested | sub) ({bullet} | list~ | [list] item~)",
    "lists": "[markdown] list~",
    "bulleted lists": "{bulleted_list}",
    "numbered lists": "{numbered_list}",
    "code blocks": "[fenced | markdown] code (block~ | fence~) | markdown fence~",
    "tables": "[markdown] table~",
    "dividers": "horizontal rule~",
    "bold spans": "(bold | bolded) (text | phrase~ | span~ | formatting) | bolding",
    "italic spans": "(italic | italicized | italicised) (text [section~] | phrase~ | span~) | italics",
    "links": "link~ | hyperlink~",
    "URLs": "url~ | web (link~ | address~)",
    "email addresses": "(email | e mail) address~",
    "figures": "[numeric | numerical] figure~ | number~ | (numeric | numerical) value~",
    "percentages": "percentage~ | percentage (figure~ | value~)",
    "digits": "[numeric | numerical] digit~",
    "questions": "question~",
    "hashtags": "hashtag~",
    "emoji": "emoji~",
    "placeholders": "placeholder~ [(represented by | in | with) [square] brackets] | bracketed placeholder~",
    "<<titles>>": "title [,] [wrapped | contained | enclosed] in double (angular | angle) brackets",
    "words in capitals": "word~ [written] (in | with) {capitals} | (all caps | uppercase | upper case | all capital) word~",
    "commas": "comma~",
    "full stops": "full stop~ | period~",
    "semicolons": "semicolon~ | semi colon~",
    "colons": "colon~",
    "exclamation marks": "exclamation (mark~ | point~)",
    "question marks": "question mark~",
    "quotation marks": "[double] (quotation | quote) mark~ | double quote~",
    "apostrophes": "apostrophe~",
    "parentheses": "parenthesis | parentheses | round bracket~",
    "square brackets": "square bracket~",
    "ellipses": "ellipsis | ellipses",
    "em dashes": "em dash~ | emdash~",
    "en dashes": "en dash~",
    "dashes": "dash~",
    "hyphens": "hyphen~",
    "ampersands": "ampersand~",
    "asterisks": "asterisk~",
    "line breaks": "line break~ | newline~",
    "blank lines": "(blank | empty) line~",
}
# "Use capital letters" asks for more than one of them, so these are read only when counted or forbidden.
_VAGUE_UNLESS_COUNTED = {
    "capital letters": "(capital | uppercase | upper case | capitalized) (letter~ | character~) | capitals | uppercase",
    "lowercase letters": "(lowercase | lower case | small) (letter~ | character~)",
    "punctuation marks": "punctuation [mark~]",
    "Markdown marks": "markdown [formatting | syntax]",
    "digits": "numeral~",
    "bold spans": "bold",
}
_PARTS = {
    "word": "word~",
    "sentence": "sentence~",
    "line": "line~",
    "paragraph": "paragraph~",
    "section": "section~",
    "heading": "[section | markdown] {heading}",
    "list item": "[list] item~ [(in | of | on) the list] | list (entry | entries)",
    "bullet": "{bullet}",
    "numbered item": "{numbered_item}",
}


def _quote(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    if tokens[start].kind == "quote" and tokens[start].text.strip():
        yield start + 1, tokens[start].text


def _bare_word(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    token = tokens[start]
    if token.kind == "word" and not _NOT_THE_WORD_MEANT.fullmatch(token.text.lower().replace("’", "'")):
        yield start + 1, token.text.lower() if all(each.text.isupper() for each in tokens[:2]) else token.text


def _bare_title(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    """A run of capitalised words, in a criterion that does not capitalise every word."""
    end = start
    while end < len(tokens) and tokens[end].text.istitle() and not _NOT_A_TITLE.fullmatch(tokens[end].key):
        if tokens[end].kind != "word":
            break
        end += 1
    if 0 < start < end and not tokens[start - 1].text.istitle():
        yield end, " ".join(token.text for token in tokens[start:end])


def _usual_title(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    usual = r"Introduction|Conclusions?|Summary|Overview|Background|Methods?|Results|Discussion|References|Sources"
    if tokens[start].kind == "word" and re.fullmatch(usual + "|Abstract|Recommendations|Risks|FAQ", tokens[start].text):
        yield start + 1, tokens[start].text


def _letter(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    if len(tokens[start].text) == 1 and tokens[start].text.isalpha():
        yield start + 1, tokens[start].text.lower()


def each_of(make: Callable[[str], Draft], listing: Listing) -> Draft:
    texts, is_choice = listing
    # American punctuation puts the list's commas inside the quotes: "red," "green," and "blue."
    if len(texts) > 1 and any(len(text) > 1 and text.endswith(",") for text in texts[:-1]):
        texts = tuple(text.rstrip(",.") or text for text in texts)
    return (either if is_choice else both)(*map(make, texts))


def heading(title: str, level: int | None = None) -> Heading:
    hashes, _, rest = title.partition(" ")
    if rest.strip() and re.fullmatch("#{1,6}", hashes):
        return Heading(rest.strip(), len(hashes))
    return Heading(title.rstrip(".,") or title, level)


def _several(listing: Listing) -> Listing:
    require(len(listing[0]) > 1)
    return listing


def _level(number: int) -> int:
    require(1 <= number <= 6)
    return number


def _numbered(part: str, number: int) -> Scope:
    require(number > 0)
    return Scope("nth", part, number)


grammar = Grammar(
    terminals={
        "quote": _quote,
        "bare_word": _bare_word,
        "bare_title": _bare_title,
        "usual_title": _usual_title,
        "letter": _letter,
    }
)
grammar.words("heading", "heading~ | header~ | section title~")
grammar.words("bullet", "bullet~ | (bullet | bulleted) (point~ | [list] item~) | bulletpoint~")
grammar.words("numbered_item", "numbered ([list] item~ | point~ | step~ | entry | entries | bullet~ | bullet point~)")
grammar.words("bulleted_list", "(bullet [point] | bulleted | unordered) list~")
grammar.words("numbered_list", "(numbered | ordered) list~")
grammar.words(
    "capitals", "[all] (caps | capitals | (capital | uppercase | upper case) letters | uppercase | upper case)"
)
grammar.words("titled", "titled | called | named | entitled | headed | labelled | labeled")
grammar.words("these", "the [following] | these")
grammar.names("part", _PARTS)
grammar.names("level", {level: f"h{level} | {'#' * level}" for level in range(1, 7)} | {1: "h1 | # | top level"})
grammar.define("level", {"level <simple_number>": _level, "<ordinal> level": _level})
grammar.names("plain_unit", {Count(unit): pattern for unit, pattern in _UNITS.items()})
grammar.names("plain_unit", {either(Count(unit)): pattern for unit, pattern in _VAGUE_UNLESS_COUNTED.items()})
grammar.define(
    "plain_unit", {"[markdown] <level> [markdown] {heading}": lambda level: Count(f"level-{level} headings")}
)
grammar.names("distinct_unit", {Count(unit, distinct=True): _UNITS[unit] for unit in ("links", "URLs", "words")})
grammar.names("distinct_unit", {Count(unit, distinct=True): _UNITS[unit] for unit in ("figures", "percentages")})
grammar.names("distinct_unit", {Count(unit, distinct=True): _UNITS[unit] for unit in ("hashtags", "emoji", "headings")})
grammar.define(
    "unit",
    {
        "[total] <plain_unit>": same,
        "(separate | distinct) (paragraph~ [of text])": lambda: Count("paragraphs"),
        "(distinct | different | unique | separate) <distinct_unit>": same,
        "(occurrence~ | instance~ | use~ | mention~) of <phrase>": same,
    },
)

grammar.define("title", {"<quote>": same, "<bare_title>": same})
grammar.define("word", {"<quote>": same, "<bare_word>": same})
for _item in ("quote", "word", "title", "letter"):
    grammar.define(
        f"{_item}s",
        {
            f"<{_item}>": lambda text: ((text,), False),
            f"<{_item}> [,] (or | nor) <{_item}s>": lambda text, rest: ((text, *rest[0]), True),
            f"<{_item}> (, | [,] and) <{_item}s>": lambda text, rest: ((text, *rest[0]), rest[1]),
        },
    )
grammar.define("quotes", {"<quote> <quotes>": lambda text, rest: ((text, *rest[0]), rest[1])})
grammar.define("titles", {"<quote> <quotes>": lambda text, rest: ((text, *rest[0]), rest[1])})
grammar.define("several_words", {"<words>": _several})
grammar.words("text", "word~ | keyword~ | key word~ | term~ | phrase~ | string~ | text | name~ | character~ | symbol~")
grammar.words("exact", "exact | literal | precise")
grammar.words("any_case", "[,] (in any (case | capitalization | capitalisation) | case insensitive | ignoring case)")
grammar.words("same_case", "[,] (case sensitive | with (that | this) [exact] (capitalization | capitalisation))")
grammar.define(
    "phrase",
    {
        "[[{these} | a] [{exact}] {text}] <quotes> [{any_case} | verbatim]": lambda texts: each_of(Mentions, texts),
        "[{these} [{exact}] {text}] <quotes> {same_case}": (
            lambda texts: each_of(lambda text: Mentions(text, match_case=True), texts)
        ),
        "the (word | keyword) <bare_word> [{any_case}]": Mentions,
        "({these} (words | terms) | [{these}] keywords) <several_words>": lambda texts: each_of(Mentions, texts),
        "[the] letter~ <letters>": lambda letters: each_of(Letter, letters),
    },
)
grammar.words("section", "[markdown | section] {heading} | section~")
grammar.define(
    "headings",
    {
        "[{these} | a] {section} [{titled} | (that | which) (reads | says) | reading] <titles>": (
            lambda titles: each_of(heading, titles)
        ),
        "[{these} | a] [markdown] <level> [{heading}] [{titled}] <titles>": (
            lambda level, titles: each_of(lambda title: heading(title, level), titles)
        ),
        "[the | a] <quotes> {section}": lambda titles: each_of(heading, titles),
        "[the | a] <usual_title> {section}": heading,
        "a section with the {heading} <title>": heading,
    },
)

grammar.words(
    "answer",
    "answer | response | reply | output | text | result | submission | essay | article | [blog] post | story | poem"
    " | email | letter | report | message | tweet | document | piece | draft | review | haiku | thing | product description",
)
grammar.define(
    "whole",
    {"it | everything | [the | your | this] [final | entire | whole | full | complete] {answer}": lambda: WHOLE},
)
grammar.define(
    "one_part",
    {
        "[the | its | your] <ordinal> <part>": lambda position, part: Scope("nth", part, position),
        "the {answer_s} <ordinal> <part>": lambda position, part: Scope("nth", part, position),
        "<part> [number | #] <simple_number>": _numbered,
        "[the | its | your] (title | headline)": lambda: Scope("nth", "title", 1),
        "[the] section [{titled}] <title> | [the] (<quote> | <usual_title>) section": lambda title: Scope(
            "section", title
        ),
        "(the | your) summary": lambda: Scope("summary", "Summary"),
        "(each | every [single] | all [[of] the] | each [one] of the) <part>": lambda part: Scope("each", part),
    },
)
grammar.words("answer_s", "answer's | response's | text's")
grammar.define(
    "scope",
    {
        "<whole>": same,
        "<one_part> [(of | in) {whole}]": same,
        "<one_part> (of | in | under) <one_part>": lambda inner, outer: replace(inner, inside=outer),
    },
)
grammar.define(
    "place",
    {
        "[anywhere | somewhere] (in | within | throughout | inside | across) <scope>": same,
        "[in] total | in all | overall | altogether": lambda: WHOLE,
        "(per | for (each | every)) <part>": lambda part: Scope("each", part),
        "on (each | every) line": lambda: Scope("each", "line"),
        "on the <ordinal> line": lambda position: Scope("nth", "line", position),
        "under (each | every) {heading}": lambda: Scope("each", "section"),
        "under [the {heading}] <quote> | under the <quote> {heading}": lambda title: Scope("section", title),
    },
)
grammar.define("anywhere", {"(in | on | within) (any [single | one | of the] | the) <plural_or_part>": same})
grammar.define("plural_or_part", {"<part>": lambda part: Scope("any", part)})
