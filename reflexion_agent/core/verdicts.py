"""What an evaluator says about an answer."""

from dataclasses import dataclass, field
from typing import Any

PASS_MARK = 0.9


@dataclass(frozen=True)
class Finding:
    """One fault in an answer, with enough detail to repair it."""

    where: str
    expected: str
    found: str
    repair: str

    def __str__(self) -> str:
        return f"{self.where}: expected {self.expected}, found {self.found}. {self.repair}"


@dataclass(frozen=True)
class Verdict:
    """The outcome of one check. `passed` is None when nobody could decide, which is never a pass."""

    passed: bool | None
    reason: str = ""
    score: float | None = None
    findings: tuple[Finding, ...] = ()
    criterion: str = ""
    decider: str = ""
    value: Any = field(default=None, compare=False)
    """What the check parsed out of the answer, if anything."""
    unsure: bool = False
    """With no verdict: the judge weighed this answer and could not tell. Unlike an outage, another answer may help."""
    vote: int | None = None
    """From `Agreement`: the first trial that gave this answer."""

    def __post_init__(self) -> None:
        if self.passed is not None and not isinstance(self.passed, bool):
            raise TypeError(f"Verdict.passed must be True, False or None, not {self.passed!r}.")
        if self.score is not None and not 0 <= self.score <= 1:
            raise ValueError(f"A score must be from 0 to 1, not {self.score!r}.")
        object.__setattr__(self, "findings", tuple(self.findings))

    @property
    def points(self) -> float:
        """The score, or 1 for a pass and 0 otherwise where the check gave none."""
        return float(self.passed is True) if self.score is None else float(self.score)

    @property
    def label(self) -> str:
        if self.passed is None and self.vote is not None:
            return "lacks_votes"
        return {True: "pass", False: "fail", None: "unjudged"}[self.passed]
