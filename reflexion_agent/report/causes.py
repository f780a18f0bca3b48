"""What went wrong in one run, and what each thing cost."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from reflexion_agent.core.events import UNFINISHED, ReflectionWritten, VerdictGiven
from reflexion_agent.core.state import Progress, Trial
from reflexion_agent.core.usage import Usage, total
from reflexion_agent.core.verdicts import Verdict
from reflexion_agent.report.phrases import answer_excerpt, one_line
from reflexion_agent.support.redaction import redact

Kind = Literal[
    "failed", "unjudged", "stuck", "out_of_steps", "no_agreement", "budget", "model_error", "effect_failed",
    "interrupted", "error", "wrong",
]  # fmt: skip
Means = Literal["reflection", "findings", "escalation", "retry"]

# The most instructive first.
_MEANS: dict[Means, str] = {
    "reflection": "Mended by the reflection",
    "findings": "Mended by the finding",
    "escalation": "Mended by another model, after",
    "retry": "Mended by a plain retry, after",
}

# These give a verdict only on some trials, so they are no part of what a run's program asked for.
_OCCASIONAL_DECIDERS = ("Agreement", "person")


@dataclass(frozen=True)
class Fault:
    kind: Kind
    subject: str = ""
    """The check as this run words it, or the category of an error."""


@dataclass(frozen=True)
class Mend:
    means: Means
    text: str
    """The reflection, or else what the check found."""
    answer: str
    """The answer that followed."""
    other_faults: int
    """How many more the trial had. With none, a reflection is about this fault alone."""

    @property
    def label(self) -> str:
        return _MEANS[self.means]

    @property
    def rank(self) -> tuple[int, int]:
        return list(_MEANS).index(self.means), self.other_faults


class Diagnosis:
    """`error` and `wrong` are as in `Failures.add`."""

    def __init__(self, run: Progress, error: str = "", wrong: str = "") -> None:
        self.run = run
        self.by_trial = [dict(_faults_of(trial)) for trial in run.trials]
        """Each trial's faults, with what was found."""
        self.ending = {Fault("error", _type_of(error)): redact(error)} if error else _ending(run)
        self.status: str = "error" if error else "passed" if run.passed else (run.ended or UNFINISHED).stop_reason
        if wrong and self.status == "passed":
            self.status = "wrong"
            self.by_trial[-1][Fault("wrong")] = wrong

    @property
    def in_trial_1(self) -> Mapping[Fault, str]:
        return self.by_trial[0] if self.by_trial else self.ending

    @property
    def in_the_end(self) -> Mapping[Fault, str]:
        return self.ending | (self.by_trial[-1] if self.by_trial else {})

    @property
    def checks(self) -> list[str]:
        judged = (trial for trial in self.run.trials if trial.verdicts and trial.attempt.answered)
        verdicts = next(map(_named_verdicts, judged), {})
        return [name for name, verdict in verdicts.items() if verdict.decider not in _OCCASIONAL_DECIDERS]

    def last_seen(self) -> dict[Fault, tuple[Trial | None, str]]:
        """Every fault, with the last trial that had it and what was found there."""
        stages = zip([*self.run.trials, None], [*self.by_trial, self.ending], strict=True)
        return {fault: (trial, found) for trial, faults in stages for fault, found in faults.items()}

    def mend_of(self, fault: Fault, trial: Trial, found: str) -> Mend | None:
        """What followed the last trial with this fault. None unless the run's last trial is known to be rid of it."""
        last = self.run.trials[-1]
        if fault.kind in ("stuck", "out_of_steps"):
            is_gone = last.attempt.answered
        else:
            verdict = _named_verdicts(last).get(fault.subject)
            is_gone = bool(verdict.passed) if verdict else last.status == "success"
        if not is_gone or trial is last:
            return None
        following = self.run.trials[trial.number].attempt
        means: Means = "findings" if trial.note else "retry"
        if following.model != trial.attempt.model:
            means = "escalation"
        elif trial.note and (trial.note.findings or trial.usage["reflector"].output_tokens):
            means, found = "reflection", trial.note.text
        return Mend(means, one_line(found), answer_excerpt(following), len(self.by_trial[trial.number - 1]) - 1)

    def retries(self) -> Iterator[tuple[Mapping[Fault, str], Usage]]:
        """All that was spent because a trial fell short, with that trial's faults. A further vote is no retry."""
        blamed: Mapping[Fault, str] = {}
        last = len(self.run.trials)
        for event in self.run.events:
            is_for_lessons = isinstance(event, ReflectionWritten) and event.trial == last and not self.ending
            if blamed and event.usage and not is_for_lessons:
                yield blamed, total(event.usage)
            if isinstance(event, VerdictGiven):
                blamed = self.by_trial[event.trial - 1]


def _faults_of(trial: Trial) -> Iterator[tuple[Fault, str]]:
    attempt = trial.attempt
    if not attempt.answered:
        last_error = attempt.steps[-1].error if attempt.steps else ""
        category = attempt.error_type if last_error else ""
        yield Fault("stuck" if attempt.crashed else "out_of_steps", category), last_error or "It gave no answer."
        return
    for name, verdict in _named_verdicts(trial).items():
        if verdict.passed is False:
            yield Fault("failed", name), _finding(verdict)
        elif verdict.label == "unjudged" and (verdict.unsure or not trial.failures):
            yield Fault("unjudged", name), verdict.reason


def _ending(run: Progress) -> dict[Fault, str]:
    """Why the run stopped, where its last trial's faults do not say."""
    ended = run.ended or UNFINISHED
    message = ended.error or ""
    match ended.stop_reason:
        case "budget" | "model_error" | "effect_failed" | "interrupted" as kind if not run.passed:
            return {Fault(kind): message}
        case "max_trials" if run.votes:
            return {Fault("no_agreement"): message}
    return {}


def _type_of(error: str) -> str:
    name, colon, _ = error.partition(":")
    return name if colon and name.isidentifier() else ""


def _named_verdicts(trial: Trial) -> dict[str, Verdict]:
    """Checks that share a name, as lambdas do, are numbered."""
    named, counts = {}, Counter[str]()
    for verdict in trial.verdicts or ():
        counts[name := verdict.criterion] += 1
        named[name if counts[name] == 1 else f"{name} #{counts[name]}"] = verdict
    return named


def _finding(verdict: Verdict) -> str:
    reason = verdict.reason or " ".join(map(str, verdict.findings[:1])) or "The check gave no reason."
    repairs = (finding.repair for finding in verdict.findings[:1] if finding.repair not in reason)
    return " ".join((reason, *repairs))
