"""What is said of a subject: "must not exceed 50 words", "is a numbered list", "starts with a heading"."""

from reflexion_agent.evaluators.rules.counts import Count, NoRepeats, Tally
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Unclear, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    WHOLE,
    Bounds,
    Draft,
    Scope,
    accompanied,
    at_most,
    bounded,
    ceiling,
    either,
    followed_by,
    negated,
    placed,
    same,
    unit_of,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import as_a_whole, the_only_one
from reflexion_agent.evaluators.rules.positions import ClosesWith, Titled


def _capped(unit: Draft, bounds: Bounds) -> Draft:
    """After "limit it to", a bare number is a maximum."""
    return bounded(unit, Bounds(0, bounds.high) if bounds.bare else bounds)


def _exceeded(limit: Draft, scope: Scope | None = None) -> Draft:
    if not isinstance(limit, Tally) or limit.low or limit.at_most is None:
        raise Unclear
    return within(scope, bounded(limit, Bounds(limit.at_most + 1, None)))


def _without(draft: Draft, things: Draft) -> Draft:
    return accompanied(draft, negated(things))


# In "at most 50 words, including headings", the -ing form does not start a second demand.
grammar = Grammar(
    terminals={
        "finite": ahead(lambda token: not token.key.endswith("ing")),
        "lower": ahead(lambda token: token.key.startswith("lower")),
    }
)
grammar.words(
    "must", "(must | should | shall | will | (has | have | need~ | ought | {be} [required]) to) [also | always]"
)
grammar.words("not", "(must | should | shall | will | may | can | do | does | ought) (not | never) [to] [ever] | never")
grammar.words("not", "(is | are) not [allowed | permitted] to | (must | should) at no point")
grammar.words("be", "be | is | are | being")
grammar.words("is", "[{must}] {be}")
grammar.words("is_not", "{not} be | (is | are) (not | never)")
grammar.words(
    "have",
    "has | have | having | contain* | include* | use* | mention* | feature* | provide* | give* | write* | list* | say*"
    " | cite* | show* | present* | offer* | incorporate* | employ* | insert* | name* | reference* | refer* to"
    " | make* use of | carry | carries | hold~ | ask* | pose* | work* in | supply | supplies | state~ | report~"
    " | quote~ | give me",
)
grammar.words("consist", "consist* of | comprise* | return~ | output~ | produce~ | link~ to | write (in | on)")
grammar.words("consist", "{reply} (with | using | in)")
grammar.words("reply", "answer~ | respond~ | reply | replies")
grammar.words("composed", "(made [up] | composed) of | (divided | split | broken [up] | {arranged}) (into | in | as)")
grammar.words("arranged", "organized | organised | structured | arranged | laid out")
grammar.words("arrange", "divide | split | break | organize | organise | structure | arrange | format | present | give")
grammar.words("written", "written | formatted | given | presented | returned | wrapped | enclosed | expressed | typed")
grammar.words(
    "stay", "stay* | remain* | run* [to | for] | come* (in at | in | to) | fall* | total~ | span~ | go* | keep"
)
grammar.words("stay", "take~ up | amount~ to | land~ | clock~ in at | measure~ | number~")
grammar.words("exceed", "exceed* | surpass* | (go* | run* | extend*) (beyond | past)")
grammar.words("start", "(start* | begin* | open* | lead* | kick~) [off | out] with")
grammar.words("end", "(end* | finish* | close* | conclude* | sign* off | terminate*) (with | on) | end* in")
grammar.words(
    "avoid", "avoid* | omit* | exclude* | leave* out | (refrain* | abstain* | stay* away) from | steer* clear of"
)
grammar.words("avoid", "skip~ | drop | ban | do without")
grammar.words("nothing_after", "[, | .] [and | with] (nothing [else] | no [other] (words | text)) {following}")
grammar.words("following", "(after | following | [{must} | may] follow~) [this | that] [phrase] | afterwards")
grammar.words("without", "[,] without [ever] [using | saying | mentioning | containing] | [,] with no")

