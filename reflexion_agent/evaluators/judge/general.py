"""The judge for any capable model: one call for all the criteria."""

from collections.abc import Sequence
from functools import partial

from smolagents import Model

from reflexion_agent.evaluators.judge.asking import ask_twice, reply_of
from reflexion_agent.evaluators.judge.evidence import Evidence
from reflexion_agent.evaluators.judge.reading import read_rulings
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.evaluators.rules import measured_facts
from reflexion_agent.prompts import render


def rule_on(model: Model, task: str, answer: str, items: Sequence[str], evidence: Evidence) -> list[Ruling]:
    case = case_for(task, answer, evidence)
    question = render("judge.question", case=case, facts=measured_facts(answer), items=items)
    ask = partial(reply_of, model, render("judge.system"), images=evidence.images)
    return ask_twice(ask, question, lambda reply: read_rulings(reply, items, answer + evidence.text))


def case_for(task: str, answer: str, evidence: Evidence) -> str:
    return render("judge.case", task=task, answer=answer, evidence=evidence)
