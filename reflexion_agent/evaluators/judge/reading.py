"""From a judge's reply to exactly one ruling for each criterion, or to nothing."""

import re
from collections import Counter
from collections.abc import Sequence

from reflexion_agent.evaluators.judge.json_rulings import rulings_in_json
from reflexion_agent.evaluators.judge.prose_rulings import after_first_verdict, one_line_rejection, rulings_in_prose
from reflexion_agent.evaluators.judge.replies import Echoes, Unreadable, pieces_of
from reflexion_agent.evaluators.judge.wording import YES, Labels, Ruling, denies, hedges, plainly_affirms, verdict_words

_VERDICT_LABEL = re.compile(rf"""\b(?:{YES})["'*]*+:""", re.IGNORECASE)
"""Such as "Passed:", which is no verdict by itself."""


def read_rulings(reply: str, items: Sequence[str], answer: str) -> list[Ruling]:
    """The ruling on each item, in order. Raises `Unreadable` rather than guess."""
    try:
        return _read(reply, items, answer)
    except Unreadable:
        # "No, because ..." is clear whatever its reason quotes, broken JSON included.
        if rejection := one_line_rejection(reply):
            return [rejection] * len(items)
        raise


def _read(reply: str, items: Sequence[str], answer: str) -> list[Ruling]:
    echoes, labels = Echoes(answer), Labels(items)
    in_json: list[Ruling] = []
    before: list[str] = []
    after: list[str] = []
    pieces = list(pieces_of(reply))
    for piece in pieces:
        found = list(rulings_in_json(piece.data, labels))
        said = after if in_json else before
        if found and piece.text in echoes:
            said.append("(a verdict quoted from the answer)")
        elif found and not piece.in_a_sentence:
            in_json += found
        else:
            said.append(piece.text)
    prose = "".join(before + after)
    in_prose = list(rulings_in_prose(prose, labels, echoes))

    rulings = _one_for_each(in_json or in_prose, len(items))
    for other in in_json + in_prose:
        _check_agreement(other, rulings)
    if all(ruling.passed for ruling in rulings):
        afterthought = "".join(after) if in_json else after_first_verdict(prose, labels)
        unsure = any(other.passed is None for other in in_json + in_prose)
        if unsure or denies(prose) or hedges(afterthought):
            raise Unreadable("it passes the answer and also casts doubt on it")
        if rulings[0].number is None:
            _check_blanket_pass("".join(piece.text for piece in pieces), items)
    return rulings


def _one_for_each(rulings: list[Ruling], count: int) -> list[Ruling]:
    if not rulings:
        raise Unreadable("it holds no verdict of the judge's own")
    numbered = [ruling for ruling in rulings if ruling.number is not None]
    if any(ruling.passed is None for ruling in numbered or rulings):
        raise Unreadable("a verdict in it is neither a plain yes nor a plain no")
    if numbered:
        _check_coverage(numbered, count)
        return sorted(numbered, key=lambda ruling: ruling.number or 0)
    if len(rulings) > 1 and any(ruling.passed for ruling in rulings):
        raise Unreadable("it gives several verdicts without saying which criterion each is for")
    return rulings[:1] * count


def _check_blanket_pass(reply: str, items: Sequence[str]) -> None:
    """A pass that names no criterion must be said once. To cover several, it must give no reason that may fit one."""
    if len(verdict_words(_VERDICT_LABEL.sub("", reply))) > 1:
        raise Unreadable("it gives several verdicts without saying which criterion each is for")
    if len(items) > 1 and not plainly_affirms(reply, items):
        raise Unreadable("its one verdict may not cover every criterion")


def _check_coverage(rulings: list[Ruling], count: int) -> None:
    times = Counter(ruling.number for ruling in rulings)
    for number in range(1, count + 1):
        if times[number] != 1:
            fault = "more than one verdict" if times[number] else "no verdict"
            raise Unreadable(f"it has {fault} for criterion {number}")
    if len(rulings) > count:
        raise Unreadable("it rules on a criterion that was not asked about")


def _check_agreement(other: Ruling, rulings: list[Ruling]) -> None:
    covered = rulings if other.number is None else rulings[other.number - 1 : other.number]
    if covered and other.passed is not None and other.passed != all(ruling.passed for ruling in covered):
        raise Unreadable("its verdicts contradict each other")
