"""All of a run's checks, applied to one attempt."""

from collections.abc import Sequence

from reflexion_agent.core.attempts import Attempt, snapshot
from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.functions import check
from reflexion_agent.evaluators.protocol import Context, Evaluator


def assess(attempt: Attempt, evaluators: Sequence[Evaluator], context: Context) -> tuple[Verdict, ...]:
    if not attempt.answered or (attempt.out_of_steps and not evaluators):
        reason = "The steps ran out first. Call final_answer(...) sooner."
        return (_failure("It gives a final answer within its steps.", reason),)
    if evaluators and (length := len(as_text(attempt.answer))) > MAX_ANSWER_CHARS:
        reason = f"It has {length:,}, too many to check. Shorten it."
        return (_failure(f"It has at most {MAX_ANSWER_CHARS:,} characters.", reason),)

    verdicts = [verdict for evaluator in evaluators for verdict in check(evaluator, snapshot(attempt.answer), context)]
    if attempt.rejection:
        verdicts.append(
            _failure(
                "An answer given after the last step is whole, and passes any final_answer_checks.", attempt.rejection
            )
        )
    return tuple(verdicts)


def _failure(criterion: str, reason: str) -> Verdict:
    return Verdict(False, reason, criterion=criterion, decider="code")
