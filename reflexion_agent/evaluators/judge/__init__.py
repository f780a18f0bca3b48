"""Having a model rule on the criteria that code cannot decide."""

from collections.abc import Sequence

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.judge import embedded, general
from reflexion_agent.evaluators.judge.decoys import DECOY_APPROVED, fooled_on
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.evaluators.protocol import Context

MAX_REASON_CHARS = 1_000
MEDIA_UNSEEN = "The answer is an image or a sound, and a judge reads only text. Check it with an evaluator function."


def judge_items(items: Sequence[str], answer: str, context: Context, *, decoy_test: bool = False) -> list[Verdict]:
    """The verdict of the run's judge on each item. A reply that cannot be read leaves them unjudged."""
    try:
        rulings = _rulings(context.judge(None), items, answer, context, decoy_test)
    except Unreadable as problem:
        rulings = [Ruling(None, f"The judge's reply could not be used: {problem}.")] * len(items)
    return [_verdict(item, ruling) for item, ruling in zip(items, rulings, strict=True)]


def _rulings(model: Model, items: Sequence[str], answer: str, context: Context, decoy_test: bool) -> list[Ruling]:
    rule_on = embedded.rule_on if profile_of(model).judges_by_odds else general.rule_on

    def approves(decoy: str, untested: Sequence[str]) -> list[bool]:
        # To be unsure about a decoy is to be fooled by it.
        return [ruling.passed is not False for ruling in rule_on(model, context.task, decoy, untested)]

    tested = decoy_test or profile_of(model).judges_by_odds
    fooled = fooled_on(items, approves, context.memo, str(model.model_id)) if tested else set()
    trusted = [item for item in dict.fromkeys(items) if item not in fooled]
    rulings = dict(zip(trusted, rule_on(model, context.task, answer, trusted), strict=True)) if trusted else {}
    return [rulings.get(item, Ruling(None, DECOY_APPROVED)) for item in items]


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
