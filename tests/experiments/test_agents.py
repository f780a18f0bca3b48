"""Comparing agents, and saying which results are not new."""

import json
import re
from contextvars import Context
from dataclasses import replace
from functools import partial

import pytest

from reflexion_agent import ReflexionAgent
from reflexion_agent.experiments import run_experiment
from reflexion_agent.experiments.analysis.agents import compare_agents
from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401
from tests.experiments.simulation import SETTINGS, outcome

pytestmark = pytest.mark.usefixtures("in_this_process")
quick = pytest.mark.usefixtures("no_report")


def knowing(most, task):
    """An agent that is right about the parcels up to `most`."""
    return ReflexionAgent([], rig.model(answer("here" if int(task.id[1:]) <= most else "lost")))


def run(folder, tasks=4, **given):
    agents = {name: partial(knowing, given.pop(name)) for name in ("old", "new") if name in given}
    factories = agents if len(agents) > 1 else agents["old"]
    rig.MODELS.clear()
    return run_experiment(rig.tasks(tasks, expected="here"), factories, folder, **{"arms": "single"} | given)


def saved(folder):
    return json.loads((folder / "results.json").read_text(encoding="utf-8"))


def test_the_paired_difference_is_in_the_result_and_in_every_file(tmp_path):
    result = run(tmp_path, tasks=12, old=2, new=11)

    [difference] = result.differences
    assert (difference.agent, difference.baseline, difference.better_on, difference.worse_on) == ("new", "old", 9, 0)
    # Nine ones, three zeros, and the two imaginary tasks: 9/14 ± 2.160 × 0.6333 / √14, capped at 1.
    assert vars(difference.estimate) == pytest.approx({"value": 0.75, "low": 0.2772, "high": 1}, abs=1e-4)
    assert result.conclusion == "In the arm single, new beats old by 75 points (95% interval 27.7 to 100.0)."
    assert [(tally.agent, tally.passed, tally.runs) for tally in result.tallies] == [("old", 2, 12), ("new", 11, 12)]

    data, page = saved(tmp_path), (tmp_path / "report.html").read_text(encoding="utf-8")
    assert data["differences"][0]["estimate"] == vars(difference.estimate)
    assert sum(each["cost"]["tokens"] * 12 for each in data["standings"]) == pytest.approx(result.spent.tokens)
    assert all(
        "+75.0 (+27.7 to +100.0)" in each for each in (page, result.table, (tmp_path / "results.md").read_text())
    )
    links = re.findall(r'href="(.+?)"', page)
    assert len(set(links)) == 2 + 24 and all((tmp_path / link).is_file() for link in links)
    assert saved(tmp_path / data["reports"]["new"])["arms"][0]["pass_rate"]["value"] == pytest.approx(11 / 12)


@quick
def test_one_budget_covers_both_and_leaves_pairs_to_resume_from(tmp_path):
    part = run(tmp_path, old=1, new=3, budget={"calls": 5}, concurrency=1)
    assert (len(rig.calls()), part.remaining, part.differences[0].tasks) == (5, 3, 2)
    assert part.conclusion.startswith("On the runs finished so far")

    rest = run(tmp_path, old=1, new=3)
    assert (len(rig.calls()), rest.remaining, rest.replayed, rest.spent.calls) == (3, 0, 5, 8)


@quick
def test_only_an_agent_that_is_new_to_the_folder_is_paid_for(tmp_path):
    calls = []
    for agents in ({"old": 1}, {"old": 1, "new": 2}, {"old": 1, "new": 3}, {"old": 3, "new": 2}, {"old": 4, "new": 2}):
        result = run(tmp_path, **agents)
        assert [tally.passed for tally in result.tallies] == list(agents.values())
        calls.append(len(rig.calls()))

    assert calls == [4, 4, 4, 0, 4]
    assert result.notices == ("REPLAY: every run of new was read from the folder, and none was made again.",)


