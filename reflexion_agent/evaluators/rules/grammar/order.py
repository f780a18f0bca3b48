"""The order of headings and phrases: 'the headings "A", "B" and "C", in that order'."""

from reflexion_agent.evaluators.rules.counts import Heading, Mentions
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Draft,
    Region,
    Scoped,
    both,
    is_presence,
    parts_of,
    require,
)
from reflexion_agent.evaluators.rules.grammar.phrases import each_of, heading
from reflexion_agent.evaluators.rules.positions import HeadingsInOrder, PhrasesInOrder, Titled


def in_order(*drafts: Draft) -> Draft:
    parts = parts_of(both(*drafts))
    titles = [part.title for part in parts if isinstance(part, Heading) and not part.level]
    phrases = [part.text for part in parts if isinstance(part, Mentions)]
    require(len(parts) > 1 and all(map(is_presence, parts)) and len(parts) in (len(titles), len(phrases)))
    return HeadingsInOrder(*titles) if titles else PhrasesInOrder(tuple(phrases))


def _ranked(title: str, position: int) -> Draft:
    return Scoped(Region("nth", "section", position), Titled(title))


grammar = Grammar()
grammar.words("this_order", "[,] [appearing] in ([exactly] (this | that) [exact] | the (following | given)) order")
grammar.words("next", "[,] (before | followed by | [and] then) | - > | >")
grammar.words("come", "come~ | go~ | appear~ | occur~ | {be} [placed | mentioned]")
grammar.define(
    "title_list",
    {
        "<titles>": lambda titles: each_of(heading, titles),
        "<title> <title_chain>": lambda title, rest: both(heading(title), rest),
    },
)
grammar.define("title_chain", {"{next} <title> [<title_chain>]": lambda title, rest: both(heading(title), rest)})
grammar.define(
    "ordered",
    {
        "<things> {this_order} | <headings> [,] in order": in_order,
        "[{these} | required] {section} ([{is}] [,] in order [,] | {this_order}) <title_list>": in_order,
        "the {section} {is} <title_list> {this_order}": in_order,
        "<headings> [first] {next} <headings> | <headings> first <title_chain> | <headings> <title_chain>"
        " | <phrase> before <phrase>": in_order,
    },
)
grammar.define(
    "sentence",
    {
        "<thing> [{must}] ({come} (before | ahead of | above) | precede~) <thing>"
        " | <things> [{must}] {come} {this_order}": in_order,
        "<thing> [{must}] {come} (after | below) <thing> | <headings> [{must}] follow~ <headings>": (
            lambda second, first: in_order(first, second)
        ),
        "[the] {section} [{must}] {come} ({this_order} | in [the] order) <title_list>": in_order,
        "the <title> {heading} [{must}] {come} [the] <ordinal> [one]": (
            lambda title, position: Scoped(Region("nth", "heading", position), Titled(title))
        ),
        "(<named_section> | the <proper_title>) [{must}] {come} [the] <ordinal> [one | section]": _ranked,
        "the <proper_title> [{must}] ({come} before | precede~) the <proper_title>": (
            lambda *titles: in_order(*map(heading, titles))
        ),
    },
)
grammar.define(
    "action",
    {
        "(put | place) <named_section> <ordinal>": _ranked,
        "({insert} | list | keep) <thing> (before | ahead of | above) <thing>": in_order,
        "({insert} | list | keep) <thing> (after | below) <thing>": lambda second, first: in_order(first, second),
        "(order | arrange) the {section} [as [follows]] <title_list>": in_order,
    },
)
grammar.define("entry", {"[the] ({section} order | order of [the] {section}) [{is}] <title_list>": in_order})
grammar.define("entry", {"{section} <title> <title_chain>": lambda title, rest: in_order(heading(title), rest)})
