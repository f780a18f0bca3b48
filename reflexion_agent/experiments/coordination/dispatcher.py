"""Hands the runs of an experiment or a batch to the workers, until the model or the budget gives out."""

from collections.abc import Callable, Iterable
from concurrent.futures import wait
from dataclasses import replace
from itertools import takewhile
from typing import TypeVar

from reflexion_agent.core.errors import ModelError
from reflexion_agent.experiments.coordination.limits import SharedLimits
from reflexion_agent.experiments.coordination.tracker import RunTracker
from reflexion_agent.experiments.workers.jobs import Report, Workers
from reflexion_agent.models.outages import Outages
from reflexion_agent.support.threads import UnderWay, for_each

T = TypeVar("T")

GRACE_SECONDS = 5
"""How long the calls under way may take to come back after Ctrl-C."""


class Dispatcher:
    def __init__(self, workers: Workers, limits: SharedLimits, time_limit: float) -> None:
        self._workers, self._limits, self._time_limit = workers, limits, time_limit
        self._outages = Outages()

    def for_each(self, work: Callable[[T], None], items: Iterable[T], concurrency: int) -> None:
        """Returns when every item is done or the budget is spent."""
        for_each(work, takewhile(lambda _: not self._limits.stopped.is_set(), items), concurrency, self._wind_down)

    def send(self, pickled_job: bytes, tracker: RunTracker) -> Report:
        """Have a worker take the run to its end."""
        report = self._workers.run(pickled_job, self._time_limit, tracker)
        if report.ending == "timed_out" and (silence := tracker.seconds_unanswered) > self._time_limit / 2:
            error = f"The model gave no reply in {silence:,.0f} s. {report.error}"
            report = replace(report, ending="outage", error=error)
        tracker.write_off_lost_calls()
        return report

    def check_model(self, report: Report) -> None:
        """Raises ModelError if the model is beyond use. Call it for every report, once that has been kept."""
        if self._outages.are_hopeless_after(is_outage=report.ending == "outage", fault=report.fault):
            self._limits.stop("The model failed.")
            raise ModelError(report.error)

    def _wind_down(self, under_way: UnderWay) -> None:
        self._limits.stop("The runs were interrupted.")
        try:
            wait(under_way, timeout=GRACE_SECONDS)
        finally:
            self._workers.close()
