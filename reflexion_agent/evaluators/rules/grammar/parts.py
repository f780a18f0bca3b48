"""The answer and its parts, as subjects and places: "each bullet", "in the last paragraph", "per line"."""

from dataclasses import replace

from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import WHOLE, Region, require, same

_PARTS = {
    "word": "word~",
    "sentence": "sentence~",
    "line": "line~",
    "paragraph": "paragraph~",
    "section": "section~",
    "heading": "[section | markdown] {heading}",
    "list item": "[list] item~ [(in | of | on) the list] | list (entry | entries)",
    "bullet": "{bullet} [(in | of | on) the list] | item~ (in | of | on) the {bulleted_list}",
    "numbered item": "{numbered_item} | (item~ | step~ | entry) (in | of | on) the {numbered_list}",
}
# An answer with no section of such a name may itself be one.
_MAY_BE_THE_WHOLE = ("Abstract", "Summary", "Executive Summary", "Synopsis", "FAQ")


def _section(title: str) -> Region:
    if title in _MAY_BE_THE_WHOLE:
        return Region("summary", title)
    return Region("plural section" if title.endswith("s") else "section", title)


def _numbered(part: str, number: int) -> Region:
    require(number > 0)
    return Region("nth", part, number)


grammar = Grammar()
grammar.names("part", _PARTS)
# No kind of writing is among these: "the riddle" may be only a part of an answer that gives its solution too.
grammar.words(
    "answer",
    "answer~ | response~ | reply | replies | output~ | text | result | submission | completion | deliverable"
    " | content | document | doc | draft | piece | thing",
)
grammar.words(
    "entire", "final | entire | whole | full | complete | overall | generated | returned | finished | written"
)
grammar.words("you_write", "[that] you (write | give [me] | produce | return | send [back | me] | provide | generate)")
grammar.words(
    "every", "each [individual] | every [single] | all [[of] (the | your)] | (each [one] | every one) of (the | your)"
)
grammar.define(
    "whole",
    {
        "it [all] | all of it | (everything | what | whatever) {you_write} | everything": lambda: WHOLE,
        "[all of] [the | your | this] [model's | agent's | assistant's] [{entire}] {answer} [as a whole"
        " | {you_write}]": lambda: WHOLE,
    },
)
grammar.names("whole_or_section", {name.title(): name for name in ("summary", "explanation", "description", "caption")})
grammar.define(
    "named_section",
    {
        "[the] section [{titled}] <title> | [the] (<title> | <usual_title>) section": same,
        "the (text | content | section | part) (under | below) (the {heading} <quote>"
        " | [the] <quote> [{heading}])": same,
    },
)
grammar.define(
    "one_part",
    {
        "[the | its | your] <ordinal> <part>": lambda position, part: Region("nth", part, position),
        "the {answer_s} <ordinal> <part>": lambda position, part: Region("nth", part, position),
        "<part> [number | #] <simple_number>": _numbered,
        "[the | its | your] (title | headline)": lambda: Region("nth", "title", 1),
        "<named_section>": lambda title: Region("section", title),
        "(the | your) <whole_or_section> [{you_write}]": lambda title: Region("summary", title),
        "[the | your] <proper_title>": _section,
        "{every} <part>": lambda part: Region("each", part),
    },
)
grammar.names("one_part", {Region("summary", name.title()): name for name in ("abstract", "summary")})
grammar.words("answer_s", "answer's | response's | text's | output's | reply's")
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
        "[,] [in] total | in all | overall | altogether | in there": lambda: WHOLE,
        "(per | for (each | every)) <part>": lambda part: Region("each", part),
        "on (each | every) line": lambda: Region("each", "line"),
        "on the <ordinal> line": lambda position: Region("nth", "line", position),
        "under (each | every) {heading}": lambda: Region("each", "section"),
        "under (<title> | the {heading} [{titled}] <title> | the <title> {heading})": lambda title: Region(
            "section", title
        ),
    },
)
grammar.define("anywhere", {"(in | on | within) any [single | one | of the] <part>": lambda part: Region("any", part)})
grammar.define(
    "plurals",
    {
        "[the | your | individual] <plural>": same,
        "[the] <plural> ((in | under) <named_section> | under <quote>)": (
            lambda scope, title: replace(scope, inside=Region("section", title))
        ),
    },
)
# A bare plural speaks of each: "sentences must be short".
grammar.names(
    "plural",
    {
        Region("any", "sentence"): "sentences",
        Region("any", "line"): "lines",
        Region("any", "paragraph"): "paragraphs",
        Region("any", "section"): "sections",
        Region("any", "heading"): "headings | headers",
        Region("any", "list item"): "list (items | entries)",
        Region("any", "bullet"): "bullets | bullet points",
        Region("any", "numbered item"): "numbered (items | steps | points)",
    },
)
