"""For one attempt, the tools of an agent and of everyone under it are guarded, and their code can be left behind."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from typing import Any

from smolagents import CodeAgent, LocalPythonExecutor, MultiStepAgent
from smolagents.agent_types import handle_agent_input_types, handle_agent_output_types
from smolagents.local_python_executor import ExecutionTimeoutError

from reflexion_agent.actors import local_code, remote_code
from reflexion_agent.core.findings import account_of_effects
from reflexion_agent.core.seams import Abilities
from reflexion_agent.prompts import render
from reflexion_agent.support.supervision import TookTooLong, supervised
from reflexion_agent.tools.guard import AGAIN
from reflexion_agent.tools.ledger import MAX_REFUSAL_CHARS, NEVER_RETURNED, Held
from reflexion_agent.tools.purity import only_computes
from reflexion_agent.tools.scope import AttemptScope, current_scope, scope_of_attempt
from reflexion_agent.tools.wrappers import guard_for, guard_of, guarded, is_tool, unwrapped

Swap = tuple[object, str, Any]


def staff_of(manager: MultiStepAgent) -> set[MultiStepAgent]:
    return {member for managed in manager.managed_agents.values() for member in (managed, *staff_of(managed))}


def runs_remotely(agent: MultiStepAgent) -> bool:
    return isinstance(agent, CodeAgent) and not isinstance(agent.python_executor, LocalPythonExecutor)


def check_team(manager: MultiStepAgent) -> None:
    for member in filter(runs_remotely, (manager, *staff_of(manager))):
        refuse_unseen_effects(member.tools.values())


def refuse_unseen_effects(tools: Iterable[Any]) -> None:
    """For tools that a remote executor would run."""
    for guard in (guard_for(tool) for tool in tools if getattr(tool, "name", "") != "final_answer"):
        if guard.kind == "undeclared" and not guard.checks:
            raise ValueError(
                f"{guard.name} may have effects, and a remote executor would repeat them in every trial. If it changes "
                f"nothing outside the sandbox, pass read_only({guard.name}). Otherwise use the local executor."
            )
        if guard.checks or guard.kind not in ("read_only", "reset"):
            raise ValueError(
                f"{guard.name} is wrapped in {guard.declared if not guard.checks else 'checked'}(), but a remote "
                "executor runs tools in its sandbox, where the wrapper has no effect. Use the local executor."
            )


def watching(agent: MultiStepAgent, *, is_manager: bool) -> list[Swap]:
    """What to set on the agent for this attempt."""
    scope = scope_of_attempt()  # Now, since a managed agent may be called from any thread.
    may_insist = getattr(agent, "abilities", Abilities)().can_insist
    held = [name for name, tool in agent.tools.items() if guard_for(tool).is_held_in(scope)]
    swaps: list[Swap] = []
    for name in () if may_insist else held:
        scope.ask_user_to_declare(name)
    if held and not is_manager:  # A manager reads it in its brief.
        notice = render("actor.held", names=held, may_insist=may_insist)
        swaps.append((agent, "instructions", f"{agent.instructions or ''}\n{notice}".strip()))
    if not isinstance(agent, CodeAgent):
        return [*swaps, (agent, "tools", _watched(agent.tools, scope, may_insist, is_supervised=is_manager))]
    executor: Any = agent.python_executor
    if type(executor) is _SupervisedExecutor:  # By the run that this one is a part of.
        return swaps
    seconds, run = None, partial(remote_code.run_watched, executor, agent.tools, scope)
    if not runs_remotely(agent):
        seconds = executor.timeout_seconds  # smolagents' own limit waits for the code that it has given up on.
        run = partial(local_code.run_mended, executor, max_printed=executor.max_print_outputs_length)
        swaps += [(executor, "timeout_seconds", None), (executor, "max_print_outputs_length", sys.maxsize)]
    stand_in = _SupervisedExecutor(executor, _run=run, _scope=scope, _seconds=seconds, _may_insist=may_insist)
    return [*swaps, (agent, "python_executor", stand_in)]


def _watched(tools: dict[str, Any], scope: AttemptScope, may_insist: bool, *, is_supervised: bool) -> dict[str, Any]:
    watch = partial(_WatchedTool, _scope=scope, _may_insist=may_insist, _is_supervised=is_supervised)
    bare = {name: tool._real if type(tool) is _WatchedTool else tool for name, tool in tools.items()}
    return {
        name: tool if name == "final_answer" else watch(tool, reflexion_guard=guard_for(tool))
        for name, tool in bare.items()
    }


def _guarded_among(given: dict[str, Any]) -> dict[str, Any]:
    """What the user has put within the code's reach may have effects, like any tool."""
    return {name: guarded(each, name) for name, each in given.items() if not only_computes(each)}


