"""Subjects with what is said of them, and whole criteria."""

from reflexion_agent.evaluators.rules.counts import Count, Mentions
from reflexion_agent.evaluators.rules.formats import LetterCase
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    WHOLE,
    Bounds,
    Draft,
    Joint,
    Region,
    Scoped,
    accompanied,
    at_most,
    bounded,
    ceiling,
    followed_by,
    is_ceiling,
    leaves,
    negated,
    parts_of,
    placed,
    require,
    same,
    so_often,
    some,
    unit_of,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import LAYOUT, as_a_whole
from reflexion_agent.evaluators.rules.grammar.phrases import Listing, each_of, heading
from reflexion_agent.evaluators.rules.positions import ClosesWith, EndsWith, OpensWith, Reads, StartsWith, Titled


def _worded(scope: Region, text: str) -> Draft:
    require(scope.kind == "nth")
    if scope.part == "word" and len(text.split()) > 1:
        require(scope.position in (1, -1))
        return within(scope.inside, StartsWith(text) if scope.position == 1 else EndsWith(text))
    return within(scope, Titled(text) if scope.part in ("heading", "section") else Reads(text))


def _one_word(scope: Region, word: str) -> Draft:
    require(scope.part in ("word", "heading"))
    return _worded(scope, word)


def _in_each_section(titles: Listing, draft: Draft) -> Draft:
    require(not titles.is_choice)
    return each_of(lambda title: within(Region("section", title), draft), titles)


def _heading_unit(unit: Draft) -> str:
    require(unit_of(unit).endswith("headings"))
    return unit_of(unit)


def _occurs(things: Draft, bounds: Bounds | None, scope: Region | None) -> Draft:
    # "Links must be in the last section" says where they go, not that there are any.
    require(bounds or scope in (None, WHOLE) or not any(isinstance(thing, Count) for thing in parts_of(things)))
    return within(scope, so_often(things, bounds))


def _may_occur(things: Draft, bounds: Bounds, scope: Region | None) -> Draft:
    return ceiling(_occurs(things, bounds, scope))


def _never_occurs(things: Draft, bounds: Bounds | None, scope: Region | None) -> Draft:
    return negated(within(scope, so_often(things, bounds)))


def _none_does(part: str, scope: Region | None, draft: Draft) -> Draft:
    require(not isinstance(draft, Joint))  # 'No bullet has "a" and "b"' allows either alone.
    return within(scope, Scoped(Region("any", part), negated(draft)))


def _unformatted(draft: Draft) -> Draft:
    """In "plain text, no Markdown" the second half explains the first. In "plain text, no commas" it does not."""
    require(all(unit_of(leaf).endswith(LAYOUT) and is_ceiling(leaf) for leaf in leaves(draft)))
    return draft


grammar = Grammar(
    terminals={
        "each": ahead(lambda token: token.key in ("each", "every")),
        "no_next": ahead(lambda token: token.key == "no"),
        "unquoted": ahead(lambda token: token.kind != "quote"),
    }
)
grammar.words(
    "used",
    "used | included | contained | mentioned | present | found | given | provided | cited | named",
)
grammar.words(
    "appear",
    "appear~ | occur~ | show~ up | (come~ | turn~ | pop~ | crop~) up | make~ a appearance | feature~ | {be} {used}"
    " | be",
)
grammar.words("allowed", "allowed | permitted | welcome | acceptable | accepted | tolerated")
grammar.words(
    "banned",
    "forbidden | banned | prohibited | disallowed | off limits | avoided | absent | omitted | left out"
    " | off the table | a no [go | no] | unwelcome | unacceptable | excluded | to be avoided",
)
grammar.words("prose", "plain text | text only | [plain | flowing | continuous] (prose | paragraphs)")
grammar.words("all", "both | each [of] | all [of]")
grammar.words("none", "no [single] | none of the | not (one | a single)")
grammar.define("spot", {"<place> | <anywhere> | from <whole>": same})

