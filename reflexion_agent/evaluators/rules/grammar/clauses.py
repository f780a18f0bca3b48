"""Subjects with what is said of them, and whole criteria."""

from reflexion_agent.evaluators.rules.counts import Count, Mentions, NoRepeats
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    WHOLE,
    Bounds,
    Draft,
    Scope,
    Scoped,
    accompanied,
    at_most,
    both,
    bounded,
    ceiling,
    followed_by,
    negated,
    parts_of,
    placed,
    require,
    same,
    some,
    unit_of,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import as_a_whole
from reflexion_agent.evaluators.rules.grammar.phrases import each_of, heading
from reflexion_agent.evaluators.rules.positions import EndsWith, OpensWith, Reads, StartsWith, Titled
from reflexion_agent.evaluators.rules.units import PARTS


def _worded(scope: Scope, text: str) -> Draft:
    require(scope.kind == "nth")
    return within(scope, Titled(text) if scope.part in ("heading", "section") else Reads(text))


def _one_word(scope: Scope, word: str) -> Draft:
    require(scope.part in ("word", "heading"))
    return _worded(scope, word)


def _heading_unit(unit: Draft) -> str:
    require(unit_of(unit).endswith("headings"))
    return unit_of(unit)


def _occurs(things: Draft, bounds: Bounds | None, scope: Scope | None) -> Draft:
    # "Links must be in the last section" says where they go, not that there are any.
    require(bounds or scope in (None, WHOLE) or not any(isinstance(thing, Count) for thing in parts_of(things)))
    return within(scope, bounded(things, bounds))


def _may_occur(things: Draft, bounds: Bounds, scope: Scope | None) -> Draft:
    return ceiling(_occurs(things, bounds, scope))


def _never_occurs(things: Draft, bounds: Bounds | None, scope: Scope | None) -> Draft:
    return negated(within(scope, bounded(things, bounds)))


def _measured(unit: Draft, scope: Scope | None, bounds: Bounds) -> Draft:
    return within(scope, bounded(unit, bounds))


def _not_measured(unit: Draft, scope: Scope | None, bounds: Bounds) -> Draft:
    return negated(_measured(unit, scope, bounds))


def _none_does(part: str, scope: Scope | None, draft: Draft) -> Draft:
    return within(scope, Scoped(Scope("any", part), negated(draft)))


def _at_least(number: int, unit: Draft) -> Draft:
    return bounded(unit, Bounds(number, None))


grammar = Grammar(
    terminals={
        "each": ahead(lambda token: token.key in ("each", "every")),
        "unquoted": ahead(lambda token: token.kind != "quote"),
        # "Sections: 3" is a count; "Section 3" is not.
        "unnumbered": ahead(lambda token: token.key not in PARTS),
    }
)
grammar.words("used", "used | included | mentioned | present | found | given | provided | cited | named | repeated")
grammar.words("appear", "appear~ | occur~ | show~ up | come~ up | feature~ | {be} {used} | be")
grammar.words("allowed", "allowed | permitted")
grammar.words(
    "banned", "forbidden | banned | prohibited | disallowed | off limits | avoided | absent | omitted | left out"
)
grammar.words("most", "maximum | max [.] | upper limit | [hard | strict] (limit | cap)")
grammar.words("all", "both | each [of] | all [of]")
grammar.words("none", "no [single] | none of the | not (one | a single)")
grammar.words("least", "minimum | min [.]")
grammar.define("spot", {"<place> | <anywhere> | from <whole>": same})
grammar.define("of_scope", {"(of | in) <scope>": same, "per <part>": lambda part: Scope("each", part)})

# The subject is the answer, or a part of it.
grammar.define(
    "sentence",
    {
        "<scope> <predicate> | [the] <plural> [each | all] <predicate> [each]": within,
        "{none} <part> [<of_scope>] [may | can | {must}] [ever] <actions>": _none_does,
        "<quantity> [of the] <part> <assertion>": some,
        "<scope> [{must}] ({be} | read~) [exactly] [the (word | phrase | sentence | text)] <quote>": _worded,
        "<scope> {is} <bare_title>": _one_word,
        "[the word] <quote> {is} <one_part>": lambda text, scope: _worded(scope, text),
        "the (first | opening) line {is} a <unit>": lambda unit: OpensWith(_heading_unit(unit)),
        "the (first | opening) character {is} <quote>": StartsWith,
        "the (last | final) character {is} <quote>": EndsWith,
        "<scope> {is_not} <quote>": lambda scope, text: negated(_worded(scope, text)),
        "{whole} [{must}] ({be} | read~) exactly <quote>": lambda text: Reads(text, match_case=True),
        "(the | your) <list> [{must}] ({have} | consist~ of | {be}) <quantity> {items} [long]": bounded,
        "(all | every | each) [the] (letter~ | word~ | text) [in {whole}] {is} [written] [in] <case>": same,
        "there {is} <objects> | you <predicate> | <json_clause>": same,
        "there {is_not} <objects>": negated,
    },
)

