"""Given words: quotations, keywords, letters and the titles of headings."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from reflexion_agent.evaluators.rules.counts import Heading, Letter, Mentions
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import Draft, both, either, require, same
from reflexion_agent.evaluators.rules.grammar.tokens import Token
from reflexion_agent.evaluators.rules.prose import has_word

_NOT_THE_WORD_MEANT = re.compile(
    r"a|the|and|or|not|no|in|at|of|to|that|which|from|count|limit|length|order|choice|above|below|given|provided|listed"
    r"|once|twice|correctly|properly|again|itself|is|must|should|etc|others?"
    r"|similar|equivalents?|synonyms?|variants?|variations?|\w+'\w+"
    r"|none|nothing|any|optional|profanity|slang|jargon|clich[eé]s|contractions|adverbs|adjectives|pronouns|superlatives"
    r"|(?:camel|snake|lower|upper)_?case|sorted|quoted|minified|indented"
)
_USUAL_TITLE = re.compile(
    r"Abstract|Introduction|Overview|Background|Methods?|Results|Discussion|Risks|Recommendations|Conclusions?|Summary"
    r"|References|Sources|FAQ|Intro|Methodology|Findings|Analysis|Limitations|Bibliography|Appendix|Ingredients|Pros"
    r"|Cons|Synopsis|Executive Summary|Action Items|Next Steps|Key (?:Takeaways|Findings|Points)|Further Reading"
    r"|Open Questions|Lessons Learned|Known Issues|Getting Started|Problem Statement|Root Cause|Works Cited"
)
_NOT_A_TITLE = re.compile(
    r"and|or|markdown|english|spanish|french|german|chinese|bold|italic|title|case|x|n|h\d|clear|short|concise"
    r"|descriptive|numbered|capitali[sz]ed|uppercase|lowercase|none|any|optional|cente?red|italici[sz]ed|bolded"
    r"|underlined|verb|noun"
)


class Listing(NamedTuple):
    texts: tuple[str, ...]
    is_choice: bool = False
    """Whether "or" joined them."""


def _quote(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    if tokens[start].kind == "quote" and tokens[start].text.strip():
        yield start + 1, tokens[start].text


def _list_start(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, None]]:
    """A list of quotations is read whole, so none starts at the "b" of '"a" and "b"'."""
    before = [token for token in tokens[:start] if token.key not in (",", "and", "or", "nor")]
    if not before or before[-1].kind != "quote":
        yield start, None


def _bare_word(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    token = tokens[start]
    if token.kind == "word" and not _NOT_THE_WORD_MEANT.fullmatch(token.text.lower().replace("’", "'")):
        yield start + 1, token.text


def _is_capitalised(token: Token) -> bool:
    return (
        token.kind == "word"
        and (token.text.istitle() or token.text in ("FAQ", "FAQs"))
        and not _NOT_A_TITLE.fullmatch(token.key)
    )


def _bare_title(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    """A run of capitalised words, in a criterion that does not capitalise every word."""
    end = start
    while end < len(tokens) and _is_capitalised(tokens[end]):
        end += 1
    keys = [token.key for token in tokens]
    is_labelled_list = ("," in keys or ">" in keys) and not {"sections", "headings", "headers"}.isdisjoint(keys[:2])
    if start < end and start > 0 and (is_labelled_list or any(token.text.islower() for token in tokens)):
        yield end, " ".join(token.text for token in tokens[start:end])


def _usual_title(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    for end in range(start + 1, min(start + 2, len(tokens)) + 1):
        title = " ".join(token.text for token in tokens[start:end])
        if tokens[start].kind == "word" and _USUAL_TITLE.fullmatch(title):
            yield end, title


def _proper_title(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    """A usual title whose capitals are not just those of a first word, or of every word."""
    if any(token.text.islower() for token in tokens):
        yield from ((end, title) for end, title in _usual_title(tokens, start) if end > 1)


def _code(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    if re.fullmatch(r"[A-Z]+\d[A-Z\d]*", tokens[start].text):
        yield start + 1, tokens[start].text


def _figure(tokens: Sequence[Token], start: int) -> Iterator[tuple[int, str]]:
    """A number too large to be spelled out and too small for a comma, or a year."""
    if tokens[start].kind == "number" and re.fullmatch(r"[2-9]\d|\d{3}|(?:1\d|20)\d\d", tokens[start].text):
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


def _symbols(listing: Listing) -> Draft:
    require(not any(map(has_word, listing.texts)))
    return each_of(Mentions, listing)


def _hashtags(listing: Listing) -> Draft:
    return each_of(lambda tag: Mentions("#" + tag.removeprefix("#")), listing)


def _several(listing: Listing) -> Listing:
    require(len(listing.texts) > 1)
    return listing


def _joined(is_choice: bool, text: str, rest: Listing) -> Listing:
    """Nobody knows how "a and b or c" is grouped."""
    require(len(rest.texts) == 1 or rest.is_choice == is_choice)
    return Listing((text, *rest.texts), is_choice)


def _prepended(text: str, rest: Listing) -> Listing:
    return Listing((text, *rest.texts), rest.is_choice)


grammar = Grammar(
    terminals={
        "quote": _quote,
        "list_start": _list_start,
        "bare_word": _bare_word,
        "bare_title": _bare_title,
        "usual_title": _usual_title,
        "proper_title": _proper_title,
        "code": _code,
        "letter": _letter,
        "figure": _figure,
    }
)
grammar.words("titled", "titled | called | named | entitled | headed | labelled | labeled")
grammar.words("these", "the [following] | these")
grammar.define("title", {"<quote>": same, "<bare_title>": same})
grammar.define("word", {"<quote>": same, "<bare_word>": same})
for _item in ("quote", "word", "title", "letter"):
    grammar.define(
        f"{_item}s",
        {
            f"<{_item}>": lambda text: Listing((text,)),
            f"<{_item}> [,] (or | nor) <{_item}s>": partial(_joined, True),
            f"<{_item}> [,] (and | as well as) <{_item}s>": partial(_joined, False),
            f"<{_item}> , <{_item}s>": _prepended,
        },
    )
grammar.define("quotes", {"<quote> <quotes>": _prepended})
grammar.define("titles", {"<quote> <quotes>": _prepended})
grammar.define("quoted", {"{list_start} <quotes>": same})
grammar.define("several_words", {"<words>": _several})
grammar.define("several_titles", {"<titles>": _several})
grammar.words(
    "text",
    "word~ | keyword~ | key word~ | term~ | phrase~ | string~ | substring~ | text | name~ | character~ | symbol~"
    " | wording | expression~ | url~ | link | email address~ | (company | brand | product) name"
    " | pronoun~ | acronym~ | abbreviation~ | buzzword~ | filler (word~ | phrase~) | disclaimer | tagline | slogan"
    " | placeholder~",
)
grammar.words("exact", "exact | literal | precise")
grammar.words("any_case", "[,] ([in] any (case | capitalization | capitalisation) | case insensitive | ignoring case)")
grammar.words("same_case", "[,] (case sensitive | with (that | this) [exact] (capitalization | capitalisation))")
grammar.define(
    "phrase",
    {
        "[[{these} | this | a] [{exact}] {text} [verbatim] | these | the following] <quoted>"
        " [{any_case} | verbatim | word for word | somewhere"
        " | by name]": lambda texts: each_of(Mentions, texts),
        "[{these} [{exact}] {text}] <quoted> {same_case}": (
            lambda texts: each_of(lambda text: Mentions(text, match_case=True), texts)
        ),
        "[the | a | any] <quoted> (symbol~ | sign~ | character~) | the (emoji~ | sign~) <quoted>": _symbols,
        "[{these}] hashtag~ <quoted>": _hashtags,
        "the hashtag # <bare_word>": lambda tag: Mentions(f"#{tag}"),
        "({these} | this) [{exact}] sentence [verbatim] <quote> [verbatim]": Mentions,
        "the (word | keyword) <bare_word> [{any_case}]": Mentions,
        "({these} (words | terms) | [{these}] keywords) <several_words>": lambda texts: each_of(Mentions, texts),
        "the ([promo | discount | coupon | voucher] code | (order | ticket | reference) (number | id) | sku)"
        " (<code> | <quote>)": Mentions,
        "the (figure | number | year | value) (<figure> | <quote>)": Mentions,
        "<bare_title> by name | the [company | brand | product] name <bare_title>": Mentions,
        "[the] letter~ <letters>": lambda letters: each_of(Letter, letters),
    },
)
grammar.words("reading", "(that | which) (reads | says) | reading | saying | with the (text | title | name)")
grammar.words("section", "[markdown | section] {heading} | section~")
grammar.define(
    "headings",
    {
        "[{these} | a] {section} [{titled} | {reading}] <titles>": (lambda titles: each_of(heading, titles)),
        "[{these} | a] [markdown] <level> [{heading}] [{titled}] <titles>": (
            lambda level, titles: each_of(lambda title: heading(title, level), titles)
        ),
        "[the | a] <quoted> {section}": lambda titles: each_of(heading, titles),
        "[the | a] <usual_title> {section} | (the | a) <bare_title> {section}": heading,
        "a section with the {heading} <title>": heading,
        "[the] <several_titles> (sections | headings | headers)": lambda titles: each_of(heading, titles),
        "(the | a) <title> and (the | a) <title> {section}": lambda *titles: each_of(heading, Listing(titles)),
    },
)
