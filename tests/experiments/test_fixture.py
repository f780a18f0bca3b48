"""What earlier versions stored. If one of these fails, change the code or add a migration, never the files."""

import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from smolagents import LiteLLMModel

from reflexion_agent import CachedModel
from reflexion_agent.store import LessonStore
from tests.experiments.fixture import make
from tests.experiments.rig import in_this_process, no_report  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")
same_python = pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="a function is known for one Python version")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(make.__file__).with_name("version-1"), tmp_path / "old")


@pytest.mark.parametrize(("name", "run", "done"), [("own", make.own_tasks, 5), ("suites", make.suite_tasks, 1)])
def test_a_half_done_experiment_goes_on_and_repeats_no_call(old, tmp_path, name, run, done):
    def summary(result):
        runs = [(each.run_id, each.ending, [trial.hidden for trial in each.trials]) for each in result.outcomes]
        return runs, result.spent.calls, result.remaining

    as_stored = run(old / name, budget={"calls": done})
    assert as_stored.outcomes and as_stored.remaining
    with patch.object(make.ScriptedModel, "generate", autospec=True, side_effect=make.ScriptedModel.generate) as calls:
        resumed = run(old / name)
    assert calls.call_count == resumed.spent.calls - done
    assert summary(resumed) == summary(run(tmp_path / "new"))


def test_a_providers_cached_reply_is_given(old):
    with patch.object(LiteLLMModel, "generate", side_effect=AssertionError):
        assert CachedModel(make.hosted_model(), old / "store.db").generate(make.QUESTION).content == "From a provider."


@same_python
def test_a_functions_cached_reply_is_given(old):
    model = CachedModel(make.function_model("From a function."), old / "store.db")
    with patch.object(type(model.wrapped), "generate", side_effect=AssertionError):
        assert model.generate(make.QUESTION).content == "From a function."


@same_python
def test_a_run_that_a_lambda_judged_is_replayed(old):
    agent = make.agent_with_a_lambda(old / "store.db")
    assert (agent.run("Count.", run_id="lambda").output, agent.model.calls) == (2, [])


def test_lessons_are_found_by_todays_stems_and_can_be_forgotten(old):
    lessons = LessonStore(old / "store.db")
    (lesson,) = lessons.lessons()
    assert lessons.recall("Which discount was applied?") == [lesson.text]
    assert lessons.search("applies generous") == lessons.search("politeness") == [lesson]
    lessons.forget(lesson.id)
    assert lessons.recall(make.DISCOUNTS) == []
