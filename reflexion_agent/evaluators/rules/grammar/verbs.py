"""What is said of a subject: "must not exceed 50 words", "is a numbered list", "starts with a heading"."""

from reflexion_agent.evaluators.rules.counts import Count, Mentions, Tally
from reflexion_agent.evaluators.rules.formats import LetterCase, TitleCase
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, Unclear, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Bounds,
    Draft,
    Joint,
    Region,
    accompanied,
    at_most,
    both,
    bounded,
    ceiling,
    either,
    followed_by,
    is_presence,
    leaves,
    negated,
    placed,
    require,
    same,
    so_often,
    unit_of,
    wholly,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import TEXT_UNITS, as_a_whole, not_even_one, the_only_one
from reflexion_agent.evaluators.rules.positions import ClosesWith, EndsWith, StartsWith, Titled

_CITABLE = (
    "links",
    "URLs",
    "domains",
    "amounts",
    "dates",
    "addresses",
    "figures",
    "percentages",
    "hashtags",
    "bullets",
    "items",
)


def capped(unit: Draft, bounds: Bounds) -> Draft:
    """After "limit it to", a bare number is a maximum."""
    return bounded(unit, Bounds(0, bounds.high) if bounds.bare else bounds)


def _exceeded(limit: Draft, scope: Region | None = None) -> Draft:
    if not isinstance(limit, Tally) or limit.low or limit.at_most is None:
        raise Unclear
    return within(scope, bounded(limit, Bounds(limit.at_most + 1, None)))


def _cited(draft: Draft) -> Draft:
    """To "quote 2 sentences" or "name 10 characters" is not to have that many."""
    require(all(leaf.unit.endswith(_CITABLE) for leaf in leaves(draft) if isinstance(leaf, Count)))
    return draft


def _added(draft: Draft) -> Draft:
    """To "add 2 sentences" is to have more than that."""
    require(not any(leaf.unit in TEXT_UNITS for leaf in leaves(draft) if isinstance(leaf, Count)))
    return draft


def _asked(draft: Draft) -> Draft:
    require(all(unit_of(leaf) == "questions" for leaf in leaves(draft)))
    return draft


def _removed(things: Draft) -> Draft:
    """To "remove 2 links" says nothing of how many are left."""
    require(all(map(is_presence, leaves(things))))
    return negated(things)


def _without(draft: Draft, things: Draft) -> Draft:
    return accompanied(draft, negated(things))


# In "at most 50 words, including headings", the -ing form does not start a second demand.
grammar = Grammar(
    terminals={
        "finite": ahead(lambda token: not token.key.endswith("ing")),
        "alone_next": ahead(lambda token: token.key in ("only", "just", "nothing")),
        "not_one": ahead(lambda token: token.key != "a"),
        "lower": ahead(lambda token: token.key.startswith("lower")),
    }
)
grammar.words(
    "must",
    "((must | should) [to] | shall | will | (has [got] | have [got] | need~ | ought"
    " | {be} [required | expected | supposed]) to) [also | always]",
)
grammar.words("not", "(must | should | shall | will | may | can | do | does | ought) (not | never) [to] [ever] | never")
grammar.words("not", "(is | are) not [allowed | permitted] to | (must | should) at no point")
grammar.words("be", "be | is | are | being")
grammar.words("is", "[{must}] {be}")
grammar.words("is_not", "{not} be | (is | are) (not | never)")
grammar.words(
    "have",
    "(has | have) [got] | [is | are] having | contain* | include* | use* | feature* | provide* | give*"
    " | write* | show* | present*"
    " | offer* | incorporate* | employ* | insert* | make* use of | carry | carries | hold~ | supply | supplies"
    " | deliver~ | (give | send | show) (me | us) | come~ with",
)
grammar.words(
    "cite",
    "mention* | say* | cite* | name* | reference* | refer* to | state~ | report~ | quote~ | list*"
    " | bring* up | call~ out | spell~ out | name drop~",
)
grammar.words("produce", "return~ | output~ | produce~ | link~ to | write (in | on)")
grammar.words("produce", "{reply} (with | using | in)")
grammar.words("somewhere", "somewhere | at some point")
grammar.words("span", "phrase~ | term~ | [text] (section~ | part~ | passage~)")
grammar.words("in_markdown", "(with | in | using) markdown")
grammar.names("emphasise", {"bold spans": "bold | embolden", "italic spans": "italicize | italicise"})
grammar.words("reply", "answer~ | respond~ | reply | replies")
grammar.words(
    "composed",
    "(made [up] | composed | comprised | consisted | consist) of | (divided | split | spread [out]"
    " | broken [up] | {arranged}) (into | in | as | across)",
)
grammar.words("arranged", "organized | organised | structured | arranged | laid out")
grammar.words(
    "written",
    "written | formatted | (parsed | parseable | parsable) | delivered | provided | rendered | given | presented"
    " | returned | wrapped | enclosed | expressed | typed",
)
grammar.words(
    "stay", "stay* | remain* | run* [to | for] | come* (in at | in | to) | fall* | total~ | span~ | go* | keep"
)
grammar.words("stay", "dip~ | take~ [up] | amount~ to | land~ | clock~ in at | measure~ | number~")
grammar.words("exceed", "exceed* | surpass* | top~ | cross | (go* | run* | extend* | stretch*) (beyond | past)")
grammar.words(
    "start",
    "(start* | begin* | open* | lead* | kick~ | commence*) [off | out] (with | on | by saying)"
    " | {be} prefixed (with | by)",
)
grammar.words(
    "end",
    "(end* | (finish* | close*) [up | off | out] | conclude* | sign* off | wrap* up | terminate*)"
    " (with | on | by saying) | end* in",
)
grammar.words(
    "avoid", "avoid* | (refrain* | abstain* | (stay* | keep* | steer*) away) from | (steer* | stay*) clear of | ban"
)
grammar.words(
    "remove",
    "omit* | exclude* | (leave* | cut | strip | take) out | leave off | get rid of | remove | eliminate | skip~"
    " | lose | ditch | (do | go) without | make~ no (mention | use) of",
)
grammar.words("nothing_after", "[, | .] [and | with] (nothing [else] | no [other] (words | text)) {following}")
grammar.words("nothing_after", "as (the | its | your) [very] (last | final | closing) (word~ | thing)")
grammar.words("nothing_after", "at the [very] end")
grammar.words("following", "(after | following | [{must} | may] follow~) [this | that] [phrase] | afterwards")
grammar.words("without", "[,] without [ever] [using | saying | mentioning | containing] | [,] with no")

