"""The two arms that are more than a strategy: the bare model, and agreement."""

import re
from dataclasses import dataclass

import pytest

from reflexion_agent import Reflexion, ReflexionAgent, current_trial
from reflexion_agent.evaluators import Agreement
from reflexion_agent.experiments import Task, run_experiment
from reflexion_agent.testing import answer
from tests.experiments.rig import by_arm, calls, in_this_process, is_actors, model, no_report, prompts  # noqa: F401

pytestmark = pytest.mark.usefixtures("in_this_process")
SUM = Task("sum", "What is 6 times 7?", expected="42")
ANSWERS = []


def is_plain(prompt):
    return "Reply with the answer alone" in prompt


def reply(prompt):
    return "42" if is_plain(prompt) else answer(ANSWERS.pop(0)) if is_actors(prompt) else "Check it."


def is_digits(text):
    return str(text).isdigit(), "Give digits."


def adder(task):
    return ReflexionAgent([], model(reply), evaluators=[is_digits], instructions="You are an abacus.")


def voter(task):
    return ReflexionAgent([], model(reply), evaluators=[Agreement(2), is_digits])


def run(folder, answers, task=SUM, factory=adder, **settings):
    ANSWERS[:] = answers
    return run_experiment([task], factory, folder, progress=False, concurrency=1, **settings)


def statuses(outcome):
    return [trial.status for trial in outcome.trials]


def test_plain_is_one_call_with_what_the_agent_is_told(tmp_path):
    task = Task("sum", SUM.task, ("It has at most 3 words.",), "42")

    result = run(tmp_path, ["41"], task, arms="plain,single")

    (prompt, options), (_, agents) = calls()
    assert all(told in prompt for told in (task.task, task.criteria[0], "You are an abacus."))
    assert "42" not in prompt and "final_answer" not in prompt
    assert options["temperature"] == agents["temperature"] and options["seed"] != agents["seed"]
    plain = by_arm(result)["plain"]
    assert [trial.hidden for trial in plain.trials] == [True]
    assert plain.usage["actor"].calls == 1 and plain.usage["actor"].tokens > 0 and result.spent.calls == 2
    report = (tmp_path / "results.md").read_text()
    assert "| single | -100.0 (" in report.partition("## Against plain")[2]
    assert re.search(r"single \| 100.0% .* \| 100.0% ", report.partition("be believed?")[2])


@pytest.mark.usefixtures("no_report")
class TestArms:
    @pytest.mark.parametrize(
        ("criterion", "status"), [('It mentions "42".', "success"), ('It mentions "7".', "failure")]
    )
    def test_the_checks_grade_plain_where_nothing_is_hidden(self, tmp_path, criterion, status):
        result = run(tmp_path, [], Task("sum", SUM.task, (criterion,)), arms="plain")
        assert statuses(result.outcomes[0]) == [status]

    @pytest.mark.parametrize("suite", ["tools", "cooking"])
    def test_plain_is_refused_where_tools_are_needed(self, tmp_path, suite):
        with pytest.raises(ValueError, match="'plain' has no tools"):
            run_experiment(suite, adder, tmp_path, arms="plain,retry")
        assert not calls()

    def test_plain_is_refused_without_a_model(self, tmp_path):
        with pytest.raises(ValueError, match="it has none"):
            run(tmp_path, [], factory=lambda task: Reflexion(lambda task, guidance: "42"), arms="plain")

    def test_the_shared_first_attempt_gets_its_vote(self, tmp_path):
        result = run(tmp_path, ["41", "42", "41", "41"], arms="single,reflect,agree", trials=5)

        arms = by_arm(result)
        assert statuses(arms["reflect"]) == ["success"]
        assert statuses(arms["agree"]) == ["lacks_votes"] * 3 + ["success"]
        assert result.spent.calls == arms["agree"].usage["actor"].calls == 4

    def test_without_agreement_the_commonest_answer_is_graded(self, tmp_path):
        (outcome,) = run(tmp_path, ["42", "42", "41"], arms="agree").outcomes
        assert (outcome.stop_reason, outcome.trials[-1].hidden, outcome.trials[-1].hidden_best) == (
            "max_trials",
            False,
            True,
        )

    def test_a_cache_buys_what_agree_and_reflect_share_once(self, tmp_path):
        settings = {"arms": "reflect,agree", "agree": 2, "cache": tmp_path / "replies.db"}

        result = run(tmp_path / "out", ["many", "42", "42"], **settings)

        assert statuses(by_arm(result)["agree"]) == ["failure", "lacks_votes", "success"]
        assert len(prompts()) == result.spent.calls == 4

    def test_the_task_says_what_must_agree(self, tmp_path):
        @dataclass(frozen=True)
        class ByLength(Task):
            agreement_key = len

        (outcome,) = run(tmp_path, ["41", "42"], ByLength("sum", SUM.task), arms="agree", agree=2).outcomes
        assert statuses(outcome) == ["lacks_votes", "success"]

    def test_an_agents_own_agreement_holds_in_the_arms_that_try_again(self, tmp_path):
        arms = by_arm(run(tmp_path, ["42", "42"], factory=voter, arms="plain,single,retry"))
        assert [statuses(each) for each in arms.values()] == [["success"], ["success"], ["lacks_votes", "success"]]

    @pytest.mark.parametrize("settings", [{"arms": "agree", "trials": 2}, {"factory": voter, "trials": 1}])
    def test_too_few_trials_to_agree_are_refused(self, tmp_path, settings):
        with pytest.raises(ValueError, match="trials that agree, and a run has only"):
            run(tmp_path, [], **settings)

    def test_a_rerun_cannot_change_the_number_of_votes(self, tmp_path):
        run(tmp_path, ["42", "42"], arms="agree", agree=2)
        with pytest.raises(ValueError, match="until 2 trials agree"):
            run(tmp_path, [], arms="agree", agree=3)

    def test_a_functions_calls_of_the_trials_model_are_counted_once(self, tmp_path):
        def act(task, guidance):
            return current_trial().model.generate([]).content

        result = run(tmp_path, [], factory=lambda task: Reflexion(act, model("42")), arms="single")
        assert result.spent.calls == len(calls()) == 1

    def test_a_stronger_model_is_counted(self, tmp_path):
        def escalating(task):
            return ReflexionAgent([], model(reply), evaluators=[is_digits], escalate_to=model(answer("42")))

        result = run(tmp_path, ["many"], factory=escalating, arms="retry")
        assert statuses(result.outcomes[0]) == ["failure", "success"] and result.spent.calls == 2
