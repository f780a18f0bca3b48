"""Where a run's time goes on the embedded model, and how much of each prompt the engine reads again.

The run has three trials, with a judge's and a reflector's calls between the actor's.
"""

import sys
import time
from dataclasses import dataclass

from reflexion_agent import LocalModel, ReflexionAgent
from reflexion_agent.models.chat import message

TARGET = 0.9


@dataclass
class Call:
    role: str
    tokens: int
    cached: int
    seconds: float


class Timed(LocalModel):
    def __init__(self, role, calls):
        super().__init__(seed=1)
        self.note = lambda *figures: calls.append(Call(role, *figures))

    def generate(self, messages, *args, **kwargs):
        reply = super().generate(messages, *args, **kwargs)
        engine = reply.raw["timings"]
        seconds = (engine["prompt_ms"] + engine["predicted_ms"]) / 1000
        self.note(reply.token_usage.input_tokens, engine["cache_n"], seconds)
        return reply


def main():
    LocalModel().generate([message("user", "Hello")], max_tokens=1)  # Loading the weights is not part of a run.
    calls = []
    agent = ReflexionAgent(
        [],
        Timed("actor", calls),
        judge_model=Timed("judge", calls),
        reflection_model=Timed("reflector", calls),
        success_criteria=["It has at most 30 words.", "Its tone is friendly."],
        evaluators=[lambda answer: (False, "Say when it is.")],
        max_trials=3,
        verbosity_level=-1,
    )
    start = time.perf_counter()
    agent.run("Announce a bake sale.")
    wall = time.perf_counter() - start
    for call in calls:
        print(f"{call.role:<10}{call.tokens:>5} prompt tokens, {call.cached:>4} from the cache, {call.seconds:.1f} s")
    share = sum(call.seconds for call in calls) / wall
    print(f"Inside the engine, by its own clock: {share:.1%} of {wall:.0f} s (target: {TARGET:.0%})")
    sys.exit(share < TARGET)


if __name__ == "__main__":
    main()
