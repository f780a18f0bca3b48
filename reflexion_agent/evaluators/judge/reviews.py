"""Reading a critic's reply: a score, issues and feedback."""

import re
from dataclasses import dataclass
from typing import Any

from reflexion_agent.core.text import as_text, cut
from reflexion_agent.core.verdicts import Finding
from reflexion_agent.evaluators.judge.json_rulings import first_text, own_ruling, rulings_in_json
from reflexion_agent.evaluators.judge.prose_rulings import plain_lines, rulings_in_prose
from reflexion_agent.evaluators.judge.reading import read_rulings
from reflexion_agent.evaluators.judge.replies import Echoes, Unreadable, pieces_of
from reflexion_agent.evaluators.judge.wording import Labels, Ruling

MAX_ISSUES = 10
MAX_ISSUE_CHARS = 500

_CONTRADICTION = "its score and its verdict contradict each other"
_SCORE_LINE = re.compile(r"(?:overall |final )?score *+[:=] *+(.*)", re.IGNORECASE)
_SCORE = re.compile(r"(\d{1,3}(?:\.\d{1,20})?|\.\d{1,20})(?: ?/ ?(1|5|10|100)(?:\.0)?)?\.?")


@dataclass(frozen=True)
class Review:
    score: float
    feedback: str = ""
    issues: tuple[Finding, ...] = ()


def read_review(reply: str, answer: str, threshold: float) -> Review:
    """The one review in the reply. A plain Yes scores 1 and a No 0. Raises `Unreadable` rather than guess."""
    echoes = Echoes(answer)
    reviews = []
    prose = []
    said: list[Ruling] = []
    for piece in pieces_of(reply):
        if piece.data is None:
            prose.append(piece.text)
        elif isinstance(piece.data, dict) and "score" in piece.data and piece.text not in echoes:
            if piece.in_a_sentence:
                raise Unreadable("its score may be only an example")
            reviews.append(_from_json(piece.data, threshold))
        elif piece.text not in echoes:
            said += rulings_in_json(piece.data, Labels(()))
    reviews += _from_lines(plain_lines("".join(prose)), echoes)

    if len({review.score for review in reviews}) > 1:
        raise Unreadable("it gives more than one score")
    if not reviews:
        return _from_yes_or_no(reply, answer)
    said += rulings_in_prose("".join(prose), Labels(()), echoes)
    if reviews[0].score >= threshold and any(each.passed is False and each.number is None for each in said):
        raise Unreadable(_CONTRADICTION)
    return reviews[0]


def _from_yes_or_no(reply: str, answer: str) -> Review:
    (ruling,) = read_rulings(reply, ["The answer is approved."], answer)
    if ruling.passed and re.search(r"score|\d", reply, re.IGNORECASE):
        raise Unreadable("its score is not where it was asked for")
    return Review(float(ruling.passed is True), ruling.reason)


def _from_json(record: dict[str, Any], threshold: float) -> Review:
    score = _score(record["score"])
    if any(record.get(key, 1) != 1 for key in ("out_of", "max", "max_score")):
        raise Unreadable("its score is not on the scale from 0 to 1")
    ruling = own_ruling({key: value for key, value in record.items() if key != "issues"})
    if score >= threshold and ruling and not ruling.passed:
        raise Unreadable(_CONTRADICTION)
    issues = record.get("issues") or []
    listed = issues if isinstance(issues, list) else [issues]
    feedback = first_text(record, ("feedback", "reason", "critique", "comment"))
    return Review(score, feedback, tuple(_finding(issue) for issue in listed[:MAX_ISSUES]))


def _from_lines(lines: list[str], echoes: Echoes) -> list[Review]:
    feedback = " ".join(line for line in lines if not _SCORE_LINE.match(line))
    scored = (_SCORE_LINE.match(line) for line in lines)
    return [Review(_score(line[1]), feedback) for line in scored if line and line[0] not in echoes]


def _score(value: object) -> float:
    if isinstance(value, str) and (written := _SCORE.fullmatch(value.strip())):
        value = float(written[1]) / int(written[2] or 1)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise Unreadable("its score is not a number from 0 to 1")
    return float(value)


def _finding(issue: Any) -> Finding:
    parts = issue if isinstance(issue, dict) else {}

    def part(*keys: str, default: str) -> str:
        return cut(first_text(parts, keys) or default, MAX_ISSUE_CHARS)

    return Finding(
        where=part("where", "location", default="The answer"),
        expected=part("expected", default="nothing to fault").rstrip("."),
        found=part("found", "issue", "problem", "description", default=as_text(issue)).rstrip("."),
        repair=part("repair", "fix", "suggestion", default="Put this right."),
    )