grammar.define(
    "maximum",
    {
        "<quantity> <unit>": lambda bounds, unit: capped(unit, bounds),
        "(a | the) <number> <unit> (limit | cap | max | maximum) | (a | the) (limit | cap) of <number> <unit>": at_most,
        "<amount>": ceiling,
    },
)
grammar.define("sized_answer", {"a {answer} [of | that is] <length>": same})
grammar.define("cap", {"<maximum> [long | in length] [<place>]": placed})
grammar.define(
    "complement",
    {
        "[in | any] <length> [<place>]": placed,
        "<lengths>": same,
        "<amount> ((of | with | containing) <length> | [,] <participle>)": the_only_one,
        "({written} | {arranged}) <form>": wholly,
        "{composed} <objects> | <form> | ({written} (in | as | on) | kept) <length>": same,
        "(limited | restricted | kept | confined) to <cap> | capped at <cap>": same,
        "(within | under) (a | the) <number> <unit> limit": at_most,
        "(free | devoid) (of | from) <things> | <unit> free": negated,
        "{titled} <title>": Titled,
        "[{written} as | phrased as] a question": lambda: ClosesWith("questions"),
        "in the <number> (to | -) <number> <unit> range": lambda low, high, unit: bounded(unit, Bounds(low, high)),
        "non empty": lambda: Count("characters"),
    },
)
grammar.define(
    "action",
    {
        "{have} [,] <objects> [{somewhere} | in it | inside [it]]": same,
        "({cite} [,] | back {whole} up with) <objects> [{somewhere}]": _cited,
        "(add [in] | (work* | throw | put | sprinkle | slip | weave | drop) in) <objects>": _added,
        "(ask* | pose*) <objects>": _asked,
        "{produce} <object>": as_a_whole,
        "(consist* of | comprise*) <object> | {be} <complement>": lambda draft: wholly(as_a_whole(draft)),
        "{stay} <length> [<place>]": placed,
        "({reply} | write~ | return~ | output~ | parse~ | load~ | format | emit~) <form>"
        " | {reply} [only] with <json>": wholly,
        "(use~ | give~ | provide~ | produce~ | only (output~ | return~) | (only | just) contain~) <json>"
        " | contain~ {alone_next} <json>": same,
        "only (use~ | write~ | contain~) [in] <case> [letters]"
        " | use~ {lower} <case> [letters] [throughout | everywhere]": same,
        "use~ <case> [letters] for everything": same,
        "use~ title case": TitleCase,
        "(write | give | provide) (a <length> {answer} | <sized_answer>)": same,
        "take~ the form of (<counted_list> | a <list>)": wholly,
        "lack~ <things> | end~ without <ending>": negated,
        "repeat~ <thing> <frequency>": so_often,
        "mention* <bare_title> <frequency>": lambda name, bounds: bounded(Mentions(name), bounds),
        "{exceed} <maximum> [long | in length] [<place>]": _exceeded,
        "{exceed} <maximum> or <maximum>": lambda one, other: either(_exceeded(one), _exceeded(other)),
        "((keep~ | stick~) | (limit | restrict) [yourself]) to <cap> | fit~ (in | on | within | into) <cap>": same,
        "{stay} (within | under) (a | the) <number> <unit> limit": at_most,
        "<emphasise> <limit> {span} [{in_markdown}]": lambda unit, bounds: bounded(Count(unit), bounds),
        "highlight <limit> {span} in bold": lambda bounds: bounded(Count("bold spans"), bounds),
        "highlight <limit> {span} {in_markdown}": lambda bounds: bounded(Count("highlighted spans"), bounds),
        "({have} only | only {have} | consist* only of) <part> <qualified>": (
            lambda part, draft: within(Region("each", part), draft)
        ),
        "(keep {whole} | {be}) (short | brief | concise | succinct | tight) [, | -] <cap>": same,
        "{start} <opening> , (not | never) [with] <opening> | {end} <ending> , (not | never) [with] <ending>": (
            lambda wanted, unwanted: both(wanted, negated(unwanted))
        ),
        "(start~ | begin~ | open~) and (end~ | close~ | finish~) with [the (word | phrase)] <quote>": (
            lambda text: Joint((StartsWith(text), EndsWith(text)))
        ),
        "{start} <opening> [at the [very] (start | beginning)] | {end} <ending> [{nothing_after}]": same,
        "{avoid} [all | (the | any) use of] <objects> [{at_all}] | {avoid} <action>": negated,
        "{remove} [all [the] | the | (the | any) use of] {not_one} <objects> [{at_all}]": _removed,
        "(lowercase | lower case) {whole}": lambda: LetterCase("lower"),
        "(uppercase | upper case) {whole}": lambda: LetterCase("upper"),
        "(stick~ (to | with) | keep~ to) <form> | stop~ (at | after) <cap>": same,
    },
)

