"""For one attempt, the tools of an agent and of everyone under it are watched, and their code can be left behind."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from smolagents import CodeAgent, LocalPythonExecutor, MultiStepAgent
from smolagents.agent_types import handle_agent_input_types, handle_agent_output_types
from smolagents.local_python_executor import ExecutionTimeoutError

from reflexion_agent.support.waiting import TookTooLong
from reflexion_agent.tools.ledger import Watch
from reflexion_agent.tools.scope import scope_of_attempt, supervised
from reflexion_agent.tools.wrappers import Wrapper, wrapper_of

Swap = tuple[object, str, Any]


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


def staff_of(manager: MultiStepAgent) -> set[MultiStepAgent]:
    return {member for managed in manager.managed_agents.values() for member in (managed, *staff_of(managed))}


def watching(agent: MultiStepAgent, *, is_manager: bool) -> list[Swap]:
    watch = scope_of_attempt().watch  # Now, since a managed agent may be called from any thread.
    if not isinstance(agent, CodeAgent):
        return [(agent, "tools", _watched(agent.tools, watch if is_manager else None))]
    executor = agent.python_executor
    if isinstance(executor, _SupervisedExecutor):  # By the run that this one is a part of.
        return []
    if runs_remotely(agent):
        return [(agent, "python_executor", _SupervisedExecutor(executor, (watch, None)))]
    # smolagents' own limit waits for the code that it has given up on.
    stand_in = _SupervisedExecutor(executor, (watch, getattr(executor, "timeout_seconds", None)))
    return [(executor, "timeout_seconds", None), (agent, "python_executor", stand_in)]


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
