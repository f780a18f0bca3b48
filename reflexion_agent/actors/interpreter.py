"""Giving each trial a clean interpreter, without ever swapping the user's executor for another."""

from typing import Any

from smolagents import CodeAgent, LocalPythonExecutor

from reflexion_agent.core.errors import SandboxError

_ABSENT = object()


class Interpreter:
    def __init__(self, agent: CodeAgent, *, made_by_agent: bool) -> None:
        self._agent = agent
        self._replaceable = agent.python_executor if made_by_agent else None
        self._final_answer_class = type(agent.tools["final_answer"])
        self._arguments, self._variables, self._functions = _Namespace(), _Namespace(), _Namespace()
        self._sandbox_is_stale = False
        self._sandbox_was_used = False

    @property
    def is_users_own(self) -> bool:
        return self._agent.python_executor is not self._replaceable

    def begin_run(self, *, reset: bool) -> None:
        for namespace, live in self._namespaces():
            namespace.begin_run(live, reset=reset)
        self._sandbox_is_stale |= reset and self._sandbox_was_used

    def begin_trial(self, *, fresh: bool) -> None:
        agent = self._agent
        for namespace, live in self._namespaces() if fresh else ():
            namespace.rewind(live)
        if isinstance(agent.python_executor, LocalPythonExecutor):
            return
        # A remote executor wraps this tool's class each time it is sent, and two wrappings break it.
        agent.tools["final_answer"].__class__ = self._final_answer_class
        if fresh and self._sandbox_is_stale and not self.is_users_own:
            self._restart_sandbox()
        self._sandbox_is_stale = self._sandbox_was_used = True

    def end_run(self, *, keep_last_trial: bool) -> None:
        for namespace, live in self._namespaces():
            namespace.end_run(live, keep=keep_last_trial or namespace is self._arguments)
        if keep_last_trial:
            self._sandbox_is_stale = False

    def _restart_sandbox(self) -> None:
        agent = self._agent
        try:
            agent.cleanup()
            agent.python_executor = self._replaceable = agent.create_python_executor()
        except Exception as error:
            raise SandboxError(
                f"The {agent.executor_type} sandbox could not be restarted for a new trial: {error!r}\n"
                "The work so far is in this error's `result`. With store=, the run can be resumed."
            ) from error

    def _namespaces(self) -> list[tuple["_Namespace", dict[str, Any]]]:
        executor = self._agent.python_executor
        namespaces = [(self._arguments, self._agent.state)]
        if isinstance(executor, LocalPythonExecutor):
            namespaces += [(self._variables, executor.state), (self._functions, executor.custom_tools)]
        return namespaces


class _Namespace:
    """Tracks one dict of names, telling what the user put there from what trials left behind. Copies are shallow."""

    def __init__(self) -> None:
        self._from_user: dict[str, Any] = {}
        self._trial_start: dict[str, Any] = {}
        self._left_by_run: dict[str, Any] = {}

    def begin_run(self, live: dict[str, Any], *, reset: bool) -> None:
        added = {name: value for name, value in live.items() if self._left_by_run.get(name, _ABSENT) is not value}
        self._from_user |= added
        self._trial_start = dict(self._from_user) if reset else self._trial_start | added

    def rewind(self, live: dict[str, Any]) -> None:
        # In place, because interpreted functions close over this very dict.
        live.clear()
        live.update(self._trial_start)

    def end_run(self, live: dict[str, Any], *, keep: bool) -> None:
        self._left_by_run = dict(live)
        if keep:
            self._trial_start = dict(live)
