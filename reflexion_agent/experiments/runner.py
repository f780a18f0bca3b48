"""`run_experiment`: every task through every arm, and then the results."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

from smolagents import Model, MultiStepAgent

from reflexion_agent.arguments import PathLike, as_budget
from reflexion_agent.core.budget import Budget
from reflexion_agent.core.errors import MissingExtraError
from reflexion_agent.experiments.arms import SINGLE, as_arms
from reflexion_agent.experiments.coordination.experiment import Experiment
from reflexion_agent.experiments.coordination.folder import ExperimentFolder
from reflexion_agent.experiments.coordination.resources import Resources
from reflexion_agent.experiments.coordination.results import ExperimentResult
from reflexion_agent.experiments.factory import AgentFactory
from reflexion_agent.experiments.plan import Plan
from reflexion_agent.experiments.selection import select_tasks
from reflexion_agent.experiments.tasks import Task, TaskSet
from reflexion_agent.experiments.workers.arm import Job
from reflexion_agent.strategies.base import Strategy

logger = logging.getLogger(__name__)

DEFAULT_ARMS = ("single", "retry", "reflect")
DEFAULT_TEMPERATURES = (0.2, 0.55, 0.9)
DEFAULT_TIME_LIMIT = 1800.0


def run_experiment(
    tasks: PathLike | TaskSet | Iterable[Task],
    make_agent: AgentFactory | Mapping[str, AgentFactory],
    out: PathLike,
    *,
    arms: str | Sequence[str | Strategy] = DEFAULT_ARMS,
    trials: int = 3,
    repeats: int = 1,
    seed: int = 0,
    start: int = 0,
    limit: int | None = None,
    temperatures: Sequence[float] = DEFAULT_TEMPERATURES,
    time_limit: float = DEFAULT_TIME_LIMIT,
    lessons: bool = False,
    self_tests: int = 0,
    oracle: bool = False,
    agree: int = Plan.agree,
    concurrency: int = 4,
    budget: Budget | Mapping[str, float] | None = None,
    requests_per_minute: float | None = None,
    cache: PathLike | None = None,
    cluster: str | None = None,
    progress: bool = True,
) -> ExperimentResult:
    """Run the experiment in the folder `out`, or the rest of it. The arguments are described in docs/experiments.md.

    To compare agents, give their factories by name. Each is compared with the first.
    The results so far are written whatever ends it, Ctrl-C and `ModelError` included.
    """
    plan = Plan(
        arms=as_arms(arms),
        trials=trials,
        repeats=repeats,
        seed=seed,
        temperatures=tuple(temperatures),
        time_limit=time_limit,
        lessons=lessons,
        self_tests=self_tests,
        oracle=oracle,
        agree=agree,
    )
    resources = Resources(concurrency, as_budget(budget), requests_per_minute, cluster, progress)
    if not all(map(find_spec, ("scipy", "matplotlib", "cloudpickle"))):
        raise MissingExtraError.of("An experiment", "bench")
    factories = _by_name(make_agent)
    task_set = select_tasks(tasks, start, limit)
    plan.check(task_set.tasks)
    templates = {
        name: Job(make_agent=factory, plan=plan, task=task_set.tasks[0], arm=SINGLE, cache=_absolute(cache))
        for name, factory in factories.items()
    }
    for template in templates.values():
        template.pickled()
    with closing(ExperimentFolder(Path(out).expanduser().absolute())) as folder:
        result = Experiment(templates, task_set, folder, resources).run()
    for notice in result.notices:
        logger.warning("%s", notice)
    return result


def _by_name(given: AgentFactory | Mapping[str, AgentFactory]) -> dict[str | None, AgentFactory]:
    factories: dict[str | None, AgentFactory]
    if not isinstance(given, Mapping):
        factories = {None: given}
    elif len(given) < 2 or not all(isinstance(name, str) and name.strip() for name in given):
        raise ValueError("To compare agents, name two or more factories, as in {'old': make_old, 'new': make_new}.")
    else:
        factories = {name: given[name] for name in given}
    if any(not callable(each) or isinstance(each, Model | MultiStepAgent) for each in factories.values()):
        raise TypeError(
            "make_agent must be a function that takes a task and returns a new ReflexionAgent, or a dict of such "
            "functions by name."
        )
    return factories


def _absolute(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path).expanduser().absolute()
