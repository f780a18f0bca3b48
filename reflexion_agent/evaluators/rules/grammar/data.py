"""JSON: its shape, its keys, its items, and what may stand around it."""

import re
from dataclasses import replace

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.formats import ArrayOf, JsonSize, ValidJson
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import Bounds, Draft, both, bounded, require, same
from reflexion_agent.evaluators.rules.grammar.phrases import Listing

_USUAL_KEY = re.compile(r"id|name|title|status|score|label|answer|summary|type|date|\w+_\w+|[a-z]+[A-Z]\w+")


def _surely_keys(words: Listing) -> Listing:
    """An object "containing id and title" has those keys; one "containing countries and capitals" need not."""
    require(_USUAL_KEY.fullmatch(words.texts[0]))
    return words


def _with_keys(rule: ValidJson, only: bool | None, keys: Listing) -> ValidJson:
    require(not keys.is_choice and rule.shape != "array")
    require(not any("." in key for key in keys.texts))  # "user.name" may be a path.
    return replace(rule, keys=keys.texts, other_keys=not only)


def _array(rule: ValidJson, bounds: Bounds | None, items: ArrayOf | None) -> Draft:
    require(rule.shape == "array" and (bounds or items))
    return both(bounded(JsonSize(rule), bounds) if bounds else None, items)


def _key_count(rule: ValidJson, bounds: Bounds) -> Draft:
    require(rule.shape != "array")
    return bounded(JsonSize(replace(rule, shape="object")), bounds)


def _counted_keys(rule: ValidJson, bounds: Bounds, keys: Listing) -> Draft:
    require(bounds.low == bounds.high == len(keys.texts))
    return _with_keys(rule, not bounds.bare, keys)


def _records(only: bool | None, keys: Listing) -> ArrayOf:
    return ArrayOf("object", _with_keys(ValidJson(), only, keys))


def _shaped(shape: str) -> ValidJson:
    return ValidJson("object" if shape == "object" else "array")


def _not_the_other(rule: ValidJson, shape: str) -> Draft:
    require(rule.shape not in (None, shape))
    return rule


grammar = Grammar()
grammar.words(
    "valid",
    "[syntactically | strictly] valid | syntactically correct | well formed | parseable | parsable | raw | pure"
    " | plain | strict"
    " | machine (readable | parseable | parsable)",
)
grammar.words("keys", "[top level] (key~ | field~ | property | properties)")
grammar.words(
    "alone",
    "only | [only] [, | - | ; | .] ([and | with] (nothing [else] [{around_it}] | no {other_text})"
    " | without [any] ({other_text} | errors))",
)
grammar.words(
    "other_text",
    "[other | trailing | extra | surrounding | additional | explanatory]"
    " (text | prose | commentary | explanation~ | preamble)"
    " [{around_it}] [(, | or) {other_text}]",
)
grammar.words("around_it", "(around | outside [of] | before (or | and) after) [it | the json]")
grammar.words(
    "having",
    "with | containing | having | [,] [that | which | and] [{must}] (has | have | contain~ | include~ | need~)",
)
grammar.words("fences", "[a | any] [markdown] [code] (fence~ | fencing) | [a | any] code block~ | markdown")
grammar.names("only", {True: "exactly | only | just"})
grammar.names(
    "json_shape",
    {
        ValidJson(): "json [document | value | parseable | parsable | formatted | that (parses | can be parsed)]",
        ValidJson("object"): "json (object | dictionary) | object in json",
        ValidJson("array"): "json (array | list) | (array | list) in json",
        ValidJson(allow_fence=True): "json (format | [code] block)",
    },
)
grammar.define(
    "json_value", {"[only | just | nothing but] [a | one] [single] [{valid} [[,] {valid}]] <json_shape>": same}
)
grammar.define("key_list", {"a <quote> {keys} and a <quote> {keys}": lambda *keys: Listing(keys)})
grammar.define("key_names", {"<several_words> | <quotes>": same})
grammar.define(
    "key_list",
    {
        "[{these} | a] {keys} [{titled}] <key_names> | [the | a] [top level] <quotes> {keys}": same,
        "(the | a) [top level] (key | field | property) [{titled}] <word>": lambda key: Listing((key,)),
        "<several_words> [[as] {keys}] | the <several_words> {keys}": _surely_keys,
    },
)
grammar.names("shape", {"object": "object | dictionary", "array": "array | list"})
grammar.names("json_items", {None: "item~ | element~ | entry | entries | value~"})
grammar.names("json_items", {ArrayOf(kind): f"{kind}~" for kind in ("string", "number", "object")})
grammar.define(
    "json_items",
    {"object~ [,] [each] {having} [<only>] <key_list>": _records},
)
grammar.define("json_subject", {"[the] <json_shape> [output | response]": same})
for _symbol, _head in (("json_described", "<json_value>"), ("json_clause", "<json_subject>")):
    grammar.define(
        _symbol,
        {
            f"{_head} {{having}} [<only>] <key_list>": _with_keys,
            f"{_head} {{having}} <key_list> {{no_other_keys}}": lambda rule, keys: _with_keys(rule, True, keys),
            f"{_head} {{having}} <quantity> {{keys}}": _key_count,
            f"{_head} {{having}} <quantity> {{keys}} [, | {{titled}}] <words>": _counted_keys,
            f"{_head} (of | , | {{having}}) [<quantity>] <json_items>": _array,
        },
    )
grammar.words("no_other_keys", "[,] (only | [and] (nothing else | no (others | (other | extra | additional) {keys})))")
grammar.define(
    "json",
    {
        "<json_value> [{alone}] | <json_described> [[,] [and | with] no {other_text}]": same,
        "<json_value> [only] [, | -] (no | with no | without | not (in | inside | wrapped in)) {fences}": (
            lambda rule: replace(rule, allow_fence=False)
        ),
        "<json_value> [,] (not | rather than) a <shape>": _not_the_other,
        "a non empty <json_shape>": lambda rule: _array(rule, Bounds(1, None), None),
        "<json_value> at the (top level | root)": same,
    },
)
grammar.words("in_the_json", "in the json [object | output]")
grammar.define(
    "json_clause",
    {
        "the json [output] {is} {valid}": ValidJson,
        "the json [output] {is} a <shape>": _shaped,
        "(each | every) (object | item | element) in the json (array | list) {having} [<only>] <key_list>": _records,
        "no {other_text} [, | -] {alone_next} <json>": same,
        "the (top level | root) [json] [value | element | structure] {is} <json>": same,
        "<key_list> [{must}] {appear} {in_the_json} | <key_list> {is} required {in_the_json}"
        " | (required json {keys} | [required] {keys} [required] {in_the_json}"
        " | [top level] json {keys}) <key_names>": (lambda keys: _with_keys(ValidJson(), False, keys)),
        "{not} (wrap | put | enclose) the json (in | inside) {fences}": lambda: Count("code blocks", at_most=0),
        "(no {other_text} | nothing) {around_it} the json": ValidJson,
    },
)
grammar.names("form", {ValidJson(): "(parseable | parsable) (by | with) json . (loads | parse)"})
