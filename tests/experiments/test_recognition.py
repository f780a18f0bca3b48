"""A changed agent is never answered from old results, and an unchanged one always resumes."""

import importlib
import linecache
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.experiments import run_experiment
from reflexion_agent.support.source import source_of
from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")

FILES = {
    "cafe.py": '''
from pathlib import Path

from smolagents import Tool, tool

import cafe_rules
from reflexion_agent import ReflexionAgent, Strategy
from reflexion_agent.evaluators import Panel
from reflexion_agent.experiments import Task
from reflexion_agent.testing import ScriptedModel, answer
from reflexion_agent.tools import once

PRICES = {"tea": 3}
NAG = "Try harder."


@tool
def price() -> int:
    """Gives the price."""
    return PRICES["tea"] * 2


class Till(Tool):
    name, description, inputs, output_type = "till", "Opens the till.", {}, "string"

    def forward(self):
        return "opened"


class Nagging(Strategy):
    def guidance(self, memory):
        return NAG


class Order(Task):
    def evaluators(self, *, self_tests=0):
        return [lambda text: text != "coffee"]


def make_agent(task):
    from cafe_rules import is_calm

    checks = [Panel([cafe_rules.is_short, lambda text: "t" in text]), is_calm]
    model = ScriptedModel(answer("tea"))
    agent = ReflexionAgent([price, once(Till())], model, evaluators=checks, instructions=Path("role.txt").read_text())
    agent.prompt_templates["system_prompt"] += Path("rules.txt").read_text()
    return agent


UNUSED = "spare"
''',
    "cafe_rules.py": """
import re

LONGEST = 10
RUDE, NOISE = {"oi", "bah"}, re.compile("[*]+")


def is_short(text):
    return len(text) < LONGEST


def is_calm(text):
    return "!" not in text and text not in RUDE and not NOISE.search(text)
""",
    "role.txt": "You are a waiter.",
    "rules.txt": "Never shout.",
}


@pytest.fixture
def cafe(tmp_path, monkeypatch):
    """Runs the experiment as a new process would, after an edit to the user's files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old="", new=""):
        for name, text in FILES.items():
            Path(name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        linecache.clearcache()
        try:
            module = importlib.import_module("cafe")
            return run_experiment([module.Order("a", "Order.")], module.make_agent, "out", arms=[module.Nagging("nag")])
        finally:
            del sys.modules["cafe"], sys.modules["cafe_rules"]

    return run


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("* 2", "+ 2", "agent's price"),
        ('"tea": 3', '"tea": 4', "PRICES"),
        ('"opened"', '"jammed"', "Till.forward"),
        ("Opens the", "Shuts the", "Till.description"),
        ("< LONGEST", "> LONGEST", "is_short"),
        ("LONGEST = 10", "LONGEST = 2", "LONGEST was 10 and is now 2"),
        ('"!" not in', '"!" in', "is_calm"),
        ("bah", "pah", "RUDE"),
        ("[*]+", "[#]+", "NOISE"),
        ('"t" in text', '"t" not in text', "agent factory"),
        ('!= "coffee"', '== "coffee"', "Order.evaluators"),
        ("Try harder", "Give up", "NAG"),
        ("waiter", "chef", "instructions was"),
        ("Never shout", "Always shout", "system_prompt template"),
    ],
)
def test_an_edit_to_a_tool_evaluator_or_prompt_is_refused_by_name(cafe, old, new, named):
    first = cafe()
    with pytest.raises(ValueError, match=named):
        cafe(old, new)

    assert cafe() == first


def test_an_edit_to_code_that_the_agent_does_not_use_changes_nothing(cafe):
    assert cafe() == cafe('"spare"', '"other"') == cafe("PRICES = ", "# A remark.\nPRICES = ")


def test_a_value_that_is_new_in_every_agent_is_no_change(tmp_path):
    def make_agent(task):
        session = uuid4().hex
        return ReflexionAgent([], rig.model(answer(1)), evaluators=[lambda given: given != session])

    assert run_experiment(rig.tasks(1), make_agent, tmp_path) == run_experiment(rig.tasks(1), make_agent, tmp_path)


def test_code_without_source_is_known_by_its_names_and_constants_and_the_user_is_told(tmp_path, caplog):
    def run(number):
        text = f"lambda task: Agent([], model(answer(1)), max_trials={number})"
        factory = eval(text, {"Agent": ReflexionAgent, "model": rig.model, "answer": answer, "__name__": "__main__"})
        return run_experiment(rig.tasks(1), factory, tmp_path)

    assert run(1) == run(1)
    assert "no source text for agent factory" in caplog.text
    with pytest.raises(ValueError, match="agent factory was"):
        run(2)


def test_a_lambda_is_told_from_the_rest_of_its_line():
    pair = {"é": lambda a: a == "é", "b": lambda a, b: [each for each in a if each != b]}

    assert list(map(source_of, pair.values())) == [
        'lambda a: a == "é"',
        "lambda a, b: [each for each in a if each != b]",
    ]
