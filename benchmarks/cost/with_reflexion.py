"""The long job with ReflexionAgent, in the prompt style and with the strategy that the arguments name."""

import json
import sys
from collections.abc import Callable
from contextlib import suppress

import job
from smolagents import tool

from reflexion_agent import ReflexionAgent
from reflexion_agent.testing import ScriptedModel

LOOK_UP = tool(job.look_up)
with suppress(ImportError):  # prompt_cache.py also runs the job on earlier revisions, which hold no calls.
    from reflexion_agent.tools import read_only

    LOOK_UP = read_only(LOOK_UP)


def rulings(objection: str, trial: int) -> str:
    """The objection is shared between two criteria, which change from trial to trial."""
    verdicts = [{"criterion": number, "reason": "It does.", "passed": True} for number in range(1, 6)]
    for half, start in enumerate((0, 150) if objection else ()):
        text = objection[start : start + 150]
        verdicts[(trial + half) % 5] |= {"passed": False, "reason": text[:100], "repair": text[100:]}
    return json.dumps({"verdicts": verdicts})


def acting_and_reflecting(script: job.Script, strategy: str = "reflect") -> Callable[[str], str]:
    """By default the actor's model reflects too, in the call that follows a verdict."""

    def reply(prompt: str) -> str:
        reflects = strategy == "reflect" and script.prompts and script.prompts[-1][0] == "judge"
        return script.reflect(prompt) if reflects else script.act_in_code(prompt)

    return reply


def run(script: job.Script, style: str, strategy: str = "reflect") -> object:
    agent = ReflexionAgent(
        [LOOK_UP],
        ScriptedModel(acting_and_reflecting(script, strategy)),
        judge_model=ScriptedModel(lambda prompt: rulings(script.judge(prompt), script.trial)),
        success_criteria=job.CRITERIA,
        max_trials=job.TRIALS,
        prompt_style=style,
        strategy=strategy,
        verbosity_level=-1,
    )
    return agent.run(job.TASK).output


if __name__ == "__main__":
    script = job.Script()
    script.report(run(script, *sys.argv[1:]))
