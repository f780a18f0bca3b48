"""`--agent module:factory`: the user's own agent, changed only by the flags that they gave."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from smolagents import DuckDuckGoSearchTool, LogLevel, Model, MultiStepAgent

from reflexion_agent import ModelError, Reflexion, ReflexionAgent, show_event
from reflexion_agent.cli import options
from reflexion_agent.cli.setup import Setup
from reflexion_agent.core.events import Event
from reflexion_agent.evaluators import Agreement
from reflexion_agent.faces import Agent as Agent
from reflexion_agent.faces import agreement_of, smolagent_in
from reflexion_agent.store import RunStore
from reflexion_agent.support.env_files import load_env

if TYPE_CHECKING:  # `reflexion run` should not wait for the experiments to be imported.
    from reflexion_agent.experiments.tasks import Task

OWN_SETTINGS_KEY = "reflexion run --agent"


@dataclass(frozen=True, kw_only=True)
class Overrides:
    """The flags that shape an agent. The names are part of the stored format; a new one needs a default."""

    agent: str
    """Empty for the command's own agent. Reading a store never imports what it names."""
    model: str | None = None
    api_base: str | None = None
    seed: int | None = None
    criteria: list[str] = field(default_factory=list)
    strategy: str | None = None
    max_trials: int | None = None
    max_steps: int | None = None
    search: bool = False
    lessons: bool = False
    agree: int | None = None
    escalate_to: str | None = None
    escalate_after: int | None = None

    def __post_init__(self) -> None:
        if self.model is None and (self.api_base is not None or self.seed is not None):
            raise ValueError("With --agent, the factory sets up the model. --api-base and --seed need --model too.")

    def as_setup(self) -> Setup:
        """For the command's own agent, with its defaults filled in."""
        defaults: dict[str, Any] = {
            "strategy": options.STRATEGY,
            "max_trials": options.MAX_TRIALS,
            "max_steps": options.MAX_STEPS,
        }
        given = {name: value for name, value in asdict(self).items() if name != "agent"}
        return Setup(**given | {name: given[name] or default for name, default in defaults.items()})

    def apply_to(self, agent: Agent, model: Model | None, stronger: Model | None = None) -> None:
        if model:
            (smolagent_in(agent) or agent).model = model  # The actor's if it has one, else the loop's.
        agent.escalate_to = stronger or agent.escalate_to
        agent.escalate_after = self.escalate_after or agent.escalate_after
        if self.agree:
            own = agreement_of(agent)
            others = [each for each in agent.evaluators if each is not own]
            agent.evaluators = [*others, Agreement(self.agree, key=own.key if own else None)]
        agent.success_criteria = self.criteria or agent.success_criteria
        agent.strategy = agent.strategy if self.strategy is None else self.strategy
        agent.max_trials = self.max_trials or agent.max_trials
        if self.max_steps:
            _needing_smolagent(agent, "--max-steps").max_steps = self.max_steps
        if self.search:
            _needing_smolagent(agent, "--search").tools.setdefault(DuckDuckGoSearchTool.name, DuckDuckGoSearchTool())

    def connect(self, agent: Agent, store: Path, *, stores_runs: bool = True, verbose: bool) -> None:
        """To the command's store and terminal."""
        agent.store = RunStore(store, settings={OWN_SETTINGS_KEY: asdict(self)}) if stores_runs else None
        if self.lessons and agent.lessons is None:
            agent.lessons = store
        if smolagent := smolagent_in(agent):
            smolagent.logger.level = LogLevel.INFO if verbose else LogLevel.OFF
        own_listener = agent.on_event

        def on_event(event: Event) -> None:
            show_event(event)
            if own_listener:
                own_listener(event)

        if not (verbose and isinstance(agent, ReflexionAgent)):  # Which then shows its events itself.
            agent.on_event = on_event


@dataclass(frozen=True)
class OwnAgents:
    """The agent factory of `bench --agent`. Each worker imports the user's by its name."""

    factory: str
    code: dict[str, Any]
    """So that an experiment is not resumed with another agent."""
    model: str | None
    api_base: str | None
    max_steps: int | None

    @classmethod
    def choose(cls, name: str, model: str | None, api_base: str | None, max_steps: int | None) -> Self:
        from reflexion_agent.experiments.factory import PlainAgents
        from reflexion_agent.experiments.recognition import describe_factory

        Overrides(agent=name, model=model, api_base=api_base)  # Refuses an address with no model.
        with redirect_stdout(sys.stderr):
            code = describe_factory(find_factory(name))
        chosen = None if model is None else PlainAgents.choose(model, api_base, max_steps).model
        return cls(name, code, chosen, api_base, max_steps)

    def __call__(self, task: "Task") -> Agent:
        from reflexion_agent.experiments.factory import PlainAgents

        agent = call_factory(self.factory, task)
        model = PlainAgents(self.model, self.api_base, None)(task).model if self.model else None
        Overrides(agent=self.factory, max_steps=self.max_steps).apply_to(agent, model)
        return agent


def build_agent(name: str) -> Agent:
    with redirect_stdout(sys.stderr):  # Standard output is for the result, which may be JSON.
        return call_factory(name, None)


def store_for(agent: Agent, given: Path | None) -> Path:
    """The store that was named, else the agent's own, else the user's."""
    if given is None and agent.store is not None:
        if not isinstance(agent.store, RunStore):
            raise ValueError("This agent's store is not a file that the command can use. Name one with --store.")
        given = agent.store.path
    return options.store_path(given)


def call_factory(name: str, task: object) -> Agent:
    factory = find_factory(name)
    signature = inspect.signature(factory)
    gives_task = task is not None and ("task" in signature.parameters or not _takes(signature))
    arguments = [task] if gives_task else []
    if not _takes(signature, *arguments):
        raise ValueError(f"--agent {name} must take no arguments. Only for `bench` may it take one, the task.")
    with _blaming(name):
        agent = factory(*arguments)
    if not isinstance(agent, ReflexionAgent | Reflexion):
        raise ValueError(f"--agent {name} must return a ReflexionAgent or a Reflexion, not {type(agent).__name__}.")
    return agent


def find_factory(name: str) -> Callable[..., object]:
    module, _, function = name.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in f"{module}.{function}".split(".")):
        raise ValueError(f"--agent takes module:factory, such as shop:make_agent for shop.py here, not {name!r}.")
    load_env()
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    with _blaming(name):
        factory: object = pkgutil.resolve_name(name)
    if not callable(factory) or isinstance(factory, MultiStepAgent):
        raise ValueError(f"--agent {name} must be a function that returns an agent, not a {type(factory).__name__}.")
    return factory


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """A fault in the user's code is bad input. As a traceback, it would exit with the status of a failed answer."""
    try:
        yield
    except ModelError:
        raise
    except (Exception, SystemExit) as error:  # A script's own sys.exit(0) would say that the task passed.
        module = name.partition(":")[0]
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_globals.get("__name__") == module]
        where = f"at line {lines[-1]} of {module}" if lines else f"to load from {Path.cwd()}"
        raise ValueError(f"--agent {name} failed {where}. {type(error).__name__}: {error}") from error


def _takes(signature: inspect.Signature, *arguments: object) -> bool:
    try:
        signature.bind(*arguments)
    except TypeError:
        return False
    return True


def _needing_smolagent(agent: Agent, flag: str) -> MultiStepAgent:
    if smolagent := smolagent_in(agent):
        return smolagent
    raise ValueError(f"{flag} is for a smolagents agent, and this Reflexion has another kind of actor.")
