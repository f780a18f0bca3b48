"""What every rule shares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text, is_media
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules.document import Passage, document_of
from reflexion_agent.evaluators.rules.prose import folded

MAX_FINDINGS = 10
_FINDINGS_IN_A_REASON = 3


class NeedsAReader(Exception):
    """In this answer, code cannot tell what the rule is about. The message says why."""


class Rule(ABC):
    """A requirement that code can decide. It is an evaluator, and `str()` gives it in plain English."""

    @abstractmethod
    def stated(self, subject: str) -> str:
        """The rule as a clause about the subject, such as "the answer must have at most 5 words"."""

    @abstractmethod
    def findings(self, passage: Passage) -> list[Finding]:
        """What is wrong with the passage: nothing if it keeps the rule."""

    def observed(self, passage: Passage) -> str:
        """What was seen in a passage that keeps the rule."""
        return "as required"

    @property
    def requirement(self) -> str:
        return _sentence(self.stated("the answer"))

    def __str__(self) -> str:
        return self.requirement

    def evaluate(self, answer: Any, context: Context | None = None) -> Verdict:
        if answer is None or not as_text(answer).strip():  # Saying nothing would keep every "at most" and "no".
            finding = Finding("the answer", "an answer", "none", "Pass the answer itself to final_answer.")
            return self._verdict(False, "there is no answer", (finding,))
        if is_media(answer):
            return self._verdict(None, f"the answer is {as_text(answer).strip('()')}, and this rule measures text")
        if len(as_text(answer)) > MAX_ANSWER_CHARS:
            return self._verdict(None, f"the answer is longer than the limit of {MAX_ANSWER_CHARS:,} characters")
        document = document_of(answer)
        try:
            findings = self.findings(document)
        except NeedsAReader as doubt:
            return self._verdict(None, str(doubt))
        if not findings:
            return self._verdict(True, self.observed(document))
        named = findings[:_FINDINGS_IN_A_REASON]
        faults = [f"{each.where}: expected {each.expected}, found {each.found}" for each in named]
        if others := len(findings) - len(named):
            faults.append(f"and {others:,} more")
        return self._verdict(False, "; ".join(faults), tuple(findings[:MAX_FINDINGS]))

    def _verdict(self, passed: bool | None, reason: str, findings: tuple[Finding, ...] = ()) -> Verdict:
        return Verdict(passed, _sentence(reason), findings=findings, criterion=self.requirement, decider="code")


@dataclass(frozen=True, init=False)
class AllOf(Rule):
    """Every one of several rules."""

    rules: tuple[Rule, ...]

    def __init__(self, *rules: Rule) -> None:
        if not rules:
            raise ValueError("AllOf needs at least one rule.")
        object.__setattr__(self, "rules", tuple(map(checked_rule, rules)))

    def __repr__(self) -> str:
        return f"AllOf({', '.join(map(repr, self.rules))})"

    def stated(self, subject: str) -> str:
        clauses = [rule.stated(subject) for rule in self.rules]
        shared = f"{subject} must "
        others = (
            clause.removeprefix(f"{subject} ") if before.startswith(shared) and clause.startswith(shared) else clause
            for before, clause in pairwise(clauses)
        )
        return ", and ".join([clauses[0], *others])

    def findings(self, passage: Passage) -> list[Finding]:
        return [finding for rule in self.rules for finding in rule.findings(passage)]

    def observed(self, passage: Passage) -> str:
        return "; ".join(dict.fromkeys(rule.observed(passage) for rule in self.rules))


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def excerpt(text: str, from_end: bool = False, limit: int = 40) -> str:
    """The start or the end of the text, in quotes, on one line."""
    text = " ".join(text.rsplit(maxsplit=limit)[-limit:] if from_end else text.split(maxsplit=limit)[:limit])
    if len(text) > limit:
        text = f"...{text[-limit:]}" if from_end else f"{text[:limit]}..."
    return f'"{text}"' if text else "nothing"


def checked_rule(rule: object) -> Rule:
    if not isinstance(rule, Rule):
        raise TypeError(f"Expected a rule, such as Count('words', at_most=40), not {rule!r}.")
    return rule


def checked_text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"A rule's text must be a string, not {text!r}.")
    if not folded(text):
        raise ValueError("A rule's text is empty: give the words to look for.")
    return text
