"""What an answer can be, start with and end with: "valid JSON", "all lowercase", "a question mark"."""

from dataclasses import replace
from functools import partial

from reflexion_agent.evaluators.rules.counts import Count, Heading, Mentions
from reflexion_agent.evaluators.rules.formats import InQuotes, LetterCase, ValidJson
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Draft,
    Either,
    Joint,
    Scope,
    Scoped,
    either,
    require,
    same,
    unit_of,
)
from reflexion_agent.evaluators.rules.grammar.phrases import Listing
from reflexion_agent.evaluators.rules.positions import EDGES, ClosesWith, EndsWith, OpensWith, StartsWith, Titled


def _with_keys(rule: ValidJson, only: bool | None, keys: Listing) -> ValidJson:
    require(not keys.is_choice and rule.shape != "array")
    return replace(rule, keys=keys.texts, other_keys=not only)


def _edge(at_end: bool, thing: Draft) -> Draft:
    if isinstance(thing, Either) and len(thing.options) > 1:
        return either(*(_edge(at_end, option) for option in thing.options))
    if isinstance(thing, Mentions):
        return (EndsWith if at_end else StartsWith)(thing.text, match_case=thing.match_case)
    if isinstance(thing, Heading):
        return _last_section(thing) if at_end else OpensWith(thing)
    require(unit_of(thing) in EDGES)
    return (ClosesWith if at_end else OpensWith)(unit_of(thing))


def _last_section(heading: Heading) -> Draft:
    titled = Scoped(Scope("nth", "section", -1), Titled(heading.title))
    return titled if heading.level is None else Joint((heading, titled))


def _worded_edge(at_end: bool, match_case: bool, text: str) -> Draft:
    return _edge(at_end, Mentions(text, match_case=match_case))


grammar = Grammar()
grammar.names("case", {LetterCase("lower"): "lowercase | lower case | lowercased | lower cased | small letters"})
grammar.names("case", {LetterCase("upper"): "uppercase | upper case | caps | [block] capitals | capital letters"})
grammar.words("entirely", "all | entirely | only | completely | fully | wholly | exclusively | strictly")

grammar.words(
    "valid",
    "[syntactically | strictly] valid | syntactically correct | well formed | parseable | parsable | raw | pure"
    " | plain | strict"
    " | machine readable",
)
grammar.words("keys", "[top level] (key~ | field~ | property | properties)")
grammar.words("alone", "[, | -] (only | [and | with] (nothing else | no {other_text}))")
grammar.words(
    "other_text",
    "(other | extra | surrounding | additional) (text | prose) | text (around it | before or after it)"
    " | prose | commentary | explanation~ | preamble",
)
grammar.words(
    "having", "with | containing | having | [,] [that | which | and] [{must}] (has | have | contain~ | include~)"
)
grammar.words("fences", "[a | any] [markdown] [code] (fence~ | fencing) | [a | any] code block~ | markdown")
grammar.names("only", {True: "exactly | only | just"})
grammar.names(
    "json_shape",
    {
        ValidJson(): "json [document | value | parseable | parsable | formatted | that (parses | can be parsed)]",
        ValidJson("object"): "json (object | dictionary)",
        ValidJson("array"): "json (array | list)",
        ValidJson(allow_fence=True): "json (format | [code] block)",
    },
)
grammar.define(
    "json_value", {"[only | just | nothing but] [a | one] [single] [{valid} [[,] {valid}]] <json_shape>": same}
)
grammar.define("key_list", {"a <quote> {keys} and a <quote> {keys}": lambda *keys: Listing(keys)})
grammar.define("key_list", {"[{these} | a] {keys} [{titled}] <words> | [the | a] <quotes> {keys}": same})
grammar.define("json", {"<json_value> [{alone}]": same, "<json_value> {having} [<only>] <key_list>": _with_keys})
grammar.define(
    "json", {"<json_value> [,] (no | with no | without) {fences}": lambda rule: replace(rule, allow_fence=False)}
)
grammar.define("json_clause", {"the <json_shape> [output | response] {having} [<only>] <key_list>": _with_keys})

grammar.define(
    "form",
    {
        "[{entirely}] [in] [{entirely}] <case> [letters | characters | text] [[,] only] [[,] (throughout"
        " | from start to finish)]": same,
        "[{entirely}] [in | as] <json> | [in | as | in the form of] <counted_list>": same,
        "(in | with | inside | within) [double] (quotation marks | quotes)": InQuotes,
        "[in | as | in the form of] a [markdown] <list> | in <list> (form | format)": same,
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
grammar.define("opening", {"a capital": lambda: OpensWith("capital letters")})
