"""The judge for a small model, whose word alone cannot be believed.

How much likelier it finds Yes than No does carry a signal, and its profile says how wide a margin counts.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from smolagents import ChatMessage, Model

from reflexion_agent.core.profiles import JudgeMarks, profile_of
from reflexion_agent.core.verdicts import PASS_MARK
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.models.chat import message
from reflexion_agent.prompts import load, render

_YES_OR_NO = 'root ::= "Yes" | "No"'
_CANDIDATES = 20


@dataclass(frozen=True)
class Odds:
    value: float
    """The logarithm of how much likelier the model is to say that the answer meets the item than that it does not."""
    marks: JudgeMarks


def rule_on(model: Model, task: str, answer: str, items: Sequence[str], *, evidence: str = "") -> list[Ruling]:
    return [ruling_at(log_odds(model, task, answer, item, evidence)) for item in items]


def ruling_at(odds: Odds) -> Ruling:
    shown = f"(log-odds {odds.value:+.2f})"
    if odds.value >= odds.marks.pass_from:
        return Ruling(True, f"The embedded judge is confident that this is met {shown}.")
    if odds.value < odds.marks.fail_below:
        return Ruling(False, f"The embedded judge does not think that this is met {shown}.")
    return Ruling(
        None,
        f"The embedded judge is not sure {shown}. "
        "Word the criterion so that code can count it, or use a stronger judge_model.",
    )


def score_at(odds: Odds) -> float:
    """A score from 0 to 1 that reaches the usual pass mark just where the judge would pass."""
    return 1 / (1 + (1 / PASS_MARK - 1) * math.exp(min(odds.marks.pass_from - odds.value, 100)))


def log_odds(model: Model, task: str, answer: str, item: str, evidence: str = "") -> Odds:
    profile = profile_of(model)
    if profile.judge_marks is None:
        raise Unreadable("its profile has no judge_marks to hold its odds against")
    examples = _worked_examples() if profile.judge_examples else []
    question = render("judge_embedded.question", task=task, answer=answer, item=item, evidence=evidence)
    reply = model.generate(
        [message("system", render("judge_embedded.system")), *examples, message("user", question)],
        grammar=_YES_OR_NO,
        max_tokens=1,
        logprobs=True,
        top_logprobs=_CANDIDATES,
    )
    candidates = _first_token_candidates(reply)
    if "Yes" not in candidates and "No" not in candidates:
        raise Unreadable("it gives no probability for Yes or for No")
    # A word that is not listed is at most as likely as the last that is.
    floor = min(candidates.values())
    return Odds(candidates.get("Yes", floor) - candidates.get("No", floor), profile.judge_marks)


def _worked_examples() -> list[ChatMessage]:
    messages = []
    for example in load("judge_embedded")["examples"]:
        messages.append(message("user", render("judge_embedded.question", evidence="", **example)))
        messages.append(message("assistant", example["reply"]))
    return messages


def _first_token_candidates(reply: ChatMessage) -> dict[str, float]:
    try:
        listed = reply.raw["choices"][0]["logprobs"]["content"][0]["top_logprobs"]  # type: ignore[index]
        return {each["token"]: each["logprob"] for each in listed if math.isfinite(each["logprob"])}
    except (LookupError, TypeError):
        return {}
