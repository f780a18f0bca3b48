import json
import sqlite3
from dataclasses import dataclass

import pandas as pd
import pytest

from reflexion_agent import CachedModel, Reflexion, ReflexionAgent, Verdict, show_result
from reflexion_agent.evaluators import Agreement, Panel
from reflexion_agent.strategies.built_in import STRATEGIES
from reflexion_agent.testing import ScriptedModel, answer, code
from reflexion_agent.tools import deferred, read_only
from tests.helpers import capital, make_agent

ESSAY = "After weighing the costs and the benefits of each of the offers, I conclude that we should choose {}."


def votes_of(result):
    return [(vote["answer"], vote["count"]) for vote in result["votes"]]


def run(*answers, evaluators, model=None, **options):
    given = iter(answers)
    options = {"strategy": "feedback", "max_trials": len(answers)} | options
    return Reflexion(lambda *_: next(given), model, evaluators=evaluators, **options).run("Go.")


def test_it_passes_once_enough_trials_give_one_answer():
    agent = make_agent(*map(answer, [18, 20, "18.0", " 18."]), evaluators=[Agreement(3)], patience=1)
    result = agent.run("Add up.")
    assert (result.success, result.trials, votes_of(result)) == (True, 4, [(" 18.", 3), (20, 1)])
    assert [entry["status"] for entry in result.history] == ["lacks_votes"] * 3 + ["success"]
    assert (result.reflections, result.metrics["errors"], agent.reflection_model.calls) == ([], {}, [])
    assert json.loads(json.dumps(result))["votes"] == result.votes


def test_without_agreement_the_output_is_the_commonest_answer(capsys):
    result = run("a", "b", "b", "c", "d", evaluators=[Agreement(3)])
    assert (result.success, result.output, votes_of(result)[0]) == (False, "b", ("b", 2))
    assert "2 of 5 gave the commonest" in result.error
    show_result(result)
    assert "Votes" in capsys.readouterr().out


def test_a_trial_that_failed_another_check_has_no_vote_and_is_reflected_on():
    checks = [Agreement(2), lambda number: (number > 0, "It is negative.")]
    agent = make_agent(*map(answer, [-1, -1, 4, 4]), evaluators=checks)
    result = agent.run("Count.")
    assert (result.output, votes_of(result), len(agent.reflection_model.calls)) == (4, [(4, 2)], 2)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_the_next_sample_sees_nothing_of_a_trial_that_lacks_votes(strategy):
    replies = code("print(capital('Peru'))\nfinal_answer('Cusco')"), answer(""), answer("Quito")
    options = {"tools": [read_only(capital)], "strategy": strategy, "max_trials": 4}
    agent = make_agent(*replies, evaluators=[bool, Agreement(3)], **options)
    agent.run("Name it.")
    first, second, *later = agent.model.prompts
    assert second == first and not any(word in "".join(later) for word in ("Cusco", "Peru", "Quito"))


def test_a_sample_is_never_a_cached_reply(tmp_path):
    model = CachedModel(ScriptedModel(*map(answer, [1, 2, 3])), tmp_path / "cache.db")
    result = ReflexionAgent([], model, evaluators=[Agreement(2)], max_trials=3, verbosity_level=-1).run("Guess.")
    assert (result.success, len(result.votes)) == (False, 3)


def test_a_key_says_what_must_be_the_same():
    rows_of = sqlite3.connect(":memory:").execute
    result = run("SELECT 2", "SELECT 3", "SELECT nonsense", "SELECT 1 + 1", evaluators=[Agreement(2, key=rows_of)])
    assert (result.success, votes_of(result)) == (True, [("SELECT 1 + 1", 2), ("SELECT 3", 1)])
    assert "no such column" in result.history[2]["verdicts"][-1]["reason"]


@pytest.mark.parametrize("agreement", [Agreement(2), Agreement(2, key=lambda _: None)])
def test_nothing_is_no_answer_to_agree_on(agreement):
    assert not run(None, None, evaluators=[agreement]).success


@pytest.mark.parametrize("mean", [float("nan"), pd.Series([], dtype=float).mean()])
def test_nor_is_the_mean_of_nothing(mean):
    assert not run(mean, mean, evaluators=[Agreement(2)]).success


def test_the_judge_compares_the_conclusions_of_long_answers():
    judge = ScriptedModel(lambda prompt: "No" if "Bo's" in prompt else "Yes")
    answers = ESSAY.format("Ann's"), ESSAY.format("Bo's"), ESSAY.format("that of Ann")
    result = run(*answers, evaluators=[Agreement(2)], model=judge)
    assert (result.success, [count for _, count in votes_of(result)]) == (True, [2, 1])


def test_an_outage_of_that_judge_stops_the_run():
    assert run(*map(ESSAY.format, "abc"), evaluators=[Agreement(2)]).stop_reason == "unjudged"


