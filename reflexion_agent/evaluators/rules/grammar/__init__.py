"""Reading a rule from plain English: all of it, in exactly one way, or not at all."""

import re
from contextlib import suppress
from functools import lru_cache, reduce
from operator import or_

from reflexion_agent.evaluators.rules.base import Rule
from reflexion_agent.evaluators.rules.grammar import (
    choices,
    clauses,
    commands,
    data,
    entries,
    forms,
    frames,
    links,
    lists,
    nouns,
    objects,
    order,
    outline,
    parts,
    phrases,
    quantities,
    repeats,
    verbs,
)
from reflexion_agent.evaluators.rules.grammar.engine import Unclear
from reflexion_agent.evaluators.rules.grammar.meanings import exemplified, settled
from reflexion_agent.evaluators.rules.grammar.rewordings import as_statements, rewordings, without_examples
from reflexion_agent.evaluators.rules.grammar.tokens import (
    Token,
    significant,
    tokens_of,
    with_wording_quoted,
)
from reflexion_agent.evaluators.rules.labels import WithPlainSections

MAX_RULE_TOKENS = 60

_SYNTAX = (quantities, nouns, phrases, parts, objects, forms, verbs, commands, clauses, entries, frames)
_TOPICS = (choices, data, links, lists, order, outline, repeats)
GRAMMAR = reduce(or_, (each.grammar for each in (*_SYNTAX, *_TOPICS)))

_FEW = r"(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten|single)"
_THING = (
    r"(?:list|bullet|point|item|step|table|block|fence|blockquote|link|hyperlink|url|address|heading|number|figure"
    r"|percentage|amount|date|digit|hashtag|emoji|question)(?:e?s)?\b"
)
# Wordings that the grammar could parse, but whose meaning depends on more than it sees.
_DOUBTS = (
    # What is "it"?
    r"\b(?:heading|header|title|section|paragraph|sentence|line|bullet|item|list|block|table|link|summary)\b"
    r"(?>.*?(?:\b(?:and|but|plus|then|with|without|that|which|\w+ing)\b|[.;,:(-])).*\bit\b",
    # How far does the lead-in reach?
    r"[:(].*[.;] [^)]",
    # Does "two to three hundred" start at 2 or at 200?
    r"(?<!hundred and )\b(?:one|two|three|four|five|six|seven|eight) (?:and|to|or|-) \w+ (?:hundred|thousand)\b",
    r"\b\d (?:and|to|or|-) \d+k\b",
    # How many are "the first sentences"?
    r"\b(?:first|last|final|opening|closing) (?:sentences|lines|paragraphs|sections|bullets|items|headings)\b",
    # Are "numbers over 100" large, or many?
    r"\b(?:number|figure|percentage|digit)s? (?:: )?(?:over|under|above|below|between|from|(?:up )?to|\w+ than|[<>]=?)"
    r" (?:\d|ten|zero)",
    # Are "links 1-3" the first three?
    r"\w (?:link|heading|bullet|item|table)s \d+ (?:to|-) \d",
    # Are the words in the sections, or their titles?
    r'\bsections (?:\w+ )?include (?:: )?"',
    # Three times each, or between them?
    r'" (?:, )?(?:and )?".*\btimes? (?:in )?(?:total|all|overall|altogether)\b',
    # Must "color" appear, or only be preferred to "colour"?
    r'\b(?:use|say|write|using)s? (?:the \w+ )?" (?:[,(] )?(?:and )?not (?:the \w+ )?"',
    r'\b(?:use|write|using)s? (?:the \w+ )?" (?:[,(] )?(?:and |but )?never (?:the \w+ )?"',
    # Must there be one such date or link, or must all be so?
    r"(?<!not )(?<!never )\b(?:use|write|give|show|present|state|report|list|quote)s? "
    r"(?:(?:dates|amounts|prices|figures|links) (?:in|formatted|from \S+\.\w)|(?:https|markdown|yyyy mm dd)[ :/]+"
    r"(?:links|urls|dates))(?!.*\b(?:only|no|not|never|instead|rather)\b)",
    # Is it 80 lines, or 80 characters a line?
    r"\b(?:(?:sentences|lines|paragraphs|bullets) (?:to|at) \d\d+|lines?(?: limit| cap)? : (?:[6-9]\d|1\d\d))"
    r"(?: max)?(?: \.)?$",
    # Are the marks counted, or what they enclose?
    r"\bpair of (?:\w+ )?(?:brackets|parentheses|marks|quotes|asterisks)|\b(?:3|three) backticks",
    # Is "only one table" not two, or nothing but a table?
    rf"(?:(?<!use )(?<!uses )(?<!has )(?<!have )\b(?:only|just) {_FEW}|\b(?:only|just) a) (?:\w+ ){{0,3}}{_THING}"
    r"(?!.*\b(?:allowed|permitted|appears?)\b)",
    rf"\b{_FEW} (?:\w+ )?{_THING} (?:, )?only\b",
    # What exactly is denied?
    r"\bavoid\w* at (?:least|most)\b|\bnot really\b|\b(?:not|never) \w+ at (?:most|least \w+ of)\b",
    r"\b(?:not|never) (?:start|begin|open)\b.*(?<!,) and (?:end|finish|close)\b",
)
_DOUBTFUL = re.compile("|".join(_DOUBTS))


_ASKS_FOR_HEADINGS = re.compile(r"(?i)heading|header|headed|markdown|\bh[1-6]|#")


@lru_cache(maxsize=256)
def read(text: str) -> Rule | None:
    plain_text, examples = without_examples(text)
    written = tokens_of(plain_text.lower() if plain_text.isupper() else with_wording_quoted(plain_text))
    if len(significant(written)) > MAX_RULE_TOKENS:
        return None
    rules = {rule for statement in as_statements(written) for rule in _rules(statement, examples)}
    if len(rules) != 1 or _is_doubtful(written):
        return None
    rule = rules.pop()
    is_about_sections = re.search(r"\b(?:section|heading)", re.sub(r'"[^"]*"', "", rule.requirement))
    return WithPlainSections(rule) if is_about_sections and not _ASKS_FOR_HEADINGS.search(text) else rule


def _is_doubtful(tokens: list[Token]) -> bool:
    return _DOUBTFUL.search(" ".join(token.key or '"' for token in tokens)) is not None


def _rules(statement: list[Token], examples: str) -> set[Rule]:
    """The readings of the first wording that has any."""
    rules: set[Rule] = set()
    for wording in rewordings(statement, lambda tokens: bool(GRAMMAR.readings("whole", tokens))):
        for draft in [] if _is_doubtful(wording) else GRAMMAR.readings("criterion", significant(wording)):
            with suppress(Unclear):
                rules.add(settled(exemplified(draft, examples)))
        if rules:
            break
    return rules
