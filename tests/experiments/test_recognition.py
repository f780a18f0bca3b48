"""A changed agent is never answered from old results, and an unchanged one always resumes."""

import importlib
import linecache
import os
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from reflexion_agent import ReflexionAgent, prompts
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
        ("waiter", "chef", "instructions was"),
        ("Never shout", "Always shout", "system_prompt template"),
    ],
)
def test_an_edit_to_a_tool_evaluator_or_prompt_is_named_and_run_afresh(cafe, caplog, old, new, named):
    first = cafe()

    assert cafe(old, new).replayed == 0
    assert named in caplog.text
    assert (undone := cafe()).outcomes == first.outcomes and undone.replayed == 1


@pytest.mark.parametrize(
    ("old", "new", "named"), [('!= "coffee"', '== "coffee"', "Order.evaluators"), ("Try harder", "Give up", "NAG")]
)
def test_an_edit_to_a_task_or_an_arm_is_refused_by_name(cafe, old, new, named):
    first = cafe()
    with pytest.raises(ValueError, match=named):
        cafe(old, new)

    assert cafe() == first


PREAMBLE = '''
import dataclasses, functools, json, os, string, types
from pathlib import Path

import jinja2, pydantic, yaml
from smolagents import CodeAgent, LiteLLMModel, tool

import deli.texts
from reflexion_agent import Reflexion, ReflexionAgent
from reflexion_agent.extending import Actor, Attempt
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import checked, read_only

def loop(actor):
    return Reflexion(actor, ScriptedModel("Yes"))

def agent(*tools, **options):
    return ReflexionAgent(list(tools), options.pop("model", None) or ScriptedModel(answer("tea")), **options)

@tool
def menu() -> str:
    """Gives the menu."""
    return Path("n1.txt").read_text()

@tool
def echo(text: str) -> str:
    """Echoes.

    Args:
        text: Any text.
    """
    return text

@dataclasses.dataclass(frozen=True, slots=True)
class Shot:
    text: str

class Config(pydantic.BaseModel):
    prompt: str

class Holder:
    def __init__(self):
        self.prompt = os.environ.get("_".join(["DELI", "PROMPT"]))

class Clerk(Actor):
    def __init__(self, line):
        self.line = line

    def attempt(self, brief):
        return Attempt(self.line)

def lazily(task, guidance):
    from deli.later import LINE
    return LINE

def setting(name):
    return os.environ[name]

def word():
    """The edit reaches it by no name that the code shows."""
    return os.environ["_".join(["DELI", "PROMPT"])]

def hosted(**settings):
    return LiteLLMModel("openai/gpt-4.1-mini", api_key="none", **settings)

def described(text):
    menu.description = text
    return menu
'''
SOURCES = {
    "an actor's body": "lambda: loop(lambda task, guidance: 'WORD')",
    "a file that the actor reads": "lambda: loop(lambda *_: Path('n1.txt').read_text())",
    "a file that a tool reads": "lambda: agent(read_only(menu), model=ScriptedModel(code('final_answer(menu())')))",
    "a file that an evaluator reads": "lambda: agent(evaluators=[lambda text: bool(Path('n1.txt').read_text())])",
    "a file that a library reads": (
        "lambda: loop(lambda *_: IT.get_template('n1.txt').render())\n"
        "IT = jinja2.Environment(loader=jinja2.FileSystemLoader('.'))"
    ),
    "a variable that the actor reads": "lambda: loop(lambda *_: os.getenv('DELI_PROMPT'))",
    "a variable that a helper reads": "lambda: loop(lambda *_: setting('DELI_PROMPT'))",
    "a variable that the factory reads": "lambda: agent(instructions=word())",
    "a module in a package": "lambda: loop(lambda *_: deli.texts.LINE)",
    "a module that the actor imports": "lambda: loop(lazily)",
    "a string template": "lambda: loop(lambda *_: IT.substitute())\nIT = string.Template('WORD')",
    "a Jinja template": "lambda: loop(lambda *_: IT.render())\nIT = jinja2.Template('WORD')",
    "a list of records": "lambda: loop(lambda *_: IT[0].text)\nIT = [Shot('WORD')]",
    "a record": "lambda: loop(lambda *_: IT.text)\nIT = Shot('WORD')",
    "a pydantic model": "lambda: loop(lambda *_: IT.prompt)\nIT = Config(prompt='WORD')",
    "a namespace": "lambda: loop(lambda *_: IT.prompt)\nIT = types.SimpleNamespace(prompt='WORD')",
    "a dict with a client in it": "lambda: loop(lambda *_: IT['prompt'])\nIT = {'prompt': 'WORD', 'client': object()}",
    "a path": "lambda: loop(lambda *_: IT.name)\nIT = Path('WORD.txt')",
    "an object's attribute": "lambda: loop(lambda *_: IT.prompt)\nIT = Holder()",
    "an Actor": "lambda: loop(Clerk(word()))",
    "a tool's description": "lambda: agent(read_only(described(word())))",
    "a tool's checks": "lambda: agent(checked(echo, text=[f'It mentions \"{word()}\".']))",
    "a managed agent's imports": (
        "lambda: agent(managed_agents=[CodeAgent([], ScriptedModel(''), name='a', description='A.', "
        "additional_authorized_imports=[{'tea': 'csv', 'jam': 'json'}[word()]])])"
    ),
    "a scripted model": "lambda: agent(model=ScriptedModel(lambda _, text=word(): answer(text)))",
    "a function as the model": "lambda: agent(model=functools.partial(lambda text, messages: text, answer(word())))",
    "a judge's nested settings": "lambda: agent(judge_model=hosted(extra_body={'effort': word()}))",
    "a judge's server": "lambda: agent(judge_model=hosted(api_base='http://127.0.0.1:9/' + word()))",
}


