"""HotpotQA (Yang et al. 2018): two-hop questions, with a search tool over each one's paragraphs."""

import math
import re
import string
from collections import Counter
from dataclasses import dataclass
from typing import Any

from smolagents import Tool

from reflexion_agent.core.text import as_text
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.functions import Check
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.experiments.suites.data import render
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.readers import Record, Records, refuse_repeated_ids
from reflexion_agent.tools import read_only

MAX_ANSWER_WORDS = 15
RESULTS = 2

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)

Paragraphs = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Question(Task):
    paragraphs: Paragraphs
    """Titles and their texts."""

    @property
    def max_steps(self) -> int:
        return 6

    def tools(self) -> list[Tool]:
        return [read_only(Search(self.paragraphs))]

    def evaluators(self, *, self_tests: int = 0) -> list[Evaluator]:
        requirement = render("published.short_answer", words=MAX_ANSWER_WORDS)
        return [Check(_short_and_found, name="A short answer from the search results", requirement=requirement)]

    def grade(self, answer: Any) -> bool:
        """The set's own exact match."""
        return answer is not None and _normalised(as_text(answer)) == _normalised(self.expected)


class Search(Tool):
    name = "search"
    output_type = "string"

    def __init__(self, paragraphs: Paragraphs) -> None:
        self.description = render("published.search")
        self.inputs = {"query": {"type": "string", "description": render("published.query")}}
        super().__init__()  # type: ignore[no-untyped-call]
        self._paragraphs = paragraphs
        self._holding = Counter(word for paragraph in paragraphs for word in _words(" ".join(paragraph)))

    def forward(self, query: str) -> str:
        words = _words(str(query))
        scored = [(self._score(words, title, text), f"{title}: {text}") for title, text in self._paragraphs]
        best = sorted(scored, key=lambda each: -each[0])[:RESULTS]
        return "\n\n".join(paragraph for score, paragraph in best if score) or render("published.no_results")

    def _score(self, query: set[str], title: str, text: str) -> float:
        """Rare words count for more, and the whole is doubled for a query that is the title."""
        heading = _words(title)
        shared = query & (heading | _words(text))
        weight = math.fsum(math.log(1 + len(self._paragraphs) / self._holding[word]) for word in shared)
        return weight * (1 + len(query & heading) / max(len(query | heading), 1))


def read(records: Records) -> TaskSet:
    tasks = tuple(map(_question, records))
    refuse_repeated_ids((task.id, record) for task, record in zip(tasks, records, strict=True))
    return TaskSet("hotpotqa", tasks, tuple(records.notes))


def _question(record: Record) -> Question:
    identifier = record.text("id" if "id" in record else "_id").strip()
    text = render("published.question", question=record.text("question").strip())
    return Question(identifier, text, expected=record.text("answer").strip(), paragraphs=_paragraphs(record))


def _paragraphs(record: Record) -> Paragraphs:
    context: Any = record.get("context")
    try:
        # The Hugging Face copy has a list of titles beside a list of texts.
        pairs = zip(context["title"], context["sentences"], strict=True) if isinstance(context, dict) else context
        return tuple((title.strip(), "".join(sentences).strip()) for title, sentences in pairs)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise record.error("'context' must be a list of [title, [sentence, ...]], as HotpotQA publishes it.") from None


def _short_and_found(answer: Any, context: Context) -> Verdict:
    phrase = _normalised(as_text(answer))
    if not context.observations:
        finding = Finding("the work", "a search", "none", "Call search, and read what it returns.")
    elif not 0 < (length := len(phrase.split())) <= MAX_ANSWER_WORDS:
        finding = Finding("answer", f"1 to {MAX_ANSWER_WORDS} words", str(length), "Give the name or fact alone.")
    elif phrase not in ("yes", "no") and not any(phrase in _normalised(seen) for seen in context.observations):
        repair = "Copy the name or fact alone from a result, or search for something else."
        finding = Finding("answer", "yes, no or a phrase from the results", repr(as_text(answer)), repair)
    else:
        return Verdict(True, "It is short, and the results hold it.")
    return Verdict(False, f"Expected {finding.expected}, found {finding.found}.", findings=(finding,))


def _normalised(text: str) -> str:
    return " ".join(re.sub(r"\b(?:a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split())


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
