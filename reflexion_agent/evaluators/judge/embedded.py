"""The judge for a small embedded model, which says Yes to almost anything.

Its word is ignored. How much likelier it finds Yes than No does carry a signal, and only a wide margin counts.
"""

import math
from collections.abc import Sequence

from smolagents import ChatMessage, Model

from reflexion_agent.core.verdicts import PASS_MARK
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.models.chat import message
from reflexion_agent.prompts import load, render

# Fitted to SmolLM2-1.7B by benchmarks/calibrate_judge.py. docs/judges.md has the error rates that result.
PASS_FROM = 4.6
FAIL_BELOW = 2.7

_YES_OR_NO = 'root ::= "Yes" | "No"'
_CANDIDATES = 20


def rule_on(model: Model, task: str, answer: str, items: Sequence[str], *, evidence: str = "") -> list[Ruling]:
    return [ruling_at(log_odds(model, task, answer, item, evidence)) for item in items]


def ruling_at(odds: float) -> Ruling:
    if odds >= PASS_FROM:
        return Ruling(True, f"The embedded judge is confident that this is met (log-odds {odds:+.2f}).")
    if odds < FAIL_BELOW:
        return Ruling(False, f"The embedded judge does not think that this is met (log-odds {odds:+.2f}).")
    return Ruling(
        None,
        f"The embedded judge is not sure (log-odds {odds:+.2f}). "
        "Word the criterion so that code can count it, or use a stronger judge_model.",
    )


def score_at(odds: float) -> float:
    """A score from 0 to 1 that reaches the usual pass mark just where the judge would pass."""
    return 1 / (1 + (1 / PASS_MARK - 1) * math.exp(min(PASS_FROM - odds, 100)))


def log_odds(model: Model, task: str, answer: str, item: str, evidence: str = "") -> float:
    """The logarithm of how much likelier the model is to say that the answer meets the item than that it does not."""
    question = render("judge_embedded.question", task=task, answer=answer, item=item, evidence=evidence)
    reply = model.generate(
        [*_worked_examples(), message("user", question)],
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
    return candidates.get("Yes", floor) - candidates.get("No", floor)


def _worked_examples() -> list[ChatMessage]:
    messages = [message("system", render("judge_embedded.system"))]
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
