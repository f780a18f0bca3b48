"""The judge for a small model: what its odds on an answer, on the evidence and on the decoys come to."""

from collections.abc import Sequence
from dataclasses import dataclass

from smolagents import Model

from reflexion_agent.core.profiles import JudgeMarks
from reflexion_agent.evaluators.judge.counting import Part, counted, parts_marked
from reflexion_agent.evaluators.judge.evidence import Evidence, evidence_for
from reflexion_agent.evaluators.judge.wording import Review, Ruling
from reflexion_agent.evaluators.protocol import Context
from reflexion_agent.evaluators.rules import read_quotas
from reflexion_agent.evaluators.rules.counts import Quota
from reflexion_agent.prompts import load
from reflexion_agent.small import marking
from reflexion_agent.small.odds import Odds, advice_on, log_odds, log_odds_of_being, marks_for

# In log-odds: how far an answer must be ahead of a decoy that the judge does not reject.
LEAD_OVER_A_DECOY = 1.0

_USUAL_PARTS = 10

_NO_LEAD = "The embedded judge cannot tell that this is met: it rates a decoy answer about as highly."
_SAID = {
    True: "is confident that this is met",
    False: "does not think that this is met",
    None: "cannot tell that this is met",
}


@dataclass(frozen=True)
class ByOdds:
    model: Model
    context: Context
    decoy_test: bool
    marks: JudgeMarks

    def rule_on(self, items: Sequence[str], answer: str) -> dict[str, Ruling]:
        """The questions about one text are asked together, so that the engine reads it once."""
        evidence = self._evidence(answer)
        counts = self._counts(items, answer)
        right = {item: count for item, count in counts.items() if count.passed}
        wrong = {item: count for item, count in counts.items() if count.passed is False}

        def ruling_on(item: str, odds: Odds) -> Ruling:
            is_settled = odds.passed or (odds.passed is None and all(each.stands_alone for each in read_quotas(item)))
            return right[item] if item in right and is_settled else _ruling(odds)

        odds = {item: self._odds(answer, item, counted=item in right) for item in items if item not in wrong}
        rulings = wrong | {item: ruling_on(item, odds[item]) for item in odds}
        # The marks were fitted without evidence, which is slow to read. So evidence serves only to test a pass.
        if evidence.unseen:
            return rulings | dict.fromkeys(_passed(rulings), Ruling(None, evidence.lack))
        for item in _passed(rulings) if evidence.exhibits else ():
            rulings[item] = ruling_on(item, self._odds(answer, item, evidence.text, counted=item in right))
        outdone = [
            item for item in _passed(rulings) if item not in right and not self._leads_the_decoys(item, odds[item])
        ]
        return rulings | dict.fromkeys(outdone, Ruling(None, _NO_LEAD, unsure=True))

    def review(self, instructions: str, threshold: float, answer: str, critic: str) -> Review:
        """A small model's own scores mean nothing, so the score comes from its odds, and it writes only the advice."""
        evidence = self._evidence(answer)
        odds = alone = self._odds(answer, instructions)
        if odds.score >= threshold and evidence.unseen:
            return Review(None, evidence.lack)
        if odds.score >= threshold and evidence.exhibits:
            odds = min(odds, self._odds(answer, instructions, evidence.text), key=lambda each: each.value)
        if odds.score >= threshold:
            is_believed = self._leads_the_decoys(instructions, alone)
            return Review(odds.score) if is_believed else Review(None, _NO_LEAD, unsure=True)
        advice = advice_on(self.model, self.context.task, answer, instructions)
        feedback = f'It is not convinced that "{instructions}" Its guess at a repair: {advice}'
        return Review(odds.score, feedback, unsure=odds.passed is None)

    def _evidence(self, answer: str) -> Evidence:
        evidence = evidence_for(self.model, answer, self.context)
        return evidence.reduced() if evidence.images else evidence

    def _odds(self, answer: str, item: str, evidence: str = "", counted: bool = False) -> Odds:
        value = log_odds(self.model, self.context.task, answer, item, evidence, counted)
        # Where code has counted, it has also checked each part.
        return Odds(value, self.marks if counted else marks_for(item, self.marks))

    def _things_counted(self, item: str) -> str:
        """What the item calls the parts that it counts or measures, if any. It is asked once a run."""
        if not (quotas := read_quotas(item)):
            return ""
        quota = min(quotas, key=lambda each: bool(each.unit))
        memo, key = self.context.memo, f"parts that {self.model.model_id} takes this to count: {item}"
        if key not in memo:
            memo[key] = marking.parts_meant(self.model, item, quota.wording, is_length=bool(quota.unit))
        return str(memo[key])

    def _counts(self, items: Sequence[str], answer: str) -> dict[str, Ruling]:
        """Items that count the same things share one look for them."""
        by_things: dict[str, list[str]] = {}
        for item in items:
            if things := self._things_counted(item):
                by_things.setdefault(things, []).append(item)
        counts = {}
        for things, alike in by_things.items():
            parts = self._parts(things, [quota for item in alike for quota in read_quotas(item)], answer)
            for item in alike:
                counts[item] = Ruling(None) if parts is None else counted(read_quotas(item), parts, answer)
        return counts

    def _parts(self, things: str, quotas: Sequence[Quota], answer: str) -> list[Part] | None:
        task, numbers = self.context.task, [quota.high or quota.low for quota in quotas if not quota.unit]
        if not numbers and not things.endswith("s"):
            return parts_marked([marking.ends_of(self.model, task, answer, things)], answer)
        names = marking.names_of(self.model, task, answer, things, most=max([_USUAL_PARTS, *numbers]) + 1)
        if names is None:
            return None
        return [
            part
            for part in parts_marked(names, answer)
            if Odds(log_odds_of_being(self.model, task, answer, part.mark, things), self.marks).passed is not False
        ]

    def _leads_the_decoys(self, item: str, odds: Odds) -> bool:
        """Some wordings draw a Yes whatever the text. The odds on the decoys, bought once a run, measure that."""
        if not self.decoy_test:
            return True
        memo, key = self.context.memo, f"odds of {self.model.model_id} on the decoys: {item}"
        if key not in memo:
            memo[key] = max(self._odds(decoy, item).value for decoy in load("judge")["decoys"])
        on_a_decoy = Odds(memo[key], self.marks)
        return on_a_decoy.passed is False or odds.value >= on_a_decoy.value + LEAD_OVER_A_DECOY


def _ruling(odds: Odds) -> Ruling:
    reason = f"The embedded judge {_SAID[odds.passed]} (log-odds {odds.value:+.2f})."
    return Ruling(odds.passed, reason, unsure=odds.passed is None)


def _passed(rulings: dict[str, Ruling]) -> list[str]:
    return [item for item, ruling in rulings.items() if ruling.passed]