class _StandIn:
    """Passes for the thing that it holds, since callbacks and generated code may look at that."""

    def __init__(self, real: Any, **own: Any) -> None:
        vars(self).update(_real=real, **own)

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("_real"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._real, name, value)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._real)


class _WatchedTool(_StandIn):
    @property
    def inputs(self) -> dict[str, Any]:
        """A tool-calling model can pass only what is listed here."""
        inputs: dict[str, Any] = (self._real if guard_of(self._real) else self.reflexion_guard.inner).inputs
        if AGAIN in inputs or not (self._may_insist and self.reflexion_guard.is_held_in(self._scope)):
            return inputs
        return inputs | {AGAIN: {"type": "boolean", "description": render("actor.again"), "nullable": True}}

    def __call__(self, *args: Any, sanitize_inputs_outputs: bool = False, **kwargs: Any) -> Any:
        if not self._may_insist and AGAIN not in self.reflexion_guard.parameters.names:
            kwargs.pop(AGAIN, None)
        if sanitize_inputs_outputs:
            args, kwargs = handle_agent_input_types(*args, **kwargs)
        call = partial(self._real if guard_of(self._real) else self.reflexion_guard, *args, **kwargs)
        try:
            with nullcontext() if current_scope() else self._scope.joined():  # Generated code may start threads.
                result = supervised(call, self._scope.watch) if self._is_supervised else call()
        except Held as held:
            if self._may_insist:
                raise Held(f"{held}\n{render('actor.how_to_insist')}") from None
            self._scope.ask_user_to_declare(self.reflexion_guard.name)
            raise
        return handle_agent_output_types(result, self.output_type) if sanitize_inputs_outputs else result


class _SupervisedExecutor(_StandIn):
    def send_tools(self, tools: dict[str, Any]) -> None:
        if isinstance(self._real, LocalPythonExecutor):
            watched = _watched(tools, self._scope, self._may_insist, is_supervised=False)
            self._real.send_tools(watched | local_code.HELPERS)
            functions: Any = self._real.static_tools
            functions.update(_guarded_among(self._real.additional_functions))
            for names in (functions, self._real.state):
                found = {name: each for name, each in names.items() if is_tool(each)}
                names.update(_watched(found, self._scope, self._may_insist, is_supervised=False))
        else:
            self._real.send_tools({name: unwrapped(tool) for name, tool in tools.items()})
            remote_code.watch_tools(self._real, tools)

    def send_variables(self, variables: dict[str, Any]) -> None:
        variables = variables | _guarded_among(variables)
        if not isinstance(self._real, LocalPythonExecutor):
            tools = {name: each for name, each in variables.items() if is_tool(each)}
            refuse_unseen_effects(tools.values())
            variables |= {name: guard_for(tool).inner for name, tool in tools.items()}
        self._real.send_variables(variables)

    def __call__(self, code: str) -> Any:
        watch, seconds = self._scope.watch, self._seconds
        if seconds is None and not watch.leaves_behind:
            return self._run(code)
        try:
            return supervised(partial(self._run, code), watch, seconds, local_code.stop_code_that_is_left_behind)
        except TookTooLong:
            in_doubt = [call for call in self._scope.calls if call.error == NEVER_RETURNED and call.effect == "lasting"]
            calls = account_of_effects(in_doubt, MAX_REFUSAL_CHARS)
            raise ExecutionTimeoutError(
                f"Code execution exceeded the maximum execution time of {seconds} seconds\n{calls}".strip()
            ) from None
