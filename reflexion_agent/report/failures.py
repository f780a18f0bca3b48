"""Many runs, folded into what failed, why, what mended it and what that cost, for the page and the terminal."""

from bisect import insort
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

from reflexion_agent.core.results import result_of
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_money
from reflexion_agent.core.usage import Usage, total
from reflexion_agent.report.causes import Diagnosis, Fault, Kind, Mend
from reflexion_agent.report.patterns import Pattern, PatternFinder
from reflexion_agent.report.phrases import answer_excerpt, effect_lines, effects_warning, one_line

# Where a stored run's settings keep the arguments of `Failures.add`.
NAME_KEY, TEMPLATES_KEY = "reflexion name", "reflexion templates"

MAX_SAMPLES = 3
MAX_TASK_CHARS = 160
MAX_LISTED_CHARS = 240

Sample = TypeVar("Sample")

_TITLES_AND_ADVICE: dict[Kind, tuple[str, str]] = {
    "failed": ("", ""),
    "unjudged": ("No verdict", "Word the criterion so that code can count it, or see why the check gave no verdict."),
    "stuck": ("The actor was stuck on an error", "Say in the prompt how to avoid it, or mend the code that raises it."),
    "out_of_steps": ("The steps ran out", "Raise max_steps, or say in the prompt how to go about the task."),
    "no_agreement": ("Too few trials agreed", "The task may have more than one reading. Say which one you mean."),
    "budget": ("The budget ran out", "Raise the budget, or remove the causes that make retries necessary."),
    "model_error": ("The model could not be used", "Run it again once the model answers. Finished trials are kept."),
    "effect_failed": ("A deferred call failed", "Check whether the call took effect before you run it again."),
    "interrupted": ("The run has not finished", "It was interrupted, or is still running."),
    "wrong": ("The answer passed its checks, but is not the expected one", "Add a check that these answers fail."),
    "error": ("The run ended in an error", ""),
}


@dataclass(frozen=True)
class Cost:
    tokens: float = 0
    dollars: float = 0
    has_unpriced_calls: bool = False

    @classmethod
    def of(cls, used: Usage, shared_by: int = 1) -> "Cost":
        return cls(used.tokens / shared_by, used.dollars / shared_by, bool(used.unpriced_calls))

    def __add__(self, other: "Cost") -> "Cost":
        unpriced = self.has_unpriced_calls or other.has_unpriced_calls
        return Cost(self.tokens + other.tokens, self.dollars + other.dollars, unpriced)

    def __str__(self) -> str:
        money = f", {'at least ' * self.has_unpriced_calls}{as_money(self.dollars)}" if self.dollars else ""
        return f"{self.tokens:,.0f} tokens{money}"


@dataclass(frozen=True)
class Example:
    run: str
    task: str
    check: str
    finding: str
    answer: str
    trial: int | None
    lasted: bool
    """Whether the run still had this fault when it ended."""


@dataclass(frozen=True)
class Cause:
    """The counts are of runs, so a run that fails a check three times counts once."""

    kind: Kind
    subject: str
    runs: int = 0
    in_trial_1: int = 0
    in_the_end: int = 0
    mended: int = 0
    retries: Cost = field(default_factory=Cost)
    """A retry that several causes made necessary is shared equally among them."""
    examples: tuple[Example, ...] = ()
    mends: tuple[Mend, ...] = ()

    def __add__(self, other: "Cause") -> "Cause":
        examples = sorted(self.examples + other.examples, key=lambda example: not example.lasted)
        varied = _distinct(examples, lambda example: example.finding)
        mends = sorted(self.mends + other.mends, key=lambda mend: mend.rank)
        return replace(
            self,
            runs=self.runs + other.runs,
            in_trial_1=self.in_trial_1 + other.in_trial_1,
            in_the_end=self.in_the_end + other.in_the_end,
            mended=self.mended + other.mended,
            retries=self.retries + other.retries,
            examples=_distinct([*varied, *examples], lambda example: (example.finding, example.answer)),
            mends=_distinct(mends, lambda mend: mend.text),
        )

    @property
    def title(self) -> str:
        return _title(self.kind, self.subject)

    @property
    def advice(self) -> str:
        if self.kind != "failed":
            return _TITLES_AND_ADVICE[self.kind][1]
        if not self.mends:
            return "No retry mended this. Check that the task and the tools give the model what it needs to meet it."
        if self.mends[0].means == "reflection":
            return "Add the advice of the reflections to the prompt, so that trial 1 gets it right."
        return "Add a sentence to the prompt that prevents these findings, so that trial 1 gets it right."