@pytest.fixture
def deli(tmp_path, monkeypatch):
    """Runs `make` as a new process would, with `word` in every place that a prompt can come from."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("deli").mkdir()

    def run(make, word):
        monkeypatch.setenv("DELI_PROMPT", word)
        program = f"{PREAMBLE}\ndef make_agent(task):\n    return make()\n\nmake = {make}\n"
        texts = dict.fromkeys(["deli/texts.py", "deli/later.py"], "LINE = 'WORD'") | {"n1.txt": "WORD"}
        for name, text in (texts | {"deli/__init__.py": "", "deli/shop.py": program}).items():
            Path(name).write_text(text.replace("WORD", word))
        importlib.invalidate_caches()
        linecache.clearcache()
        try:
            return run_experiment(rig.tasks(1), importlib.import_module("deli.shop").make_agent, "out", arms="single")
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "deli"]:
                del sys.modules[name]

    return run


@pytest.mark.parametrize("make", SOURCES.values(), ids=SOURCES)
def test_an_edit_is_seen_wherever_the_prompt_comes_from(deli, make):
    results = [deli(make, word) for word in ("tea", "tea", "jam", "tea")]

    assert [result.replayed for result in results] == [0, 1, 0, 1]
    assert {outcome.ending for result in results for outcome in result.outcomes} == {"finished"}


def test_a_prompt_that_only_a_later_task_reads_is_seen(tmp_path):
    def make_agent(task):
        return ReflexionAgent([], rig.model(answer(1)), instructions=(tmp_path / task.id).read_text())

    def run(second):
        (tmp_path / "n1").write_text("Be brief.")
        (tmp_path / "n2").write_text(second)
        return run_experiment(rig.tasks(2), make_agent, tmp_path / "out", arms="single").replayed

    assert [run("Be kind."), run("Be kind."), run("Be rude.")] == [0, 2, 0]


@pytest.mark.parametrize(
    "keeping",
    [
        "Path('log').open('a').close() or Path('log').read_text() + str(Path('log').write_text(os.urandom(4).hex()))",
        "str(Path('draft').write_text(os.urandom(4).hex())) + Path('draft').replace('log').read_text()",
        "os.getenv('DELI_API_KEY')[:0]",
    ],
    ids=["a log", "a file that it replaces", "a key"],
)
def test_what_an_agent_writes_and_a_new_key_are_no_change(deli, monkeypatch, keeping):
    replayed = []
    for _ in range(2):
        monkeypatch.setenv("DELI_API_KEY", f"sk-{os.urandom(12).hex()}")
        replayed.append(deli(f"lambda: loop(lambda *_: {keeping})", "tea").replayed)
        Path("log").write_text("Cleared.")

    assert replayed == [0, 1]


def test_an_upgrade_that_changes_a_built_in_prompt_is_a_change(tmp_path, monkeypatch, caplog):
    run_experiment(rig.tasks(1), rig.learner, tmp_path)
    monkeypatch.setitem(prompts.load("reflection"), "added", "Think again.")

    assert run_experiment(rig.tasks(1), rig.learner, tmp_path).replayed == 0
    assert "built-in prompt text has changed" in caplog.text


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
    assert run(2).replayed == 0


def test_a_lambda_is_told_from_the_rest_of_its_line():
    pair = {"é": lambda a: a == "é", "b": lambda a, b: [each for each in a if each != b]}

    assert list(map(source_of, pair.values())) == [
        'lambda a: a == "é"',
        "lambda a, b: [each for each in a if each != b]",
    ]