grammar.define("alternatives", {"<action> [,] (or | nor) <action> | <action> , <alternatives>": either})
grammar.define("actions", {"<action> | <alternatives>": same})
grammar.define(
    "denial",
    {
        "({not} | not) <actions> [{at_all}] | (is | are) (not | never) <complement>": negated,
        "{not} <actions> per <part>": lambda draft, part: within(Region("each", part), ceiling(negated(draft))),
        "{not} (put | place | add) (a | any) <unit> anywhere": negated,
        "{not} <actions> <anywhere>": lambda draft, scope: within(scope, negated(draft)),
        "{not} (put | place | add) (any <unit> | <phrase>) (<place> | <anywhere>)": (
            lambda draft, scope: negated(within(scope, draft))
        ),
        "{not} (use | contain | include | have) any (caps | capitals)": lambda: Count("capital letters", at_most=0),
        "{not} (bold | embolden) (anything | any (text | word~))": lambda: Count("bold spans", at_most=0),
        "{not} nest (lists | bullets | bullet points)": lambda: Count("nested items", at_most=0),
        "{not} bother with <things> | {not} let {whole} (get | grow) <length>": negated,
        "{not} leave [any] <phrase> in {whole}": negated,
        "{not} link (anywhere | to anything | to any (website~ | site~))": lambda: Count("links", at_most=0),
        "{not} ({have} | {cite}) (a single | even one) <unit>": not_even_one,
        "{not} (capitalize | capitalise) (anything | any (word~ | letter~))": lambda: Count(
            "capital letters", at_most=0
        ),
        "{not} (start | begin | open) a <part> with <opening> | {not} (end | finish) a <part> with <ending>": (
            lambda part, edge: within(Region("any", part), negated(edge))
        ),
        "({not} be | is not) (empty | blank)": lambda: Count("characters"),
    },
)
grammar.define(
    "assertion",
    {
        "[{must} | also | always] {finite} <action> | [will] (need~ | require~) <objects> [in it]": same,
        "(may | can) [only] <action>": ceiling,
        "can be (parsed | loaded) as <json>": same,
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
grammar.define("qualified", {"(that | which) {not_saying} <predicate> | <participle> | (of | with) <length>": same})
grammar.define("description", {"<predicate> | <verbless>": same})
