"""From a judge's reply to one ruling for each criterion, and from a critic's to one review. Nothing is guessed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.judge.forms import Decidable, Entries, Issue, Scored, validated
from reflexion_agent.evaluators.judge.replies import Echoes, Hedged, Parts, Unreadable, parts_of
from reflexion_agent.evaluators.judge.wording import (
    NO,
    UNSURE,
    YES,
    Review,
    Ruling,
    as_bool,
    denies,
    hedges,
    is_unsure,
    plain_lines,
    plainly_affirms,
    verdict_words,
)

MAX_ISSUES = 10
MAX_ISSUE_CHARS = 500

_NUMBERED = re.compile(r"(?:criterion[ _]#?)?(\d{1,4})(?: *+[.):|—–-]++ *+|$)", re.IGNORECASE)
# The word must end a clause: "No problems found" is not a no.
_RULING = re.compile(
    r"(?P<label>(?:(?:overall |final )?verdict|overall|result|passed) *+: *+)?"
    rf"""["'“]?(?P<word>{YES}|{NO})["'”]?"""
    r"(?: *+(?:$|[.,;:!|—–]++|-++(?!\w)|(?=\())| (?=(?:because|since|but|it|the|this)\b))(?P<tail>.*)",
    re.IGNORECASE,
)
_UNSURE = re.compile(rf"(?:verdict *+: *+)?(?:I(?: am|'m)? )?(?:{UNSURE})\b", re.IGNORECASE)
_PASSED_LABEL = re.compile(r"passed\**+:", re.IGNORECASE)
_SCORE_LINE = re.compile(r"(?:overall |final )?score *+[:=] *+(.*)", re.IGNORECASE)
_FRACTION = re.compile(r"(\d{1,3}(?:\.\d++)?)(?: ?/ ?(1|5|10|100))?\.?")
_DOUBT = "it passes the answer and also casts doubt on it"


def read_rulings(reply: str, items: Sequence[str], answer: str) -> list[Ruling]:
    """The ruling on each item, in order."""
    echoes = Echoes(answer)
    try:
        return _rulings(parts_of(reply, echoes), items, echoes)
    except Unreadable:
        # "No, because ..." is clear whatever its reason quotes, broken JSON included.
        lines = plain_lines(reply)
        said = _RULING.match(lines[0]) if len(lines) == 1 else None
        if said and not as_bool(said["word"]) and (reason := said["tail"].strip())[:1].isalpha():
            return [Ruling(False, reason)] * len(items)
        raise


def read_review(reply: str, answer: str, threshold: float) -> Review:
    """The one review in the reply. A plain Yes scores 1 and a No 0."""
    echoes = Echoes(answer)
    parts = parts_of(reply, echoes)
    if any(isinstance(data, dict) and is_unsure(data.get("score", data.get("verdict", 0))) for data in parts.data):
        raise Hedged("it gives no score")
    reviews = [validated(Scored, data) for data in parts.data] or list(_scores_in_prose(parts.prose, echoes))
    if not reviews:
        (ruling,) = read_rulings(reply, ["The answer is approved."], answer)
        if ruling.passed is None:
            raise Hedged("it gives no score")
        if ruling.passed and re.search(r"score|\d", reply, re.IGNORECASE):
            raise Unreadable("its score is not where it was asked for")
        return Review(float(ruling.passed is True), ruling.reason)
    if len({each.score for each in [*reviews, *_scores_in_prose(parts.prose, echoes)]}) > 1:
        raise Unreadable("it gives more than one score")
    review = reviews[0]
    says_no = review.passed is False or False in [*map(as_bool, review.others.values()), *verdict_words(parts.prose)]
    if review.score >= threshold and says_no:
        raise Hedged(_DOUBT)
    return Review(review.score, review.feedback, tuple(map(_finding, review.issues[:MAX_ISSUES])))


def read_decidable(reply: str) -> list[int]:
    """The numbers of the criteria that the judge can decide without what it is not shown."""
    match parts_of(reply, Echoes("")).data:
        case [data]:
            return validated(Decidable, data).decidable
    raise Unreadable("it is not one JSON object")


def _rulings(parts: Parts, items: Sequence[str], echoes: Echoes) -> list[Ruling]:
    in_json = [ruling for data in parts.data for ruling in _in_json(data, items)]
    in_prose = list(_in_prose(parts.prose, items, echoes))
    rulings = _one_for_each(in_json or in_prose, len(items))
    for other in in_json + in_prose:
        covered = rulings if other.number is None else rulings[other.number - 1 : other.number]
        if other.passed is not None and other.passed != all(ruling.passed for ruling in covered):
            raise Unreadable("its verdicts contradict each other")
    if all(ruling.passed is not False for ruling in rulings):
        has_doubt = any(other.passed is None and other not in rulings for other in in_json + in_prose)
        if has_doubt or denies(parts.prose) or hedges(parts.afterthought):
            raise Hedged(_DOUBT)
        if rulings[0].number is None:
            _check_blanket_pass("\n".join([parts.prose, *(f"{each.reason} {each.repair}" for each in in_json)]), items)
    return rulings


