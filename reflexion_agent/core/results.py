"""What a run returns."""

from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any, Protocol, TypedDict

from reflexion_agent.core.attempts import Category
from reflexion_agent.core.events import UNFINISHED, RunComplete, StopReason
from reflexion_agent.core.state import Progress, Status, Trial
from reflexion_agent.core.text import as_text, is_json
from reflexion_agent.core.usage import UNKNOWN_MODEL, Role, Usage, total
from reflexion_agent.core.verdicts import Verdict


class VerdictEntry(TypedDict):
    criterion: str
    passed: bool | None
    reason: str
    decider: str
    score: float
    findings: list[dict[str, str]]


class HistoryEntry(TypedDict):
    trial: int
    answer: Any
    out_of_steps: bool
    edits: list[str]
    model: str
    move: str
    why: str
    tool_calls: list[dict[str, Any]]
    status: Status
    score: float
    verdicts: list[VerdictEntry]
    reflection: str | None


class VoteEntry(TypedDict):
    answer: Any
    count: int


class TrialMetrics(TypedDict):
    trial: int
    status: Status
    error_type: Category | None
    step_errors: list[Category]
    score: float
    steps: int
    duration: float
    input_tokens: int
    output_tokens: int


class RoleUsage(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int


class ModelUsage(RoleUsage):
    dollars: float | None


class Metrics(TypedDict):
    trials: list[TrialMetrics]
    errors: dict[Category, int]
    success_rate: float
    usage: dict[Role, RoleUsage]
    models: dict[str, ModelUsage]
    cached_calls: dict[Role, int]
    dollars: float | None


class View(Protocol):
    """How a result looks in a notebook."""

    def html(self, result: "ReflexionResult") -> str: ...

    def text(self, result: "ReflexionResult") -> str: ...


class ReflexionResult(dict[str, Any]):
    """A plain dict whose keys can also be read as attributes."""

    output: Any
    success: bool
    trials: int
    reflections: list[str]
    stop_reason: StopReason
    error: str | None
    effects: list[dict[str, Any]]
    votes: list[VoteEntry]
    history: list[HistoryEntry]
    metrics: Metrics | None

    # Only if a workspace has something to report.
    set_aside: list[str]

    # Only with return_full_result=True.
    state: str
    steps: list[dict[str, Any]]
    token_usage: Any
    timing: Any

    # Attributes only, so that the dict stays JSON.
    parsed: Any = None
    run_id: str = ""
    view: View | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"The result has no {name!r}; its keys are {', '.join(self)}.") from None

    def _repr_html_(self) -> str | None:
        return self.view.html(self) if self.view else None

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.view.text(self) if self.view else repr(self))


def result_of(progress: Progress, *, track_metrics: bool = True) -> ReflexionResult:
    best = progress.best
    output = best.attempt.answer if best else None
    # A pass stands, even if the run was cut short before it could say so.
    ended = RunComplete("passed") if progress.passed else progress.ended or UNFINISHED
    result = ReflexionResult(
        output=output,
        success=ended.stop_reason == "passed",
        trials=len(progress.trials),
        reflections=[note.text for note in progress.memory.notes],
        stop_reason=ended.stop_reason,
        error=ended.error,
        effects=[{"trial": each.trial} | each.call.as_entry() for each in progress.effects_made],
        votes=[_vote_entry(camp, as_json=is_json(output)) for camp in progress.votes],
        history=[_history_entry(trial, progress.started.model, as_json=is_json(output)) for trial in progress.trials],
        metrics=metrics_of(progress) if track_metrics else None,
    )
    if progress.ended and progress.ended.set_aside:
        result["set_aside"] = list(progress.ended.set_aside)
    verdicts = (best.verdicts if best else None) or ()
    result.parsed = next((verdict.value for verdict in verdicts if verdict.value is not None), None)
    result.run_id = progress.started.run_id
    return result


def metrics_of(progress: Progress) -> Metrics:
    trials, usage = progress.trials, progress.usage
    overall = total(usage)
    return Metrics(
        trials=[_trial_metrics(trial) for trial in trials],
        errors=dict(Counter(trial.error_type for trial in trials if trial.error_type)),
        success_rate=sum(trial.status == "success" for trial in trials) / len(trials) if trials else 0.0,
        usage={
            role: RoleUsage(calls=used.calls, input_tokens=used.input_tokens, output_tokens=used.output_tokens)
            for role, used in usage.items()
        },
        models=_by_model(progress),
        cached_calls={role: used.cached_calls for role, used in usage.items()},
        dollars=None if overall.unpriced_calls else overall.dollars,
    )


def _by_model(progress: Progress) -> dict[str, ModelUsage]:
    totals: defaultdict[str, Usage] = defaultdict(Usage)
    for event in progress.events:
        for model, used in (event.usage_by_model or {UNKNOWN_MODEL: total(event.usage)}).items():
            totals[model] += used
    return {
        model: ModelUsage(
            calls=used.calls,
            input_tokens=used.input_tokens,
            output_tokens=used.output_tokens,
            dollars=None if used.unpriced_calls else used.dollars,
        )
        for model, used in totals.items()
        if used != Usage()
    }


def _trial_metrics(trial: Trial) -> TrialMetrics:
    used = total(trial.usage)
    return TrialMetrics(
        trial=trial.number,
        status=trial.status,
        error_type=trial.error_type,
        step_errors=trial.attempt.step_errors,
        score=trial.score,
        steps=len(trial.attempt.steps),
        duration=trial.seconds,
        input_tokens=used.input_tokens,
        output_tokens=used.output_tokens,
    )


def _vote_entry(camp: list[Trial], *, as_json: bool) -> VoteEntry:
    return VoteEntry(answer=_answer_of(camp[-1], as_json=as_json), count=len(camp))


def _answer_of(trial: Trial, *, as_json: bool) -> Any:
    answer = trial.attempt.answer
    return as_text(answer) if as_json and not is_json(answer) else answer


def _history_entry(trial: Trial, actor: str, *, as_json: bool) -> HistoryEntry:
    return HistoryEntry(
        trial=trial.number,
        answer=_answer_of(trial, as_json=as_json),
        out_of_steps=trial.attempt.out_of_steps,
        edits=list(trial.attempt.edits),
        model=trial.attempt.model or actor,
        move=trial.attempt.move,
        why=trial.attempt.why,
        tool_calls=[call.as_entry() for call in trial.attempt.tool_calls],
        status=trial.status,
        score=trial.score,
        verdicts=[_verdict_entry(verdict) for verdict in trial.verdicts or ()],
        reflection=trial.note.text if trial.note else None,
    )


def _verdict_entry(verdict: Verdict) -> VerdictEntry:
    return VerdictEntry(
        criterion=verdict.criterion,
        passed=verdict.passed,
        reason=verdict.reason,
        decider=verdict.decider,
        score=verdict.points,
        findings=[asdict(finding) for finding in verdict.findings],
    )
