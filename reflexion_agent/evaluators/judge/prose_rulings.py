"""Rulings in prose: an opening Yes or No, a "Verdict:" line, or a line for each criterion."""

import re
from collections.abc import Iterator
from itertools import dropwhile

from reflexion_agent.evaluators.judge.replies import Echoes
from reflexion_agent.evaluators.judge.wording import NO, YES, Labels, Ruling, as_bool, hedges, plainly_affirms

# The word must end a clause: "No problems found" is not a no.
_RULING = re.compile(
    rf"""["'“\[(]?(?P<word>{YES}|{NO})["'”\])]?"""
    r"(?: *+(?:$|[.,;:!|—–]++|-++(?!\w)|(?=\())| (?=(?:because|since|but|it|the|this)\b))(?P<tail>.*)",
    re.IGNORECASE,
)
_NUMBERED = re.compile(r"(?:(?:criterion|item) #?)?\[?(\d{1,4})(?: *+[.):|\]—–-]++ *+| ++|$)", re.IGNORECASE)
_LABEL = re.compile(
    r"(?:(?P<whole>overall|final)(?: (?:verdict|result|decision|answer))?|verdict|result|decision|passed) *+: *+",
    re.IGNORECASE,
)
_FENCE = re.compile(r"```(?:\w+$)?", re.MULTILINE)
_STRESSED_WORD = re.compile(rf"([*_`]{{1,3}})((?:{YES}|{NO})[.,!]?)\1", re.IGNORECASE)
_AGREEING_MARK = re.compile(rf"[✅✓✔]\ufe0f? ?(?=(?:{YES})\b)|[❌✗✘] ?(?=(?:{NO})\b)", re.IGNORECASE)
_STRESSED_LINE = re.compile(r"\A([*_`])(.*)\1\Z")


def rulings_in_prose(prose: str, labels: Labels, echoes: Echoes) -> Iterator[Ruling]:
    lines = plain_lines(prose)
    if lines:
        yield from _opening_ruling(lines, labels, echoes)
        yield from _labelled_rulings(lines, labels, echoes)
    if len(lines) > 1 and as_bool(lines[-1]) is False:
        yield Ruling(False, " ".join(lines[:-1]))


def one_line_rejection(reply: str) -> Ruling | None:
    lines = plain_lines(reply)
    opening = _RULING.match(lines[0]) if len(lines) == 1 else None
    if opening and as_bool(opening["word"]) is False and (reason := opening["tail"].strip())[:1].isalpha():
        return Ruling(False, reason)
    return None


def plain_lines(prose: str) -> list[str]:
    """The lines that say something, less Markdown's fences, bullets and emphasis."""
    unstressed = _STRESSED_WORD.sub(r"\2", _FENCE.sub("", prose)).replace("**", "")
    lines = _AGREEING_MARK.sub("", unstressed).splitlines()
    stripped = (_STRESSED_LINE.sub(r"\2", line.strip()).lstrip(" \t#|•*-") for line in lines)
    return [line for line in stripped if line]


def _opening_ruling(lines: list[str], labels: Labels, echoes: Echoes) -> Iterator[Ruling]:
    opening = _RULING.match(lines[0])
    if not opening or _LABEL.match(lines[0]):
        return
    tail = " ".join([opening["tail"], *lines[1:]]).strip()
    if not as_bool(opening["word"]):
        yield Ruling(False, tail)
    # A lone word is never taken for an echo: "Yes" may well be both the answer and the verdict.
    elif not tail or " ".join(lines) not in echoes:
        yield Ruling(True if plainly_affirms(tail, labels.items) else None, tail)


def _labelled_rulings(lines: list[str], labels: Labels, echoes: Echoes) -> Iterator[Ruling]:
    heading = None
    for index, line in enumerate(lines):
        named, rest = _criterion_named(line, labels)
        heading = heading if named is None else named
        label = _LABEL.match(rest)
        ruling = _RULING.match(rest, label.end() if label else 0)
        if not ruling or (named is None and not label) or line in echoes:
            continue
        number = None if label and label["whole"] else heading
        reason = ruling["tail"].strip(" |") or _reason_under(lines, index)
        passed = as_bool(ruling["word"])
        yield Ruling(None if passed and hedges(reason) else passed, reason, number=number)
        heading = None


def after_first_verdict(prose: str, labels: Labels) -> str:
    """What the judge went on to say, less the criteria that it repeats."""
    said = [_criterion_named(line, labels)[1] for line in plain_lines(prose)]
    return "\n".join(dropwhile(lambda line: not (_LABEL.match(line) or _RULING.match(line)), said))


def _criterion_named(line: str, labels: Labels) -> tuple[int | None, str]:
    """The number of the criterion with which the line opens, if any, and the rest of the line."""
    numbered = _NUMBERED.match(line)
    if not numbered:
        name, colon, rest = line.partition(":")
        number = labels.number_of(name) if colon else None
        return (None, line) if number is None else (number, rest.strip())
    number, rest = int(numbered[1]), line[numbered.end() :]
    # Judges often repeat the criterion, which may itself begin with "No".
    text = "".join(labels.items[number - 1 : number]).rstrip(".")
    repeated = rest[: len(text)].casefold() == text.casefold()
    return number, rest[len(text) :].lstrip(" .:|—–-") if repeated else rest


def _reason_under(lines: list[str], index: int) -> str:
    name, _, text = "".join(lines[index + 1 : index + 2]).partition(":")
    return text.strip() if name.casefold() in ("reason", "explanation", "feedback") else ""
