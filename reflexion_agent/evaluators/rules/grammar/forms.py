"""What an answer can be, start with and end with: "a table", "all lowercase", "a question mark"."""

from functools import partial

from reflexion_agent.evaluators.rules.counts import Count, Heading, Letter, Mentions
from reflexion_agent.evaluators.rules.formats import InQuotes, LetterCase, TitleCase
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Draft,
    Either,
    Joint,
    Region,
    Scoped,
    either,
    require,
    same,
    unit_of,
)
from reflexion_agent.evaluators.rules.positions import EDGES, ClosesWith, EndsWith, OpensWith, StartsWith, Titled
from reflexion_agent.evaluators.rules.scopes import Some


def _edge(at_end: bool, thing: Draft) -> Draft:
    if isinstance(thing, Either) and len(thing.options) > 1:
        return either(*(_edge(at_end, option) for option in thing.options))
    if isinstance(thing, Mentions):
        return (EndsWith if at_end else StartsWith)(thing.text, match_case=thing.match_case)
    if isinstance(thing, Letter):
        return (EndsWith if at_end else StartsWith)(thing.letter, as_letters=True)
    if isinstance(thing, Heading):
        return _last_section(thing) if at_end else OpensWith(thing)
    require(unit_of(thing) in EDGES)
    return (ClosesWith if at_end else OpensWith)(unit_of(thing))


def _last_section(heading: Heading) -> Draft:
    titled = Scoped(Region("nth", "section", -1), Titled(heading.title))
    return titled if heading.level is None else Joint((heading, titled))


def _in_last_paragraph(draft: Draft) -> Draft:
    return Scoped(Region("nth", "paragraph", -1), draft)


def _worded_edge(at_end: bool, match_case: bool, text: str) -> Draft:
    return _edge(at_end, Mentions(text, match_case=match_case))


grammar = Grammar()
grammar.names("case", {LetterCase("lower"): "lowercase | lower case | lowercased | lower cased | small letters"})
grammar.names("case", {LetterCase("upper"): "uppercase | upper case | caps | [block] capitals | capital letters"})
grammar.words("entirely", "all | entirely | only | completely | fully | wholly | exclusively | strictly")

grammar.define(
    "form",
    {
        "[{entirely}] [in] [{entirely}] <case> [letters | characters | text] [[,] only] [[,] (throughout"
        " | from start to finish)]": same,
        "[{entirely}] [in | into | as] <json> | [in | as | in the form of] <counted_list>": same,
        "(in | with | inside | within) [double] (quotation marks | quotes)": InQuotes,
        "[in | as | in the form of] a [markdown] <list> | in <list> (form | format)": same,
        "[in] title (case | cased)": TitleCase,
        "(in | as) {bullet} [form | format]": lambda: Count("bullets"),
        "[in | as] a [markdown] table": lambda: Count("tables"),
    },
)

for _symbol, _at_end in (("opening", False), ("ending", True)):
    grammar.define(
        _symbol,
        {
            "<things>": partial(_edge, _at_end),
            "(the | this) (sentence | line | question | sign off | greeting) <quote>": (
                partial(_worded_edge, _at_end, False)
            ),
            "((the | this) {exact} (sentence | line | phrase of) | exactly [(the | this) {text}]) <quote>": (
                partial(_worded_edge, _at_end, True)
            ),
        },
    )
grammar.define(
    "postscript",
    {
        "a (postscript | post script) [line] [to {whole}] [, | that | which] (start* | begin* | marked) with <quote>"
        " | a <quote> postscript": lambda text: Some("line", StartsWith(text)),
    },
)
grammar.words("at_the_end", "at the [very] (end | bottom) [of {whole}]")
grammar.define("counted", {"<postscript>": same, "<postscript> {at_the_end}": _in_last_paragraph})
grammar.define("ending", {"<postscript>": _in_last_paragraph})
grammar.define("request", {"{at_the_end} [,] [you {must}] (add | {have}) <postscript>": _in_last_paragraph})
grammar.names("opening", {OpensWith("capital letters"): "a capital"})
grammar.names("opening", {OpensWith("bold spans"): "a (bold | bolded) (word | label | keyword | lead in)"})