@quick
def test_two_agents_that_look_the_same_share_no_runs_or_lessons(tmp_path):
    agents = dict.fromkeys(["one", "other"], rig.learner)
    result = run_experiment(rig.tasks(1), agents, tmp_path, arms="reflect", lessons=True)

    assert [len(each.trials) for each in result.outcomes] == [2, 2]
    assert (result.spent.calls, len(list(tmp_path.glob("lessons/*.db")))) == (6, 2)


def test_a_replay_says_so_in_the_log_and_in_every_file(tmp_path, caplog):
    assert run(tmp_path, old=1).notices == () and "REPLAY" not in caplog.text
    run(tmp_path, old=1)

    texts = [(tmp_path / name).read_text(encoding="utf-8") for name in ("report.html", "results.md", "results.json")]
    assert all("REPLAY: every run was read" in text for text in (caplog.text, *texts))


@quick
def test_a_new_folder_that_a_cache_fills_is_a_replay_too(tmp_path):
    notices = [run(tmp_path / name, old=1, cache=tmp_path / "replies.db").notices for name in ("first", "second")]

    assert notices == [(), ("REPLAY: every reply in the runs came from a cache.",)]


@quick
def test_a_prompt_that_is_edited_during_the_experiment_is_reported(tmp_path):
    prompt = tmp_path / "prompt.txt"
    prompt.write_text("Be brief.")

    def make_agent(task):
        Context().run(prompt.write_text, f"Be brief with {task.id}.")  # Out of the run's sight, as an editor is.
        return ReflexionAgent([], rig.model(answer(1)), instructions=prompt.read_text())

    [notice] = run_experiment(rig.tasks(2), make_agent, tmp_path / "out", arms="single", concurrency=1).notices

    assert notice.startswith("MIXED: ") and "prompt.txt" in notice


def test_the_old_report_moves_aside_even_if_the_edited_agent_finishes_nothing(tmp_path):
    run(tmp_path, old=4)
    result = run(tmp_path, old=0, budget={"calls": 4})

    assert (result.outcomes, result.tallies[0].passed) == ((), 0)
    assert not [*tmp_path.glob("results.*"), *tmp_path.glob("*.html"), *tmp_path.glob("*.svg")]
    assert saved(tmp_path / "agents" / "1")["arms"][0]["pass_rate"]["value"] == 1


@pytest.mark.parametrize("agents", [{}, {"one": rig.learner}, {1: rig.learner, 2: rig.learner}, [rig.learner] * 2])
def test_agents_must_be_two_or_more_and_named(tmp_path, agents):
    with pytest.raises((TypeError, ValueError), match="name"):
        run_experiment(rig.tasks(1), agents, tmp_path)


def compared(**passes):
    runs = [
        replace(outcome(task, "retry", [bool(passed)]), agent=agent, ending="outage" if passed is None else "finished")
        for agent, results in passes.items()
        for task, passed in enumerate(results)
    ]
    return compare_agents(runs, settings=SETTINGS | {"agents": list(passes), "arms": ["retry"]})


@pytest.mark.parametrize(
    ("passes", "finding"),
    [
        ({"a": [1] * 20, "b": [0] * 10 + [1] * 10}, "a beats b by 50 points (95% interval 19.0 to 71.9)"),
        ({"a": [1, 0, 0], "b": [1, 1, 1]}, "there are too few tasks to tell whether b beats a"),
        ({"a": [1] * 80, "b": [1] * 80}, "b is within 5 points of a"),
        ({"a": [None], "b": [1]}, "there is nothing to compare"),
        ({"a": [0] * 30, "b": [1] * 6 + [0] * 24, "c": [0] * 30}, "which with several agents compared may be chance"),
    ],
)
def test_the_conclusion(passes, finding):
    assert finding in compared(**passes).conclusion


def test_an_outage_of_one_agent_leaves_that_task_out_for_both():
    comparison = compared(a=[1, None, 0], b=[1, 1, 0])

    assert [each.pass_rate.value for each in comparison.standings] == [0.5, 0.5]
    assert (comparison.differences[0].tasks, comparison.differences[0].estimate.value) == (2, 0)
