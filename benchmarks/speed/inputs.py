"""Texts, agents and stores to measure on. No two texts are equal, so that no round finds the last one's parse."""

import json
import random
from dataclasses import replace
from itertools import count, cycle, islice, product
from pathlib import Path

from reflexion_agent import ReflexionAgent
from reflexion_agent.store import RunStore
from reflexion_agent.testing import ScriptedModel, answer, code

WORDS = ["".join(parts) for parts in product(*[[c + v for c, v in product("bdklmnrt", "aou")]] * 3)]
_seeds = count()

# Each holds for an essay, and is decided by code.
_RULES = [
    "It has at least {n} words.",
    "It has at most {big} sentences.",
    'It does not mention "{word}x".',
    "No sentence is longer than {long} words.",
    "It has at most {big} headings.",
    'It mentions "harbour" at most {big} times.',
    "Each paragraph has at most {long} sentences.",
    "It has at most {big} bullet points.",
    'It does not contain the phrase "{word} of {word}".',
    "It has at most {big} links.",
]


def sentence(dice: random.Random) -> str:
    return " ".join(dice.choices(WORDS, k=dice.randint(6, 18))).capitalize() + "."


def essay(characters: int) -> str:
    dice, parts, length = random.Random(next(_seeds)), [], 0
    while length < characters:
        prose = " ".join(sentence(dice) for _ in range(4))
        fact = f"The harbour saw {dice.randint(2, 99)}% more, says https://example.org/{dice.choice(WORDS)}."
        parts.append(f"## {dice.choice(WORDS).title()}\n\n{prose} {fact}\n\n- {sentence(dice)}\n- {sentence(dice)}")
        length += len(parts[-1]) + 2
    return "\n\n".join(parts)


def rules(how_many: int) -> list[str]:
    """Of ten kinds, in turn, and no two alike."""
    kinds = enumerate(islice(cycle(_RULES), how_many), start=1)
    return [kind.format(n=n, big=90_000 + n, long=40 + n, word=WORDS[n]) for n, kind in kinds]


def approve(prompt: str) -> str:
    """A judge's reply that passes every criterion about a topic."""
    numbers = range(1, prompt.count("It explains topic") + 1)
    return json.dumps({"verdicts": [{"criterion": n, "reason": "It does.", "passed": True} for n in numbers]})


def agent(**settings: object) -> ReflexionAgent:
    """It fails its first trial, reflects, and passes its second."""
    model = ScriptedModel(answer("one two three"), "Use fewer words.", answer("one two"))
    return ReflexionAgent([], model, success_criteria="At most 2 words.", verbosity_level=-1, **settings)


def agent_for_a_task(task: object = None) -> ReflexionAgent:
    """For `--agent`. It passes at once."""
    return ReflexionAgent([], ScriptedModel(answer("one two")), success_criteria="At most 2 words.", verbosity_level=-1)


def failing_agent(trials: int, **settings: object) -> ReflexionAgent:
    """Each trial takes two steps, and gives a new answer of 2,000 characters."""
    steps = cycle([lambda text: code(f"print({text!r})"), answer])
    return ReflexionAgent(
        [],
        ScriptedModel(lambda _: next(steps)(essay(2_000))),
        success_criteria=[*rules(4), "It has at most 5 words."],
        reflection_model=ScriptedModel(lambda _: essay(500)),
        max_trials=trials,
        verbosity_level=-1,
        **settings,
    )


def stored_run(trials: int) -> RunStore:
    """`runs.db`, with one run, called `long`."""
    store = RunStore("runs.db")
    failing_agent(trials, store=store).run("Try.", run_id="long")
    return store


def stored_runs(how_many: int) -> RunStore:
    """`runs.db`, with runs of two trials that are named by number."""
    store, events = RunStore("runs.db"), []
    agent(on_event=events.append).run("Count.")
    for number in range(how_many):
        store.save([replace(events[0], run_id=str(number)), *events[1:]])
    return store


def task_file(rows: int) -> str:
    lines = (json.dumps({"id": f"t{n}", "task": f"Count, take {n}.", "expected": "one two"}) for n in range(rows))
    Path("tasks.jsonl").write_text("\n".join(lines))
    return "tasks.jsonl"
