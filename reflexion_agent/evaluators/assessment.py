"""All of a run's checks, applied to one attempt."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from reflexion_agent.core.attempts import Attempt
from reflexion_agent.core.text import MAX_ANSWER_CHARS, as_text, is_json
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.evaluators.criteria import Criteria
from reflexion_agent.evaluators.functions import check_again, not_asked
from reflexion_agent.evaluators.inspection import verdict_names
from reflexion_agent.evaluators.protocol import Context, Evaluator


def assess(
    attempt: Attempt,
    evaluators: Sequence[Evaluator],
    context: Context,
    fail_fast: bool = False,
    earlier: Sequence[Verdict] = (),
    judge_is_slow: bool = False,
) -> tuple[Verdict, ...]:
    """The verdicts of each evaluator in turn.

    Args:
        fail_fast: After a failure, ask nobody else. Each check that is left out stays in the list, with no points.
        earlier: What this function gave for the same attempt before. Only what was unjudged is asked again.
        judge_is_slow: Check the criteria last, and have the judge rule on them only if all else has passed.
    """
    if not attempt.answered or (attempt.out_of_steps and not evaluators):
        reason = "The steps ran out first. Call final_answer(...) sooner."
        return (_failure("It gives a final answer within its steps.", reason),)
    # A table or an array may be of any size, since a function can check it without reading it as text.
    if evaluators and is_json(attempt.answer) and (length := len(as_text(attempt.answer))) > MAX_ANSWER_CHARS:
        reason = f"It has {length:,}, too many to check. Shorten it."
        return (_failure(f"It has at most {MAX_ANSWER_CHARS:,} characters.", reason),)
    criterion = "The answer is whole, and passes any final_answer_checks."
    rejections = [_failure(criterion, attempt.rejection)] if attempt.rejection else []

    key, usual_sizes = (
        f"verdicts of each evaluator in trial {context.trial}",
        [len(verdict_names(each)) for each in evaluators],
    )
    before = _split([each for each in earlier if each not in rejections], context.memo.pop(key, usual_sizes))
    ballots: list[list[Verdict]] = [[] for _ in evaluators]
    waits = [judge_is_slow and isinstance(each, Criteria) for each in evaluators]
    failed = bool(rejections)
    for index in sorted(range(len(evaluators)), key=lambda index: waits[index] and not fail_fast):
        evaluator, known = evaluators[index], before[index]
        if fail_fast and failed:
            ballots[index] = known or [not_asked(name) for name in verdict_names(evaluator)]
        else:
            told = replace(context, fail_fast=fail_fast or waits[index], has_failed=failed)
            ballots[index] = check_again(evaluator, attempt.answer, told, known)
        failed = failed or any(verdict.passed is False for verdict in ballots[index])

    if (sizes := [len(ballot) for ballot in ballots]) != usual_sizes:
        context.memo[key] = sizes  # Names cannot tell whose a verdict is: two evaluators may share one.
    return (*(verdict for ballot in ballots for verdict in ballot), *rejections)


def _split(verdicts: Sequence[Verdict], sizes: Sequence[int]) -> list[list[Verdict]]:
    """Each evaluator's verdicts; or none of them, if they cannot be told apart."""
    remaining = iter(verdicts if len(verdicts) == sum(sizes) else ())
    return [list(islice(remaining, size)) for size in sizes]


def _failure(criterion: str, reason: str) -> Verdict:
    return Verdict(False, reason, criterion=criterion, decider="code")
