"""Put the loop round a pydantic-ai agent. The check and the result get its typed output.

It needs pydantic-ai. Name one of its models: python examples/own_pydantic_ai_agent.py PROVIDER:MODEL
"""

import sys

from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models import Model

from reflexion_agent import Reflexion, ReflexionResult, current_trial, show_result

TASK = "Split a bill of 90 dollars so that Ann pays twice as much as Bob."


class Split(BaseModel):
    ann: int
    bob: int


def is_fair(split: Split) -> tuple[bool, str]:
    total = split.ann + split.bob
    return total == 90 and split.ann == 2 * split.bob, f"Ann pays {split.ann} and Bob {split.bob}: {total} in all."


def main(model: Model | str) -> ReflexionResult:
    agent = Agent(model, output_type=Split)

    async def split(task: str, guidance: str) -> Split:
        run = await agent.run(task, instructions=guidance)
        current_trial().add_usage(run.usage.input_tokens, run.usage.output_tokens, calls=run.usage.requests)
        return run.output

    # "feedback" passes on what the check found, so the loop needs no model of its own.
    result = Reflexion(split, evaluators=[is_fair], strategy="feedback", max_trials=3).run(TASK)
    show_result(result)
    return result


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.exit(__doc__))