@dataclass(frozen=True)
class FailedRun:
    name: str
    run_id: str
    task: str
    reasons: tuple[tuple[str, str], ...]
    """The title of each fault that it ended with, and what was found."""
    effects: str
    """A warning, if it made calls that nothing undid."""


@dataclass(frozen=True)
class WholeRun:
    name: str
    progress: Progress
    status: str
    effects: str

    @property
    def rank(self) -> tuple[bool, ...]:
        return self.status == "passed", not self.effects, len(self.progress.trials) == 1


class Failures:
    """Add each run once. Memory grows with the number of causes, and not with the number of runs.

    Args:
        max_listed: How many failed runs to keep a line for. None keeps a line for each.
        max_in_full: How many whole runs to keep, first those that failed, then those with effects to check.
    """

    def __init__(self, *, max_listed: int | None = 20, max_in_full: int = 0) -> None:
        self.by_status = Counter[str]()
        self.trials_needed = Counter[int]()
        self.used = Usage()
        self.retries = Cost()
        self.listed: list[FailedRun] = []
        self.in_full: list[WholeRun] = []
        self._max_listed, self._max_in_full = max_listed, max_in_full
        self._finder = PatternFinder()
        self._causes: dict[tuple[Kind, Pattern | str], Cause] = {}

    @property
    def runs(self) -> int:
        return self.by_status.total()

    @property
    def passed(self) -> int:
        return self.by_status["passed"]

    @property
    def failed(self) -> int:
        return self.runs - self.passed

    @property
    def finished(self) -> int:
        """Less those that can still be resumed."""
        return self.runs - self.by_status["interrupted"] - self.by_status["model_error"]

    @property
    def outcome(self) -> str:
        """How many passed, in one or two sentences."""
        at_once, runs = self.trials_needed[1], f"{self.runs:,} run{'s' * (self.runs != 1)}"
        lead = f"{self.failed:,} of {runs} did not pass." if self.failed else f"{self.passed:,} of {runs} passed."
        later = f"{at_once:,} passed in trial 1, and {self.passed - at_once:,} in a later trial."
        return f"{lead} {later}" if self.passed > at_once else lead

    @property
    def spending(self) -> str:
        used = self.used
        text = f"Total cost: {Cost.of(used)}, in {used.calls:,} model call{'s' * (used.calls != 1)}."
        if self.retries.tokens:
            text += f" Retries took {self.retries.tokens / used.tokens:.0%} of the tokens: {self.retries}."
        return text + (f" {used.unpriced_calls:,} of the calls have no known price." if used.unpriced_calls else "")

    @property
    def causes(self) -> list[Cause]:
        """Those that kept the most runs from passing come first, then those that failed the most first trials."""
        merged: dict[object, Cause] = {}
        for (kind, subject), cause in self._causes.items():
            key = kind, subject.key if isinstance(subject, Pattern) else subject
            merged[key] = merged.get(key, Cause(kind, str(subject))) + cause
        return sorted(
            merged.values(), key=lambda cause: (-cause.in_the_end, -cause.in_trial_1, -cause.runs, cause.title)
        )

    def add(
        self,
        run: Progress,
        *,
        name: str = "",
        templates: Mapping[str, str] | None = None,
        error: str = "",
        wrong: str = "",
    ) -> None:
        """Count one run, whether it passed or not.

        Args:
            name: What to call the run, in place of its id.
            templates: The template of each criterion, by its text in this run. Those left out are inferred.
            error: An exception, or the loss of a worker, that the run's events do not show.
            wrong: How the answer differs from the expected one, which the run never saw. The run then counts as failed.
        """
        diagnosis, name = Diagnosis(run, error, wrong), name or run.started.run_id
        self.by_status[diagnosis.status] += 1
        self.used += total(run.usage)
        self._add_causes(diagnosis, name, templates or {})
        if diagnosis.status == "passed":
            self.trials_needed[len(run.trials)] += 1
        elif self._max_listed is None or len(self.listed) < self._max_listed:
            self.listed.append(_failed_run(diagnosis, name))
        if run.trials or run.effects:
            insort(self.in_full, WholeRun(name, run, diagnosis.status, _effects(run)), key=lambda each: each.rank)
            del self.in_full[self._max_in_full :]

    def _add_causes(self, diagnosis: Diagnosis, name: str, templates: Mapping[str, str]) -> None:
        unknown = [check for check in diagnosis.checks if check not in templates]
        patterns = self._finder.patterns_of(unknown, diagnosis.run.started.task)
        subjects: dict[str, Pattern | str] = {**templates, **dict(zip(unknown, patterns, strict=True))}

        costs: dict[Fault, Cost] = {}
        for faults, used in diagnosis.retries():
            self.retries += Cost.of(used)
            costs |= {fault: costs.get(fault, Cost()) + Cost.of(used, len(faults)) for fault in faults}

        own: dict[tuple[Kind, Pattern | str], Cause] = {}
        for fault, cause in _causes_in(diagnosis, name):
            key = fault.kind, subjects.get(fault.subject, fault.subject)
            own[key] = _once(own[key] + cause) if key in own else cause
            own[key] = replace(own[key], retries=own[key].retries + costs.get(fault, Cost()))
        for key, cause in own.items():
            self._causes[key] = self._causes[key] + cause if key in self._causes else cause


