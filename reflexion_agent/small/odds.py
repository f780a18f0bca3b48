"""Judging with a small model, whose word alone cannot be believed.

How much likelier it finds Yes than No does carry a signal, and its profile says how wide a margin counts.
"""

import math
import re
from dataclasses import dataclass, replace

from smolagents import ChatMessage, Model

from reflexion_agent.core.profiles import JudgeMarks, profile_of
from reflexion_agent.core.verdicts import PASS_MARK
from reflexion_agent.models.chat import message, text_of
from reflexion_agent.prompts import load, render

# One glance shows that a thing is there. That something holds throughout, is absent or is correct takes a check of the
# whole text, which a small model does not make, though it says Yes as readily.
_SWEEPING = re.compile(
    r"\b(?:each|every\w*|all|always|throughout|entire(?:ly)?|only|solely|exclusively"
    r"|no(?! (?:more|fewer|less)\b)|not|none|nothing|never|without|free of|avoid\w*|refrain\w*"
    r"|correct(?:ly)?|accura\w+|true|valid|reliable)\b|n['’]t\b",
    re.IGNORECASE,
)
# In log-odds: how much higher the pass mark is for such a claim. From benchmarks/calibrate_judge.py.
SWEEPING_MARGIN = 2.6

_YES_OR_NO = 'root ::= "Yes" | "No"'
_CANDIDATES = 20
_ONE_SENTENCE = 'root ::= [A-Z] [^.\\n]{10,200} "."'
_ADVICE_TOKENS = 60


class NoOdds(Exception):
    """The model's reply does not say how likely Yes and No were."""


@dataclass(frozen=True)
class Odds:
    value: float
    """The logarithm of how much likelier the model is to say that the answer meets the item than that it does not."""
    marks: JudgeMarks

    @property
    def passed(self) -> bool | None:
        """None between the marks."""
        if self.value >= self.marks.pass_from:
            return True
        return False if self.value < self.marks.fail_below else None

    @property
    def score(self) -> float:
        """From 0 to 1, in hundredths. It reaches the usual pass mark just where the odds reach theirs."""
        exact = 1 / (1 + (1 / PASS_MARK - 1) * math.exp(min(self.marks.pass_from - self.value, 100)))
        return math.floor(exact * 100) / 100


def is_sweeping(item: str) -> bool:
    return bool(_SWEEPING.search(item))


def marks_for(item: str, marks: JudgeMarks) -> JudgeMarks:
    return replace(marks, pass_from=marks.pass_from + SWEEPING_MARGIN) if is_sweeping(item) else marks


def log_odds(model: Model, task: str, answer: str, item: str, evidence: str = "", counted: bool = False) -> float:
    """That the answer meets the item. `counted` tells the model that code has found the item's number right."""
    shown = {"task": task, "answer": answer, "item": item, "evidence": evidence, "counted": counted}
    return _log_odds_of_yes(model, render("judge_embedded.question", **shown))


def log_odds_of_being(model: Model, task: str, answer: str, name: str, things: str) -> float:
    """That what it named really is one of the things. Asked for a list, it names something whatever the text holds."""
    return _log_odds_of_yes(model, render("judge_embedded.is_one", task=task, answer=answer, name=name, things=things))


def advice_on(model: Model, task: str, answer: str, instructions: str) -> str:
    """One sentence on how to mend an answer that falls short."""
    question = render("critic.embedded_advice", task=task, answer=answer, instructions=instructions)
    return text_of(model.generate([message("user", question)], grammar=_ONE_SENTENCE, max_tokens=_ADVICE_TOKENS))


def _log_odds_of_yes(model: Model, question: str) -> float:
    examples = _worked_examples() if profile_of(model).judge_examples else []
    reply = model.generate(
        [message("system", render("judge_embedded.system")), *examples, message("user", question)],
        grammar=_YES_OR_NO,
        max_tokens=1,
        logprobs=True,
        top_logprobs=_CANDIDATES,
    )
    candidates = _first_token_candidates(reply)
    if "Yes" not in candidates and "No" not in candidates:
        raise NoOdds("it gives no probability for Yes or for No")
    # A word that is not listed is at most as likely as the last that is.
    floor = min(candidates.values())
    return candidates.get("Yes", floor) - candidates.get("No", floor)


def _worked_examples() -> list[ChatMessage]:
    messages = []
    for example in load("judge_embedded")["examples"]:
        messages.append(message("user", render("judge_embedded.question", evidence="", counted=False, **example)))
        messages.append(message("assistant", example["reply"]))
    return messages


def _first_token_candidates(reply: ChatMessage) -> dict[str, float]:
    try:
        listed = reply.raw["choices"][0]["logprobs"]["content"][0]["top_logprobs"]  # type: ignore[index]
        return {each["token"]: each["logprob"] for each in listed if math.isfinite(each["logprob"])}
    except (LookupError, TypeError):
        return {}
