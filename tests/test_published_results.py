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

    def run(*expected, first=0, arms="retry,repair", **options):
        tasks = [Task(str(number), "Open up.", CALM, each) for number, each in enumerate(expected, first)]
        return run_experiment(
            tasks,
            lambda task: ReflexionAgent([], ScriptedModel(answer("We open! Come.")), judge_model=ScriptedModel("Yes")),
            tmp_path / f"from-{first}",
            arms=arms,
            concurrency=1,
            progress=False,
            **options,
        ).folder

    return run


def test_own_and_hidden_rates_survive_keeping(experiment):
    keep.keep(experiment("We open. Come.", "We shut."), "shop")
    assert "| `repair` | 0, 100, 100 | 0, 50, 50 | 50% " in publish.with_tables("<!-- outcomes: shop -->\n")


def test_pieces_add_up_if_they_have_the_same_arms(experiment):
    first, second = experiment("We open. Come."), experiment("We shut.", first=1)
    for piece in (first, second, first):
        keep.keep(piece, "shop")
    assert sorted(run.task_id for run in keep.kept("shop")) == ["0", "0", "1", "1"]
    with pytest.raises(SystemExit, match="the same arms in every piece"):
        keep.keep(experiment("We shut.", first=2, arms="retry"), "shop")


def test_an_experiment_that_the_rows_would_misreport_is_refused(experiment, tmp_path):
    folder = experiment("We open. Come.", None, trials=2)
    with pytest.raises(SystemExit, match="hidden answers for all tasks or none; 3 trials"):
        keep.keep(folder, "shop")
    with pytest.raises(SystemExit, match="--lessons; the arms single and reflect"):
        keep.keep(folder, "lessons")
    assert not list(tmp_path.glob("*.csv"))
