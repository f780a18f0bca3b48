"""Strategies, wrappers, errors and kills, mixed at random."""

import random
from collections import Counter
from contextlib import suppress

import pytest
from smolagents import tool

from reflexion_agent.store import RunStore
from reflexion_agent.strategies.built_in import STRATEGIES
from reflexion_agent.testing import code
from reflexion_agent.tools import NotMade, checked, deferred, once
from tests.helpers import is_right, make_agent

WRAPPERS = {
    "undeclared": lambda tool: tool,
    "checked": lambda tool: checked(tool, order=lambda order: order != 3),
    "once": once,
    "once_with_key": lambda tool: once(tool, key=lambda order, **_: order),
    "deferred": deferred,
    "checked_deferred": lambda tool: checked(deferred(tool), order=lambda order: order != 3),
}


class Killed(BaseException):
    pass


class World:
    """A store that a kill cuts off at once, tools that fail in every way, and an actor that keeps calling them."""

    def __init__(self, seed, path):
        self.random, self.store = random.Random(seed), RunStore(path)
        self.made, self.attempts, self.is_dead = [], 0, False

    def maybe_die(self):
        self.is_dead = self.is_dead or self.random.random() < 0.03
        if self.is_dead:
            raise Killed

    def open(self, started):
        return self._mortal(self.store.open(started))

    def reopen(self, started):
        return self._mortal(self.store.reopen(started))

    def events(self, run_id):
        return self.store.events(run_id)

    def _mortal(self, journal):
        append = journal.append
        journal.append = lambda event: self.maybe_die() or append(event) or self.maybe_die()
        return journal

    def tool(self, name):
        @tool
        def act(order: float, attempt: int = 0, on_purpose: bool = False) -> str:
            """Has an effect.

            Args:
                order: Which.
                attempt: Who calls.
                on_purpose: Whether it passes again=True.
            """
            if self.random.random() < 0.1:
                raise NotMade("The service is down.")
            self.made.append((name, order, attempt, on_purpose))
            self.maybe_die()
            if self.random.random() < 0.2:
                raise TimeoutError
            return "Done."

        act.name = name
        return WRAPPERS[name](act)

    def reply(self, prompt):
        self.attempts += 1
        lines = []
        for name in self.random.choices(list(WRAPPERS), k=5):
            arguments = str(self.random.choice([1, 1.0, 2, 3]))
            if name in ("undeclared", "checked"):
                arguments += f", {self.attempts}" + (", True, again=True" if self.random.random() < 0.2 else "")
            lines.append(f"try:\n    {name}({arguments})\nexcept Exception:\n    pass")
        return code("\n".join([*lines, f"final_answer({self.random.choice(['wrong', 'wrong', 'right'])!r})"]))


@pytest.mark.parametrize("seed", range(40))
def test_no_effect_is_made_twice_unless_the_actor_asks_for_it(seed, tmp_path):
    world = World(seed, tmp_path / "runs.db")
    options = {"strategy": list(STRATEGIES)[seed % len(STRATEGIES)], "prompt_style": "compact", "max_trials": 4}

    def to_the_end(go):
        while True:
            world.is_dead = False
            tools = map(world.tool, WRAPPERS)
            with suppress(Killed):
                return go(make_agent(world.reply, tools=tools, evaluators=[is_right], store=world, **options))

    to_the_end(lambda agent: agent.run("Go.", run_id="r"))
    result = to_the_end(lambda agent: agent.reopen("r", more_trials=1))

    for name in WRAPPERS:
        made = [call[1:] for call in world.made if call[0] == name]
        if name in ("undeclared", "checked"):
            assert all(on_purpose or attempt == made[0][1] for _, attempt, on_purpose in made)
        else:
            assert len(made) == len(set(made))
        assert "checked" not in name or all(order != 3 for order, *_ in made)
    listed = Counter((each["name"], each["arguments"]["order"]) for each in result.effects)
    assert world.made and Counter(call[:2] for call in world.made) <= listed