def test_votes_outlast_a_kill_and_more_trials_add_to_them(tmp_path):
    options = {"evaluators": [Agreement(3)], "store": tmp_path / "runs.db", "max_trials": 3}
    with pytest.raises(KeyboardInterrupt):
        make_agent(answer(7), answer(8), KeyboardInterrupt(), **options).run("Go.", run_id="r")
    agent = make_agent(answer(7), **options)
    assert votes_of(agent.run("Go.", run_id="r")) == [(7, 2), (8, 1)]
    assert agent.reopen("r", more_trials=1).success and len(agent.model.calls) == 2


def test_an_answer_gets_its_vote_once_a_person_has_approved_it(tmp_path):
    approved = []
    checks = [lambda _: Verdict(bool(approved) or None), Agreement(2)]
    loop = Reflexion(lambda *_: 7, evaluators=checks, strategy="retry", store=tmp_path / "runs.db")
    assert (loop.run("Go.", run_id="r").stop_reason, approved.append(True)) == ("unjudged", None)
    assert votes_of(loop.reopen("r")) == [(7, 2)]


def test_only_the_last_vote_sends_its_mail():
    outbox = []
    mail = deferred(outbox.append)
    assert Reflexion(lambda *_: mail("Hi") and 7, evaluators=[Agreement(3)], strategy="retry").run("Go.").success
    assert outbox == ["Hi"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Agreement(1), "at least 2"),
        (lambda: run(1, 1, evaluators=[Agreement(3)]), "max_trials of at least 3"),
        (lambda: run(1, 1, evaluators=[Agreement(2), Agreement(2)]), "one Agreement"),
        (lambda: run(1, 1, evaluators=[Panel([Agreement(2), bool])]), "directly in evaluators"),
    ],
)
def test_what_could_never_pass_is_refused(make, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        make()


def test_a_key_reads_each_trials_own_files(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    file, numbers = folder / "out.txt", iter("1232")
    checks = [Agreement(2, key=lambda _: file.read_text())]
    loop = Reflexion(lambda *_: file.write_text(next(numbers)), evaluators=checks, workspace=folder, strategy="retry")
    assert (loop.run("Write.").trials, file.read_text()) == (4, "2")


@dataclass
class Total:
    cents: int


@pytest.mark.parametrize("key", [None, lambda total: total.cents])
def test_votes_for_an_object_outlast_a_restart(tmp_path, key):
    answers = [Total(5), KeyboardInterrupt, Total(5)]

    def actor(task, guidance):
        if (given := answers.pop()) is KeyboardInterrupt:
            raise given
        return given

    loop = Reflexion(actor, evaluators=[Agreement(2, key)], strategy="retry", store=tmp_path / "runs.db")
    with pytest.raises(KeyboardInterrupt):
        loop.run("Add.", run_id="r")
    assert loop.run("Add.", run_id="r").success


@pytest.mark.parametrize(
    ("one", "other", "agree"),
    [
        ({8, 0}, {0, 8}, True),
        ('{"a": 1}', {"a": 1.0}, True),
        (pd.Series({"Ann": 1, "Bo": 2}), pd.Series({"Bo": 1, "Ann": 2}), False),
        ("if a:\n  b\n  c", "if a:\n  b\nc", False),
        ("", "", False),
        (object(), object(), False),
    ],
)
def test_answers_are_compared_by_value(one, other, agree):
    assert run(one, other, evaluators=[Agreement(2)], model=ScriptedModel("No")).success is agree


def test_a_rejected_answer_cannot_win_and_the_others_keep_their_votes(tmp_path):
    answers = iter([18, 20, 18, "18.0", 20])
    options = {"evaluators": [Agreement(2)], "strategy": "feedback", "store": tmp_path / "runs.db"}
    loop = Reflexion(lambda *_: next(answers), **options)
    assert loop.run("Count.", run_id="r").output == 18
    assert votes_of(loop.reopen("r", "18 is wrong.")) == [(20, 2)]


def test_a_follow_up_does_not_build_on_an_answer_that_lost():
    agent = make_agent(*map(answer, ["AAA", "AAA", "EEE"]), evaluators=[Agreement(3)], max_trials=3)
    assert agent.run("Pick.").output == "AAA"
    agent.run("Why?", reset=False)
    assert "EEE" not in agent.model.prompts[3]


@pytest.mark.parametrize(
    "reply", ["I could not find out.", "Sorry, but I don't know.", "I'm unable to determine that."]
)
def test_trials_that_give_up_do_not_agree(reply):
    result = run(reply, reply, "I did not go.", "I did not go.", evaluators=[Agreement(2)])
    assert (result.success, result.trials, votes_of(result)) == (True, 4, [("I did not go.", 2)])


def test_rows_agree_despite_the_noise_of_binary_arithmetic():
    rows = {"one way": [("a", 0.1 + 0.2)], "wrong": [("a", 0.31)], "another way": [("a", 0.3)]}
    result = run(*rows, evaluators=[Agreement(2, key=rows.get)])
    assert (result.success, result.trials) == (True, 3)
