"""example.py, with scripted replies."""

from functools import partial

import pytest

import example
from examples.climate_notes import NOTES, search_notes
from reflexion_agent import LocalModel, ModelError, ReflexionAgent
from reflexion_agent.evaluators.rules import links_in
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import read_only

SEARCH = code("print(search_notes('climate crisis'))")
REPORT = """## Introduction
The world is warming.

## Strategies
1. Replace coal and gas with solar and wind power.
2. Move people and goods by electric vehicles and trains.
3. Stop clearing the forests that store so much carbon.

## Sources
- https://www.ipcc.ch/report/ar6/syr/
- https://www.irena.org/"""


@pytest.fixture
def run(monkeypatch, capsys):
    def run_example(model, *arguments):
        monkeypatch.setenv("COLUMNS", "200")
        monkeypatch.setattr(example, "choose_model", lambda name, seed: model)
        monkeypatch.setattr(example, "ReflexionAgent", partial(ReflexionAgent, judge_model=ScriptedModel("Yes")))
        monkeypatch.setattr(example, "DuckDuckGoSearchTool", lambda: read_only(search_notes))
        return (example.main(list(arguments)), *capsys.readouterr())

    return run_example


def test_a_good_answer_passes(run):
    status, out, _ = run(ScriptedModel(SEARCH, answer(REPORT)))
    assert status == 0
    assert all(shown in out for shown in ("Trial 1", "decided by", "Answer", "Metrics", "Passed in trial 1"))


def test_a_forced_failure_says_so_and_its_reflection_reaches_trial_2(run):
    model = ScriptedModel(SEARCH, answer(REPORT), "Add some figures.", SEARCH, answer(REPORT))
    status, out, _ = run(model, "--force-reflection")
    assert status == 0 and "forced" in out and "Add some figures." in out and "Passed in trial 2" in out
    assert "Add some figures." in model.prompts[-1]


def test_an_answer_that_holds_the_reflection_does_not_pass(run):
    advice = "The next answer should give a figure for each of its strategies."
    pasted = [SEARCH, answer(f"{REPORT}\n\n{advice}"), "Leave it out."]
    model = ScriptedModel(SEARCH, answer(REPORT), advice, *pasted, SEARCH, answer(REPORT))
    status, out, _ = run(model, "--force-reflection")
    assert status == 0 and "leave out the notes" in out and "Passed in trial 3" in out


@pytest.mark.parametrize(
    ("report", "arguments", "shown"),
    [(REPORT, ["--very-strict"], "exactly 5"), (REPORT.replace("irena.org", "invented.org"), [], "came from no tool")],
    ids=["very strict", "invented link"],
)
def test_an_answer_that_falls_short_exits_1(run, report, arguments, shown):
    status, out, _ = run(ScriptedModel(*[SEARCH, answer(report), "Try harder."] * 3), *arguments)
    assert status == 1 and shown in out and "Best attempt" in out


def test_a_model_failure_exits_3(run):
    status, _, err = run(ScriptedModel(ModelError("The key was refused.")))
    assert status == 3 and "The key was refused." in err and "Traceback" not in err


def test_a_bad_model_name_exits_2(capsys):
    with pytest.raises(SystemExit, match="2"):
        example.main(["--model", "local:no-such-model"])
    assert "GGUF" in capsys.readouterr().err


def test_with_no_key_it_uses_the_embedded_model_and_the_notes(monkeypatch):
    seen = {}

    def stop(model, messages, *args, **options):
        seen.update(seed=model.seed, calls_the_notes="search_notes(" in options["grammar"])
        raise ModelError("Enough.")

    monkeypatch.setattr(LocalModel, "generate", stop)
    assert example.main(["--seed", "7"]) == 3
    assert seen == {"seed": 7, "calls_the_notes": True}


def test_the_notes_put_the_best_match_first_and_each_has_a_source():
    assert "Methane" in search_notes("methane leaks").splitlines()[0]
    assert all(len(links_in(note)) == 1 for note in NOTES)
