"""Many tasks from Python, in threads of this process."""

import logging
from collections.abc import Callable, Iterable, Mapping
from itertools import takewhile
from typing import Any, Protocol

from reflexion_agent.arguments import as_criteria, as_evaluators, check_task, whole_number
from reflexion_agent.core.errors import ModelError
from reflexion_agent.core.events import RunComplete, RunStarted
from reflexion_agent.core.results import ReflexionResult, result_of
from reflexion_agent.core.state import Progress
from reflexion_agent.models.failures import diagnose
from reflexion_agent.models.outages import PROMPTS_FAULT, Outages
from reflexion_agent.support.redaction import redact
from reflexion_agent.support.threads import UnderWay, for_each

logger = logging.getLogger(__name__)

Tasks = Iterable[str | Mapping[str, Any]]

_ARGUMENTS = ("task", "success_criteria", "evaluators", "run_id", "images", "additional_args")
_NOT_BEGUN = RunComplete("interrupted", "The task was not begun, because the others were interrupted.")


class Runner(Protocol):
    @property
    def run(self) -> Callable[..., Any]: ...

    def interrupt(self) -> None: ...


def map_tasks(make_agent: Callable[[], Runner], tasks: Tasks, concurrency: int = 4) -> list[ReflexionResult]:
    """Run each task on a new agent from `make_agent`, and return the results in the tasks' order.

    A task is a string, or a dict of the arguments of `run`. If one raises, its result holds the error and the rest go
    on, unless the model is beyond use. Ctrl-C is raised with the results so far as its `results`.
    """
    whole_number("concurrency", concurrency, least=1)
    if not callable(make_agent) or hasattr(make_agent, "run"):
        raise TypeError("make_agent must be a function that returns a new agent: an agent runs one task at a time.")
    return run_calls(make_agent, as_calls(tasks), concurrency)


def run_calls(make_agent: Callable[[], Runner], calls: list[dict[str, Any]], concurrency: int) -> list[ReflexionResult]:
    return _Many(make_agent, calls).run(concurrency)


def as_calls(tasks: Tasks) -> list[dict[str, Any]]:
    """The arguments of each call of `run`. A bad one is named before any is made."""
    if isinstance(tasks, str | bytes | Mapping) or hasattr(tasks, "columns"):  # A table would give its column names.
        raise TypeError(f"tasks must be a list of strings or of dicts, not a {type(tasks).__name__}.")
    calls: list[dict[str, Any]] = [dict(task) if isinstance(task, Mapping) else {"task": task} for task in tasks]
    run_ids = set()
    for place, call in enumerate(calls):
        try:
            if unknown := [name for name in call if name not in _ARGUMENTS]:
                raise TypeError(f"{unknown[0]!r} is not one of {', '.join(_ARGUMENTS)}.")
            check_task(call.get("task"))
            as_criteria(call.get("success_criteria"), decoy_test=False)
            as_evaluators(call.get("evaluators"))
            if (run_id := call.get("run_id")) is not None and run_id in run_ids:
                raise ValueError(f"An earlier task has the run_id {run_id!r} too.")
            run_ids.add(run_id)
        except (TypeError, ValueError) as error:
            raise type(error)(f"tasks[{place}]: {error}") from None
    return calls


class _Many:
    def __init__(self, make_agent: Callable[[], Runner], calls: list[dict[str, Any]]) -> None:
        self._make_agent, self._calls = make_agent, calls
        self._results: dict[int, ReflexionResult] = {}
        self._working: dict[int, Runner] = {}
        self._outages = Outages()
        self._ending: RunComplete | None = None
        """Set once no more tasks may begin. It is what those tasks end with."""

    def run(self, concurrency: int) -> list[ReflexionResult]:
        places = takewhile(lambda _: self._ending is None, range(len(self._calls)))
        try:
            for_each(self._run_one, places, concurrency, self._wind_down)
        except BaseException as error:
            vars(error)["results"] = self._in_order()
            raise
        return self._in_order()

    def _run_one(self, place: int) -> None:
        fault, is_outage = None, False
        try:
            self._working[place] = self._make_agent()
            if self._ending:
                return
            result = self._working[place].run(**self._calls[place])
            if result.stop_reason == "interrupted":
                self._ending = _NOT_BEGUN
        except Exception as error:
            result = self._result_after(place, error)
            logger.warning("tasks[%d] ended in an error. %s", place, result.error)
            if isinstance(error, ModelError):
                fault = diagnose(error.__cause__ or error).kind
                is_outage = fault not in PROMPTS_FAULT
        finally:
            self._working.pop(place, None)
        self._results[place] = result
        if self._outages.are_hopeless_after(is_outage=is_outage, fault=fault):
            self._ending = RunComplete("model_error", f"The task was not begun, as others had failed: {result.error}")

    def _result_after(self, place: int, error: Exception) -> ReflexionResult:
        """The work so far, with the error."""
        if isinstance(error, ModelError):
            ending = RunComplete("model_error", redact(str(error)))
        else:
            ending = RunComplete("interrupted", redact(f"{type(error).__name__}: {error}"))
        for holder in (error, self._working.get(place)):
            if isinstance(result := getattr(holder, "result", None), ReflexionResult):
                result["error"] = ending.error
                return result
        return self._without_a_run(place, ending)

    def _wind_down(self, under_way: UnderWay) -> None:
        self._ending = _NOT_BEGUN
        for agent in list(self._working.values()):
            agent.interrupt()

    def _in_order(self) -> list[ReflexionResult]:
        ending = self._ending or _NOT_BEGUN
        return [self._results.get(place) or self._without_a_run(place, ending) for place in range(len(self._calls))]

    def _without_a_run(self, place: int, ending: RunComplete) -> ReflexionResult:
        call = self._calls[place]
        return result_of(Progress([RunStarted(call.get("run_id") or "", call["task"]), ending]))