def _causes_in(diagnosis: Diagnosis, name: str) -> Iterable[tuple[Fault, Cause]]:
    task = one_line(diagnosis.run.started.task, MAX_TASK_CHARS)
    for fault, (trial, found) in diagnosis.last_seen().items():
        lasted, finding = fault in diagnosis.in_the_end, one_line(found)
        answer = answer_excerpt(trial.attempt) if trial else ""
        check = one_line(fault.subject)
        example = Example(name, task, check, finding, answer, trial.number if trial else None, lasted)
        mend = diagnosis.mend_of(fault, trial, finding) if trial else None
        mends = (mend,) if mend else ()
        first = fault in diagnosis.in_trial_1
        yield fault, Cause(fault.kind, fault.subject, 1, int(first), int(lasted), len(mends), Cost(), (example,), mends)


def _once(cause: Cause) -> Cause:
    """One template may give a run several criteria, as when a cell holds a list."""
    lasted = min(cause.in_the_end, 1)
    mended = 0 if lasted else min(cause.mended, 1)
    return replace(cause, runs=1, in_trial_1=min(cause.in_trial_1, 1), in_the_end=lasted, mended=mended)


def _failed_run(diagnosis: Diagnosis, name: str) -> FailedRun:
    started = diagnosis.run.started
    reasons = tuple(
        (_title(fault.kind, fault.subject), one_line(found, MAX_LISTED_CHARS))
        for fault, found in diagnosis.in_the_end.items()
    )
    return FailedRun(name, started.run_id, one_line(started.task, MAX_TASK_CHARS), reasons, _effects(diagnosis.run))


def _title(kind: Kind, subject: str) -> str:
    return ": ".join(filter(None, (_TITLES_AND_ADVICE[kind][0], one_line(subject, MAX_LISTED_CHARS))))


def _effects(run: Progress) -> str:
    return effects_warning(effect_lines(result_of(run))) if run.effects else ""


def _distinct(samples: Iterable[Sample], key: Callable[[Sample], Hashable]) -> tuple[Sample, ...]:
    firsts: dict[Hashable, Sample] = {}
    for sample in samples:
        firsts.setdefault(key(sample), sample)
    return tuple(firsts.values())[:MAX_SAMPLES]
