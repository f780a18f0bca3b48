"""The fields of smolagents' RunResult, for `return_full_result=True`."""

import json
from typing import Any

from smolagents import AgentMemory, MemoryStep, Timing, TokenUsage

from reflexion_agent.core.state import Progress
from reflexion_agent.core.text import as_text
from reflexion_agent.core.usage import total


# Each is a dict as well, so that the result can still be written as JSON.
class _TokenUsage(TokenUsage, dict[str, int]):
    def __init__(self, input_tokens: int, output_tokens: int) -> None:
        super().__init__(input_tokens, output_tokens)
        self.update(vars(self))


class _Timing(Timing, dict[str, float]):
    def __init__(self, start_time: float, end_time: float) -> None:
        super().__init__(start_time, end_time)
        self.update(vars(self), duration=end_time - start_time)


def run_result_fields(progress: Progress, memory: AgentMemory, began: float) -> dict[str, Any]:
    used, best = total(progress.usage), progress.best
    return {
        "state": "success" if best and not best.attempt.out_of_steps else "max_steps_error",
        "steps": [_as_json(step) for step in memory.steps],
        "token_usage": _TokenUsage(used.input_tokens, used.output_tokens),
        "timing": _Timing(began, began + progress.seconds),
    }


def _as_json(step: MemoryStep) -> Any:
    try:
        return json.loads(json.dumps(step.dict(), default=as_text))
    except RecursionError:
        return {"error": "The step holds a value that contains itself."}
