"""Replies that version 39c6ed9 cached."""

import shutil
from pathlib import Path

import pytest

from tests.experiments.rig import in_this_process, no_report  # noqa: F401
from tests.models.fixture.make import FOUND, UNUSABLE

pytestmark = pytest.mark.usefixtures("in_this_process", "no_report")


@pytest.fixture
def cache(tmp_path):
    return shutil.copy(Path(__file__).parent / "fixture" / "replies.db", tmp_path)


SAME_PROMPTS = ("retried", "experiment")


@pytest.mark.parametrize("name", SAME_PROMPTS)
def test_a_reply_is_found(name, cache, tmp_path):
    assert FOUND[name](cache, "new", tmp_path / "found") == "old"
    assert FOUND[name](tmp_path / "empty.db", "new", tmp_path / "paid") == "new"


@pytest.mark.parametrize("name", sorted(FOUND.keys() - SAME_PROMPTS))
def test_a_reply_does_not_answer_a_prompt_that_has_been_reworded(name, cache, tmp_path):
    assert FOUND[name](cache, "new", tmp_path) == "new"


@pytest.mark.parametrize("run", UNUSABLE)
def test_an_unusable_reply_is_not_given_again(run, cache, tmp_path):
    assert run(cache, "new", tmp_path) == "new"
