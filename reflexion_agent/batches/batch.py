"""A batch, new or resumed: run the rows that have no finished run, and then write every row's result from the store."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from reflexion_agent.batches.history import History
from reflexion_agent.batches.jobs import DescribeJob, Description, Factory, RowJob
from reflexion_agent.batches.output import CORRECT, Output, Result, result_for
from reflexion_agent.batches.table import Row, Table, text_of
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import Event, Reopened, RunComplete, RunStarted
from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_money
from reflexion_agent.core.usage import Usage
from reflexion_agent.evaluators.rules import read_rule
from reflexion_agent.experiments.coordination.dispatcher import Dispatcher
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.progress_bar import bar
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.coordination.tracker import RunTracker
from reflexion_agent.experiments.workers.jobs import Report, Workers
from reflexion_agent.experiments.workers.pool import SETUP_SECONDS
from reflexion_agent.report.failures import NAME_KEY, TEMPLATES_KEY, Failures
from reflexion_agent.report.pages import failures_page
from reflexion_agent.store import RunStore, RunSummary, codec
from reflexion_agent.store.locks import RunLock

RUNS_SHOWN_IN_FULL = 20


@dataclass(frozen=True, kw_only=True)
class Batch:
    table: Table
    output: Output
    make_agent: Factory
    name: str
    store: Callable[[Path | None], Path]
    """Gives the store's path, from that of the agent's own if it has one."""
    settings: Mapping[str, Any]
    """To keep with each run."""
    resources: Resources
    time_limit: float
    repeats_effects: bool
    verbose: bool
    tell: Callable[[str], None]

    def run(self) -> "Tally":
        """The results so far are written whatever ends it, Ctrl-C and `ModelError` included."""
        with ExitStack() as stack:
            workers = stack.enter_context(closing(self.resources.workers()))
            agent = self._describe_agent(workers)
            store = stack.enter_context(closing(RunStore(self.store(agent.own_store), busy_seconds=30)))
            history = stack.enter_context(closing(History(store.path, self.name, self.output.path, agent.agent)))
            concurrency = self.resources.concurrency_for(agent.slots)
            if agent.slots and self.resources.cluster in (None, "local") and self.resources.has_many_processes:
                workers.close()  # Each process would load the embedded model.
                alone = replace(self.resources, cluster=None, concurrency=concurrency)
                workers = stack.enter_context(closing(alone.workers()))
            return _Running(self, agent, store, history).run(workers, concurrency)

    def _describe_agent(self, workers: Workers) -> Description:
        report = workers.run(pickle.dumps(DescribeJob(self.make_agent)), SETUP_SECONDS, lambda request: None)
        if report.ending == "outage":
            raise ModelError(report.error)
        if not isinstance(report, Description):
            raise ValueError(f"The agent could not be built. {(report.error or '').removeprefix('ValueError: ')}")
        return report


@dataclass(frozen=True)
class Tally:
    failures: Failures
    replayed: int
    unfinished: int
    spent: Usage
    """The calls that this command made."""
    stopped: str | None
    """Why rows were left, if the budget did not reach them."""


class _Running:
    def __init__(self, batch: Batch, agent: Description, store: RunStore, history: History) -> None:
        self._batch, self._table, self._agent = batch, batch.table, agent
        self._store, self._history = store, history
        self._limits = SharedLimits(None, batch.resources.budget, batch.resources.requests_per_minute)
        begun = (store.summary(run_id) for run_id in history.allowed_more_than(agent.max_trials) if run_id in store)
        self._run_ids = history.run_ids(self._table, (run.run_id for run in begun if run.trials > agent.max_trials))
        self._mishaps: dict[str, Report] = {}
        self._replayed = self._finished = self._passed = 0
        self._counting = threading.Lock()

    def run(self, workers: Workers, concurrency: int) -> Tally:
        to_do = self._rows_to_do()
        if not self._agent.has_judge:
            self._refuse_criteria_for_a_judge(to_do)
        self._announce(to_do)
        self._history.begin(self._table, self._run_ids)
        self._history.note_limit((self._run_ids[place] for place in to_do), self._agent.max_trials)
        try:
            if to_do:
                self._run_rows(to_do, Dispatcher(workers, self._limits, self._batch.time_limit), concurrency)
        except (KeyboardInterrupt, ModelError, OSError):
            if self._has_answers():  # A mistyped key must not replace the last answers with empty rows.
                self._write_results()
                self._batch.tell(f"The answers so far are in {self._batch.output.path}.")
            raise
        if len(self._mishaps) == len(self._table) and all(each.ending == "outage" for each in self._mishaps.values()):
            raise ModelError(self._mishaps[self._run_ids[-1]].error)
        return self._write_results()

    def _rows_to_do(self) -> list[int]:
        """Those that failed to finish before come last, or ten that always fail would stop every rerun at once."""
        new, begun = [], []
        for place, run_id in enumerate(self._run_ids):
            if run_id not in self._store:
                new.append(place)
            elif (run := self._store.summary(run_id)).finished and not self._has_trials_left(run):
                self._replayed += 1
                self._passed += run.status == "passed"
            else:
                begun.append(place)
        return new + begun

    def _has_trials_left(self, run: RunSummary) -> bool:
        """Whether it ended for lack of trials, and the limit has been raised since."""
        if run.status == "passed" or run.trials >= self._agent.max_trials:
            return False
        return run.trials >= _limit_of(Progress(self._store.events(run.run_id)))

    def _refuse_criteria_for_a_judge(self, to_do: Sequence[int]) -> None:
        for row in map(self._table.row, to_do):
            if judged := [text for text in row.criteria if not read_rule(text)]:
                raise row.cells.error(f"{judged[0]!r} needs a model to judge it, and the agent has none. Pass --model.")

    def _announce(self, to_do: Sequence[int]) -> None:
        tell, changes = self._batch.tell, ", ".join(self._history.changes())
        if to_do and not self._batch.repeats_effects:
            self._refuse_to_repeat_effects(to_do, f" What has changed: {changes:.300}." if changes else "")
        if to_do and changes:
            tell(f"The agent has changed since the last batch, so its earlier answers are not used: {changes:.300}.")
        if not self._agent.has_checks and (unchecked := sum(not row.criteria for row in self._table)):
            tell(f"{unchecked:,} of {len(self._table):,} rows have no criteria, so any answer to them passes.")
        tell(f"Rows: {len(to_do):,} to run, and {self._replayed:,} to replay from {self._store.path}.")

    def _refuse_to_repeat_effects(self, to_do: Sequence[int], changes: str) -> None:
        if self._agent.agent.get("tools") and not self._agent.tools_with_effects:
            return  # All of its tools are known, unlike a function's, and none has effects.
        rows, tools = self._effects_of(self._history.superseded(self._table, self._run_ids, to_do))
        if rows:
            raise ValueError(
                f"Nothing was run. {len(rows):,} of the rows, first the one on {rows[0]}, called {tools} before the "
                f"row, its criteria or the agent was changed, and a new run would do so again.{changes} "
                "Undo the change, wrap tools that only read in read_only(), or pass --repeat-effects."
            )
        rows, tools = self._effects_of(self._history.maybe_edited(self._table, self._run_ids, to_do))
        if rows:
            raise ValueError(
                f"Nothing was run. A row that called {tools} has left the table, and {rows[0]} is new. If that is "
                "the same row, edited, a new run would repeat the call. Undo the edit, or pass --repeat-effects to "
                "run the new rows. In a table with a column 'id', a row with a new id is known to be new."
            )

    def _effects_of(self, runs: Iterable[tuple[Row, str]]) -> tuple[list[str], str]:
        """The rows whose runs had effects, and the tools that they called."""
        harmless = set(self._agent.agent.get("tools", ())) - set(self._agent.tools_with_effects)
        rows, tools = dict[str, None](), set[str]()
        for row, run_id in runs:
            if called := {each.call.name for each in Progress(_events(self._store, run_id)).effects_made} - harmless:
                rows[row.name] = None
                tools |= called
        return list(rows), ", ".join(sorted(tools))

    def _run_rows(self, to_do: Sequence[int], dispatcher: Dispatcher, concurrency: int) -> None:
        with bar(self._replayed, len(self._table), "rows", shown=self._batch.resources.progress) as advance:

            def run_row(place: int) -> None:
                run, report = self._send(self._table.row(place), self._run_ids[place], dispatcher)
                with self._counting:
                    self._finished += run.finished
                    self._passed += run.passed
                    if report.ending != "stopped":
                        advance(f"{self._passed:,} passed, {cost_of(self._limits.spent)}")
                dispatcher.check_model(report)

            dispatcher.for_each(run_row, to_do, concurrency)

    def _send(self, row: Row, run_id: str, dispatcher: Dispatcher) -> tuple[Progress, Report]:
        batch = self._batch
        job = RowJob(
            make_agent=batch.make_agent,
            run_id=run_id,
            task=row.task,
            criteria=tuple(row.criteria),
            verbose=batch.verbose,
        )
        settings = {**batch.settings, NAME_KEY: f"{self._table.path.name}, {row.name}", TEMPLATES_KEY: row.templates}
        with self._claim(row, run_id):
            tracker = RunTracker(run_id, _StoredRuns(self._store, settings), self._limits)
            if tracker.progress.events and _limit_of(tracker.progress) != self._agent.max_trials:
                tracker.record(codec.encode(Reopened(self._agent.max_trials)))
            report, run = dispatcher.send(pickle.dumps(job), tracker), tracker.progress
            self._history.note_files(run_id, report.files)
            if report.error and not run.finished:
                self._mishaps[run_id] = replace(report, files={})
                if run.events and (not run.ended or run.ended.stop_reason == "interrupted"):
                    tracker.record(codec.encode(RunComplete("interrupted", report.error)))
        return tracker.progress, report

    @contextmanager
    def _claim(self, row: Row, run_id: str) -> Iterator[None]:
        with ExitStack() as stack:
            try:
                stack.enter_context(RunLock(self._store.path, f"{run_id} in a batch"))
            except ValueError:
                raise ValueError(f"Another batch is running the row on {row.name}. Let that batch end first.") from None
            yield

    def _has_answers(self) -> bool:
        return any(run_id in self._store and self._store.summary(run_id).trials for run_id in self._run_ids)

    def _write_results(self) -> Tally:
        failures, batch = Failures(max_listed=None, max_in_full=RUNS_SHOWN_IN_FULL), self._batch
        with self._replacing(batch.output.path) as draft, draft.open("wb") as file:
            batch.output.write(self._results(failures), file)
        with self._replacing(batch.output.page) as draft:
            draft.write_bytes(failures_page(failures).encode())
        unfinished = len(self._table) - self._replayed - self._finished
        stopped = self._limits.why_stopped if unfinished else None
        return Tally(failures, self._replayed, unfinished, self._limits.spent, stopped)

    def _results(self, failures: Failures) -> Iterator[tuple[Row, Result]]:
        for row, run_id in zip(self._table, self._run_ids, strict=True):
            run = Progress(_events(self._store, run_id) or [RunStarted(run_id, row.task)])
            mishap = self._mishaps.get(run_id)
            error = mishap.error if mishap else None
            result = result_for(row, run, None if run.finished else error or self._limits.why_stopped)
            is_on_record = run.ended is not None and run.ended.stop_reason == "model_error"
            failures.add(
                run,
                name=row.name,
                templates=row.templates,
                error="" if is_on_record else error or "",
                wrong=f"Expected {text_of(row.expected)}." if result["success"] and result[CORRECT] is False else "",
            )
            yield row, result

    def _replacing(self, path: Path) -> AbstractContextManager[Path]:
        return self._history.replacing(path, self._table.path, self._batch.tell)


@dataclass(frozen=True)
class _StoredRuns:
    store: RunStore
    settings: Mapping[str, Any]

    def events(self, run_id: str) -> list[Event]:
        return _events(self.store, run_id)

    def save(self, progress: Progress) -> None:
        self.store.extend(progress, settings=self.settings)


def _limit_of(run: Progress) -> int:
    return (run.reopened or run.started).max_trials


def _events(store: RunStore, run_id: str) -> list[Event]:
    return store.events(run_id) if run_id in store else []


def cost_of(used: Usage) -> str:
    return f"{used.tokens:,} tokens" + ("" if used.unpriced_calls else f", {as_money(used.dollars)}")
