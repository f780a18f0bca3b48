"""A folder with a table and an agent, and `reflexion batch` aimed at them."""

import csv
import importlib
import linecache
import sys
from pathlib import Path

import pytest

from reflexion_agent.experiments.coordination.resources import Resources
from tests.experiments.rig import InThisProcess

SHOP = '''
import os, re, time, uuid
from pathlib import Path
from smolagents import tool
from reflexion_agent import ReflexionAgent
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import read_only
from tests.experiments.rig import Refusal


def note(log, text):
    with open(log, "a", encoding="utf-8") as file:
        file.write(text + "\\n")


@tool
def mail(to: str) -> str:
    """Sends a mail.

    Args:
        to: The address.
    """
    note("mails", to)
    return "sent"


def reply(prompt):
    if prompt.startswith("You review"):
        return "Try again."
    name = re.search(r"<<(.*?)>>", prompt, re.DOTALL)[1]
    note("calls", " ".join(name.split()))
    # The reply.
    return answer(f"{name} {uuid.uuid4().hex}")


def make():
    return ReflexionAgent([], ScriptedModel(reply), max_trials=1, prompt_style="compact")
'''


class Shop:
    """Its model answers with the text between << and >> in the task, and a random word."""

    TASK = "Describe <<{name}>>."

    def __init__(self, reflexion):
        self.reflexion = reflexion
        Path("shop.py").write_text(SHOP, encoding="utf-8")

    def table(self, *lines, name="in.csv"):
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")

    def edit(self, old, new):
        source = Path("shop.py").read_text(encoding="utf-8")
        assert old in source
        Path("shop.py").write_text(source.replace(old, new), encoding="utf-8")

    def before_replying(self, *lines):
        self.edit("# The reply.", "\n    ".join([*lines, "# The reply."]))

    def arguments(self, *options, file="in.csv", task=TASK, out="out.csv"):
        return ["batch", file, "--agent", "shop:make", "--out", out, *(["--task", task] if task else []), *options]

    def run(self, *options, status=0, **named):
        """What the command printed. `calls` then holds the calls of this command alone."""
        sys.modules.pop("shop", None)
        importlib.invalidate_caches()
        linecache.clearcache()
        Path("calls").unlink(missing_ok=True)
        ended, printed, told = self.reflexion(*self.arguments(*options, **named))
        assert ended == status, printed + told
        return printed + told

    def log(self, name):
        return sorted(Path(name).read_text(encoding="utf-8").splitlines()) if Path(name).exists() else []

    @property
    def calls(self):
        return self.log("calls")

    def rows(self, out="out.csv"):
        with Path(out).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t" if out.endswith(".tsv") else ","))

    def column(self, name):
        return [row[name] for row in self.rows()]


@pytest.fixture
def shop_with_workers(reflexion, tmp_path, monkeypatch):
    (folder := tmp_path / "shop").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[2]), *sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("COLUMNS", "200")
    yield Shop(reflexion)
    sys.modules.pop("shop", None)


@pytest.fixture
def shop(shop_with_workers, monkeypatch):
    monkeypatch.setattr(Resources, "workers", lambda resources: InThisProcess())
    return shop_with_workers
