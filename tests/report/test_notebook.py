import copy
import json
import pickle

import nbformat
import pytest
from IPython.core.formatters import DisplayFormatter
from nbclient import NotebookClient

from reflexion_agent import ReflexionResult
from reflexion_agent.testing import ScriptedModel, answer
from tests.helpers import is_right, make_agent, never
from tests.report.test_pages import HOSTILE, KEY, Page


def shown(result):
    data, _ = DisplayFormatter().format(result)
    return data


@pytest.fixture
def result():
    return make_agent(answer("wrong"), answer("right"), evaluators=[is_right]).run("Go.")


def test_a_result_shows_its_trials_criteria_and_answer(result):
    assert shown(result)["text/plain"].splitlines() == [
        "Passed in trial 2.",
        "Trial 1: wrong",
        "  fail: is_right (it is not right)",
        "  reflection: Reflection 1.",
        "Trial 2: right",
        "  pass: is_right",
        "Answer: right",
    ]
    words = " ".join(Page(shown(result)["text/html"]).text.split())
    assert words.endswith("1 wrong fail is_right it is not right Reflection 1. 2 right pass is_right Answerright")


def test_it_stays_plain_data(result):
    assert type(result) is ReflexionResult
    assert repr(result) == repr(dict(result))
    assert json.loads(json.dumps(result))["output"] == "right"
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert (twin, shown(twin)) == (result, shown(result))
    assert shown(ReflexionResult(output=1)) == {"text/plain": "{'output': 1}"}


@pytest.mark.parametrize("kind", ["text/plain", "text/html"])
def test_a_failure_says_so_and_its_text_stays_text(kind, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", KEY)
    text = f"{HOSTILE} {KEY} \x1b[2J"
    options = {"evaluators": [never, lambda _: (False, text)], "reflection_model": ScriptedModel(text)}
    options["reflection_prompt_template"] = "{error}"  # Else a reflection may not quote the answer.
    output = shown(make_agent(answer(text), max_trials=2, **options).run("Go."))[kind]
    seen = Page(output).text if kind == "text/html" else output
    assert "did not pass" in seen.lower()
    assert "Best attempt" in seen
    assert seen.count(HOSTILE) == 6
    assert [each for each in (KEY, "\x1b") if each in output] == []


def test_run_and_arun_work_in_a_kernel(request, monkeypatch, tmp_path):
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    setup = """
import asyncio
from reflexion_agent import Reflexion
from reflexion_agent.testing import answer
from tests.helpers import make_agent

async def check(answer):
    return await asyncio.sleep(0, answer == "right")

async def act(task, guidance):
    return await asyncio.sleep(0, "right")

agent = make_agent(answer("right"), evaluators=[check], verbosity_level=1)
loop = Reflexion(act, evaluators=[check], strategy="retry")
assert asyncio.get_running_loop()
"""
    calls = ["agent.run('Go.')", "await agent.arun('Go.')", "loop.run('Go.')", "await loop.arun('Go.')"]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in (setup, *calls)])
    place = {"metadata": {"path": str(request.config.rootpath)}}
    NotebookClient(notebook, timeout=600, startup_timeout=600, resources=place).execute()
    for cell in notebook.cells[1:]:
        (data,) = (output.data for output in cell.outputs if output.output_type == "execute_result")
        assert data["text/plain"].startswith("Passed in trial 1.")
        assert "<table" in data["text/html"]
