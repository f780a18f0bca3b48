"""The tables of docs/results.md say what the experiments behind them found."""

import pytest

from benchmarks.quality import keep, publish
from reflexion_agent import ReflexionAgent
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.testing import ScriptedModel, answer

CALM = ("No exclamation marks",)


def test_the_published_results_are_those_of_the_kept_outcomes():
    page = publish.PAGE.read_text(encoding="utf-8")
    assert "<!-- outcomes: " in page and publish.with_tables(page) == page


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    monkeypatch.setattr(keep, "FOLDER", tmp_path)

    def run(*expected, **options):
        tasks = [Task(str(number), "Open up.", CALM, each) for number, each in enumerate(expected)]
        return run_experiment(
            tasks,
            lambda task: ReflexionAgent([], ScriptedModel(answer("We open! Come.")), judge_model=ScriptedModel("Yes")),
            tmp_path / "experiment",
            arms="retry,repair",
            concurrency=1,
            progress=False,
            **options,
        ).folder

    return run


def test_own_and_hidden_rates_survive_keeping(experiment):
    keep.keep(experiment("We open. Come.", "We shut."), "shop")
    assert "| `repair` | 0, 100, 100 | 0, 50, 50 | 50% " in publish.with_tables("<!-- outcomes: shop -->\n")


def test_an_experiment_that_the_rows_would_misreport_is_refused(experiment, tmp_path):
    folder = experiment("We open. Come.", None, trials=2)
    with pytest.raises(SystemExit, match="hidden answers for all tasks or none; 3 trials"):
        keep.keep(folder, "shop")
    with pytest.raises(SystemExit, match="--lessons; the arms single and feedback"):
        keep.keep(folder, "lessons")
    assert not list(tmp_path.glob("*.csv"))
