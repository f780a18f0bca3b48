import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from reflexion_agent.cli.bench import bench as command
from reflexion_agent.experiments import run_experiment
from reflexion_agent.testing import answer
from tests.experiments import rig
from tests.experiments.fixture import make_2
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

        status, _, err = bench(provider, "--trials", 2)
        assert status == 2 and "trials was 3 and is now 2" in err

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


def test_the_defaults_are_those_of_python_and_help_loads_nothing_heavy():
    ours, pythons = (inspect.signature(each).parameters for each in (command, run_experiment))
    for name in ("arms", "temperatures"):
        assert ours[name].default == ",".join(map(str, pythons[name].default))
    for name in ("trials", "repeats", "seed", "time_limit", "self_tests", "concurrency"):
        assert ours[name].default == pythons[name].default

    program = "import sys, reflexion_agent.cli.bench; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert not {"smolagents", "litellm", "pydantic", "scipy"}.intersection(loaded.split())


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("rate", "status"), [(0, 0), (0.5, 0), (0.51, 1), (90, 2), ("nan", 2)])
def test_the_gate_goes_by_the_hidden_answers(bench, rate, status):
    with MockProvider(answer("jam")) as provider:
        assert bench(provider, "--fail-under", rate)[0] == status


@pytest.mark.usefixtures("no_report")
def test_the_gate_counts_the_last_arm(bench):
    Path("shop.csv").write_text("task,criteria\nAsk for tea,At most 2 words\n")
    with MockProvider(answer("far too many words"), answer("tea")) as provider:
        status, _, err = bench(provider, "--fail-under", 1, "--arms", "single,retry")
        assert status == 0 and "the arm retry: 1 of 1 runs" in err
        status, out, err = bench(provider, "--fail-under", 1, "--arms", "retry,single")
        assert status == 1 and "the arm single: 0 of 1 runs" in err
        assert "REPLAY" in out and "Earlier commands made 2 of those calls" in out


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(
    ("second", "options", "said"),
    [
        (answer("jam"), ["--budget-calls", 1, "--fail-under", 0.1], "still to do"),
        (Fault(400), ["--fail-under", 0.1], "still to do"),
        (Fault(413), ["--fail-under", 0.6], "1 of 2 passed"),
    ],
    ids=["budget", "outage", "refusal"],
)
def test_runs_that_did_not_finish_do_not_help_the_gate(bench, second, options, said):
    with MockProvider(answer("tea please"), second) as provider:
        status, _, err = bench(provider, "--concurrency", 1, "--arms", "single", *options)

    assert status == 1 and said in err


@pytest.mark.usefixtures("no_report")
def test_results_of_an_earlier_release_pass_no_gate(reflexion, tmp_path, monkeypatch):
    folder = shutil.copytree(Path(make_2.__file__).with_name("version-2") / "finished", tmp_path / "old")
    monkeypatch.setattr("reflexion_agent.experiments.run_experiment", lambda *_, **__: make_2.drinks(folder, "retry"))
    status, out, err = reflexion("bench", "writing", "--model", "openai/any", "--fail-under", 0)

    assert status == 1 and "an earlier release" in err and "OLD RESULTS" in out


def test_two_models_are_compared_and_both_must_pass_the_gate(bench):
    def reply(request):
        return answer("jam" if "jam" in request.text else "tea please" if "nano" in request.body["model"] else "tea")

    with MockProvider(reply) as provider:
        status, out, err = bench(provider, "--model", "openai/gpt-4.1-nano", "--fail-under", 0.9)

    assert status == 1 and "of openai/gpt-4.1-mini, the agent that passed least: 1 of 2" in err
    assert "+50.0 (" in out and out.count(" 18 ($") == 2 * 3
    assert "whether openai/gpt-4.1-nano beats openai/gpt-4.1-mini" in out.splitlines()[-1]


@pytest.mark.usefixtures("no_report")
def test_the_first_model_judges_for_both_where_there_is_no_hidden_answer(bench):
    Path("shop.csv").write_text("task,criteria\nAsk for tea,It sounds friendly\n")
    with MockProvider(answer("tea")) as first, MockProvider(answer("chai")) as second:
        bench(first, "--model", "openai/other", "--api-base", second.url, "--arms", "single")

    assert len(second.requests) == 1
    assert any("chai" in request.text for request in first.requests)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--model", "openai/gpt-4.1-mini"], "is given twice"),
        (["--agent", "a:b", "--agent", "a:b"], "is given twice"),
        (["--agent", "a:b", "--agent", "a:c", "--model", "openai/other"], "but not both"),
        (["--model", "anthropic/claude-haiku-4-5"], "one --api-base for each"),
        (["--api-base", "http://127.0.0.1:9"], "one --api-base for each"),
    ],
)
def test_an_unclear_comparison_is_refused(bench, options, complaint):
    with MockProvider(answer("tea")) as provider:
        status, _, err = bench(provider, *options)

    assert (status, provider.requests) == (2, []) and complaint in err
