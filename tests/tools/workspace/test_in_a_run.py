"""The workspace and Command, through the agent."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from smolagents import tool

from reflexion_agent import ReflexionAgent, Verdict
from reflexion_agent.evaluators import Command, Panel
from reflexion_agent.events import AttemptFinished, RunComplete
from reflexion_agent.models import CachedModel
from reflexion_agent.testing import ScriptedModel, code
from reflexion_agent.tools import deferred, files_only
from tests.tools.workspace.rig import command_in, texts, write


def agent_in(folder, *replies, wrap=files_only, **options):
    @tool
    def save(name: str, text: str) -> str:
        """Saves a file.

        Args:
            name: Its name.
            text: Its text.
        """
        (folder / name).write_text(text)
        return "Saved."

    options = {"workspace": folder, "strategy": "retry", "max_trials": 2, "verbosity_level": -1} | options
    return ReflexionAgent([wrap(save)], ScriptedModel(*replies), **options)


def saves(name, text):
    return code(f"save({name!r}, {text!r})\nfinal_answer({text!r})")


def test_a_failed_run_leaves_the_folder_as_it_was_and_says_how_to_get_the_best_attempt(folder, reflexion):
    write(folder, {"a": "0"})
    score = {"better": 0.5, "worse": 0.1}
    result = agent_in(folder, saves("a", "better"), saves("b", "worse"), evaluators=[lambda a: score[a]]).run("Mend.")
    assert (result.output, texts(folder)) == ("better", {"a": "0"})
    write(folder, {"later": "mine"})
    assert reflexion(*command_in(result.error))[0] == 0
    assert texts(folder) == {"a": "better", "later": "mine"}


@pytest.mark.parametrize("last", [False, None])
def test_the_folder_is_put_back_before_the_end_is_stored(folder, last):
    verdicts = {"better": Verdict(False, score=0.5), "worse": Verdict(last)}
    agent = agent_in(folder, saves("a", "better"), saves("b", "worse"), evaluators=[lambda a: verdicts[a]])
    at_the_end = [texts(folder) for event in agent.run("Mend.", stream=True) if isinstance(event, RunComplete)]
    assert at_the_end == [{}]


def test_a_pass_clears_away_nothing_but_the_checks_caches(folder):
    command = Command("sh -c 'touch report; mkdir __pycache__; touch __pycache__/x.pyc'")
    assert agent_in(folder, saves("receipt", "1"), wrap=deferred, evaluators=[command]).run("Mend.").success
    assert texts(folder) == {"receipt": "1", "report": ""}


def test_what_a_failed_trials_check_wrote_cannot_make_the_next_pass(folder):
    command = Command("sh -c 'test -f built || { touch built; false; }'")
    assert not agent_in(folder, saves("a", "1"), saves("a", "2"), evaluators=[command]).run("Mend.").success
    assert texts(folder) == {}


def test_what_a_check_writes_before_the_first_attempt_is_undone(folder):
    class Trying(Command):
        def prepare(self, context):
            super().prepare(context)
            write(folder, {"built": "1"})

    assert (
        not agent_in(folder, saves("a", "1"), evaluators=[Trying("test -f built")], max_trials=1).run("Mend.").success
    )
    assert texts(folder) == {}


@pytest.mark.parametrize(("strategy", "left"), [("retry", {"b"}), ("continue", {"a", "b"})])
def test_only_a_fresh_trial_starts_from_clean_files(folder, strategy, left):
    agent = agent_in(folder, saves("a", "1"), saves("b", "2"), evaluators=[Command("test -f b")], strategy=strategy)
    assert agent.run("Mend.").success
    assert set(texts(folder)) == left


@pytest.mark.parametrize("with_workspace", [True, False])
def test_protection_holds_in_a_panel_and_across_a_resume(folder, tmp_path, with_workspace):
    write(folder, {"tests": "strict"})

    def run(*replies):
        panel = Panel([Command("true", cwd=folder, protect="tests")])
        options = {"store": tmp_path / "runs.db", "workspace": folder if with_workspace else None, "max_trials": 1}
        return agent_in(folder, *replies, evaluators=[panel], **options).run("Mend.", run_id="job")

    with pytest.raises(KeyboardInterrupt):
        run(code("save('tests', 'lax')"), KeyboardInterrupt())
    # Without a workspace, nothing undoes the edit.
    assert run(saves("a", "1")).success is with_workspace


def test_an_interrupt_ends_the_command(folder):
    class Interrupting(Command):
        def evaluate(self, answer, context):
            agent.interrupt()
            return super().evaluate(answer, context)

    agent = agent_in(folder, saves("a", "1"), evaluators=[Interrupting("sleep 600")])
    assert agent.run("Mend.").stop_reason == "interrupted"


def test_a_cache_that_opens_in_mid_run_is_not_rolled_back(folder):
    model = CachedModel(ScriptedModel(code("final_answer(1)")), folder / "cache.db")
    agent = ReflexionAgent([], model, evaluators=[lambda _: False], workspace=folder, max_trials=1, verbosity_level=-1)
    attempts = [event.attempt for event in agent.run("Mend.", stream=True) if isinstance(event, AttemptFinished)]
    assert [attempt.changed for attempt in attempts] == [()]
    assert (folder / "cache.db").exists()


def job(folder, dies):
    """Trial 2 fails worse than trial 1, if it is not killed half way. The store lies in the workspace."""

    def finish(_):
        if dies:
            os._exit(9)
        return code("final_answer('worse')")

    replies = [saves("a", "better")] * dies + [code("save('mess', 'x')"), finish]
    evaluators = [lambda answer: 0.5 if answer == "better" else 0.1]
    return agent_in(folder, *replies, evaluators=evaluators, store=folder / "runs.db").run("Mend.", run_id="job")


def test_a_killed_run_goes_on_with_its_store_inside_the_workspace(folder):
    write(folder, {"a": "0"})
    program = f"from tests.tools.workspace.test_in_a_run import *; job(Path({str(folder)!r}), True)"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[3]).returncode == 9
    assert ((folder / "a").read_text(), (folder / "mess").exists()) == ("0", True)
    for _ in ("resumed", "replayed"):
        assert job(folder, False).output == "better"
        assert ((folder / "a").read_text(), (folder / "mess").exists()) == ("0", False)
