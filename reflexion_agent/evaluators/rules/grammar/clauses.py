"""Verbs, subjects and whole criteria."""

from reflexion_agent.evaluators.rules.counts import Count, Mentions, NoRepeats, Tally
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Meaning, Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import (
    WHOLE,
    Bounds,
    Draft,
    Scope,
    Scoped,
    both,
    bounded,
    either,
    followed_by,
    is_ceiling,
    negated,
    require,
    same,
    some,
    within,
)
from reflexion_agent.evaluators.rules.grammar.nouns import each_of, heading
from reflexion_agent.evaluators.rules.grammar.objects import in_order, unit_of
from reflexion_agent.evaluators.rules.positions import Reads, Titled


def _ceiling(draft: Draft) -> Draft:
    require(is_ceiling(draft))
    return draft


def _capped(bounds: Bounds, unit: Draft) -> Draft:
    """After "limit it to", a bare number is a maximum."""
    return bounded(unit, Bounds(0, bounds.high) if bounds.bare else bounds)


def _exceeded(limit: Draft) -> Draft:
    if not isinstance(limit, Tally) or limit.low or limit.at_most is None:
        raise Unclear
    return bounded(limit, Bounds(limit.at_most + 1, None))


def _named(scope: Scope, text: str) -> Draft:
    require(scope.kind in ("nth", "whole"))
    return within(scope, Titled(text) if scope.part in ("heading", "section") else Reads(text))


def _placed(draft: Draft, scope: Scope | None) -> Draft:
    return within(scope, draft)


def _occurs(things: Draft, bounds: Bounds | None, scope: Scope | None) -> Draft:
    return within(scope, bounded(things, bounds))


def _never_occurs(things: Draft, bounds: Bounds | None, scope: Scope | None) -> Draft:
    return negated(_occurs(things, bounds, scope))


def _measured(unit: Draft, scope: Scope | None, bounds: Bounds) -> Draft:
    return within(scope, bounded(unit, bounds))


def _negatively(meaning: Meaning) -> Meaning:
    return lambda *parts: negated(meaning(*parts))  # type: ignore[arg-type]


grammar = Grammar()
grammar.words(
    "must", "(must | should | shall | will | (has | have | need~ | ought | is | are | is required) to) [also | always]"
)
grammar.words(
    "not",
    "(must | should | shall | will | may | can | do | does) (not | never) | never | (is | are) not (allowed | permitted) to",
)
grammar.words("be", "be | is | are | being")
grammar.words("is", "[{must}] {be}")
grammar.words("is_not", "{not} be | (is | are) (not | never)")
grammar.words(
    "have",
    "has | have | having | contain* | include* | use* | mention* | feature* | provide* | give* | write* | list* | say*"
    " | cite* | show* | present* | offer* | incorporate* | employ* | produce* | return* | output* | insert* | put*"
    " | name* | reference* | make* use of | carry | carries | hold~ | ask~",
)
grammar.words(
    "consist",
    "consist* of | comprise* | (answer~ | respond~ | reply | replies) (with | using | in) | (fit~ | write) (in | on)",
)
grammar.words(
    "composed",
    "(made up | composed) of | (divided | split | broken | organized | organised | structured) (into | in | as)",
)
grammar.words("written", "written | formatted | given | presented | returned | wrapped | enclosed | expressed | typed")
grammar.words("stay", "stay* | remain* | run* [to] | come* (in at | in | to) | fall* | total~ | span~ | go* | keep")
grammar.words("exceed", "exceed* | surpass* | (go* | run*) (beyond | past)")
grammar.words("start", "(start* | begin* | open* | lead*) [off] with")
grammar.words("end", "(end* | finish* | close* | conclude* | sign* off) (with | on) | end* in")
grammar.words(
    "avoid",
    "avoid* | omit* | exclude* | leave* out | (refrain* | abstain* | stay* away) from | steer* clear of | skip~",
)
grammar.words("nothing_after", "[,] [and | with] nothing (after it | else after it | afterwards)")
grammar.define(
    "ceiling",
    {
        "<quantity> <unit>": _capped,
        "<amount>": _ceiling,
        "(a | the) <number> <unit> limit": (lambda number, unit: bounded(unit, Bounds(0, number))),
    },
)
grammar.define("cap", {"<ceiling> [<place>]": _placed})

