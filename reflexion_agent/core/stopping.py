"""When a run's trials are over, and how to say why."""

from collections.abc import Sequence

from reflexion_agent.core.events import RunComplete
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.text import cut
from reflexion_agent.core.verdicts import Verdict


def ending_after(progress: Progress, max_trials: int, patience: int | None) -> RunComplete | None:
    """How the run ends now that its latest trial is judged, or None if it goes on."""
    trials, trial = progress.trials, progress.trials[-1]
    if trial.status == "success":
        return RunComplete("passed")
    is_last = len(trials) >= (progress.reopened.max_trials if progress.reopened else max_trials)
    is_stalled = patience is not None and bool(trial.shortfalls) and _stalled(progress, patience)
    if trial.status == "unjudged" and (is_last or is_stalled or not trial.is_unsure):
        undecided = [verdict for verdict in trial.verdicts or () if verdict.passed is None]
        advice = " Word it so that code can count it, or use a stronger judge_model." if trial.is_unsure else ""
        return RunComplete("unjudged", f"No check failed, but there is no verdict on {_named(undecided)}.{advice}")
    if is_last and progress.votes:
        given = len(progress.votes[0])
        return RunComplete("max_trials", f"Too few trials agreed: {given} of {len(trials)} gave the commonest answer.")
    if is_last:
        count = "The only trial" if len(trials) == 1 else f"All {len(trials)} trials failed; the last"
        return RunComplete("max_trials", f"{count} did not meet {_named(trial.failures)}.")
    if is_stalled:
        return RunComplete("stalled", f"{patience} trials in a row did not meet {_named(trial.failures)}.")
    return None


def _stalled(progress: Progress, patience: int) -> bool:
    recent = [trial for trial in progress.trials[progress.trials_before_reopening :] if not trial.vote][-patience:]
    return len(recent) == patience and all(
        _failure(trial) == _failure(recent[0]) and trial.score <= recent[0].score for trial in recent
    )


def _failure(trial: Trial) -> object:
    # A judge words the same complaint anew each time, but a function's reason is all that tells its failures apart.
    checks = {(each.criterion, each.reason if each.decider == "function" else "") for each in trial.shortfalls}
    return trial.error_type, checks


def _named(verdicts: Sequence[Verdict]) -> str:
    first, others = verdicts[0], len(verdicts) - 1
    reason = f" ({_clause(first.reason, 400)})" if first.reason else ""
    return f'"{_clause(first.criterion, 120)}"{reason}' + (f" and {others} more" if others else "")


def _clause(text: str, limit: int) -> str:
    return cut(" ".join(text.split()), limit).rstrip(".")
