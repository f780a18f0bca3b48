"""The long job, the same for every library: ten trials of two look-ups and an answer, of which the last passes.

Replies are scripted, so this counts what a library sends and says nothing about what a model would answer. No two
look-ups, answers, objections or reflections are alike, so nothing is saved by leaving out repeats.
"""

import json
import os
import random
from collections import Counter
from dataclasses import dataclass, field

TRIALS = 10
STEPS = 3
TASK = "Write a short text about tides for a school newsletter."
CRITERIA = [
    "It explains what causes tides.",
    "A child of ten could follow it.",
    "It gives an everyday example.",
    "Its tone is friendly.",
    "It makes no claim that the sources contradict.",
]
BRIEF = "\n".join([TASK, "The text must meet these criteria:", *(f"- {criterion}" for criterion in CRITERIA)])
JUDGE = "Check the text against each criterion. Say whether it passes and, if not, what to change."
_WORDS = ["the", "moon", "pulls", "water", "toward", "coast", "twice", "daily", "while", "earth", "turns", "under"]


def prose(seed: str, characters: int) -> str:
    return " ".join(random.Random(seed).choices(_WORDS, k=characters // 3))[: characters - 1] + "."


def look_up(topic: str) -> str:
    """Finds what the library holds on a topic.

    Args:
        topic: What to look for.
    """
    return prose(topic, 2_000)


def answer(trial: int) -> str:
    return prose(f"answer {trial}", 300)


def objection(trial: int) -> str:
    return "" if trial == TRIALS else prose(f"objection {trial}", 300)


def reflection(trial: int) -> str:
    return prose(f"reflection {trial}", 300)


@dataclass
class Script:
    """Says what the model does next, and keeps every prompt that it was sent."""

    prompts: list[tuple[str, str]] = field(default_factory=list)
    steps: int = 0

    @property
    def trial(self) -> int:
        return (self.steps - 1) // STEPS + 1

    def act(self, prompt: str) -> str | None:
        """The topic to look up, or None when it is time to answer."""
        self.prompts.append(("actor", prompt))
        self.steps += 1
        return f"tides {self.steps}" if self.steps % STEPS else None

    def act_in_code(self, prompt: str) -> str:
        topic = self.act(prompt)
        action = f"print(look_up({topic!r}))" if topic else f"final_answer({answer(self.trial)!r})"
        return f"<code>\n{action}\n</code>"

    def evidence(self, *, of_all_trials: bool) -> str:
        """The look-ups that the answer rests on, for a peer's judge, since ours is shown them too."""
        first = 1 if of_all_trials else self.steps - STEPS + 1
        topics = [f"tides {step}" for step in range(first, self.steps) if step % STEPS]
        return "\n".join(f"look_up({topic!r}) returned: {look_up(topic)}" for topic in topics)

    def judge(self, prompt: str) -> str:
        self.prompts.append(("judge", prompt))
        return objection(self.trial)

    def reflect(self, prompt: str) -> str:
        self.prompts.append(("reflector", prompt))
        return reflection(self.trial)

    def report(self, output: object) -> None:
        """Prints the counts as JSON, if the library did the whole job."""
        if (output, self.steps) != (answer(TRIALS), TRIALS * STEPS):
            raise SystemExit(f"The job went wrong: {self.steps} steps ended in {output!r}.")
        texts = [text for _, text in self.prompts]
        first_steps = [text for role, text in self.prompts if role == "actor"][::STEPS]
        uncached = Counter[str]()
        for index, (role, text) in enumerate(self.prompts):
            uncached[role] += len(text) - _cached(text, texts[:index])
        counts = {
            "calls": len(texts),
            "characters": sum(map(len, texts)),
            "uncached": uncached.total(),
            "uncached_by_role": uncached,
            "first_steps": list(map(len, first_steps)),
        }
        print(json.dumps(counts))


def _cached(text: str, earlier: list[str]) -> int:
    """What a perfect prefix cache would hold of the text."""
    return max((len(os.path.commonprefix([text, other])) for other in earlier), default=0)  # noqa: RUF071
