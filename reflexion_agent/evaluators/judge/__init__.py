"""Having a model rule on the criteria that code cannot decide."""

from collections.abc import Sequence

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Finding, Verdict
from reflexion_agent.evaluators.judge.by_odds import ByOdds
from reflexion_agent.evaluators.judge.evidence import Unseen
from reflexion_agent.evaluators.judge.in_writing import InWriting, Writer
from reflexion_agent.evaluators.judge.replies import Unreadable
from reflexion_agent.evaluators.judge.wording import Ruling
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.small.odds import NoOdds

MAX_REASON_CHARS = 1_000


def judge_for(model: Model, context: Context, decoy_test: bool, writer: Writer | None = None) -> ByOdds | InWriting:
    """A model with fitted marks judges by its odds. Any other, and a `writer` in a model's place, writes a verdict."""
    profile = profile_of(model)
    decoy_test = decoy_test or profile.takes_decoy_test
    if profile.judge_marks and not writer:
        return ByOdds(model, context, decoy_test, profile.judge_marks)
    return InWriting(model, context, decoy_test, writer)


def judge_items(items: Sequence[str], answer: str, context: Context, *, decoy_test: bool = False) -> list[Verdict]:
    """The verdict of the run's judge on each item. What it cannot be shown, or cannot be read on, is unjudged."""
    try:
        rulings = judge_for(context.judge(None), context, decoy_test).rule_on(list(dict.fromkeys(items)), answer)
    except Unseen as problem:
        rulings = dict.fromkeys(items, Ruling(None, str(problem)))
    except (Unreadable, NoOdds) as problem:
        rulings = dict.fromkeys(items, Ruling(None, f"The judge's reply could not be used: {problem}."))
    return [_verdict(item, rulings[item]) for item in items]


def _verdict(item: str, ruling: Ruling) -> Verdict:
    said = {True: "said yes", False: "said no", None: "could not tell"}[ruling.passed]
    reason = cut(ruling.reason, MAX_REASON_CHARS) or f"The judge {said}."
    if ruling.passed is not False:
        return Verdict(ruling.passed, reason, criterion=item, decider="judge", unsure=ruling.unsure)
    finding = Finding(
        where="The answer",
        expected=f'that it meets "{item}"',
        found="that it does not",
        repair=cut(ruling.repair, MAX_REASON_CHARS) or "Change the answer so that it clearly meets this criterion.",
    )
    return Verdict(False, reason, findings=ruling.findings or (finding,), criterion=item, decider="judge")