# The subject is what the answer holds.
grammar.define(
    "sentence",
    {
        "[{all}] <things> [{must}] [{all}] {appear} [<frequency>] [each] [somewhere | in there] [<place>]": _occurs,
        "<things> {not} {appear} [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> (is | are) (not | never) ({used} | {allowed}) [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> ({is} {banned} | appear~ nowhere) [<frequency>] [<spot>]": _never_occurs,
        "<things> (may | can) [only] {appear} <frequency> [<place>]": _may_occur,
        "<counted> [{must}] {appear} [anywhere] [<place>] | (<counted> | <things>) [{be}] required [<place>]": placed,
        "<counted> ([{be}] {allowed} | (may | can | {must}) {appear}) [anywhere] [<spot>]": (
            lambda draft, scope: within(scope, ceiling(draft))
        ),
        "[all | the | each | every] <unit> {is} (unique | distinct)": lambda unit: NoRepeats(unit_of(unit)),
        "no <unit> [{must} | may] ({be} repeated | (appear~ | {be} used) (two times | more than one time))": (
            lambda unit: NoRepeats(unit_of(unit))
        ),
    },
)

# The subject is a measurement.
grammar.words("the", "the | its | your | [the] {answer_s}")
grammar.define(
    "sentence",
    {
        "[{the}] <measure> [<of_scope>] [{is} | [{must}] {stay} | of | equals] <quantity>": _measured,
        "[{the}] <measure> [<of_scope>] {is_not} <quantity>": _not_measured,
        "[{the}] <measure> [<of_scope>] {not} {exceed} <number>": (
            lambda unit, scope, number: within(scope, at_most(number, unit))
        ),
        "[{the}] [total | overall] [{answer}] length [<of_scope>] <description>": within,
        "[the] <part> length <description>": lambda part, draft: within(Scope("each", part), draft),
        "none of these {text} (may | can | {must}) {appear} <mentions>": negated,
        "[the] ({most} [length] | length limit) [<of_scope>] [is | of] <cap>": within,
        "[the] {least} length [<of_scope>] [is | of] <number> <unit>": (
            lambda scope, number, unit: within(scope, _at_least(number, unit))
        ),
        "<number> <unit> is the {most} [length]": at_most,
        "<number> <unit> is the {least} [length]": _at_least,
        "[the] ({most} (<measure> | <plain_unit>) | <plain_unit> (limit | cap)) [is | of] <number>": (
            lambda unit, number: at_most(number, unit)
        ),
        "[the] {least} (<measure> | <plain_unit>) [is | of] <number>": lambda unit, number: _at_least(number, unit),
    },
)

grammar.words("all_needed", "[, | -] (all | each | both) [{must}] ({appear} | [{be}] required)")
grammar.define("mentions", {"<words>": lambda texts: each_of(Mentions, texts)})
grammar.define(
    "fragment",
    {
        "<predicate>": same,
        "<complement> | <later_objects> | [a] <length> {answer} [only]": as_a_whole,
        "(i | we) (need | want | expect | would like | require) (<later_objects> | {whole} to <action>)": same,
        "<complement> {and} <predicate>": followed_by,
        "<complement> [,] with <later_objects>": accompanied,
        "<one_part> <quote>": _worded,
        "everything <form>": same,
        "<one_part> <verbless> | [the] <plural> {unquoted} <verbless> [each]": within,
        "{unnumbered} <unit> <quantity>": bounded,
        "{without} <things> | ({banned} {text} | {text} to avoid) <mentions> | {banned} <phrase>": negated,
        "(required (word~ | term~ | phrase~ | keyword~) | keywords [required]) <mentions> [{all_needed}]": same,
        "(required {section} | {section} required) <titles> [{all_needed}]": lambda titles: each_of(heading, titles),
        "plain text [only] (, | ; | - | with) <counted>": ceiling,
    },
)

grammar.words("ensure", "(make (sure | certain) | ensure | be sure | check | verify) [that | to] | remember to")
grammar.words("stop", "; | . [also [,]]")
grammar.words("then", "[,] and | , but | , | {stop}")
grammar.words(
    "label",
    "[success | acceptance] criteria | requirement~ | rule~ | constraint~ | checklist | format | formatting | structure"
    " | style | content | tone | case | punctuation | output format | important | note"
    " | [{whole}] [{must}] (meet~ | satisfy | follow~) [all [of]] {these}"
    " [criteria | requirements | rules | constraints]",
)
grammar.define("statement", {"<sentence> | <fragment>": same})
grammar.define(
    "clause", {"[(also | additionally | finally) [,]] [{ensure}] <statement>": same, "<place> [,] <statement>": within}
)
grammar.define("later_clause", {"<sentence>": same, "{each} <one_part> <verbless>": within})
grammar.define("later_clauses", {"<later_clause> [{then} <later_clauses>]": both})
grammar.define("clauses", {"<clause> [{then} <later_clauses>]": both, "<clause> {stop} <clauses>": followed_by})
grammar.define("criterion", {"[{label}] <clauses>": same})
