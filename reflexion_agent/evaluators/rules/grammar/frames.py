"""Whole criteria: clauses joined together, and the courtesies around them, which ask for nothing."""

from reflexion_agent.evaluators.rules.counts import Letter, Mentions
from reflexion_agent.evaluators.rules.grammar.engine import Grammar, ahead
from reflexion_agent.evaluators.rules.grammar.meanings import (
    Draft,
    Region,
    both,
    followed_by,
    is_presence,
    leaves,
    negated,
    require,
    same,
    wholly,
    within,
)
from reflexion_agent.evaluators.rules.grammar.objects import as_a_whole, is_exact


def _merely(draft: Draft) -> Draft:
    """In 'just say "yes"', "just" forbids everything else."""
    require(not any(map(is_presence, leaves(draft))))
    return draft


def _aimed(length: Draft, scope: Region | None) -> Draft:
    """Whoever aims for 10 words may land on 11."""
    require(not is_exact(length))
    return within(scope, length)


def _then_told(statement: Draft, command: Draft) -> Draft:
    """A command after a statement about given words. After "a table must appear", the table may be its subject."""
    require(all(isinstance(leaf, Mentions | Letter) for leaf in leaves(statement)))
    return followed_by(statement, command)


_COMMANDS = ("avoid", "refrain", "do", "use", "include", "mention", "keep", "write", "add", "wrap", "start", "end")

grammar = Grammar(terminals={"command_next": ahead(lambda token: token.key in _COMMANDS)})
grammar.words(
    "label",
    "[success | acceptance] criteria | [hard | strict | one | another] (requirement~ | rule~ | constraint~) | checklist"
    " | size | brevity | markup | style | content | tone | case | casing"
    " | punctuation | capitalization | capitalisation | important | note | nb | reminder"
    " | mandatory | [{whole}] [{must}] (meet~ | satisfy | follow~) [all [of]] {these}"
    " [criteria | requirements | rules | constraints]",
)
grammar.words("form_label", "format | formatting | structure | layout | {answer} (format | type)")
grammar.words(
    "aside",
    "also | additionally | finally | lastly | plus | and | but | oh | ok | okay | hey | so | now | again | btw | fyi"
    " | do me a (favor | favour) and | remember | importantly | above all | in addition | by the way | as always"
    " | this time | heads up | (one more | one last | another) thing | whatever you do | no matter what"
    " | to be clear | at some point | for this one",
)
grammar.words("asides", "{aside} [, | - | !] [{asides}]")
grammar.words(
    "sign_off",
    "(, | . | ! | -) (thanks [a lot] | thank you | thx | cheers | please | (ok | okay) [?]"
    " | no exceptions | no matter what | if you (would | do not mind) | [that is a] hard (limit | cap) | strictly)"
    " | hard limit",
)
grammar.words("vital", "[very] (important | essential | crucial | vital | critical | required | mandatory)")
grammar.words(
    "ensure",
    "[you {must}] (make (sure | certain) | ensure | be (sure | certain) | [double] check | verify | confirm"
    " | see to it) [that] | (remember | note | keep in mind | do not forget | it is {vital} | {i_want}) that",
)
grammar.words(
    "urge",
    "make sure | be (sure | certain | careful) | take care | remember | (do not | never) forget | try | aim"
    " | do your best | it is {vital} | {i_want} you",
)
grammar.words("i_want", "(i | we) [just] (need | want | expect | require | [would] prefer | would (like | love))")
grammar.words(
    "i_refuse", "(i | we) ((do not | never) (want [to see] | allow | accept) | can not have) | you are not allowed"
)
grammar.words("audience", "[the] (reader~ | user~ | student~ | customer~)")
grammar.words("never", "(under no circumstances | on no account | at no point | in no case | nowhere) [,] [{must}]")

grammar.define(
    "request",
    {
        "{urge} to <predicate> | (can | could | would | will) you <predicate> [?]": same,
        "(let us | try and | to) <predicate> | ({i_want} | {audience} {must} (get | receive)) <sized_answer>": same,
        "{urge} not to <actions> [{at_all}] | {never} [you | {whole}] <actions>"
        " | {never} [may] <things> {appear}": negated,
        "({i_want} [to see] | (i am | we are) (looking for | after)) <later_objects> [back]": same,
        "{i_want} <target> to <action>": within,
        "{i_want} <target> [to be] <complement>": lambda scope, draft: within(scope, as_a_whole(draft)),
        "{i_refuse} <objects> [{at_all}] | {i_refuse} (you | {whole}) to <actions>": negated,
        "((aim | shoot) for | target | [{must}] (hit~ | reach~)) <length> [<place>]": _aimed,
        "(just | simply) {finite} <action>"
        " | ((i | we) only (want | need) | all (i | we) (want | need) is) <extent>": _merely,
        "would you mind <action> [?]": same,
        "(you had better not | never [,] ever) <actions> | {not} let <things> {appear} [{at_all}]": negated,
    },
)

grammar.words("stop", "; | .")
grammar.words("then", "[,] and | , but | , | {stop} [also [,]]")
grammar.define("statement", {"<sentence> | <fragment> | <entry> | <request>": same})
grammar.define("clause", {"[{asides}] [{ensure}] <statement>": same, "<place> [,] <statement>": within})
grammar.define("later_clause", {"[{ensure}] <sentence>": same, "{each} <one_part> <verbless>": within})
grammar.define("later_clauses", {"<later_clause> [{then} <later_clauses>]": both})
grammar.define("clauses", {"<clause> [{then} <later_clauses>]": both, "<clause> {stop} <clauses>": followed_by})
grammar.define("command", {"[,] (and | but) {command_next} <predicate>": same})
grammar.define("statement", {"<sentence> <command>": _then_told, "there {is} <objects> <command>": followed_by})
grammar.define(
    "criterion", {"[{label} [-]] <clauses> [{sign_off}]": same, "{form_label} [-] <clauses> [{sign_off}]": wholly}
)
grammar.define("criterion", {"<clauses> (, | . | -) that is (it | all)": _merely})
