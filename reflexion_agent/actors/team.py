"""For one attempt, an agent and everyone under it use metered models, and tools that are watched."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any

from smolagents import CodeAgent, LocalPythonExecutor, MultiStepAgent
from smolagents.agent_types import handle_agent_input_types, handle_agent_output_types
from smolagents.local_python_executor import ExecutionTimeoutError

from reflexion_agent.actors.code_agent.code_reading import reading_option
from reflexion_agent.core.seams import Brief
from reflexion_agent.support.awaiting import wait_for
from reflexion_agent.support.waiting import TookTooLong
from reflexion_agent.tools.ledger import Watch
from reflexion_agent.tools.scope import current_scope, scope_of_attempt, supervised
from reflexion_agent.tools.wrappers import Wrapper, wrapper_of

Swap = tuple[object, str, Any]


@contextmanager
def enlisted(manager: MultiStepAgent, brief: Brief, options: Callable[[], dict[str, Any]]) -> Iterator[None]:
    models, trial = brief.models, brief.trial
    swaps: list[Swap] = [
        (manager, "model", models.actor(trial, manager.model, lambda: reading_option(manager) | options()))
    ]
    swaps += _watching(manager, is_manager=True)
    by_role = {"judge_model": models.judge, "reflection_model": models.reflector}
    for member in staff_of(manager):
        swaps += [(member, "model", models.actor(trial, member.model, partial(reading_option, member)))]
        own = {name: model for name in by_role if (model := getattr(member, name, None))}
        swaps += [(member, name, by_role[name](trial, model)) for name, model in own.items()]
        if not hasattr(member, "reflections"):  # A ReflexionAgent watches its own.
            swaps += _watching(member, is_manager=False)
    originals = [getattr(owner, name) for owner, name, _ in swaps]
    for owner, name, stand_in in swaps:
        setattr(owner, name, stand_in)
    try:
        yield
    finally:
        for (owner, name, stand_in), original in reversed(list(zip(swaps, originals, strict=True))):
            if getattr(owner, name) is stand_in:  # Else the user has set another since.
                setattr(owner, name, original)


def staff_of(manager: MultiStepAgent) -> set[MultiStepAgent]:
    return {member for managed in manager.managed_agents.values() for member in (managed, *staff_of(managed))}


def runs_remotely(agent: MultiStepAgent) -> bool:
    return isinstance(agent, CodeAgent) and not isinstance(agent.python_executor, LocalPythonExecutor)


def refuse_unseen_effects(tools: Sequence[object]) -> None:
    """For tools that a remote executor would run."""
    for wrapper in filter(None, map(wrapper_of, tools)):
        raise ValueError(
            f"{wrapper.name} is wrapped in {wrapper.kind}(), but a remote executor runs tools where that cannot hold. "
            "Use the local executor, or the bare tool."
        )


def check_team(manager: MultiStepAgent) -> None:
    for member in filter(runs_remotely, (manager, *staff_of(manager))):
        refuse_unseen_effects(list(member.tools.values()))


def settled(outcome: Any) -> Any:
    """What an async check comes to. Left as a coroutine, its no would count as a yes."""
    if not inspect.isawaitable(outcome):
        return outcome
    scope = current_scope()
    return scope.watch.wait(outcome) if scope else wait_for(outcome)


def _watching(agent: MultiStepAgent, *, is_manager: bool) -> list[Swap]:
    watch = scope_of_attempt().watch  # Now, since a managed agent may be called from any thread.
    swaps: list[Swap] = [(agent, "final_answer_checks", [_settling(each) for each in agent.final_answer_checks])]
    if not isinstance(agent, CodeAgent):
        return [*swaps, (agent, "tools", _watched(agent.tools, watch if is_manager else None))]
    executor = agent.python_executor
    if isinstance(executor, _SupervisedExecutor):  # By the run that this one is a part of.
        return swaps
    if runs_remotely(agent):
        return [*swaps, (agent, "python_executor", _SupervisedExecutor(executor, (watch, None)))]
    # smolagents' own limit waits for the code that it has given up on.
    stand_in = _SupervisedExecutor(executor, (watch, getattr(executor, "timeout_seconds", None)))
    return [*swaps, (executor, "timeout_seconds", None), (agent, "python_executor", stand_in)]


def _settling(check: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(check)
    def final_answer_checks(*args: Any, **kwargs: Any) -> Any:
        return settled(check(*args, **kwargs))

    return final_answer_checks


def _watched(tools: dict[str, Any], watch: Watch | None = None) -> dict[str, Any]:
    return {name: tool if name == "final_answer" else _WatchedTool(tool, watch) for name, tool in tools.items()}


class _StandIn:
    """Passes for the thing that it holds, since callbacks and generated code may look at that."""

    def __init__(self, real: Any, setting: Any) -> None:
        vars(self).update(_real=real, _setting=setting)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_real"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._real)


class _WatchedTool(_StandIn):
    def __call__(self, *args: Any, sanitize_inputs_outputs: bool = False, **kwargs: Any) -> Any:
        tool = self._real if wrapper_of(self._real) else Wrapper(self._real, "recorded")
        if sanitize_inputs_outputs:
            args, kwargs = handle_agent_input_types(*args, **kwargs)
        call = partial(tool, *args, **kwargs)
        result = supervised(call, self._setting) if self._setting else call()
        return handle_agent_output_types(result, self.output_type) if sanitize_inputs_outputs else result


class _SupervisedExecutor(_StandIn):
    def send_tools(self, tools: dict[str, Any]) -> None:
        self._real.send_tools(_watched(tools) if isinstance(self._real, LocalPythonExecutor) else tools)

    def __call__(self, code: str) -> Any:
        watch, seconds = self._setting
        if seconds is None and not watch.leaves_behind:
            return self._real(code)
        try:
            return supervised(lambda: self._real(code), watch, seconds)
        except TookTooLong:
            raise ExecutionTimeoutError(
                f"Code execution exceeded the maximum execution time of {seconds} seconds"
            ) from None
