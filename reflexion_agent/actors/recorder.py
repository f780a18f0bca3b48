"""Turning one CodeAgent run into the record of an attempt."""

from collections.abc import Callable
from typing import Any

from smolagents import ActionStep, AgentText

from reflexion_agent.actors.categories import categorise
from reflexion_agent.core.attempts import Attempt, Step, snapshot
from reflexion_agent.core.text import as_text, cut

MAX_STEP_CHARS = 8_000


class Recorder:
    """Watches one trial's steps and tool calls."""

    def __init__(self) -> None:
        self.action_steps: list[ActionStep] = []
        self._steps: list[Step] = []
        self._observations: list[str] = []
        self._tool_errors: list[str] = []

    def watch(self, tool: Callable[..., Any]) -> Callable[..., Any]:
        return _WatchedTool(tool, self._observations, self._tool_errors)

    def add(self, step: ActionStep) -> bool:
        """Record the step if it is new: smolagents yields the last one twice when the steps run out."""
        if self.action_steps and step is self.action_steps[-1]:
            return False
        category, error = categorise(step, self._tool_errors)
        self._tool_errors.clear()
        code = step.code_action or str(step.model_output or "")
        printed = printed_by(step)
        self.action_steps.append(step)
        code, printed, error = (cut(text, MAX_STEP_CHARS) for text in (code, printed, error))
        self._steps.append(Step(code, printed, error, category))
        return True

    def attempt(self, answer: Any, *, out_of_steps: bool, rejection: str, remote: bool) -> Attempt:
        observations = self._printed_by_tools() if remote else self._observations
        plain = str(answer) if isinstance(answer, AgentText) else snapshot(answer)
        return Attempt(plain, tuple(self._steps), tuple(observations), out_of_steps, rejection)

    def _printed_by_tools(self) -> list[str]:
        """Tools in a sandbox cannot be watched. The nearest thing is printed text that the code did not spell out."""
        code = "\n".join(step.code_action or "" for step in self.action_steps)
        printed = [printed_by(step).splitlines() for step in self.action_steps if not step.is_final_answer]
        return ["\n".join(line for line in lines if line not in code) for lines in printed]


class _WatchedTool:
    def __init__(self, tool: Callable[..., Any], results: list[str], errors: list[str]) -> None:
        self.__tool, self.__results, self.__errors = tool, results, errors

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            result = self.__tool(*args, **kwargs)
        except Exception as error:
            self.__errors.append(f"{type(error).__name__}: {error}")
            raise
        self.__results.append(as_text(result))
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__tool, name)


def printed_by(step: ActionStep) -> str:
    # After a syntax error nothing ran, and the interpreter repeats the output of the step before.
    if str(step.error).startswith("Code parsing failed"):
        return ""
    observations = (step.observations or "").removeprefix("Execution logs:\n")
    logs, _, value = observations.partition("Last output from code snippet:\n")
    return (logs if step.is_final_answer or value == "None" else logs + value).strip()
