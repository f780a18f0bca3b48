"""Commands that name what they act on: "keep each line under 60 characters", "put a link in every paragraph"."""

from reflexion_agent.evaluators.rules.counts import Count
from reflexion_agent.evaluators.rules.formats import InQuotes, TitleCase
from reflexion_agent.evaluators.rules.grammar.engine import Grammar
from reflexion_agent.evaluators.rules.grammar.meanings import (
    WHOLE,
    Draft,
    Region,
    bounded,
    ceiling,
    negated,
    placed,
    same,
    wholly,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import as_a_whole
from reflexion_agent.evaluators.rules.grammar.phrases import heading
from reflexion_agent.evaluators.rules.grammar.verbs import capped
from reflexion_agent.evaluators.rules.positions import EndsWith, Reads, Titled


def _made_into(scope: Region, draft: Draft) -> Draft:
    return within(scope, wholly(draft))


def _made(scope: Region, draft: Draft) -> Draft:
    return _made_into(scope, as_a_whole(draft))


grammar = Grammar()
grammar.words(
    "arrange",
    "divide | split | break | organize | organise | structure | arrange | format | present | give | lay | set | spread"
    " | separate | group | chunk | put | deliver | send | provide | return | output | render | type | write | print",
)
grammar.words("shorten", "keep* | limit* | restrict* | hold | confine | trim | cut | boil | pare | condense")
grammar.words("tell", "say | tell me | explain | describe | summarize | summarise | answer | do | express | phrase")
grammar.words("insert", "put | place | work | slip | throw | weave | get | fit")
grammar.define("target", {"<scope> | <plurals>": same, "any <part>": lambda part: Region("any", part)})
grammar.names("target", {WHOLE: "[the | your] [total] length | the total | this | things"})
grammar.words("quote_marks", "[double] (quotes | quotation marks)")
grammar.words("you_use", "[that] you use | used | in {whole}")
grammar.define("extent", {"<lengths> | <counted>": as_a_whole})
grammar.define(
    "action",
    {
        "(keep* | make* | write*) <target> <complement> [each]": _made,
        "(make | let | have) <target> <action>": within,
        "({tell} | write) [{whole}] {without} <things> | {reply} {without} <things>": negated,
        "{shorten} <target> [down] to <cap> [each] | cap <target> at <cap>": within,
        "{shorten} <target> at <length> [each]": lambda scope, length: within(scope, ceiling(length)),
        "use title case (for | in | on) <target> | title case <target>": lambda scope: within(scope, TitleCase()),
        "wrap lines at <cap>": lambda cap: within(Region("any", "line"), cap),
        "(wrap* | enclose*) <target> <form>": within,
        "put {quote_marks} around <target> | (surround | wrap | enclose) <target> with {quote_marks}": lambda scope: (
            within(scope, InQuotes())
        ),
        "{arrange} [me | us] <target> [up | out | back | to me] <form>"
        " | (fit | squeeze) <target> (in | into | on | within) <cap>": _made_into,
        "{arrange} [me | us] <target> [up | out | down] (into | in | as) <object>": _made_into,
        "{arrange} {whole} [up | out | down] (with | using | over | across | under) <object>": same,
        "({tell} [{whole} | this] | (wrap | sum) {whole} up | (wrap | sum) up | get it done) (in | using)"
        " <extent>": same,
        "(start* | begin* | open* | kick | lead | prefix | preface) <target> [off | out] with <opening>": within,
        "(end* | finish* | close* | conclude* | round | sign) <target> [off | out | up] with <ending>"
        " [{nothing_after}]": within,
        "sign (off | {whole} [off]) as <quote>": EndsWith,
        "wrap <target> up with <ending> [{nothing_after}]": within,
        "{insert} (<counted> | {determiner} <things>) [in] <place>": placed,
        "{insert} (<counted> | <phrase>) in [somewhere | there]": same,
        "{insert} <phrase> in <frequency>": bounded,
        "use <quote> as (a | one of the) {section}": heading,
        "{insert} <phrase> into <scope>": placed,
        "{insert} <opening> at the [very] (start | beginning | top) [of {whole}]": same,
        "{insert} <ending> {at_the_end}": same,
        "({insert} | wrap | enclose) (the | a | your) title {in_angle_brackets}"
        " | give {whole} a title {in_angle_brackets}": lambda: Count("<<titles>>"),
        "{reply} ([with] (only | just | exactly | nothing but) | only with) [the (word | phrase)] <quote>": Reads,
        "(title | name | call) <target> <quote>": lambda scope, title: within(scope, Titled(title)),
        "(limit | restrict | keep) [the | your] (<measure> [{you_use}] | <unit>) to <quantity>": capped,
        "cap [the] (<measure> | <unit>) at <quantity> | keep [the | your] <measure> [at] <quantity>": capped,
        "(limit | restrict) [[the] use~ of] <phrase> to (<frequency> | <quantity> (use~ | occurrence~))": capped,
        "(leave | keep) <things> out [of {whole}]": negated,
        "(leave | keep) <things> out of <one_part>": lambda things, scope: within(scope, negated(things)),
    },
)
