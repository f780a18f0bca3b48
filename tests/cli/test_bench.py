import json

import pytest

from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.rig import in_this_process, no_report  # noqa: F401
from tests.mock_provider import KEY, Fault, MockProvider

pytestmark = pytest.mark.usefixtures("in_this_process")


@pytest.fixture
def bench(reflexion, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.csv").write_text(
        "task,criteria,expected\nAsk for [b]tea,At most 2 words,tea please\nAsk for jam,,jam\n"
    )

    def run(provider, *args):
        return reflexion("bench", "shop.csv", "--model", "openai/gpt-4.1-mini", "--api-base", provider.url, *args)

    return run


def test_an_experiment_ends_in_its_files_and_one_sentence(bench, tmp_path):
    with MockProvider(answer("tea please")) as provider:
        status, out, err = bench(provider)

    folder = tmp_path / "results" / "shop"
    assert status == 0
    assert "Spent: 2 calls, 36 tokens, $0.000031." in out and "too few tasks" in out.lower().splitlines()[-1]
    assert "6/6" in err
    assert json.loads((folder / "results.json").read_text()) and (folder / "report.html").exists()
    assert not any(KEY.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.usefixtures("no_report")
def test_exit_statuses(bench):
    with MockProvider(Fault(401), answer("tea")) as provider:
        status, _, err = bench(provider, "--concurrency", 1)
        assert (status, len(provider.requests)) == (3, 1) and "OPENAI_API_KEY" in err

        status, out, _ = bench(provider, "--concurrency", 1, "--budget-calls", 1)
        assert status == 1 and "The budget of 1 calls is used up" in out

        status, _, err = bench(provider, "--model", "openai/other")
        assert status == 2 and "model was 'openai/gpt-4.1-mini' and is now 'openai/other'" in err

        assert bench(provider)[0] == bench(provider)[0] == 0
        assert len(provider.requests) == 3


def test_a_dry_run_prints_the_tasks_and_touches_nothing(bench, reflexion, tmp_path):
    status, out, err = reflexion("bench", "shop.csv", "--dry-run", "--limit", 1)

    assert status == 0 and "Model:" not in err
    assert "Ask for [b]tea" in out and "At most 2 words" in out and '"tea please"' in out and "jam" not in out
    assert not (tmp_path / "results").exists() and not rig.MODELS


@pytest.mark.usefixtures("no_report")
def test_a_run_that_went_wrong_is_named_with_its_cause(bench):
    with MockProvider(Fault(413), answer("jam")) as provider:
        status, out, _ = bench(provider, "--concurrency", 1)

    assert status == 0 and "Refused: 3. The first, in the task '1'" in out and "context window" in out


def test_runs_that_could_not_be_judged_are_not_passed_off_as_failures(bench, tmp_path):
    (tmp_path / "shop.csv").write_text("task,criteria\nAsk for tea,It sounds friendly\n")
    with MockProvider(answer("tea")) as provider:
        _, out, _ = bench(provider)

    folder = tmp_path / "results" / "shop"
    assert "Unjudged: 3. The first" in out and "with 3 of 3 runs left unjudged" in out
    assert "could not decide: 1 in single, 1 in retry" in (folder / "results.md").read_text(encoding="utf-8")
    assert (folder / "report.html").read_text(encoding="utf-8").count(">unjudged 1<") == 3
