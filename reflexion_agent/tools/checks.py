"""Criteria and evaluators on a call's arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from reflexion_agent.core.attempts import snapshot
from reflexion_agent.core.findings import summarise_verdicts
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.functions import EvaluatorLike, as_evaluator, check
from reflexion_agent.evaluators.inspection import requirements_of
from reflexion_agent.evaluators.protocol import Context, Evaluator
from reflexion_agent.evaluators.rules import Rule
from reflexion_agent.support.redaction import redact_data

Checks = str | EvaluatorLike | Sequence[str | EvaluatorLike]


class CheckFailed(ValueError):
    """A call was not made, because an argument failed its check or could not be judged."""


@dataclass(frozen=True)
class ArgumentCheck:
    argument: str
    evaluators: tuple[Evaluator, ...]

    @classmethod
    def of(cls, argument: str, checks: Checks) -> Self:
        listed = list(checks) if isinstance(checks, list | tuple) else [checks]
        if not listed:
            raise ValueError(f"The list of checks for {argument} is empty. Give criteria or an evaluator.")
        texts = [each for each in listed if isinstance(each, str)]
        evaluators = [as_evaluator(each) for each in listed if not isinstance(each, str)]  # type: ignore[arg-type]
        criteria = [Criteria(checks if isinstance(checks, str) else texts)] if texts else []
        return cls(argument, (*evaluators, *criteria))

    @property
    def requirement(self) -> str:
        return " ".join(" ".join(requirements_of(self.evaluators, task="")).split())

    def objections(self, value: Any, context: Context) -> str:
        if value is None and any(isinstance(each, Criteria | Rule) for each in self.evaluators):
            return f"{self.argument}, which was not given:\n{self.requirement}"  # They would judge the word "None".
        value = redact_data(value)
        verdicts = [verdict for each in self.evaluators for verdict in check(each, snapshot(value), context)]
        unmet = [verdict for verdict in verdicts if not verdict.passed]
        which = f"{self.argument}, which was not given" if value is None else self.argument
        return f"{which}:\n{summarise_verdicts(unmet)}" if unmet else ""


def enforce(checks: Sequence[ArgumentCheck], tool: str, arguments: Mapping[str, Any], context: Context) -> None:
    if found := "\n".join(filter(None, (each.objections(arguments.get(each.argument), context) for each in checks))):
        raise CheckFailed(f"{tool} was not called. Mend this, and call it again.\n{found}")
