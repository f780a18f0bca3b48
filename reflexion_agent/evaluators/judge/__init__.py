"""Having a model rule on the criteria that code cannot decide."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.judge import embedded
from reflexion_agent.evaluators.judge.asking import ask_twice, hear, reply_of
from reflexion_agent.evaluators.judge.evidence import Evidence, Unseen, case_for, evidence_for
from reflexion_agent.evaluators.judge.naming import recounted
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import measured_facts
from reflexion_agent.prompts import load, render

MAX_REASON_CHARS = 1_000
DECOY_APPROVED = "The judge did not reject a decoy answer that is known to fail, so its verdict cannot be believed."


def judge_items(items: Sequence[str], answer: str, context: Context, *, decoy_test: bool = False) -> list[Verdict]:
    """The verdict of the run's judge on each item. What it cannot be shown, or cannot be read on, is unjudged."""
    try:
        rulings = _rulings(context.judge(None), items, answer, context, decoy_test)
    except Unseen as problem:
        rulings = [Ruling(None, str(problem))] * len(items)
    except Unreadable as problem:
        rulings = [Ruling(None, f"The judge's reply could not be used: {problem}.")] * len(items)
    return [_verdict(item, ruling) for item, ruling in zip(items, rulings, strict=True)]


def _rulings(model: Model, items: Sequence[str], answer: str, context: Context, decoy_test: bool) -> list[Ruling]:
    evidence = evidence_for(model, answer, context)
    profile = profile_of(model)
    rule_on = _by_odds if profile.judges_by_odds else _in_writing

    def approves(decoy: str, untested: Sequence[str]) -> list[bool]:
        # The odds alone are tested: any decoy fails a recount, which says nothing of the rest of the item.
        if profile.judges_by_odds:
            rulings = embedded.rule_on(model, context.task, decoy, untested)
        else:
            rulings = _in_writing(model, untested, decoy, Evidence(), context)
        return [ruling.passed is not False for ruling in rulings]  # To be unsure about a decoy is to be fooled by it.

    tested = decoy_test or profile.takes_decoy_test
    fooled = fooled_on(items, approves, context.memo, str(model.model_id)) if tested else set()
    trusted = [item for item in dict.fromkeys(items) if item not in fooled]
    rulings = dict(zip(trusted, rule_on(model, trusted, answer, evidence, context), strict=True))
    return [rulings.get(item, Ruling(None, DECOY_APPROVED)) for item in items]


def fooled_on(
    items: Sequence[str],
    approves: Callable[[str, Sequence[str]], Sequence[bool]],
    memo: dict[str, Any],
    judge_name: str,
) -> set[str]:
    """The items on which the judge approves a decoy. Each result is kept in `memo`, and so is bought once a run."""
    keys = {item: f"decoy approved by {judge_name}: {item}" for item in items}
    untested = [item for item, key in keys.items() if key not in memo]
    for decoy in load("judge")["decoys"]:
        if untested:
            approvals = dict(zip(untested, approves(decoy, untested), strict=True))
            memo.update({keys[item]: True for item in untested if approvals[item]})
            untested = [item for item in untested if not approvals[item]]
    memo.update({keys[item]: False for item in untested})
    return {item for item, key in keys.items() if memo[key]}


def _in_writing(model: Model, items: Sequence[str], answer: str, evidence: Evidence, context: Context) -> list[Ruling]:
    """The judge for any capable model: one call for all the criteria."""
    from reflexion_agent.evaluators.judge.reading import read_rulings  # It loads pydantic.

    def rule_on(asked: Sequence[str], shown: Evidence) -> list[Ruling]:
        case = case_for(context.task, answer, shown)
        question = render("judge.question", case=case, facts=measured_facts(answer), items=asked)
        ask = partial(reply_of, model, render("judge.system"), images=shown.images)
        return ask_twice(ask, question, lambda reply: read_rulings(reply, asked, answer + shown.text))

    heard = hear(model, items, evidence, context, rule_on)
    return [Ruling(None, str(each)) if isinstance(each, Unseen) else each for each in heard]


def _by_odds(model: Model, items: Sequence[str], answer: str, evidence: Evidence, context: Context) -> list[Ruling]:
    """Its thresholds were fitted without evidence, which it is slow to read. So evidence serves only to test a pass."""
    rulings = dict(zip(items, embedded.rule_on(model, context.task, answer, items), strict=True))
    rulings |= {
        item: recounted(model, context.task, answer, item, each) for item, each in rulings.items() if each.passed
    }
    passed = [item for item, ruling in rulings.items() if ruling.passed]
    if evidence.unseen:
        rulings.update(dict.fromkeys(passed, Ruling(None, evidence.lack)))
    elif evidence.exhibits:
        tested = embedded.rule_on(model, context.task, answer, passed, evidence=evidence.text)
        rulings.update(zip(passed, tested, strict=True))
    return [rulings[item] for item in items]


def _verdict(item: str, ruling: Ruling) -> Verdict:
    reason = cut(ruling.reason, MAX_REASON_CHARS) or f"The judge said {'yes' if ruling.passed else 'no'}."
    if ruling.passed is not False:
        return Verdict(ruling.passed, reason, criterion=item, decider="judge")
    finding = Finding(
        where="The answer",
        expected=f'that it meets "{item}"',
        found="that it does not",
        repair=cut(ruling.repair, MAX_REASON_CHARS) or "Change the answer so that it clearly meets this criterion.",
    )
    return Verdict(False, reason, findings=(finding,), criterion=item, decider="judge")
