"""Plain-English criteria: code decides those that it wholly understands, and a judge the rest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from reflexion_agent.core.errors import ModelError, RunStopped
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import check, not_asked
from reflexion_agent.evaluators.judge import judge_items
from reflexion_agent.evaluators.judge.evidence import Unseen, whole_text
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.evaluators.splitting import split_criteria


class Criteria:
    """Gives one verdict for each item of the criteria, in order.

    With `decoy_test`, the judge is first shown answers that are known to fail, and an item on which it approves one
    is unjudged. The embedded model is always tested.
    """

    def __init__(self, criteria: str | Sequence[str], *, decoy_test: bool = False) -> None:
        self.items: tuple[str, ...] = split_criteria(criteria)
        if not self.items:
            raise ValueError("The criteria are empty. Give at least one.")
        self.decoy_test = decoy_test
        self.rules = {item: rule for item in self.items if (rule := read_rule(item)) is not None}

    def __repr__(self) -> str:
        return f"Criteria({list(self.items)!r}, decoy_test={self.decoy_test})"

    @property
    def requirement(self) -> str:
        return "\n".join(self.items)

    @property
    def needs_judge(self) -> bool:
        return any(item not in self.rules for item in self.items)

    @property
    def verdict_names(self) -> tuple[str, ...]:
        return self.items

    def evaluate(self, answer: Any, context: Context) -> list[Verdict]:
        try:
            text = whole_text(answer)
        except Unseen as problem:
            return _unjudged(self.items, str(problem))
        verdicts = self._decided_by_code(answer, context) | self._decided_earlier(context)
        undecided = [item for item in dict.fromkeys(self.items) if item not in verdicts]
        has_failed = context.has_failed or any(verdict.passed is False for verdict in verdicts.values())
        if context.fail_fast and has_failed:
            verdicts.update({item: not_asked(item) for item in undecided})
        elif undecided:
            verdicts.update(zip(undecided, self._judged(undecided, text, context), strict=True))
        return [verdicts[item] for item in self.items]

    def _decided_earlier(self, context: Context) -> dict[str, Verdict]:
        # An evaluator that uses this one hands on its context, whose verdicts are then that evaluator's own.
        are_mine = tuple(verdict.criterion for verdict in context.earlier) == self.items
        return {each.criterion: each for each in context.earlier if are_mine and each.passed is not None}

    def _decided_by_code(self, answer: Any, context: Context) -> dict[str, Verdict]:
        verdicts = {}
        for item, rule in self.rules.items():
            (verdict,) = check(rule, answer, context)
            if verdict.passed is not None:
                verdicts[item] = replace(verdict, criterion=item, decider="code")
        return verdicts

    def _judged(self, items: Sequence[str], answer: str, context: Context) -> list[Verdict]:
        try:
            return judge_items(items, answer, context, decoy_test=self.decoy_test)
        except (ModelError, RunStopped) as error:
            return _unjudged(items, str(error))


def _unjudged(items: Sequence[str], reason: str) -> list[Verdict]:
    return [Verdict(None, reason, criterion=item, decider="judge") for item in items]
