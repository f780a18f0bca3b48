"""Outcomes drawn from a world whose true pass rates are known."""

from dataclasses import dataclass
from statistics import fmean

from reflexion_agent.core.usage import Usage
from reflexion_agent.experiments.outcomes import Outcome, TrialOutcome

TRIALS = 3
SETTINGS = {"tasks": "simulated", "trials": TRIALS}


def outcome(task, arm, passes, *, repeat=1, reflection_tokens=0, tokens=100):
    """A run whose trials pass or fail as listed, up to the first pass."""
    passes = passes[: passes.index(True) + 1] if True in passes else passes
    trials = tuple(
        TrialOutcome(
            status="success" if passed else "failure",
            score=float(passed),
            hidden=passed,
            hidden_best=passed,
            usage={"actor": Usage(1, tokens)},
            reflection_usage={"reflector": Usage(1, reflection_tokens)} if number < len(passes) else {},
            error_type=None if passed else "criteria_not_met",
            failed_criteria=() if passed else ("It rhymes.",),
        )
        for number, passed in enumerate(passes, start=1)
    )
    run_id = f"{task}/{arm}/{repeat}"
    return Outcome(task_id=str(task), arm=arm, repeat=repeat, run_id=run_id, gradable=True, trials=trials)


@dataclass(frozen=True)
class World:
    """A task is equally likely to be of each kind. A kind is retry's chance in a trial, and reflect's after trial 1."""

    kinds: tuple[tuple[float, float], ...]
    reflection_tokens: int = 0

    def draw(self, random, tasks, repeats):
        outcomes = []
        for task in range(tasks):
            plain, reflective = random.choice(self.kinds)
            for repeat in range(1, repeats + 1):
                first = random.random() < plain
                for arm, chance, cost in (("retry", plain, 0), ("reflect", reflective, self.reflection_tokens)):
                    passes = [first, *(random.random() < chance for _ in range(TRIALS - 1))]
                    outcomes.append(outcome(task, arm, passes, repeat=repeat, reflection_tokens=cost))
        return outcomes

    def rate(self, arm, cap=TRIALS):
        return 1 - fmean((1 - kind[0]) * (1 - kind[arm == "reflect"]) ** (cap - 1) for kind in self.kinds)

    def tokens(self, arm, cap=TRIALS):
        again = 100 + self.reflection_tokens * (arm == "reflect")
        return 100 + again * sum(1 - self.rate(arm, earlier) for earlier in range(1, cap))

    def rate_on(self, arm, tokens):
        cap = next(cap for cap in range(2, TRIALS + 1) if self.tokens(arm, cap) >= tokens - 1e-9)
        share = (tokens - self.tokens(arm, cap - 1)) / (self.tokens(arm, cap) - self.tokens(arm, cap - 1))
        return self.rate(arm, cap - 1) + share * (self.rate(arm, cap) - self.rate(arm, cap - 1))

    def truths(self):
        """Reflect's pass rate, and its lead at equal trials and at equal tokens."""
        tokens = min(self.tokens("retry"), self.tokens("reflect"))
        at_equal_tokens = self.rate_on("reflect", tokens) - self.rate_on("retry", tokens)
        return self.rate("reflect"), self.rate("reflect") - self.rate("retry"), at_equal_tokens