grammar.define(
    "complement",
    {
        "[in] <length> [<place>]": _placed,
        "<length> {and} <later_objects>": followed_by,
        "{composed} <objects>": same,
        "[{written}] <form>": same,
        "{written} (in | as | on) <length>": same,
        "[[{written}] (as | in)] <counted_list>": same,
        "(limited | restricted | kept | confined) to <cap> | capped at <cap>": same,
        "kept <length>": same,
        "(free | devoid) of <things> | <unit> free": negated,
        "{titled} <title>": Titled,
        "a question": lambda: Scoped(Scope("nth", "sentence", -1), Count("questions")),
    },
)
grammar.terminals["a_list"] = lambda tokens, start: iter(
    [(start, None)] * any(t.key == "list" for t in tokens[start : start + 4])
)
grammar.define("counted_list", {"{a_list} <counted>": same})
grammar.define(
    "action",
    {
        "{have} <objects>": same,
        "{consist} <object> | {be} <complement> | {stay} <length>": same,
        "{stay} <length> <place>": _placed,
        "(answer~ | respond~ | reply | replies | write~ | return~ | output~ | parse~) <form>": same,
        "(respond~ | reply | replies | answer~) with <json> | (use~ | give~ | provide~ | produce~ | contain~ only) <json>": same,
        "(use~ | write~) <case> [letters]": same,
        "add <things>": same,
        "{exceed} <cap_alone> [<place>]": lambda limit, scope: within(scope, _exceeded(limit)),
        "(keep~ | stick~) to <cap> | (limit | restrict) [yourself] to <cap> | fit~ (within | into) <cap>": same,
        "{stay} (within | under) (a | the) <number> <unit> limit": lambda number, unit: bounded(
            unit, Bounds(0, number)
        ),
        "{start} <opening> | {end} <ending> [{nothing_after}]": same,
        "{avoid} [the use of] <objects> [{at_all}] | {avoid} <action>": negated,
        # The same, with the part spoken of as the verb's object.
        "(keep* | make* | write*) <target> <complement>": within,
        "(keep* | limit* | restrict* | hold | confine) <target> to <cap> | cap <target> at <cap>": within,
        "(format | give | present | provide | return | put | output | wrap | enclose | structure) <target> <form>": within,
        "(divide | split | break | organize | organise | structure | format | present | give) <target> (into | in | as) <object>": within,
        "(start* | begin* | open*) <target> with <opening>": within,
        "(end* | finish* | close* | conclude*) <target> with <ending> [{nothing_after}]": within,
        "(limit | restrict | keep) [the] <measure> to <quantity> | cap [the] <measure> at <quantity>": (
            lambda unit, bounds: _capped(bounds, unit)
        ),
        "keep [the] <measure> <quantity> | (limit | restrict) [the use of] <phrase> to <frequency>": bounded,
        "(keep it | be) (short | brief | concise) [, | -] <cap>": same,
    },
)
grammar.define("cap_alone", {"<ceiling> [long | in length]": same})
grammar.define("target", {"<scope>": same, "[the | your] <plural>": same, "[the] [total] length": lambda: WHOLE})
grammar.define("target", {"any <part>": lambda part: Scope("any", part)})
grammar.names(
    "plural",
    {
        Scope("any", "sentence"): "sentences",
        Scope("any", "paragraph"): "paragraphs",
        Scope("any", "line"): "lines",
        Scope("any", "heading"): "headings | headers",
        Scope("any", "bullet"): "bullets | bullet points",
        Scope("any", "list item"): "list items",
        Scope("any", "numbered item"): "numbered (items | steps | points)",
        Scope("any", "section"): "sections",
    },
)
grammar.define("actions", {"<action>": same, "<action> (, | [,] (or | nor)) <actions>": either})
grammar.define(
    "denial",
    {
        "({not} | not) [ever] <actions> [{at_all}] | (is | are) (not | never) <complement>": negated,
        "{not} <actions> <anywhere>": lambda draft, scope: within(scope, negated(draft)),
        "{not} {have} (a single | even one) <unit>": negated,
        "{not} repeat (a | any | the same) <unit>": lambda unit: NoRepeats(unit_of(unit)),
    },
)
grammar.define(
    "assertion",
    {
        "[{must} | also | always | only] <action>": same,
        "(may | can) [only] <action>": _ceiling,
        "(need~ | require~) <objects>": same,
    },
)
grammar.words("without", "[,] (without [using | including] | with no)")
grammar.define(
    "predicate",
    {
        "<assertion> | <denial>": same,
        "<assertion> {and} <predicate>": followed_by,
        # After "must not: use commas, include links", the second verb may or may not be negated too.
        "<denial> [,] (and | but) <predicate>": followed_by,
        "<assertion> {without} <things>": lambda draft, things: followed_by(draft, negated(things)),
        "<assertion> [,] (with | using) <object>": followed_by,
    },
)
grammar.define(
    "description",
    {
        "<predicate> | <complement> | [with | of] <object>": same,
        "<complement> {and} <predicate>": followed_by,
    },
)

