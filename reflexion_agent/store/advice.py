"""Keeping a task's data out of its lessons.

A model cannot be trusted to leave data out, and no pattern knows every kind of it. So a word is judged by where it came
from: one that the run met in its own material is that run's data, unless it is one of a few common words.

A word that the reflector brought in may be advice, as "sieve" is, or data reworded, as "diabetes" is for "insulin".
Nothing tells the two apart, so a run that could be about a particular person may bring in only listed, neutral words.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files

from reflexion_agent.core.findings import advice, summarise_findings
from reflexion_agent.core.passages import general_part
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import as_text
from reflexion_agent.store.words import STOP_WORDS, stem, stems

# Not after "Dr." or "e.g.", where the rest would seem to stand by itself.
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\b[A-Za-z]\.)\s+|(?<=[。！？])|\n")
_IDENTIFIER = re.compile(r"(?<!\d)(?!1000?(?!\d))\d{3}|\w@\w|://")
_ADDRESS_OR_ID = re.compile(r"\w@\w|\d{5}")
_ROOT_LETTERS = 5
_NOT_NAMES = {"English", "False", "Markdown", "None", "Python", "True", "Unicode"}


def lesson_from(trial: Trial, run: Progress, kept_task: str) -> str:
    """The sentences of the trial's note that hold no data of the run.

    The words of `kept_task` may be its subject or its data. They stay, and `suits` decides once the next task is known.
    """
    material = "\n".join(_material(trial, run))
    tools = " ".join(word for call in run.tool_calls for word in (call.name, *call.arguments))
    subject = set(filter(str.isalpha, stems(f"{kept_task} {tools}")))
    names = _names(material)
    met, named = _uncommon(material), _uncommon(" ".join(names))
    is_about_someone = bool(named or _ADDRESS_OR_ID.search(material))

    def holds_data(sentence: str) -> bool:
        words = _uncommon(sentence)
        if is_about_someone and words - subject - _stems_in("advice_words.txt"):
            return True
        return bool(_akin(words - subject, met) or _akin(words, named) or names.intersection(_words(sentence)))

    return " ".join(each for each in _sentences(_note_on(trial, run)) if not (_is_specific(each) or holds_data(each)))


def suits(lesson: str, learned_on: str, task: str) -> bool:
    """Whether the lesson tells `task` nothing of the other task. Those of formats 1 and 2 were kept unchecked."""
    return not _is_specific(lesson) and _akin(_uncommon(lesson), _uncommon(learned_on)) <= _uncommon(task)


def _note_on(trial: Trial, run: Progress) -> str:
    note = trial.note.text if trial.note else ""
    if note != summarise_findings(trial):
        return general_part(note)
    criteria = run.started.criteria
    unmet = (each.criterion if each.criterion in criteria else each.reason for each in trial.failures)
    return advice(trial, criteria) or "\n".join(f"Not met: {text}" for text in unmet if text)


def _material(trial: Trial, run: Progress) -> Iterator[str]:
    """All that a note could have drawn on. Later answers are left out: those that follow its advice share its words."""
    yield from (run.started.task, *run.given, *run.started.criteria, *run.feedback)
    yield from (f"{note.findings}\n{note.text}" for note in run.started.notes)
    for call in run.tool_calls:
        yield from (*map(as_text, call.arguments.values()), as_text(call.result), call.error)
    for each in run.trials[: trial.number]:
        attempt = each.attempt
        yield from (as_text(attempt.answer), attempt.rejection, attempt.diff, *attempt.observations)
        for step in attempt.steps:
            yield from (step.code, step.output, step.error)
        for verdict in each.verdicts or ():
            yield from (verdict.criterion, str(verdict.reason))
            for finding in verdict.findings:
                yield from map(str, vars(finding).values())


def _is_specific(text: str) -> bool:
    """Whether it holds a name, a long number or an address, wherever that came from."""
    return bool(_IDENTIFIER.search(text) or _uncommon(" ".join(_names(text))))


def _names(text: str) -> set[str]:
    """Words with a capital that do not begin a sentence."""
    clauses = (clause for sentence in _sentences(text) for clause in sentence.split(":"))
    return {word for clause in clauses for word in _words(clause)[1:] if word[1:] and word.istitle()} - _NOT_NAMES


def _akin(words: set[str], others: set[str]) -> set[str]:
    """The words that begin as one of the others does. A stemmer does not see "pregnant" in "pregnancy"."""
    roots = {other[:_ROOT_LETTERS] for other in others}
    return {word for word in words if word[:_ROOT_LETTERS] in roots}


def _uncommon(text: str) -> set[str]:
    # In JSON, the letter of an escape such as \n would join the word after it.
    return set(stems(text)).union(stems(re.sub(r"\\[nrt]", " ", text)) if "\\" in text else ()) - _stems_in(
        "common_words.txt"
    )


def _sentences(text: str) -> Iterable[str]:
    return filter(None, map(str.strip, _BETWEEN_SENTENCES.split(text)))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", text)


@cache
def _stems_in(name: str) -> frozenset[str]:
    listed = files(__package__).joinpath(name).read_text(encoding="utf-8")
    return frozenset(map(stem, [*re.sub(r"#.*", "", listed).split(), *STOP_WORDS, "0", "1", "2"]))
