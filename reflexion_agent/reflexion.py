"""Reflexion: the loop round any actor."""

import weakref
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

from smolagents import MultiStepAgent

from reflexion_agent.actors.agents import AgentActor
from reflexion_agent.actors.function import FunctionActor
from reflexion_agent.actors.watching import check_team
from reflexion_agent.arguments import Options, Settings, whole_number
from reflexion_agent.core.events import Event
from reflexion_agent.core.results import ReflexionResult
from reflexion_agent.core.seams import Actor
from reflexion_agent.models.adapt import as_model
from reflexion_agent.models.chat import ModelLike
from reflexion_agent.models.wrapper import name_of
from reflexion_agent.running.many import Tasks, as_calls, run_calls
from reflexion_agent.running.request import Criteria, Evaluators, RunRequest, for_one_run
from reflexion_agent.running.run import Run


@dataclass(eq=False, repr=False)
class Reflexion(Options):
    """Tries a task with `actor`, checks the answer, reflects on what went wrong, and tries again.

    The actor is a function of the task and the guidance, plain or async, or a smolagents agent. `model` judges and
    reflects; an agent's own is the default. The other arguments are described in docs/api.md.
    """

    actor: Callable[..., Any] | MultiStepAgent | Actor
    model: ModelLike | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.model = None if self.model is None else as_model(self.model)
        self._agent_actor: AgentActor | None = None
        self._runs: weakref.WeakKeyDictionary[Run, None] = weakref.WeakKeyDictionary()
        if isinstance(self.actor, Options):
            raise TypeError("That actor has a loop of its own. Give Reflexion a plain agent, or a function.")
        if isinstance(self.actor, MultiStepAgent):
            self._actor_for(None)
        elif not (callable(self.actor) or isinstance(self.actor, Actor)):
            raise TypeError(
                f"The actor must be a function of (task, guidance) or a smolagents agent, not {self.actor!r}."
            )

    def run(
        self,
        task: str,
        *,
        success_criteria: Criteria = None,
        evaluators: Evaluators = None,
        run_id: str | None = None,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
    ) -> ReflexionResult:
        """Try the task until an answer passes or a limit is reached. Criteria and evaluators replace the object's."""
        request = RunRequest(task=task, run_id=run_id, images=images, additional_args=additional_args)
        return self._run(self._settings(success_criteria, evaluators), request)

    async def arun(
        self,
        task: str,
        *,
        success_criteria: Criteria = None,
        evaluators: Evaluators = None,
        run_id: str | None = None,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
    ) -> ReflexionResult:
        """The same. An async actor and async evaluators run on the caller's event loop."""
        request = RunRequest(task=task, run_id=run_id, images=images, additional_args=additional_args)
        settings = self._settings(success_criteria, evaluators)
        return await request.in_thread(lambda _: self._run(settings, request))

    def map(self, tasks: Tasks, concurrency: int = 4) -> list[ReflexionResult]:
        """Run each task, `concurrency` at a time, and return the results in the tasks' order.

        A task is a string, or a dict of the arguments of `run`. One task's failure does not stop the rest. A smolagents
        agent, an `Actor` or a workspace serves one run at a time; `map_tasks` gives each task its own.
        """
        whole_number("concurrency", concurrency, least=1)
        calls = as_calls(tasks)
        for call in calls:
            settings = self._settings(call.get("success_criteria"), call.get("evaluators"))
            settings.check_trials()
            settings.check_models()
        has_state = isinstance(self.actor, MultiStepAgent | Actor) or self.workspace is not None
        return run_calls(lambda: self, calls, 1 if has_state else concurrency)

    def reopen(
        self,
        run_id: str,
        feedback: str | None = None,
        more_trials: int = 0,
        *,
        evaluators: Evaluators = None,
        images: list[Any] | None = None,
        additional_args: dict[str, Any] | None = None,
    ) -> ReflexionResult:
        """Go on with a stored run: ask again what was unjudged, or reject its answer with `feedback` and try more."""
        settings, request = RunRequest.to_reopen(self._settings(None, evaluators), run_id, feedback, more_trials)
        return self._run(settings, replace(request, images=images, additional_args=additional_args))

    def interrupt(self) -> None:
        """Every run under way makes no further model call, and returns its best attempt."""
        for reference in self._runs.keyrefs():
            if run := reference():
                run.request.interrupted.set()

    def _settings(self, success_criteria: Criteria, evaluators: Evaluators) -> Settings:
        actors_own = self.actor.model if isinstance(self.actor, MultiStepAgent) else None
        return for_one_run(self.frozen_settings(self.model or actors_own), success_criteria, evaluators)

    def _actor_for(self, inputs: dict[str, Any] | None) -> Actor:
        if isinstance(self.actor, Actor):
            return self.actor
        if not isinstance(self.actor, MultiStepAgent):
            return FunctionActor(self.actor, inputs)
        check_team(self.actor)
        if self._agent_actor is None or self._agent_actor.agent is not self.actor:
            self._agent_actor = AgentActor(
                self.actor, made_its_executor=getattr(self.actor, "executor_type", "local") != "local"
            )
        return self._agent_actor

    def _run(self, settings: Settings, request: RunRequest) -> ReflexionResult:
        reopening = request.reopening
        settings.check_models(adds_trials=bool(reopening and (reopening.feedback or reopening.more_trials)))
        actor = self.actor
        name = (
            name_of(actor.model)
            if isinstance(actor, MultiStepAgent)
            else getattr(actor, "__name__", type(actor).__name__)
        )
        run = Run(self._actor_for(request.additional_args), name, settings, request)
        self._runs[run] = None
        with closing(run.events()) as events:
            try:
                for event in events:
                    if self.on_event and isinstance(event, Event):
                        self.on_event(event)
            except BaseException as error:
                # Many runs may share this object, so the work so far goes with the exception.
                events.close()
                vars(error).setdefault("result", run.result)
                raise
        return run.result