# The subject is the answer, or a part of it.
grammar.define(
    "sentence",
    {
        "<scope> <predicate> | <plurals> [[{must}] (each | all)] <predicate> [each | apiece]": within,
        "[the] <several_titles> sections [{must}] (each | both | all) <predicate>"
        " | both the <several_titles> sections <predicate>": _in_each_section,
        "{none} <part> [<of_scope>] [may | can | {must}] [ever] <actions>": _none_does,
        "<quantity> [of the] <part> <assertion>": some,
        "<scope> [{must}] ({be} | read~) [exactly] [the (word | phrase | sentence | text)] <quote>": _worded,
        "<scope> {is} <bare_title>": _one_word,
        "the <ordinal> section {is} <usual_title>": lambda position, title: _worded(
            Region("nth", "section", position), title
        ),
        "[the word] <quote> {is} <one_part>": lambda text, scope: _worded(scope, text),
        "the (first | opening) line {is} a <unit>": lambda unit: OpensWith(_heading_unit(unit)),
        "the (first | opening) character {is} <quote>": StartsWith,
        "the (last | final) character {is} <quote>": EndsWith,
        "the (first | opening) (character | letter) {is} {unquoted} <opening>": same,
        "the (last | final) character {is} {unquoted} <ending>": same,
        "<scope> {is_not} <quote>": lambda scope, text: negated(_worded(scope, text)),
        "{whole} [{must}] ({be} | read~) exactly <quote>": lambda text: Reads(text, match_case=True),
        "(all | every | each) [of] [the] (letter~ | word~ | text | character~) [in {whole}] [{is}] [written] [in]"
        " <case> [letters]": same,
        "(the | your | a) title {is} [{written}] {in_angle_brackets}": lambda: Count("<<titles>>"),
        "(all | every | each) [of] [the] letter~ {is} (capitalized | capitalised | a capital [letter])": lambda: (
            LetterCase("upper")
        ),
        "only <case> [letters] {is} ({allowed} | used)": same,
        "there {is} <objects> | you <predicate> | <json_clause>": same,
        "there {is_not} <objects> [{at_all}]": negated,
        "there (may | can) [only] be <objects> | you (get | are allowed) <counted>": ceiling,
        "(use | have | let) <quote> (as | be) <one_part> | make <quote> <one_part>": lambda text, scope: _worded(
            scope, text
        ),
        "(make | let) <one_part> [be | read] <quote>": _worded,
        "the first thing [in {whole}] {is} <opening> | the last thing [in {whole}] {is} <ending>": same,
        "the (first | opening) <simple_number> words {is} <quote>": lambda _, text: StartsWith(text),
        "the (last | final | closing) <simple_number> words {is} <quote>": lambda _, text: EndsWith(text),
        "<title> {is} (one of the {section} | a {heading})": heading,
        "<limit> word~ {is} [written] [in] {capitals}": lambda bounds: bounded(Count("words in capitals"), bounds),
        "<limit> word~ (may | can) be [written] [in] {capitals}": lambda bounds: ceiling(
            bounded(Count("words in capitals"), bounds)
        ),
        "nothing {is} (capitalized | capitalised)": lambda: Count("capital letters", at_most=0),
    },
)

# The subject is what the answer holds.
grammar.define(
    "sentence",
    {
        "[{all}] <things> [{must}] [{all}] {appear} [in there] [<frequency>] [each] [somewhere] [<place>]"
        " [somewhere]": _occurs,
        "<opening> [{must}] (open~ | start~ | begin~) {whole} | <ending> [{must}] (end~ | close~) {whole}": same,
        "<phrase> {is} part of {whole}": same,
        "<things> {is} repeated <frequency>": so_often,
        "<things> {is_not} repeated <frequency>": lambda things, bounds: negated(so_often(things, bounds)),
        "<phrase> {is} a {needed} {text}": same,
        "<things> {not} {appear} [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> (is | are) (not | never) ({used} | {allowed}) [<frequency>] [{at_all}] [<spot>]": _never_occurs,
        "<things> ({is} [both | all] {banned} | [{must}] {appear} nowhere) [<frequency>] [<spot>]": _never_occurs,
        "none of these {text} (may | can | {must}) {appear} <mentions>": negated,
        "<things> (may | can) [only] {appear} <frequency> [<place>]": _may_occur,
        "<counted> [{must}] {appear} [anywhere] [<place>]"
        " | (<counted> | <things>) ([{be}] (required | needed | mandatory) | is a must | {must} exist)"
        " [<place>]": placed,
        "<counted> ([{be}] {allowed} | (may | can | {must}) {appear}) [anywhere] [<spot>]": (
            lambda draft, scope: within(scope, ceiling(draft))
        ),
        "only <number> <unit> ([{be}] {allowed} | (may | can) {appear})": at_most,
    },
)

grammar.define("mentions", {"<words>": lambda texts: each_of(Mentions, texts)})
grammar.define(
    "fragment",
    {
        "<predicate>": same,
        "<complement> | <later_objects> | [a] <length> {answer} [only] | <sized_answer>": as_a_whole,
        "<complement> {and} (<predicate> | <complement>)": followed_by,
        "<complement> ([,] with | , {no_next}) <later_objects>": accompanied,
        "<one_part> [= | -] <quote>": _worded,
        "no <ending> at the [very] end | no <opening> at the [very] (start | beginning)": negated,
        "no (<ending> at the (end | ends) of | trailing <ending> (on | in | after)) <plurals>": (
            lambda ending, scope: within(scope, negated(ending))
        ),
        "not (one | a single) <part> <length>": lambda part, length: _none_does(part, None, length),
        "no (trailing | final | closing) (period | full stop)": lambda: ClosesWith("full stops", forbidden=True),
        "[{have}] a <unit> at the [very] top": lambda unit: OpensWith(_heading_unit(unit)),
        "nothing in bold": lambda: Count("bold spans", at_most=0),
        "(everything | all) (<form> | (in | on) <length>) | [the] {entire} {answer} <form>": same,
        "<one_part> [-] <verbless> | <plurals> {unquoted} <verbless> [each]": within,
        "{without} <things>": negated,
        "[[write] in | use] {prose} [only] [, | ; | - | . | with] {no_next} <counted>"
        " | {no_next} <counted> [, | ; | - | .] ((just | only) {prose} | {prose} only)": _unformatted,
        "[[write] in | use] {prose} [,] (not | rather than | instead of) <things>": (
            lambda things: _unformatted(negated(things))
        ),
        "<list> | <json> [output] [{is}] required": same,
    },
)
