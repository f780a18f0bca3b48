"""Testing a small judge's pass on "at least 3 strategies". It cannot count things, but it can name them."""

import re

from smolagents import Model

from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.models.chat import message, text_of, was_cut_off
from reflexion_agent.prompts import render

_ONE_LINE = r"root ::= [^\n]+"
_TOKENS_FOR_A_NAME = 20


def recounted(model: Model, task: str, answer: str, item: str, passed: Ruling) -> Ruling:
    """The pass, unless the item asks for more things than the model can name in the answer."""
    from reflexion_agent.evaluators.rules.grammar.floors import floor_in  # Slow to build.

    if not (floor := floor_in(item)):
        return passed
    question = render("judge_embedded.naming", task=task, answer=answer, things=floor.things)
    reply = model.generate(
        [message("system", render("judge_embedded.system")), message("user", question)],
        grammar=_ONE_LINE,
        temperature=0,
        max_tokens=_TOKENS_FOR_A_NAME * floor.least,
    )
    listed = text_of(reply).strip(" .\n")
    names = {name.strip().casefold() for name in re.split(r"[,;]|\band\b", listed)} - {""}
    # A measure, as in "at least 2 years of experience", has an amount in place of names.
    amount = re.match(r"(\d+) ", listed)
    if max(len(names), int(amount[1]) if amount else 0) >= floor.least:
        return passed
    if was_cut_off(reply):
        return Ruling(None, f"The embedded judge did not finish naming the {floor.things}.")
    return Ruling(
        False,
        f"Asked for the {floor.things}, the embedded judge named fewer than {floor.least}: {listed}.",
        f"Give at least {floor.least} {floor.things}.",
    )