def _check_blanket_pass(said: str, items: Sequence[str]) -> None:
    """A pass that names no criterion must be said once. To cover several, it must give no reason that may fit one."""
    is_one_of_several = len(verdict_words(_PASSED_LABEL.sub("", said))) > 1 or any(
        map(_NUMBERED.match, plain_lines(said))
    )
    if is_one_of_several or (len(items) > 1 and not plainly_affirms(said, items)):
        raise Unreadable("its one verdict may not cover every criterion")


def _one_for_each(rulings: list[Ruling], count: int) -> list[Ruling]:
    numbered = sorted((each for each in rulings if each.number is not None), key=lambda each: each.number or 0)
    if not rulings:
        raise Unreadable("it holds no verdict of the judge's own")
    if not numbered and any(ruling.passed is None for ruling in rulings):
        raise Hedged("a verdict in it is neither a plain yes nor a plain no")
    if numbered and (numbers := [ruling.number for ruling in numbered]) != list(range(1, count + 1)):
        missing = [number for number in range(1, count + 1) if number not in numbers]
        raise Unreadable(f"it has no verdict for criterion {missing[0]}" if missing else "it has too many verdicts")
    if not numbered and len(rulings) > 1 and any(ruling.passed for ruling in rulings):
        raise Unreadable("it gives several verdicts without saying which criterion each is for")
    return numbered or rulings[:1] * count


def _in_json(data: Any, items: Sequence[str]) -> Iterator[Ruling]:
    form = validated(Entries, data)
    for entry in form.verdicts:
        number = None if entry.criterion is None else _number_of(str(entry.criterion), items)
        is_doubtful = entry.passed and number is None and denies(entry.reason)
        ruling = Ruling(None if is_doubtful else entry.passed, entry.reason, entry.repair, number)
        is_its_own = number is not None or len(items) == 1
        yield replace(ruling, marks=tuple(entry.parts), doubts_the_count=bool(entry.doubt)) if is_its_own else ruling
    if form.passed is not None:
        yield Ruling(form.passed)
    others = [name for each in (form, *form.verdicts) for name in each.others]
    if others and all(entry.passed is not False for entry in form.verdicts):
        raise Unreadable(f"its pass comes with a field that was not asked for, {cut(others[0], 40)!r}")
    if denies(form.summary):
        yield Ruling(None)


def _number_of(label: str, items: Sequence[str]) -> int:
    """Of the criterion that the label names, by its number, its whole text or both."""
    for number, item in enumerate(items, 1):
        if label.strip(" .").casefold() == item.strip(" .").casefold():
            return number
    match _without_name(label, items):
        case int(number), "":
            return number
    raise Unreadable("it rules on a criterion that was not asked about")


def _without_name(line: str, items: Sequence[str]) -> tuple[int | None, str]:
    """The number with which the line opens, if any, and what follows that and the criterion's own text."""
    if not (numbered := _NUMBERED.match(line)):
        return None, line
    number, rest = int(numbered[1]), line[numbered.end() :]
    text = "".join(items[number - 1 : number]).rstrip(".")
    is_repeated = rest[: len(text)].casefold() == text.casefold()
    return number, rest[len(text) :].lstrip(" .:|—–-") if is_repeated else rest


def _in_prose(prose: str, items: Sequence[str], echoes: Echoes) -> Iterator[Ruling]:
    """An opening Yes or No, a "Verdict:" line, or a numbered line for each criterion."""
    lines = plain_lines(prose)
    has_ruled = False
    for index, line in enumerate(lines):
        number, rest = _without_name(line, items)
        said = _RULING.match(rest)
        if said and (number is not None or said["label"]) and line not in echoes:
            has_ruled, passed, reason = True, as_bool(said["word"]), said["tail"].strip(" |")
            yield Ruling(None if passed and hedges(reason) else passed, reason, number=number)
        elif said and index == 0 and number is None and not said["label"]:
            reason = " ".join([said["tail"], *lines[1:]]).strip()
            if not as_bool(said["word"]):
                yield Ruling(False, reason)
            # A lone word is never taken for an echo: "Yes" may well be both the answer and the verdict.
            elif not reason or prose not in echoes:
                yield Ruling(True if plainly_affirms(reason, items) else None, reason)
        elif _UNSURE.match(rest) and (number is not None or index == 0) and line not in echoes:
            yield Ruling(None, rest, number=number)
        elif (has_ruled and hedges(line)) or (number is not None and not rest):
            yield Ruling(None)


def _scores_in_prose(prose: str, echoes: Echoes) -> Iterator[Scored]:
    lines = plain_lines(prose)
    feedback = " ".join(line for line in lines if not _SCORE_LINE.fullmatch(line))
    for line in map(_SCORE_LINE.fullmatch, lines):
        if line and line[0] not in echoes:
            fraction = _FRACTION.fullmatch(line[1])
            score = float(fraction[1]) / int(fraction[2] or 1) if fraction else line[1]
            yield validated(Scored, {"score": score, "feedback": feedback})


def _finding(issue: Issue) -> Finding:
    where, expected, found, repair = (cut(text, MAX_ISSUE_CHARS) for text in issue.model_dump().values())
    expected = expected.rstrip(".") or "nothing to fault"
    return Finding(where or "The answer", expected, found.rstrip("."), repair or "Put this right.")
