"""The judge for any capable model, which writes its verdicts on all the criteria in one reply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from smolagents import Model

from reflexion_agent.core.profiles import profile_of
from reflexion_agent.evaluators.judge.asking import ask_twice, hear, reply_of
from reflexion_agent.evaluators.judge.counting import counted, parts_marked
from reflexion_agent.evaluators.judge.evidence import Evidence, Unseen, case_for, evidence_for
from reflexion_agent.evaluators.judge.replies import Hedged
from reflexion_agent.evaluators.judge.wording import Review, Ruling
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import measured_facts, read_quotas
from reflexion_agent.prompts import load, render

Writer = Callable[[str, str, Sequence[Any]], str]
"""Gives the reply to a system prompt, a question and pictures."""

_DECOY_APPROVED = "The judge did not reject a decoy answer that is known to fail, so its verdict cannot be believed."


@dataclass(frozen=True)
class InWriting:
    model: Model
    context: Context
    decoy_test: bool
    writer: Writer | None

    def rule_on(self, items: Sequence[str], answer: str) -> dict[str, Ruling]:
        def approves(decoy: str, untested: Sequence[str]) -> list[bool]:
            # To be unsure about a decoy is to be fooled by it.
            return [ruling.passed is not False for ruling in self._rulings(decoy, untested, Evidence())]

        evidence = evidence_for(self.model, answer, self.context)
        fooled = self._fooled_on(items, approves, str(self.model.model_id))
        trusted = [item for item in items if item not in fooled]
        heard = hear(self.model, trusted, evidence, self.context, partial(self._rulings, answer))
        return dict.fromkeys(fooled, Ruling(None, _DECOY_APPROVED)) | {
            item: Ruling(None, str(said)) if isinstance(said, Unseen) else _with_count(said, item, answer)
            for item, said in zip(trusted, heard, strict=True)
        }

    def review(self, instructions: str, threshold: float, answer: str, critic: str) -> Review:
        """`critic` tells this reviewer from the run's others."""
        from reflexion_agent.evaluators.judge.reading import read_review  # It loads pydantic.

        def reviews(text: str, _: object, shown: Evidence) -> list[Review]:
            ask = self._asker(render("critic.system", instructions=instructions, threshold=threshold), shown)
            read = partial(read_review, answer=text + shown.text, threshold=threshold)
            try:
                return [ask_twice(ask, case_for(self.context.task, text, shown), read)]
            except Hedged as doubt:
                return [Review(None, f"The critic could not tell: {doubt}.", unsure=shown.is_surely_seen)]

        def approves(decoy: str, _: object) -> list[bool]:
            return [each.score is None or each.score >= threshold for each in reviews(decoy, (), Evidence())]

        evidence = evidence_for(self.model, answer, self.context)
        if self._fooled_on([instructions], approves, critic):
            return Review(None, _DECOY_APPROVED)
        (review,) = hear(self.model, [instructions], evidence, self.context, partial(reviews, answer))
        return Review(None, str(review)) if isinstance(review, Unseen) else review

    def _rulings(self, answer: str, items: Sequence[str], shown: Evidence) -> list[Ruling]:
        from reflexion_agent.evaluators.judge.reading import read_rulings  # It loads pydantic.

        question = self._question(answer, items, shown)
        read = partial(read_rulings, items=items, answer=answer + shown.text)
        try:
            rulings = ask_twice(self._asker(render("judge.system"), shown), question, read)
        except Hedged as doubt:
            rulings = [Ruling(None, f"The judge could not tell: {doubt}.")] * len(items)
        return [replace(each, unsure=each.passed is None and shown.is_surely_seen) for each in rulings]

    def _question(self, answer: str, items: Sequence[str], shown: Evidence) -> str:
        """The criteria come early, where a prompt cache holds them. A small model heeds what it reads last."""
        quotas = [(number, quota) for number, item in enumerate(items, 1) for quota in read_quotas(item)]
        criteria = render("judge.criteria", items=items, quotas=quotas)
        opening, closing = ("", criteria) if profile_of(self.model).steered else (criteria, "")
        case = case_for(self.context.task, answer, shown, opening)
        return render("judge.question", case=case, facts=measured_facts(answer), closing=closing)

    def _asker(self, system: str, shown: Evidence) -> Callable[[str], str]:
        write = self.writer or partial(reply_of, self.model)
        return lambda question: write(system, question, shown.images)

    def _fooled_on(
        self, items: Sequence[str], approves: Callable[[str, Sequence[str]], Sequence[bool]], judge: str
    ) -> set[str]:
        """The items on which the judge approves a decoy. Each result is kept, and so is bought once a run."""
        if not self.decoy_test:
            return set()
        memo = self.context.memo
        keys = {item: f"decoy approved by {judge}: {item}" for item in items}
        untested = [item for item, key in keys.items() if key not in memo]
        for decoy in load("judge")["decoys"]:
            if untested:
                approvals = dict(zip(untested, approves(decoy, untested), strict=True))
                memo.update({keys[item]: True for item in untested if approvals[item]})
                untested = [item for item in untested if not approvals[item]]
        memo.update({keys[item]: False for item in untested})
        return {item for item, key in keys.items() if memo[key]}


def _with_count(said: Ruling, item: str, answer: str) -> Ruling:
    """A wrong count fails the item, and a right one settles a doubt about nothing else."""
    if not said.marks or not (quotas := read_quotas(item)):
        return said
    count = counted(quotas, parts_marked(said.marks, answer), answer)
    return count if count.passed is False or (count.passed and said.unsure and said.doubts_the_count) else said