grammar.words("used", "used | included | mentioned | present | found | given | provided | cited")
grammar.words("appear", "appear~ | occur~ | show~ up | {be} {used} | be")
grammar.words("allowed", "allowed | permitted")
grammar.words("banned", "forbidden | banned | prohibited | disallowed | off limits | avoided | absent | omitted")
grammar.define("spot", {"<place> | <anywhere>": same})
grammar.define(
    "full_clause",
    {
        "<scope> <description> | [the] <plural> <description> [each]": within,
        "(no [single] | none of the) <part> [may | can | {must}] [ever] <actions>": (
            lambda part, draft: Scoped(Scope("any", part), negated(draft))
        ),
        "no <part> (in | of) <scope> [may | can | {must}] <actions>": (
            lambda part, scope, draft: within(scope, Scoped(Scope("any", part), negated(draft)))
        ),
        "<quantity> [of the] <part> <assertion>": some,
        "<scope> [{must}] ({be} | read~ | say~) [exactly] [the (word | phrase | sentence | text)] <quote>": _named,
        "<scope> {is_not} <quote>": _negatively(_named),
        "there {is} <objects> | you <predicate>": same,
        "there {is_not} <objects>": negated,
        "[both | each of | all of] <things> [{must}] [each | both | all] {appear} [<frequency>] [each] [<place>]": _occurs,
        "<things> {not} {appear} [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> (is | are) (not | never) ({used} | {allowed}) [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> {is} {banned} [<frequency>] [<spot>]": _never_occurs,
        "<things> (may | can) [only] {appear} <frequency> [<place>]": lambda *parts: _ceiling(_occurs(*parts)),
        "<counted> [{must}] ({appear} | {be} required) [anywhere] [<place>] | <things> {be} required [<place>]": _placed,
        "<counted> ({be} {allowed} | allowed | (may | can) {appear}) [anywhere] [<spot>]": (
            lambda draft, scope: within(scope, _ceiling(draft))
        ),
        "<thing> [{must}] (come~ | appear~ | {be}) before <thing> | <thing> [{must}] precede~ <thing>": (
            lambda first, second: in_order(both(first, second))
        ),
        "<thing> [{must}] ((come~ | appear~ | {be}) after | follow~) <thing>": (
            lambda second, first: in_order(both(first, second))
        ),
        "<things> [{must}] {appear} in [this | that] order": in_order,
        "[the] {section} [{must}] (appear~ | come~ | {be}) in (this | the [following]) order <ordered_titles>": in_order,
        "[the] <measure> [<of_scope>] [{is} | [{must}] {stay} | of] <quantity>": _measured,
        "[the] <measure> [<of_scope>] {is_not} <quantity>": _negatively(_measured),
        "[the] <measure> [<of_scope>] {not} {exceed} <number>": (
            lambda unit, scope, number: _measured(unit, scope, Bounds(0, number))
        ),
        "[the] [total | overall] [{answer}] length [<of_scope>] <description>": within,
        "[the] (maximum | max) length [<of_scope>] [is | of] <cap>": within,
        "[the] (minimum | min) length [<of_scope>] [is | of] <number> <unit>": (
            lambda scope, number, unit: _measured(unit, scope, Bounds(number, None))
        ),
        "[the] ((maximum | max) (<measure> | <plain_unit>) | <plain_unit> (limit | cap)) [is | of] <number>": (
            lambda unit, number: bounded(unit, Bounds(0, number))
        ),
        "[the] (minimum | min) (<measure> | <plain_unit>) [is | of] <number>": (
            lambda unit, number: bounded(unit, Bounds(number, None))
        ),
        "(all | every | each) (letter~ | text) [in {whole}] {is} [in] <case>": same,
        "[all | the] <unit> {is} (unique | distinct)": lambda unit: NoRepeats(unit_of(unit)),
        "no <unit> [{must} | may] ({be} repeated | (appear~ | {be} used) (two times | more than one time))": (
            lambda unit: NoRepeats(unit_of(unit))
        ),
        "{banned} (word~ | term~ | phrase~) <words>": lambda texts: negated(either(each_of(Mentions, texts))),
        "required (word~ | term~ | phrase~ | keyword~) <words>": lambda texts: each_of(Mentions, texts),
    },
)
grammar.define("of_scope", {"(of | in) <scope>": same, "per <part>": lambda part: Scope("each", part)})
grammar.define("ordered_titles", {"<titles>": lambda titles: each_of(heading, titles)})
grammar.define(
    "fragment",
    {
        "<predicate> | <complement> | {counted_first} <objects>": same,
        "<plain_unit> <quantity>": bounded,
        "<complement> {and} <predicate>": followed_by,
        "<length> [,] with <objects>": followed_by,
        "without <things>": negated,
    },
)
grammar.terminals["counted_first"] = lambda tokens, start: iter([(start, None)] * (tokens[start].kind != "quote"))
grammar.words("ensure", "(make sure | ensure | be sure | check | verify) [that | to] | remember to")
grammar.define(
    "clause",
    {
        "[{ensure}] (<full_clause> | <fragment>)": same,
        "<place> [,] (<full_clause> | <fragment>)": within,
    },
)
grammar.words("then", "[,] and | , but | , | ; | . [also [,]]")
grammar.define(
    "clauses",
    {
        "<clause>": same,
        "<clause> {then} <full_clauses>": both,
        "<clause> (; | . [also [,]]) <clauses>": followed_by,
    },
)
grammar.define("full_clauses", {"<full_clause>": same, "<full_clause> {then} <full_clauses>": both})
grammar.words(
    "label",
    "[success | acceptance] criteria | requirement~ | rule~ | constraint~ | checklist | format | formatting | structure"
    " | style | content | important | note | [{whole}] [{must}] (meet~ | satisfy | follow~) [all [of]] {these}"
    " [criteria | requirements | rules | constraints]",
)
grammar.define("criterion", {"[{label}] <clauses>": same})
