"""The tables of docs/results.md say what the experiments behind them found."""

import re

import pytest

from benchmarks.quality import keep, publish
from reflexion_agent import ReflexionAgent
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.testing import ScriptedModel, answer
from tests.experiments.rig import in_this_process  # noqa: F401

CALM = ("No exclamation marks",)
MARK = "<!-- outcomes: shop -->\n"


def test_the_published_results_are_those_of_the_kept_outcomes():
    page = publish.PAGE.read_text(encoding="utf-8")
    assert "<!-- outcomes: " in page and publish.with_tables(page) == page


def shopkeeper(task):
    def reply(prompt):
        if "Reply with the answer alone" in prompt:
            return "We shut."
        return answer("We open." if prompt.count("exclamation") > 1 else "We open!")

    return ReflexionAgent([], ScriptedModel(reply), reflection_model=ScriptedModel("Be calm."))


@pytest.fixture
def experiment(tmp_path, monkeypatch, in_this_process):  # noqa: F811
    monkeypatch.setattr(keep, "FOLDER", tmp_path)

    def run(*expected, first=0, arms="plain,retry", **options):
        tasks = [Task(str(number), "Open up.", CALM, each) for number, each in enumerate(expected, first)]
        folder = tmp_path / f"from-{first}"
        return run_experiment(tasks, shopkeeper, folder, arms=arms, concurrency=1, progress=False, **options).folder

    return run


def test_every_figure_survives_keeping(experiment):
    keep.keep(experiment("We open.", "We open.", "We shut.", arms="plain,retry,reflect,agree", trials=5), "shop")

    page = publish.with_tables(f"{MARK}\nMore text.\n")

    rows = {cells[0]: cells[1:] for line in page.splitlines() if (cells := re.findall(r"\| ([^ |]*)", line))}
    assert rows["`plain`"][:5] == ["33%", "", "100%", "67%", "1.0"]
    assert rows["`retry`"][:5] == ["0%", "-33.3", "0%", "", "5.0"]
    assert rows["`agree`"][:5] == ["67%", "+33.3", "100%", "33%", "4.0"]
    assert (rows["`retry`"][6], rows["`agree`"][6]) == ("0", "3")
    assert re.search(r"\nLeads over `retry`: `reflect` \+66.7 .* at equal tokens\.\n\nMore text", page)
    assert publish.with_tables(page) == page


def test_pieces_add_up_if_they_have_the_same_arms_and_trials(experiment):
    first, second = experiment("We open."), experiment("We shut.", first=1)
    for piece in (first, second, first):
        keep.keep(piece, "shop")
    assert sorted(run.task_id for run in keep.kept("shop")) == ["0", "0", "1", "1"]
    with pytest.raises(SystemExit, match="the same arms in every piece; the same trials in every piece"):
        keep.keep(experiment("We shut.", first=2, arms="plain", trials=2), "shop")


def test_an_experiment_that_the_rows_would_misreport_is_refused(experiment, tmp_path):
    with pytest.raises(SystemExit, match="the arm plain; hidden answers for all tasks"):
        keep.keep(experiment("We open.", None, arms="retry"), "shop")
    assert not list(tmp_path.glob("*.csv"))