grammar.define(
    "maximum",
    {
        "<quantity> <unit>": lambda bounds, unit: _capped(unit, bounds),
        "(a | the) <number> <unit> (limit | cap) | (a | the) (limit | cap) of <number> <unit>": at_most,
        "<amount>": ceiling,
    },
)
grammar.define("cap", {"<maximum> [long | in length] [<place>]": placed})
grammar.define(
    "complement",
    {
        "[in] <length> [<place>]": placed,
        "<lengths>": same,
        "<amount> (of | with | containing) <length>": the_only_one,
        "{composed} <objects> | [{written} | {arranged}] <form> | ({written} (in | as | on) | kept) <length>": same,
        "(limited | restricted | kept | confined) to <cap> | capped at <cap>": same,
        "(within | under) (a | the) <number> <unit> limit": at_most,
        "(free | devoid) (of | from) <things> | <unit> free": negated,
        "{titled} <title>": Titled,
        "[{written} as | phrased as] a question": lambda: ClosesWith("questions"),
        "non empty": lambda: Count("characters"),
    },
)
grammar.define(
    "action",
    {
        "{have} [,] <objects> | add <things>": same,
        "{consist} <object> | {be} <complement>": as_a_whole,
        "{stay} <length> [<place>]": placed,
        "({reply} | write~ | return~ | output~ | parse~ | format) <form> | {reply} with <json>": same,
        "(use~ | give~ | provide~ | produce~ | [only | just] contain~) <json>": same,
        "only (use~ | write~) [in] <case> [letters] | use~ {lower} <case> [letters]": same,
        "(write | give | provide) a <length> {answer}": same,
        "repeat~ <thing> <frequency>": bounded,
        "{exceed} <maximum> [long | in length] [<place>]": _exceeded,
        "{exceed} <maximum> or <maximum>": lambda one, other: either(_exceeded(one), _exceeded(other)),
        "((keep~ | stick~) | (limit | restrict) [yourself]) to <cap> | fit~ (in | on | within | into) <cap>": same,
        "{stay} (within | under) (a | the) <number> <unit> limit": at_most,
        "(keep {whole} | {be}) (short | brief | concise | succinct | tight) [, | -] <cap>": same,
        "{start} <opening> | {end} <ending> [{nothing_after}]": same,
        "{avoid} [all | (the | any) use of] <objects> [{at_all}] | {avoid} <action>": negated,
        "{avoid} (repeating | repeated | duplicate) [any] <unit>": lambda unit: NoRepeats(unit_of(unit)),
        "leave <things> out [of {whole}]": negated,
    },
)

# Commands name the part as their object: "keep each line under 60 characters".
grammar.define("target", {"<scope> | [the | your] <plural>": same, "[the | your] [total] length": lambda: WHOLE})
grammar.define("target", {"any <part>": lambda part: Scope("any", part)})
grammar.define(
    "action",
    {
        "(keep* | make* | write*) <target> <complement> [each]": lambda scope, draft: within(scope, as_a_whole(draft)),
        "(make | let | have) <target> <action>": within,
        "(write | do | say | phrase) {whole} {without} <things> | (write | {reply}) {without} <things>": negated,
        "(keep* | limit* | restrict* | hold | confine | trim) <target> (to | at) <cap> [each]": within,
        "cap <target> at <cap>": within,
        "({arrange} | provide | return | put | output | wrap | enclose) <target> <form>": within,
        "{arrange} <target> [up] (into | in | as) <object> | fit <target> (in | into | on) <cap>": within,
        "(start* | begin* | open*) <target> with <opening>": within,
        "(end* | finish* | close* | conclude*) <target> with <ending> [{nothing_after}]": within,
        "(title | name | call) <target> <quote>": lambda scope, title: within(scope, Titled(title)),
        "(limit | restrict | keep) [the | your] (<measure> | <unit>) to <quantity>": _capped,
        "cap [the] (<measure> | <unit>) at <quantity> | keep [the | your] <measure> [at] <quantity>": _capped,
        "(limit | restrict) [[the] use of] <phrase> to (<frequency> | <quantity> (use~ | occurrence~))": _capped,
    },
)

grammar.define("alternatives", {"<action> [,] (or | nor) <action> | <action> , <alternatives>": either})
grammar.define("actions", {"<action> | <alternatives>": same})
grammar.define(
    "denial",
    {
        "({not} | not) <actions> [{at_all}] | (is | are) (not | never) <complement>": negated,
        "{not} <actions> <anywhere>": lambda draft, scope: within(scope, negated(draft)),
        "{not} {have} (a single | even one) <unit>": negated,
        "{not} (capitalize | capitalise) (anything | any (word~ | letter~))": lambda: Count(
            "capital letters", at_most=0
        ),
        "{not} (start | begin | open) a <part> with <opening> | {not} (end | finish) a <part> with <ending>": (
            lambda part, edge: within(Scope("any", part), negated(edge))
        ),
        "{not} (repeat | reuse) (a | any | the same) <unit>": lambda unit: NoRepeats(unit_of(unit)),
        "({not} be | is not) (empty | blank)": lambda: Count("characters"),
    },
)
grammar.define(
    "assertion",
    {
        "[{must} | also | always] {finite} <action> | (need~ | require~) <objects>": same,
        "(may | can) [only] <action>": ceiling,
    },
)
grammar.define(
    "predicate",
    {
        "<assertion> | <denial>": same,
        "<assertion> {and} [then] <predicate>": followed_by,
        "<assertion> [,] (with | using) <object>": accompanied,
        # After "must not use commas, include links", the second verb may or may not be negated too.
        "<denial> [,] (and | but) <predicate> | <denial> , <denial>": followed_by,
        "<assertion> {without} <things>": _without,
    },
)
grammar.define("participle", {"(starting | beginning) with <opening> | ending (with | in) <ending>": same})
grammar.define(
    "verbless",
    {
        "<complement> | [with | of | having | containing] <object>": same,
        "<complement> {and} <predicate>": followed_by,
        "<participle>": same,
    },
)
grammar.define("description", {"<predicate> | <verbless>": same})
